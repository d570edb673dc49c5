package history

import (
	"cmp"
	"fmt"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/jobs"
)

// trackedMachineFields are the fields of a machine whose changes are events.
var trackedMachineFields = []struct {
	field, noun string
	action      collections.Action
	// needsCertificate is whether a cluster member reveals the field only to its cluster's certificate.
	needsCertificate bool
}{
	{collections.FieldAddress, "address", collections.ActionMachineMoved, false},
	{collections.FieldLifecycle, "lifecycle", collections.ActionMachineLifecycle, false},
	{collections.FieldHostname, "hostname", collections.ActionMachineHostname, true},
	{collections.FieldTalosVersion, "Talos version", collections.ActionMachineVersion, true},
}

func machineCreated(txApp core.App, before, machine *core.Record) ([]entry, error) {
	message := "found"
	if collections.AsMachine(machine).Lifecycle() == collections.Unknown {
		message = "added"
	}
	if address := machine.GetString(collections.FieldAddress); address != "" {
		message += " at " + address
	}
	created := entry{
		subject: machine, action: collections.ActionMachineCreated, message: message,
		after: valuesOf(machine, collections.FieldAddress, collections.FieldLifecycle),
	}
	joined, err := clusterChanges(txApp, before, machine)
	return append([]entry{created}, joined...), err
}

func machineChanges(txApp core.App, before, machine *core.Record) ([]entry, error) {
	var entries []entry
	for _, f := range trackedMachineFields {
		from, to := before.GetString(f.field), machine.GetString(f.field)
		if from == to {
			continue
		}
		change := entry{
			subject: machine, action: f.action, message: describeChange(f.noun, from, to),
			before: valuesOf(before, f.field), after: valuesOf(machine, f.field),
		}
		if f.needsCertificate {
			change.onlyFor = cmp.Or(credentialCluster(machine), credentialCluster(before))
		}
		entries = append(entries, change)
	}
	moves, err := clusterChanges(txApp, before, machine)
	return append(entries, moves...), err
}

// credentialCluster is the cluster whose certificate reads the machine, or "".
func credentialCluster(machine *core.Record) string {
	if !jobs.UsesCluster(collections.AsMachine(machine)) {
		return ""
	}
	return machine.GetString(collections.FieldCluster)
}

func describeChange(noun, from, to string) string {
	switch {
	case from == "":
		return fmt.Sprintf("%s is %s", noun, to)
	case to == "":
		return fmt.Sprintf("%s is no longer %s", noun, from)
	default:
		return fmt.Sprintf("%s changed from %s to %s", noun, from, to)
	}
}

// clusterChanges returns separate events for leaving and joining, each visible only to those who see that cluster.
func clusterChanges(txApp core.App, before, machine *core.Record) ([]entry, error) {
	from, to := before.GetString(collections.FieldCluster), machine.GetString(collections.FieldCluster)
	if from == to {
		return nil, nil
	}
	var entries []entry
	for _, step := range []struct{ verb, from, to string }{{"left", from, ""}, {"joined", "", to}} {
		id := cmp.Or(step.from, step.to)
		if id == "" {
			continue
		}
		name, err := collections.ClusterName(txApp, id)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry{
			subject: machine, action: collections.ActionMachineCluster, onlyFor: id,
			message: fmt.Sprintf("%s the cluster %s", step.verb, name),
			before:  map[string]string{collections.FieldCluster: step.from},
			after:   map[string]string{collections.FieldCluster: step.to},
		})
	}
	return entries, nil
}
