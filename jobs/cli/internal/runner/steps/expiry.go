package steps

import (
	"context"
	"errors"
	"fmt"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/kubex/kubeops"
)

// expiryNotice leaves time for an approval that is slow to come, and a rollout that pauses over a weekend.
const expiryNotice = 7 * 24 * time.Hour

// expiredError means that the runner's client certificate has expired.
type expiredError struct{ at time.Time }

func (e expiredError) Error() string {
	return fmt.Sprintf("the runner's certificate expired on %s: restart the runner with a new talosconfig, and retry", expiryDate(e.at))
}

func expiryDate(at time.Time) string { return at.UTC().Format("2006-01-02 15:04 UTC") }

func (e *Execution) expiresWithin(span time.Duration) bool {
	return e.Credential != nil && time.Until(e.Credential.NotAfter) < span
}

// checkExpiry fails once the runner's certificate has expired.
func (e *Execution) checkExpiry() error {
	if e.expiresWithin(0) {
		return expiredError{e.Credential.NotAfter}
	}

	return nil
}

// WarnOfExpiry warns if the runner's certificate may not last until the intent is done.
func (e *Execution) WarnOfExpiry(plan *intent.Plan) {
	if e.expiresWithin(expiryNotice) {
		plan.WarnAs(intent.CertificateExpiring, "The runner's certificate expires on %s. If the intent is not done by then, it fails where it is. "+
			"Restart the runner with a new talosconfig first.", expiryDate(e.Credential.NotAfter))
	}
}

// ExplainExpiry prefixes a step's failure with its likely cause if the runner's certificate has expired.
func (e *Execution) ExplainExpiry(failure error) error {
	expired := e.checkExpiry()
	if _, named := errors.AsType[expiredError](failure); failure == nil || expired == nil || named {
		return failure
	}

	return fmt.Errorf("%w. The step failed with: %w", expired, failure)
}

// connectSpareKubernetes connects to Kubernetes before a step during which the certificate may expire. The Kubernetes
// credential is fetched through Talos, so after the expiry the node's cordon could not be undone.
func (e *Execution) connectSpareKubernetes(ctx context.Context, step intent.Step, node intent.Node) (release func()) {
	cordons := step.Action == ActionDrain || e.Note(cordonKey(node)) != ""
	if !cordons || !e.expiresWithin(2*(e.Timing.Reboot+e.Timing.Gate+e.Timing.Drain)) {
		return func() {}
	}

	e.spareKubernetes, _ = e.Kubernetes(ctx) // without it, the failure says that the cordon is left

	return func() {
		if e.spareKubernetes != nil {
			e.spareKubernetes.Close()
		}

		e.spareKubernetes = nil
	}
}

// kubernetesToCleanUp is Kubernetes, or the spare connection if the certificate has expired. The caller closes it.
func (e *Execution) kubernetesToCleanUp(ctx context.Context) (*kubeops.Client, error) {
	if client := e.spareKubernetes; client != nil && e.checkExpiry() != nil {
		e.spareKubernetes = nil

		return client, nil
	}

	return e.Kubernetes(ctx)
}
