package intents

import (
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/history"
	"talos-manager/talosx"
)

const adminRole = "os:admin"

// StoreTalosconfig onboards the cluster that the runner is creating, or renews its certificate.
func (s *Service) StoreTalosconfig(r Request) error {
	var cluster *collections.Cluster
	err := s.transactWithLease(r, func(op *operation) error {
		cluster = op.cluster
		if err := op.checkTalosconfig(r.Body.Talosconfig); err != nil {
			return err
		}
		return op.checkRunning()
	})
	if err != nil {
		return err
	}
	// Onboarding dials nodes, so it runs outside a transaction, and must not overwrite what is saved meanwhile.
	cluster.IgnoreUnchangedFields(true)
	cluster.Set(collections.FieldTalosconfig, r.Body.Talosconfig)
	history.By(r.Caller, cluster.Record)
	return s.app.Save(cluster.Record)
}

// checkTalosconfig lets an operator give a cluster its first CA, as its owner asked, and never another.
func (op *operation) checkTalosconfig(talosconfig string) error {
	traits := op.Kind().Traits()
	if !traits.StoresTalosconfig {
		return apierr.Refusal("Only the runner of an intent that issues a talosconfig may store one, and %s issues none.", op.Kind())
	}
	file, err := talosx.ParseTalosconfig([]byte(talosconfig))
	if err != nil {
		return apierr.Invalid(collections.FieldTalosconfig, "%s", err)
	}
	stored := op.cluster.GetString(collections.FieldCAFingerprint)
	for _, context := range file.Contexts() {
		credential, err := file.Credential(context)
		if err != nil {
			return apierr.Invalid(collections.FieldTalosconfig, "%s", err)
		}
		if stored != "" && stored != credential.CAFingerprint() {
			return apierr.Forbidden(collections.FieldTalosconfig, "This cluster has another CA by now. Only its owner or an admin may change that.")
		}
		if !traits.CreatesCluster {
			if err := op.checkRenewedRoles(credential.Roles); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkRenewedRoles refuses a role that the server's talosconfig lacks, since it may have been left out on purpose.
func (op *operation) checkRenewedRoles(roles []string) error {
	if err := mayRenew(op, nil); err != nil {
		return err
	}
	stored := op.cluster.GetString(collections.FieldCredentialRole)
	held := strings.Split(stored, ", ")
	for _, role := range roles {
		if !slices.Contains(held, role) && !slices.Contains(held, adminRole) {
			return apierr.Forbidden(collections.FieldTalosconfig,
				"A renewal cannot add a role: the new talosconfig has "+role+", and the stored one has "+stored+".")
		}
	}
	return nil
}
