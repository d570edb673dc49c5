// Package steps is what runbooks are made of: the job at hand, the cluster's live
// state, checked access to its nodes, and the steps that several runbooks share.
package steps

import (
	"bytes"
	"context"
	"encoding/json"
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

// Action carries out a step on node, which is zero for a step that names none.
// It may have been begun before, so it looks at the real state and then decides.
// It works out what to send from the intent and the cluster, and holds that to the plan.
type Action func(ctx context.Context, exec *Execution, step intent.Step, node intent.Node) error

// Execution is one intent in the hands of a runner.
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

	// spareKubernetes is kept for lifting a cordon after the certificate has expired.
	spareKubernetes *kubeops.Client

	mu      sync.Mutex
	secrets []string
}

// Timing says how long steps wait.
type Timing struct {
	Poll   time.Duration // between two looks
	Reboot time.Duration // for a node to install or restart and come back
	Drain  time.Duration
	Gate   time.Duration
}

// Journal is the intent's record on the server.
type Journal interface {
	// Say shows what the step is doing or found. The last message stays with the step.
	Say(ctx context.Context, message string)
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

// ErrPlanOutdated means that what is there is not what was approved.
var ErrPlanOutdated = errors.New("the approved plan no longer holds")

// PlanOutdated returns an ErrPlanOutdated with its reason.
func PlanOutdated(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrPlanOutdated, fmt.Sprintf(format, args...))
}

// Params decodes the intent's params. One that this runner does not know is an error.
func (e *Execution) Params(into any) error {
	if len(e.Intent.Params) == 0 {
		return nil
	}

	_, own, err := intent.SplitParams(e.Intent.Params)
	if err != nil {
		return fmt.Errorf("the intent's params: %w", err)
	}

	decoder := json.NewDecoder(bytes.NewReader(own))
	decoder.DisallowUnknownFields()

	if err := decoder.Decode(into); err != nil {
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

// Note returns what an earlier step, or an earlier try, remembered.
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

// AddSecrets names values that no message or error of this job may show.
func (e *Execution) AddSecrets(secrets ...string) {
	e.mu.Lock()
	defer e.mu.Unlock()

	for _, secret := range secrets {
		if secret != "" && !slices.Contains(e.secrets, secret) {
			e.secrets = append(e.secrets, secret)
		}
	}

	// The longest first, or masking a part would leave the rest of the whole.
	slices.SortFunc(e.secrets, func(a, b string) int { return len(b) - len(a) })
}

// Concealed lists the values that Conceal was given.
func (e *Execution) Concealed() []string {
	e.mu.Lock()
	defer e.mu.Unlock()

	return slices.Clone(e.secrets)
}

// Mask removes the concealed values from text.
func (e *Execution) Mask(text string) string {
	e.mu.Lock()
	defer e.mu.Unlock()

	for _, secret := range e.secrets {
		text = strings.ReplaceAll(text, secret, "******")
	}

	return text
}

// NewStep makes a step for node, or for the whole cluster if node is zero. A
// runbook that does one action twice on a node must tell the IDs apart.
func NewStep(action string, node intent.Node, format string, args ...any) intent.Step {
	id := action
	if node.Machine != "" {
		id += ":" + node.Machine
	}

	return intent.Step{ID: id, Action: action, Machine: node.Machine, Title: fmt.Sprintf(format, args...)}
}

// AtBoundary marks a step before which the intent may stop.
func AtBoundary(step intent.Step) intent.Step {
	step.Boundary = true

	return step
}
