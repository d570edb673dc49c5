// Package steps holds what the runner's runbooks share: the Execution of one intent, a live Survey of its cluster,
// connections that check a node's identity, and common steps such as gates, drains and reboots. It names no kind of
// intent, and asks for the kind's traits instead.
package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/kubex/kubeops"
	"talos-manager/talosx"
)

// Runbook is how one kind of intent is carried out.
type Runbook struct {
	// Plan fills plan in with reads only. It is called only before the start.
	// An error becomes a blocker.
	Plan func(ctx context.Context, exec *Execution, plan *intent.Plan) error
	// Actions holds what each Step.Action does.
	Actions map[string]Action
}

// Action carries out a step on node, which is zero if the step names none. The step may have been tried before, so an
// action checks the real state first. It recomputes what to send, and checks that against the plan.
type Action func(ctx context.Context, exec *Execution, step intent.Step, node intent.Node) error

// Execution is one intent, with all that a runbook needs to plan it or to perform one of its steps.
type Execution struct {
	intent.Briefing
	// Plan is the approved plan. It is nil while planning.
	Plan *intent.Plan

	// Credential is nil while a new cluster has no secrets yet.
	Credential *talosx.Credential
	Options    talosx.Options
	// SecretsDir is this cluster's own folder, which may not exist yet. It is empty if the runner has none.
	SecretsDir string
	// SnapshotDir is the folder of this cluster's etcd snapshots, likewise. KeepSnapshots is how many stay in it.
	SnapshotDir   string
	KeepSnapshots int
	Timing        Timing
	// Journal is nil while planning.
	Journal Journal
	// TakenOver means that this runner did not itself do the step before this one.
	TakenOver bool

	// spareKubernetes is a connection for undoing a cordon after the runner's certificate has expired.
	spareKubernetes *kubeops.Client

	mu      sync.Mutex
	secrets []string
}

// Timing says how long steps wait.
type Timing struct {
	Poll   time.Duration // between two checks
	Reboot time.Duration // for a node to install or restart and come back
	Drain  time.Duration
	Gate   time.Duration
}

// Journal is the intent's record on the server.
type Journal interface {
	// Say shows what the step is doing or found. The last message stays with the step.
	Say(ctx context.Context, message string)
	// SayWaiting shows what the step is waiting for. The message is cleared when the step is done.
	SayWaiting(ctx context.Context, message string)
	// SetNote stores a note, or removes it if value is empty. It fails once the
	// lease is lost, so a step calls it just before each change.
	SetNote(ctx context.Context, key, value string) error
	// StoreTalosconfig gives the server a talosconfig for the cluster.
	StoreTalosconfig(ctx context.Context, talosconfig []byte) error
}

// TalosconfigFile is where in SecretsDir a cluster that a runner created has its talosconfig.
const TalosconfigFile = "talosconfig"

// Pause is an error that pauses the intent rather than failing it.
type Pause string

func (p Pause) Error() string { return string(p) }

// ErrPlanOutdated means that the cluster or the intent no longer matches the approved plan.
var ErrPlanOutdated = errors.New("the approved plan no longer holds")

// PlanOutdated returns an ErrPlanOutdated with its reason.
func PlanOutdated(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrPlanOutdated, fmt.Sprintf(format, args...))
}

// Params decodes the intent's params into a pointer. An unknown parameter is an error.
func (e *Execution) Params(into any) error {
	if err := intent.DecodeParams(e.Intent.Params, into); err != nil {
		return fmt.Errorf("the intent's params: %w", err)
	}

	return nil
}

// Accepted lists the codes of the dangers that the request accepts.
func (e *Execution) Accepted() []intent.Code {
	codes, _, _ := intent.SplitParams(e.Intent.Params) // Params reports a malformed list

	return codes
}

// Machine finds one of the cluster's machines by id.
func (e *Execution) Machine(id string) (intent.Machine, bool) {
	i := slices.IndexFunc(e.Machines, func(machine intent.Machine) bool { return machine.ID == id })
	if i < 0 {
		return intent.Machine{}, false
	}

	return e.Machines[i], true
}

// MayTouch reports whether node is a machine of the cluster that the intent covers.
func (e *Execution) MayTouch(node intent.Node) bool {
	machine, found := e.Machine(node.Machine)
	recorded := inventory.Hardware{UUID: machine.UUID, MACs: machine.MACs}

	return found && (e.Intent.Machine == "" || e.Intent.Machine == node.Machine) && !recorded.Compare(hardwareOf(node)).Conflicts()
}

// Say shows a message with the current step.
func (e *Execution) Say(ctx context.Context, format string, args ...any) {
	if e.Journal != nil {
		e.Journal.Say(ctx, e.Mask(fmt.Sprintf(format, args...)))
	}
}

// Note returns the value that an earlier step, or an earlier try of this one, stored with SetNote.
func (e *Execution) Note(key string) string {
	e.mu.Lock()
	defer e.mu.Unlock()

	return e.Intent.Notes[key]
}

// SetNote stores a note on the server, and so also proves that this runner still holds the lease.
func (e *Execution) SetNote(ctx context.Context, key, value string) error {
	if err := e.Journal.SetNote(ctx, key, value); err != nil {
		return err
	}

	e.mu.Lock()
	defer e.mu.Unlock()

	if e.Intent.Notes == nil {
		e.Intent.Notes = map[string]string{}
	}

	e.Intent.Notes[key] = value

	return nil
}

// AddSecrets registers values that Mask must hide in messages and errors.
func (e *Execution) AddSecrets(secrets ...string) {
	e.mu.Lock()
	defer e.mu.Unlock()

	for _, secret := range secrets {
		if secret != "" && !slices.Contains(e.secrets, secret) {
			e.secrets = append(e.secrets, secret)
		}
	}

	// Longest first: masking a secret that is part of a longer one would leave the rest of that visible.
	slices.SortFunc(e.secrets, func(a, b string) int { return len(b) - len(a) })
}

// Mask replaces the values given to AddSecrets with asterisks.
func (e *Execution) Mask(text string) string {
	e.mu.Lock()
	defer e.mu.Unlock()

	for _, secret := range e.secrets {
		text = strings.ReplaceAll(text, secret, "******")
	}

	return text
}
