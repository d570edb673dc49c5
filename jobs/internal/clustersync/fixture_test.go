package clustersync

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/kubex"
	"talos-manager/talosx"
)

const (
	talosVersion      = "v1.13.9"
	kubernetesVersion = "v1.35.2"
)

var syncTime = time.Date(2026, time.March, 11, 12, 0, 0, 0, time.UTC)

// at is an address in the fixture's network. Nothing in these tests dials.
func at(host int) netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 1, byte(host)}) }

// host is one node, as it answers and as each source lists it. A source that omits it is nil.
type host struct {
	talosx.Node
	snapshot     talosx.Snapshot
	controlPlane *ControlPlane
	down, blank  bool

	discovery  *talosx.Member
	kubernetes *kubex.Node
	etcd       *talosx.EtcdMember
}

// reset puts the host in maintenance mode, and leaves it in the named sources.
func (h *host) reset(listedIn ...string) {
	h.blank = true
	if !slices.Contains(listedIn, "discovery") {
		h.discovery = nil
	}
	if !slices.Contains(listedIn, "kubernetes") {
		h.kubernetes = nil
	} else {
		h.kubernetes.Ready = false
	}
	if !slices.Contains(listedIn, "etcd") {
		h.etcd = nil
	}
}

func (h *host) powerOff() { h.down, h.kubernetes.Ready = true, false }

// rename leaves the old Kubernetes Node behind, as a real rename does.
func (f *fixture) rename(h *host, name string) {
	old := *h.kubernetes
	old.Ready = false
	f.extra.Kubernetes.Items = append(f.extra.Kubernetes.Items, old)
	h.Hostname, h.KubernetesName, h.kubernetes.Name, h.discovery.Hostname, h.discovery.Name = name, name, name, name, name
}

func (h *host) move(address netip.Addr) {
	h.Addresses = []netip.Addr{address}
	h.discovery.Addresses, h.kubernetes.Addresses = h.Addresses, h.Addresses
}

// fixture is a healthy cluster of three control planes and a worker, and the records about it.
type fixture struct {
	records
	hosts                 []*host
	cp1, cp2, cp3, worker *host
	// extra is the observation before the hosts are added to it.
	extra Observation
	// record is the cluster's, and is never saved.
	record *collections.Cluster
	last   *decision
}

func newFixture() *fixture {
	schema := core.NewBaseCollection(collections.Clusters)
	schema.Fields.Add(&core.JSONField{Name: collections.FieldMembers}, &core.JSONField{Name: collections.FieldFindings},
		&core.JSONField{Name: collections.FieldVIPs}, &core.DateField{Name: collections.FieldLastSynced})

	f := &fixture{record: collections.AsCluster(core.NewRecord(schema))}
	f.Cluster = cluster{ID: "prod", IssuerKeyID: "prod-ca", Endpoints: []string{at(11).String(), at(12).String(), at(13).String()}}
	f.Networks = []network{{ID: "rack", Prefix: netip.PrefixFrom(at(0), 27), Port: talosx.DefaultPort, Trusted: true}}
	f.NewID = core.GenerateDefaultRandomId
	f.extra.KubernetesVersion = kubernetesVersion
	f.extra.Discovery.Read, f.extra.Kubernetes.Read, f.extra.Etcd.Read = true, true, true
	f.cp1, f.cp2, f.cp3, f.worker = f.join("cp-1", 11), f.join("cp-2", 12), f.join("cp-3", 13), f.join("worker", 21)

	return f
}

// join adds a healthy member, which is a control plane if its name starts with "cp".
func (f *fixture) join(name string, n int) *host {
	addresses := []netip.Addr{at(n)}
	h := &host{Node: talosx.Node{
		Hostname: name, KubernetesName: name, Role: talosx.Worker, Version: talosVersion, Stage: "running", Ready: true, Addresses: addresses,
		UUID: fmt.Sprintf("4c4c4544-0042-3510-8056-b4c04f4b37%02d", n), MACs: []string{fmt.Sprintf("b4:96:d8:05:d8:%02d", n)}, Serial: fmt.Sprint("SN", n),
	}}
	h.snapshot.Status.Data = &talosx.Status{ConfigStaged: new(false)}
	h.kubernetes = &kubex.Node{Name: name, UUID: h.UUID, Addresses: addresses, KubeletVersion: kubernetesVersion, Ready: true}

	if strings.HasPrefix(name, "cp") {
		h.Role, h.kubernetes.ControlPlane = talosx.ControlPlane, true
		h.etcd = &talosx.EtcdMember{ID: fmt.Sprint("e", n), Hostname: name, Addresses: addresses}
		h.snapshot.Etcd.Data = &talosx.Etcd{MemberID: h.etcd.ID, LeaderID: "e11"}
		h.controlPlane = &ControlPlane{API: APIReady, Pods: []talosx.StaticPod{{Name: APIServerPod, Reported: true, Ready: true}}}
	}

	h.discovery = &talosx.Member{Name: name, Hostname: name, Role: h.Role, Addresses: addresses}
	f.hosts = append(f.hosts, h)

	return h
}

func (f *fixture) kubernetesDown() {
	f.extra.Kubernetes, f.extra.KubernetesVersion = Listing[kubex.Node]{Error: "connection refused"}, ""
}

// asReader is a sync with an os:reader talosconfig.
func (f *fixture) asReader() {
	f.kubernetesDown()
	f.extra.KubernetesDenied = true
}

func (f *fixture) discoveryOff() {
	for _, h := range f.hosts {
		h.discovery = nil
	}
}

// scanned adds the record that a scan makes of a blank host, in a network that the cluster's owner may edit.
func (f *fixture) scanned(id string, h *host, address netip.Addr) *inventory.Machine {
	machine := f.addedByHand(id, address)
	machine.Lifecycle, machine.Hardware, machine.Probed = collections.Maintenance, inventory.HardwareOf(&h.Node), true

	return machine
}

func (f *fixture) addedByHand(id string, address netip.Addr) *inventory.Machine {
	machine := &inventory.Machine{ID: id, Created: syncTime.Add(time.Duration(len(f.Machines)-100) * time.Hour), Editable: true}
	machine.Place = inventory.Place{Network: "rack", Address: address, Port: talosx.DefaultPort}
	machine.Lifecycle, machine.Status = collections.Unknown, collections.Unassigned
	f.Machines = append(f.Machines, machine)

	return machine
}

func (f *fixture) release(h *host) {
	machine := f.machineOf(h)
	machine.Membership, machine.Editable = inventory.Membership{Status: collections.Unassigned}, true
}

// machineOf is the first record at the host's address, or nil.
func (f *fixture) machineOf(h *host) *inventory.Machine {
	return f.find(func(machine *inventory.Machine) bool { return machine.Address == h.Addresses[0] })
}

func (f *fixture) find(is func(*inventory.Machine) bool) *inventory.Machine {
	if i := slices.IndexFunc(f.Machines, is); i >= 0 {
		return f.Machines[i]
	}

	return nil
}

func list[T any](listing *Listing[T], item *T) {
	if listing.Read && item != nil {
		listing.Items = append(slices.Clip(listing.Items), *item)
	}
}

func (f *fixture) observation() Observation {
	seen := f.extra

	for _, h := range f.hosts {
		list(&seen.Discovery, h.discovery)
		list(&seen.Kubernetes, h.kubernetes)
		list(&seen.Etcd, h.etcd)

		answer := Answer{Target: h.Addresses[0].String()}
		answer.Endpoint = slices.Contains(f.Cluster.Endpoints, answer.Target)

		switch {
		case h.down:
			answer.Error = "connection refused"
		case h.blank:
			answer.Error, answer.Blank = "in maintenance mode", &talosx.Node{UUID: h.UUID, MACs: h.MACs, Addresses: h.Addresses}
		default:
			answer.Node, answer.Snapshot, answer.ControlPlane = &h.Node, &h.snapshot, h.controlPlane
		}

		seen.Answers = append(slices.Clip(seen.Answers), answer)
	}

	return seen
}

type counts = map[collections.Outcome]int

// sync decides, applies the decision to the fixture's records, and counts the outcomes.
func (f *fixture) sync() counts {
	f.Sequence++
	seen := f.observation()
	f.last = newDecision(f.records, joinMembers(seen, f.record.VIPs()), seen)
	f.last.decide()
	f.last.summarise(f.record, syncTime)

	for _, change := range f.last.changes {
		f.Machines = slices.DeleteFunc(slices.Clone(f.Machines), func(machine *inventory.Machine) bool {
			return machine.ID == change.After.ID || slices.Contains(change.Absorbs, machine.ID)
		})
		f.Machines = append(f.Machines, &change.After)
	}

	f.correctByMachines()

	outcomes := counts{}
	for _, result := range f.last.results {
		outcomes[result.Outcome]++
	}

	return outcomes
}

// correctByMachines does what the server does whenever a machine has been saved.
func (f *fixture) correctByMachines() {
	var states []machineState

	for _, m := range f.Machines {
		if m.Cluster == f.Cluster.ID {
			states = append(states, machineState{
				ID: m.ID, Hostname: m.Hostname, Address: m.Address.String(), Role: m.Role, Version: m.TalosVersion, Status: m.Status, Lifecycle: m.Lifecycle,
			})
		}
	}

	summaryOf(f.record).correctedBy(states).write(f.record)
}

// findings gives each finding as "code machine action", without the parts that it lacks.
func (f *fixture) findings() (lines []string) {
	for _, finding := range f.record.Findings() {
		name := ""
		if machine := f.find(func(machine *inventory.Machine) bool { return machine.ID == finding.Machine }); machine != nil {
			name = machine.Label()
		}

		lines = append(lines, strings.Join(strings.Fields(finding.Code+" "+name+" "+finding.Action), " "))
	}

	return lines
}
