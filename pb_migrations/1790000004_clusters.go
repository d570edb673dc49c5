package pb_migrations

import (
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/migrations"
)

func init() { migrations.Register(createClusters, drop(clustersID)) }

func createClusters(app core.App) error {
	clusters := core.NewBaseCollection("clusters", clustersID)
	clusters.Fields.Add(
		nameField(),
		&core.TextField{Name: "description", Max: maxProse},
		// A hook takes the value out and seals it. Should the hook be missing,
		// the pattern fails the write instead of storing a secret in the open.
		&core.TextField{Name: "talosconfig", System: true, Pattern: "^$"},
		&core.TextField{Name: "context"},
		&core.BoolField{Name: "clear_talosconfig"},
		&core.JSONField{Name: "endpoints"},
		&core.JSONField{Name: "nodes"},
		&core.TextField{Name: "kubernetes_endpoint"},
		&core.TextField{Name: "site", Max: maxName},
		peopleField("operators"),
		&core.BoolField{Name: "protected"},
		&core.BoolField{Name: "require_second_approval"},
		choiceField("status", "pending", "ready", "degraded", "deleting"),
		ownerField(),

		&core.BoolField{Name: "has_talosconfig"},
		&core.DateField{Name: "credential_expires"},
		&core.TextField{Name: "credential_role"},
		&core.TextField{Name: "ca_fingerprint"},
		&core.TextField{Name: "ca_key_id"},
		&core.TextField{Name: "connection_error", Max: maxErrorLog},
		&core.TextField{Name: "talos_version"},
		&core.TextField{Name: "kubernetes_version"},
		&core.JSONField{Name: "vips"},
		&core.JSONField{Name: "findings", MaxSize: 8 << 20},
		&core.JSONField{Name: "members", MaxSize: 8 << 20},
		&core.DateField{Name: "last_synced"},
	)
	clusters.Fields.Add(accessListFields()...)
	clusters.AddIndex("idx_clusters_name", true, "name COLLATE NOCASE", "")
	clusters.AddIndex("idx_clusters_ca", true, "ca_fingerprint", "ca_fingerprint != ''")
	clusters.AddIndex("idx_clusters_owner", false, "owner", "")

	setSharedRules(clusters)
	return create(app, clusters)
}
