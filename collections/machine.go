package collections

import (
	"cmp"
	"net/netip"

	"github.com/pocketbase/pocketbase/core"
)

// Lifecycle is the state in which a scan or sync last found a machine.
type Lifecycle string

// Values of a machine's lifecycle.
const (
	Maintenance Lifecycle = "maintenance" // booted, with no config
	Provisioned Lifecycle = "provisioned" // configured for some cluster
	Unreachable Lifecycle = "unreachable" // answered once, silent now
	Unknown     Lifecycle = "unknown"     // added by hand, never answered
)

// MachineStatus is a machine's state as a member of its cluster.
type MachineStatus string

// Values of a machine's status.
const (
	Unassigned MachineStatus = "unassigned"
	Pending    MachineStatus = "pending"
	Ready      MachineStatus = "ready"
	NotReady   MachineStatus = "not_ready"
	Leaving    MachineStatus = "leaving"
)

// Values of a machine's role.
const (
	ControlPlane = "controlplane"
	Worker       = "worker"
)

// Machine is one host in the inventory.
type Machine struct{ core.BaseRecordProxy }

// AsMachine wraps a record of the machines collection.
func AsMachine(record *core.Record) *Machine { return wrap[Machine](record) }

// NewMachine returns a machine that is not saved yet.
func NewMachine(app core.App) (*Machine, error) { return blank[Machine](app, Machines) }

// FindMachine loads a machine by id.
func FindMachine(app core.App, id string) (*Machine, error) { return find[Machine](app, Machines, id) }

// Label is what people call the machine: its hostname, or else its address.
func (m *Machine) Label() string {
	return cmp.Or(m.GetString(FieldHostname), m.GetString(FieldAddress), m.Id)
}

// Lifecycle is the machine's lifecycle.
func (m *Machine) Lifecycle() Lifecycle { return Lifecycle(m.GetString(FieldLifecycle)) }

// Status is the machine's status.
func (m *Machine) Status() MachineStatus { return MachineStatus(m.GetString(FieldStatus)) }

// MarkNotReadyIfDown changes "ready" to "not_ready" for a machine that is unreachable, or has just been
// found in maintenance mode. Only a sync or a refresh makes it ready again; a scan does not.
func (m *Machine) MarkNotReadyIfDown() {
	// A machine that has just joined keeps the lifecycle "maintenance" until the next scan or sync.
	reset := m.Lifecycle() == Maintenance && AsMachine(m.Original()).Lifecycle() != Maintenance

	if m.Status() == Ready && (reset || m.Lifecycle() == Unreachable) {
		m.Set(FieldStatus, string(NotReady))
	}
}

// Labels are the labels that people gave the machine.
func (m *Machine) Labels() map[string]string {
	return jsonField[map[string]string](m.Record, FieldLabels)
}

// MACs are the addresses of the machine's physical links.
func (m *Machine) MACs() []string { return jsonField[[]string](m.Record, FieldMACs) }

// Addresses are all the machine's own addresses.
func (m *Machine) Addresses() []netip.Addr { return jsonField[[]netip.Addr](m.Record, FieldAddresses) }

// OverlayAddresses are those of Addresses that belong to a tunnel, such as KubeSpan or Tailscale.
func (m *Machine) OverlayAddresses() []netip.Addr {
	return jsonField[[]netip.Addr](m.Record, FieldOverlayAddresses)
}

// Release takes the machine out of its cluster, in the records only.
func (m *Machine) Release() {
	m.Set(FieldCluster, "")
	m.Set(FieldRole, "")
	m.Set(FieldStatus, string(Unassigned))
}
