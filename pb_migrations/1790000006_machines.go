package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(createMachines, drop(machinesID)) }

func createMachines(app core.App) error {
	machines := core.NewBaseCollection("machines", machinesID)
	machines.Fields.Add(
		&core.RelationField{Name: "network", CollectionId: networksID, MaxSelect: 1},
		&core.TextField{Name: "address", Presentable: true},
		portField(),
		&core.TextField{Name: "hostname", Presentable: true},
		&core.TextField{Name: "notes", Max: maxProse},
		&core.JSONField{Name: "labels"},

		&core.JSONField{Name: "addresses"},
		&core.JSONField{Name: "overlay_addresses"},
		&core.JSONField{Name: "macs"},
		&core.TextField{Name: "uuid"},
		&core.BoolField{Name: "duplicate_uuid"},
		&core.TextField{Name: "serial"},
		&core.TextField{Name: "manufacturer"},
		&core.TextField{Name: "product"},
		&core.TextField{Name: "issuer_key_id"},
		&core.TextField{Name: "common_name"},
		choiceField("lifecycle", "maintenance", "provisioned", "unreachable", "unknown"),
		&core.RelationField{Name: "cluster", CollectionId: clustersID, MaxSelect: 1},
		choiceField("role", "controlplane", "worker"),
		choiceField("status", "unassigned", "pending", "ready", "not_ready", "leaving"),
		&core.TextField{Name: "talos_version"},
		&core.NumberField{Name: "cpu_threads", OnlyInt: true},
		&core.NumberField{Name: "memory_size", OnlyInt: true},
		&core.NumberField{Name: "disk_size", OnlyInt: true},
		&core.DateField{Name: "first_seen"},
		&core.DateField{Name: "last_seen"},
		&core.DateField{Name: "last_probed"},
		&core.NumberField{Name: "last_run", Hidden: true, OnlyInt: true},
	)
	// Addresses are not unique: a displaced machine keeps its last one.
	for _, column := range []string{
		"network", "cluster", "address", "uuid", "hostname",
		"serial", "lifecycle", "status", "role", "talos_version", "last_seen",
	} {
		machines.AddIndex("idx_machines_"+column, false, column, "")
	}
	machines.AddIndex("idx_machines_certificate", false, "issuer_key_id, common_name", "")

	setReadRule(machines, viewsParent())
	machines.CreateRule = adminsOr(isMember, editsNetwork)
	machines.UpdateRule = adminsOr(
		anyOf(editsNetwork, editsCluster),
		anyOf(keeps("network"), "@request.body."+editsNetwork),
	)
	machines.DeleteRule = adminsOr(anyOf(editsCluster, allOf(noCluster, editsNetwork)))
	return create(app, machines)
}
