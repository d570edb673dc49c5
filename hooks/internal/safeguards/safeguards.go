// Package safeguards checks, on the server, the conditions that an owner sets for a cluster's upgrades. It refuses
// an invalid one as it is saved, since it would otherwise fail in the middle of a rollout.
package safeguards

import (
	"errors"
	"strings"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
)

// Bind checks the version ceiling and the installer registry on every save. Gates and the hook
// are slow to check, so the package bounds calls ReadGates and ReadHook before any transaction.
func Bind(app core.App) {
	app.OnRecordCreate(collections.Clusters).BindFunc(savehook.Before(prepare))
	app.OnRecordUpdate(collections.Clusters).BindFunc(savehook.Before(prepare))
}

// prepare checks only what changes, so that a stricter release never keeps a sync from saving.
func prepare(_ core.App, cluster *core.Record) error {
	for _, safeguard := range []struct {
		field, subject string
		check          func(string) error
	}{
		{collections.FieldMaxKubernetesVersion, "The ceiling for Kubernetes", intent.CheckVersionCeiling},
		{collections.FieldInstallerRegistry, "The installer registry", intent.CheckRegistry},
	} {
		if !savehook.Changed(cluster, safeguard.field) {
			continue
		}
		value := strings.TrimSpace(cluster.GetString(safeguard.field))
		if invalid, ok := errors.AsType[*intent.ParamError](safeguard.check(value)); ok {
			return apierr.Invalid(safeguard.field, "%s %s.", safeguard.subject, invalid.Problem)
		}
		cluster.Set(safeguard.field, value)
	}
	return nil
}
