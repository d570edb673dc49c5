// Package onboard takes the talosconfig out of a cluster record that the server is saving, validates
// it, tests the connection, and seals it in the vault. It never returns a talosconfig.
package onboard

import (
	"context"
	"strings"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
	"talos-manager/jobs"
)

// Bind attaches the package's hooks to app.
func Bind(app core.App, service *jobs.Service) {
	save := func(e *core.RecordEvent) error { return saveCluster(e, service) }
	// Ahead of the hooks that open a transaction, since this one dials.
	const early = -10
	app.OnRecordCreate(collections.Clusters).Bind(&hook.Handler[*core.RecordEvent]{Func: save, Priority: early})
	app.OnRecordUpdate(collections.Clusters).Bind(&hook.Handler[*core.RecordEvent]{Func: save, Priority: early})
	app.OnRecordCreateRequest(collections.Clusters).BindFunc(acceptUpload)
	app.OnRecordUpdateRequest(collections.Clusters).BindFunc(acceptUpload)
	bindQueryLogGuard(app)
}

func saveCluster(e *core.RecordEvent, service *jobs.Service) error {
	cluster := collections.AsCluster(e.Record)
	file, clearing := cluster.GetString(collections.FieldTalosconfig), cluster.GetBool(collections.FieldClearTalosconfig)
	cluster.Set(collections.FieldTalosconfig, "")
	cluster.Set(collections.FieldClearTalosconfig, false)

	if file != "" || savehook.RequestOf(e.Record) != nil {
		if err := normaliseAddresses(cluster); err != nil {
			return err
		}
	}
	switch {
	case file != "" && clearing:
		return apierr.Invalid(collections.FieldTalosconfig, "Either provide a talosconfig or clear the stored one, not both at once.")
	case file != "":
		return storeTalosconfig(e, service, []byte(file))
	case clearing:
		return clearTalosconfig(e, service)
	default:
		return keepTalosconfig(e)
	}
}

// storeTalosconfig does the slow and fallible work first, then writes in one transaction.
func storeTalosconfig(e *core.RecordEvent, service *jobs.Service, file []byte) error {
	t := &newTalosconfig{service: service, cluster: collections.AsCluster(e.Record)}
	if err := t.read(e.App, file); err != nil {
		return err
	}
	if err := t.testConnection(context.WithoutCancel(e.Context), e.App); err != nil {
		return err
	}
	return savehook.Atomically(e, func() error {
		// Check again: another request may have saved this CA while this one dialled.
		if err := t.checkCA(e.App); err != nil {
			return err
		}
		if err := t.changeCA(e.App); err != nil {
			return err
		}
		t.setCredentialFields()
		if err := e.Next(); err != nil {
			return err
		}
		return service.Vault().Seal(e.App, e.Record.Id, t.credential.Marshal())
	})
}

// clearTalosconfig keeps the CA's fingerprint, or an editor could change the CA in two steps.
func clearTalosconfig(e *core.RecordEvent, service *jobs.Service) error {
	return savehook.Atomically(e, func() error {
		e.Record.Set(collections.FieldHasTalosconfig, false)
		e.Record.Set(collections.FieldCredentialExpires, "")
		e.Record.Set(collections.FieldCredentialRole, "")
		e.Record.Set(collections.FieldConnectionError, "")
		if err := e.Next(); err != nil {
			return err
		}
		return service.Vault().Erase(e.App, e.Record.Id)
	})
}

// keepTalosconfig refuses edits that would not fit the stored talosconfig.
func keepTalosconfig(e *core.RecordEvent) error {
	cluster := collections.AsCluster(e.Record)
	if savehook.RequestOf(e.Record) == nil || !cluster.GetBool(collections.FieldHasTalosconfig) {
		return e.Next()
	}
	stored := cluster.Original().GetString(collections.FieldContext)
	if chosen := strings.TrimSpace(cluster.GetString(collections.FieldContext)); chosen != "" && chosen != stored {
		return apierr.Invalid(collections.FieldContext, "Only the chosen context was kept. To use another, provide the talosconfig again.")
	}
	cluster.Set(collections.FieldContext, stored)
	if savehook.Changed(e.Record, collections.FieldEndpoints) && lacksEndpoints(cluster) {
		return apierr.Invalid(collections.FieldEndpoints, "A cluster needs at least one endpoint: the address of a control plane.")
	}
	return e.Next()
}
