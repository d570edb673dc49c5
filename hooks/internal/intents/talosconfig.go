package intents

import (
	"slices"
	"strings"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/talosx"
)

const adminRole = "os:admin"

// StoreTalosconfig onboards the cluster that the runner is creating, or renews its certificate.
func (s *Service) StoreTalosconfig(r Request) error {
	var cluster *collections.Cluster
	err := s.leased(r, func(w *work) error {
		cluster = w.cluster
		if err := w.checkTalosconfig(r.Body.Talosconfig); err != nil {
			return err
		}
		return w.checkRunning()
	})
	if err != nil {
		return err
	}
	// Onboarding dials, so this is in no transaction, and must undo nothing that is saved meanwhile.
	cluster.IgnoreUnchangedFields(true)
	cluster.Set(collections.FieldTalosconfig, r.Body.Talosconfig)
	return (&work{app: s.app, actor: r.Caller}).save(cluster.Record)
}

// checkTalosconfig lets an operator give a cluster its first CA, as its owner asked, and never another.
func (w *work) checkTalosconfig(talosconfig string) error {
	name := intent.Kind(w.GetString(collections.FieldKind))
	if name != intent.CreateCluster && name != intent.RenewTalosconfig {
		return apierr.Refusal("Only the runner of a %s or %s intent stores a talosconfig.", intent.CreateCluster, intent.RenewTalosconfig)
	}
	file, err := talosx.ParseTalosconfig([]byte(talosconfig))
	if err != nil {
		return apierr.Invalid(collections.FieldTalosconfig, "%s", err)
	}
	stored := w.cluster.GetString(collections.FieldCAFingerprint)
	for _, context := range file.Contexts() {
		credential, err := file.Credential(context)
		if err != nil {
			return apierr.Invalid(collections.FieldTalosconfig, "%s", err)
		}
		if stored != "" && stored != credential.CAFingerprint() {
			return apierr.Forbidden(collections.FieldTalosconfig, "This cluster has another CA by now. Only its owner or an admin may change that.")
		}
		if name == intent.RenewTalosconfig {
			if err := w.checkRenewedRoles(credential.Roles); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkRenewedRoles keeps root from a server that was given less on purpose.
func (w *work) checkRenewedRoles(roles []string) error {
	if err := mayRenew(w, nil); err != nil {
		return err
	}
	stored := w.cluster.GetString(collections.FieldCredentialRole)
	held := strings.Split(stored, ", ")
	for _, role := range roles {
		if !slices.Contains(held, role) && !slices.Contains(held, adminRole) {
			return apierr.Forbidden(collections.FieldTalosconfig,
				"A renewal cannot add a role: the new talosconfig has "+role+", and the stored one has "+stored+".")
		}
	}
	return nil
}

func mayRenew(w *work, _ *core.Record) error {
	// An earlier intent may bring the talosconfig.
	if behind, err := w.isBehindOthers(); err != nil || behind {
		return err
	}
	if !w.cluster.GetBool(collections.FieldHasTalosconfig) {
		return apierr.Invalid(collections.FieldCluster, "The server holds no talosconfig of this cluster, so there is none to renew. Provide one instead.")
	}
	return nil
}
