package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(createNetworks, drop(networksID)) }

func createNetworks(app core.App) error {
	networks := core.NewBaseCollection("networks", networksID)
	networks.Fields.Add(
		nameField(),
		&core.TextField{Name: "cidr", Required: true},
		&core.TextField{Name: "description", Max: maxProse},
		portField(),
		&core.TextField{Name: "site", Max: maxName},
		ownerField(),
		&core.DateField{Name: "last_scanned"},
	)
	networks.Fields.Add(accessListFields()...)
	networks.AddIndex("idx_networks_name", true, "name COLLATE NOCASE", "")
	networks.AddIndex("idx_networks_owner", false, "owner", "")

	setSharedRules(networks)
	return create(app, networks)
}
