package clustersync

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/talosx"
)

func TestTheSourcesJoinIntoOneMemberForEachNode(t *testing.T) {
	t.Parallel()

	const worker = "worker worker [127.0.1.21] answers"

	for name, tc := range map[string]struct {
		change func(*fixture)
		want   []string // the members beside the three control planes
	}{
		"listed everywhere":  {func(*fixture) {}, []string{worker}},
		"only in discovery":  {func(f *fixture) { f.worker.down, f.worker.kubernetes = true, nil }, []string{"worker worker [127.0.1.21] silent"}},
		"only in Kubernetes": {func(f *fixture) { f.worker.down, f.worker.discovery = true, nil }, []string{"worker worker [127.0.1.21] silent"}},
		"only in etcd": {
			func(f *fixture) { f.join("cp-4", 14).reset("etcd") }, []string{"cp-4 controlplane [127.0.1.14] silent", worker},
		},
		"in no list, but answering": {func(f *fixture) { f.worker.discovery, f.worker.kubernetes = nil, nil }, []string{worker}},
		"in no list, and blank":     {func(f *fixture) { f.worker.reset() }, nil},
		"answering under a name too": {
			func(f *fixture) { f.extra.Answers = []Answer{{Target: "worker.example.test", Node: &f.worker.Node}} }, []string{worker},
		},
		"registered without its domain": {
			func(f *fixture) { f.worker.Hostname, f.worker.KubernetesName = "Worker.example.test", "" },
			[]string{"Worker.example.test worker [127.0.1.21] answers"},
		},
		"registered with a VIP": {
			func(f *fixture) {
				f.cp1.VIPs = []netip.Addr{at(8)}
				f.worker.down, f.worker.kubernetes.Addresses = true, f.cp1.VIPs
			},
			[]string{"worker worker [127.0.1.21] silent"},
		},
		"labelled as a control plane": {func(f *fixture) { f.worker.kubernetes.ControlPlane = true }, []string{worker}},
		"dead, with its address taken by another": {
			func(f *fixture) { f.worker.powerOff(); f.join("other", 21) }, []string{"other worker [127.0.1.21] answers", "worker worker [] silent"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			f := newFixture()
			tc.change(f)

			var got []string
			for _, m := range Members(f.observation(), nil) {
				got = append(got, fmt.Sprint(m.Hostname, " ", m.Role, " ", m.Addresses, " ", map[bool]string{true: "answers", false: "silent"}[m.Node != nil]))
			}

			assert.ElementsMatch(t, append(tc.want,
				"cp-1 controlplane [127.0.1.11] answers", "cp-2 controlplane [127.0.1.12] answers", "cp-3 controlplane [127.0.1.13] answers"), got)
		})
	}
}

func TestAMemberIsMatchedToItsRecord(t *testing.T) {
	t.Parallel()

	const created, assigned, elsewhere = collections.OutcomeCreated, collections.OutcomeAssigned, collections.OutcomeElsewhere

	stranger := newFixture().join("stranger", 30)

	for name, tc := range map[string]struct {
		records func(*fixture)
		outcome collections.Outcome
		// matched are the worker's records, the surviving one first. All others must stay as they are.
		matched []string
	}{
		"none":                         {func(*fixture) {}, created, nil},
		"by hardware at a new address": {func(f *fixture) { f.scanned("a", f.worker, at(1)) }, assigned, []string{"a"}},
		"by address, if added by hand": {func(f *fixture) { f.addedByHand("a", at(21)) }, assigned, []string{"a"}},
		"by certificate": {
			func(f *fixture) {
				f.addedByHand("a", at(1)).Certificate = inventory.Certificate{IssuerKeyID: "prod-ca", CommonName: "worker"}
			},
			assigned,
			[]string{"a"},
		},
		"by imported serial": {func(f *fixture) { f.addedByHand("a", at(1)).Imported.Serial = "sn21" }, assigned, []string{"a"}},
		"by UUID, after its network card was replaced": {
			func(f *fixture) { f.scanned("a", f.worker, at(21)).Hardware.MACs = stranger.MACs }, assigned, []string{"a"},
		},
		"two records merge into the older": {
			func(f *fixture) { f.addedByHand("older", at(21)); f.scanned("newer", f.worker, at(1)) }, assigned, []string{"older", "newer"},
		},
		"not a twin at another address":        {func(f *fixture) { f.scanned("a", f.worker, at(1)).Hardware.MACs = stranger.MACs }, created, nil},
		"not another machine at its address":   {func(f *fixture) { f.scanned("a", stranger, at(21)) }, created, nil},
		"not one imported with another serial": {func(f *fixture) { f.addedByHand("a", at(21)).Imported.Serial = "SN99" }, created, nil},
		"not its address at another site":      {func(f *fixture) { f.addedByHand("a", at(21)).Site = "edge" }, created, nil},
		"not another cluster's":                {func(f *fixture) { f.scanned("a", f.worker, at(21)).Cluster = "test" }, elsewhere, nil},
		"not one that the owner may not edit":  {func(f *fixture) { f.scanned("a", f.worker, at(21)).Editable = false }, elsewhere, nil},
		"unless it shows the CA's certificate": {
			func(f *fixture) {
				machine := f.scanned("a", f.worker, at(21))
				machine.Editable, f.Proofs = false, map[netip.AddrPort]string{machine.AddrPort(): "worker"}
			},
			assigned,
			[]string{"a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			f := newFixture()
			tc.records(f)

			want := counts{created: 3}
			want[tc.outcome]++
			require.Equal(t, want, f.sync())

			var changed []string

			for _, change := range f.last.changes {
				if change.Before != nil {
					changed = slices.Concat(changed, []string{change.Before.ID}, change.Absorbs)
					assert.Equal(t, []any{"prod", "worker", at(21)}, []any{change.After.Cluster, change.After.Hostname, change.After.Address})
				}
			}

			assert.Equal(t, tc.matched, changed)
		})
	}
}

func TestEachOutcomeLeavesTheMachineInItsState(t *testing.T) {
	t.Parallel()

	// One control plane was reset, and then the network was scanned.
	resetButIn := func(source string) func(*fixture) {
		return func(f *fixture) {
			f.cp3.reset(source)
			f.scanned("blank", f.cp3, at(13))

			for _, h := range []*host{f.cp1, f.cp2, f.worker} {
				machine := f.addedByHand(h.Hostname, h.Addresses[0])
				machine.Lifecycle, machine.Certificate = collections.Provisioned, inventory.Certificate{IssuerKeyID: "prod-ca", CommonName: h.Hostname}
			}
		}
	}
	removedAsDead := func(kubernetes func(*fixture)) func(*fixture) {
		return func(f *fixture) {
			f.sync()
			f.cp3.down, f.cp3.kubernetes, f.cp3.etcd = true, nil, nil
			f.release(f.cp3)
			kubernetes(f)
		}
	}
	afterASync := func(change func(*fixture)) func(*fixture) {
		return func(f *fixture) { f.sync(); change(f) }
	}

	const inGoodHealth, dead = "prod controlplane provisioned ready", "prod controlplane unreachable not_ready"

	for name, tc := range map[string]struct {
		change func(*fixture)
		counts counts
		cp3    string // its cluster, role, lifecycle and status
	}{
		"first sync":  {func(*fixture) {}, counts{"created": 4}, inGoodHealth},
		"second sync": {afterASync(func(*fixture) {}), counts{"already_here": 4}, inGoodHealth},
		"not Ready": {
			func(f *fixture) { f.cp3.kubernetes.Ready = false }, counts{"created": 4}, "prod controlplane provisioned not_ready",
		},
		"not in Kubernetes": {func(f *fixture) { f.cp3.kubernetes = nil }, counts{"created": 4}, "prod controlplane provisioned not_ready"},
		"with swapped role labels": {
			func(f *fixture) { f.cp3.kubernetes.ControlPlane, f.worker.kubernetes.ControlPlane = false, true }, counts{"created": 4}, inGoodHealth,
		},
		"Kubernetes down":               {afterASync((*fixture).kubernetesDown), counts{"already_here": 4}, inGoodHealth},
		"dead at the first sync":        {func(f *fixture) { f.cp3.powerOff() }, counts{"created": 4}, dead},
		"dead later":                    {afterASync(func(f *fixture) { f.cp3.powerOff() }), counts{"already_here": 4}, dead},
		"left":                          {afterASync(func(f *fixture) { f.cp3.reset() }), counts{"already_here": 3, "missing": 1}, "prod controlplane provisioned not_ready"},
		"reset, and still listed":       {afterASync(func(f *fixture) { f.cp3.reset("etcd") }), counts{"already_here": 3, "stale": 1}, "prod controlplane maintenance not_ready"},
		"blank, but in Kubernetes":      {resetButIn("kubernetes"), counts{"assigned": 3, "stale": 1}, "- - maintenance unassigned"},
		"blank, but in discovery":       {resetButIn("discovery"), counts{"assigned": 3, "stale": 1}, "- - maintenance unassigned"},
		"blank, but in etcd":            {resetButIn("etcd"), counts{"assigned": 3, "stale": 1}, "- - maintenance unassigned"},
		"removed, with Kubernetes down": {removedAsDead((*fixture).kubernetesDown), counts{"already_here": 3, "stale": 1}, "- - provisioned unassigned"},
		"removed, as a reader sees it":  {removedAsDead((*fixture).asReader), counts{"already_here": 3, "stale": 1}, "- - provisioned unassigned"},
		"being removed by an intent": {
			afterASync(func(f *fixture) { f.machineOf(f.cp3).Status = collections.Leaving }), counts{"already_here": 4}, "prod controlplane provisioned leaving",
		},
		"seen by a later run": {
			afterASync(func(f *fixture) { f.cp3.powerOff(); f.machineOf(f.cp3).LastRun = 99 }), counts{"already_here": 4}, "prod controlplane provisioned not_ready",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			f := newFixture()
			tc.change(f)

			assert.Equal(t, tc.counts, f.sync())
			assert.Equal(t, tc.cp3, stateOf(f.machineOf(f.cp3)))
			assert.Equal(t, inGoodHealth, stateOf(f.machineOf(f.cp1)))
			assert.Equal(t, "prod worker provisioned ready", stateOf(f.machineOf(f.worker)))
			assert.Len(t, f.Machines, 4)
		})
	}
}

func stateOf(m *inventory.Machine) string {
	return strings.Join([]string{cmp.Or(m.Cluster, "-"), cmp.Or(m.Role, "-"), string(m.Lifecycle), string(m.Status)}, " ")
}

func TestAWorkerKeepsItsRecordThroughAFaultAndIsReadyAfterIt(t *testing.T) {
	t.Parallel()

	for name, tc := range map[string]struct {
		fault   func(*fixture)
		state   string
		finding string
	}{
		"not Ready":            {func(f *fixture) { f.worker.kubernetes.Ready = false }, "prod worker provisioned not_ready", "node_not_ready worker logs"},
		"dead":                 {func(f *fixture) { f.worker.powerOff() }, "prod worker unreachable not_ready", "node_unreachable worker remove_node"},
		"dead, seen by reader": {func(f *fixture) { f.worker.powerOff(); f.asReader() }, "prod worker unreachable not_ready", "node_unreachable worker remove_node"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			f := newFixture()
			healthy := f.extra
			tc.fault(f)

			assert.Equal(t, counts{"created": 4}, f.sync())
			id := f.machineOf(f.worker).ID
			assert.Equal(t, tc.state, stateOf(f.machineOf(f.worker)))
			assert.Contains(t, f.findings(), tc.finding)
			assert.Equal(t, degraded, f.record.Health())

			// A reader cannot tell a dead member from a removed one, except by its record.
			assert.Equal(t, counts{"already_here": 4}, f.sync())
			assert.Equal(t, tc.state, stateOf(f.machineOf(f.worker)))

			f.extra, f.worker.down, f.worker.kubernetes.Ready = healthy, false, true
			assert.Equal(t, counts{"already_here": 4}, f.sync())
			assert.Equal(t, id, f.machineOf(f.worker).ID)
			assert.Equal(t, "prod worker provisioned ready", stateOf(f.machineOf(f.worker)))
			assert.Equal(t, ready, f.record.Health())
			assert.Empty(t, f.findings())
		})
	}
}

func TestMembersThatSwapAddressesKeepTheirRecords(t *testing.T) {
	t.Parallel()

	f := newFixture()
	other := f.join("worker-2", 22)
	ids := func() (ids []string) {
		for _, h := range f.hosts {
			ids = append(ids, f.machineOf(h).ID)
		}

		return ids
	}
	f.sync()
	before := ids()

	f.worker.move(at(22))
	other.move(at(21))

	assert.Equal(t, counts{"already_here": 5}, f.sync())
	assert.Equal(t, before, ids())
}

func TestANewMachineGetsItsBestAddressAndThatNetwork(t *testing.T) {
	t.Parallel()

	outside := netip.MustParseAddr("127.0.0.100") // sorts first

	for name, tc := range map[string]struct {
		addresses, overlay []netip.Addr
		want               inventory.Place
	}{
		"outside every network":    {[]netip.Addr{outside}, nil, inventory.Place{Address: outside}},
		"one address in a network": {[]netip.Addr{outside, at(21)}, nil, inventory.Place{Network: "rack", Address: at(21)}},
		"a tunnel in that network": {[]netip.Addr{at(2), at(21)}, []netip.Addr{at(2)}, inventory.Place{Network: "rack", Address: at(21)}},
	} {
		f := newFixture()
		f.worker.Addresses, f.worker.Overlay = tc.addresses, tc.overlay
		f.sync()

		tc.want.Port = talosx.DefaultPort
		assert.Equal(t, tc.want, f.find(func(m *inventory.Machine) bool { return m.Hostname == "worker" }).Place, name)
	}
}
