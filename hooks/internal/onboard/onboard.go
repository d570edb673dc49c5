// Package onboard takes a talosconfig out of a cluster record that is being
// saved, checks it, tries it, and seals it. Nothing here gives one back.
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
		return take(e, service, []byte(file))
	case clearing:
		return erase(e, service)
	default:
		return keep(e)
	}
}

// take does the slow and fallible work first, then writes in one transaction.
func take(e *core.RecordEvent, service *jobs.Service, file []byte) error {
	in := &intake{service: service, cluster: collections.AsCluster(e.Record)}
	if err := in.read(e.App, file); err != nil {
		return err
	}
	if err := in.try(context.WithoutCancel(e.Context), e.App); err != nil {
		return err
	}
	return savehook.Atomically(e, func() error {
		// Again: another request may have come first while this one dialled.
		if err := in.checkCA(e.App); err != nil {
			return err
		}
		if err := in.changeCA(e.App); err != nil {
			return err
		}
		in.describe()
		if err := e.Next(); err != nil {
			return err
		}
		return service.Vault().Seal(e.App, e.Record.Id, in.credential.Marshal())
	})
}

// erase keeps the CA's fingerprint, or an editor could change the CA in two steps.
func erase(e *core.RecordEvent, service *jobs.Service) error {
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

// keep refuses edits that would not fit the stored talosconfig.
func keep(e *core.RecordEvent) error {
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
