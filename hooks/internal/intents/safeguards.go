package intents

import (
	"regexp"
	"strings"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/access"
	"talos-manager/hooks/internal/apierr"
)

// ceilingPattern wants two digits, so that it refuses the 1.3 that the number 1.30 arrives as.
var ceilingPattern = regexp.MustCompile(`^v?1\.[1-9]\d(\.(0|[1-9]\d{0,3}))?$`)

// bindSafeguards refuses a safeguard as it is saved: otherwise it would fail in the middle of a rollout.
// Gates and the hook are slow to read, so the package bounds reads them.
func bindSafeguards(app core.App) {
	app.OnRecordCreate(collections.Clusters).BindFunc(access.Before(prepareSafeguards))
	app.OnRecordUpdate(collections.Clusters).BindFunc(access.Before(prepareSafeguards))
}

// prepareSafeguards looks only at what changes, so that a stricter release never keeps a sync from saving.
func prepareSafeguards(_ core.App, cluster *core.Record) error {
	for _, safeguard := range []struct {
		field   string
		prepare func(cluster *core.Record, field string) error
	}{
		{collections.FieldMaxKubernetesVersion, prepareCeiling},
		{collections.FieldInstallerRegistry, prepareRegistry},
	} {
		if !access.Changed(cluster, safeguard.field) {
			continue
		}
		if err := safeguard.prepare(cluster, safeguard.field); err != nil {
			return err
		}
	}
	return nil
}

func prepareCeiling(cluster *core.Record, field string) error {
	ceiling := strings.TrimSpace(cluster.GetString(field))
	if !blankOr(ceilingPattern, ceiling) {
		return apierr.Invalid(field, `The ceiling for Kubernetes must be a version in a string, such as "1.34" or "1.34.3", not %.60q.`, ceiling)
	}
	cluster.Set(field, ceiling)
	return nil
}

func prepareRegistry(cluster *core.Record, field string) error {
	registry := strings.TrimSpace(cluster.GetString(field))
	if err := checkRegistry("The installer registry", registry); err != nil {
		return apierr.Invalid(field, "%s.", err)
	}
	cluster.Set(field, registry)
	return nil
}
