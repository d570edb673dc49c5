package preflight_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	blockpb "github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/block"
	"github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/enums"
	networkpb "github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/network"
	"github.com/stretchr/testify/assert"
	"go.yaml.in/yaml/v3"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/preflight"
	"talos-manager/talosx"
	"talos-manager/talosx/talosops"
)

// Every secret of the fixtures has this in it, and no message may.
const hush = "hush"

const workerConfig = `
version: v1alpha1
machine:
  type: worker
  token: hush-machine-token
  ca: {crt: hush-os-crt, key: ""}
  kubelet: {image: "ghcr.io/siderolabs/kubelet:v1.35.2"}
  install: {disk: /dev/sda}
cluster:
  id: hush-id
  secret: hush-secret
  token: hush-cluster-token
  ca: {crt: hush-k8s-crt, key: ""}
  controlPlane: {endpoint: "https://10.0.0.100:6443"}
`

const controlPlanePart = `
machine:
  type: controlplane
  ca: {key: hush-os-key}
cluster:
  secretboxEncryptionSecret: hush-secretbox
  ca: {key: hush-k8s-key}
  aggregatorCA: {crt: hush-aggregator-crt, key: hush-aggregator-key}
  serviceAccount: {key: hush-account-key}
  etcd: {ca: {crt: hush-etcd-crt, key: hush-etcd-key}}
  apiServer: {image: "registry.k8s.io/kube-apiserver:v1.35.2"}
  controllerManager: {image: "registry.k8s.io/kube-controller-manager:v1.35.2"}
  scheduler: {image: "registry.k8s.io/kube-scheduler:v1.35.2"}
  proxy: {image: "registry.k8s.io/kube-proxy:v1.35.2"}
`

// lay merges maps, replaces all else and removes what is null, so that a test says exactly what a node ends with.
// A part with a kind replaces the document of that kind and name, or removes it if it has `gone: true`.
func lay(config []byte, parts ...string) []byte {
	var docs []map[string]any

	for _, source := range append(strings.Split(string(config), "---\n"), parts...) {
		var part map[string]any
		if err := yaml.Unmarshal([]byte(source), &part); err != nil {
			panic(fmt.Sprintf("%s: %s", source, err))
		}

		docs = withDocument(docs, part)
	}

	texts := make([]string, len(docs))
	for i, doc := range docs {
		text, _ := yaml.Marshal(doc)
		texts[i] = string(text)
	}

	return []byte(strings.Join(texts, "---\n"))
}

func withDocument(docs []map[string]any, part map[string]any) []map[string]any {
	for i, doc := range docs {
		switch {
		case doc["kind"] != part["kind"] || doc["name"] != part["name"]:
			continue
		case part["gone"] == true:
			return append(docs[:i], docs[i+1:]...)
		case part["kind"] == nil:
			mergeInto(doc, part)
		default:
			docs[i] = part
		}

		return docs
	}

	return append(docs, part)
}

func mergeInto(into, part map[string]any) {
	for key, value := range part {
		below, both := into[key].(map[string]any)

		switch fields, isMap := value.(map[string]any); {
		case value == nil:
			delete(into, key)
		case both && isMap:
			mergeInto(below, fields)
		default:
			into[key] = value
		}
	}
}

// node has eth0 with an address from DHCP, an unplugged eth1, Talos on /dev/sda and an empty /dev/sdb.
type node struct{ *preflight.Node }

type nodes []node

// fleet is three control planes and two workers on Talos 1.13, at 10.0.0.1 and up.
type fleet struct {
	controlPlanes, workers, added nodes
	inUse                         []preflight.API
}

func newNode(name, role string, host int) node {
	address := netip.AddrFrom4([4]byte{10, 0, 0, byte(host)})
	n := node{&preflight.Node{
		Node: intent.Node{
			Machine: "id-" + name, Hostname: name, KubernetesName: name, Role: role, Address: address, Disk: "/dev/sda", TalosVersion: "v1.13.9",
		},
		Running: lay([]byte(workerConfig)), Addresses: []netip.Addr{address},
		Makeup: talosops.Makeup{Links: map[string][]byte{}, Disks: map[string][]byte{}},
		Snapshot: &talosx.Snapshot{
			Status:     talosx.Section[talosx.Status]{Data: &talosx.Status{}},
			Extensions: talosx.Section[talosx.Extensions]{Data: &talosx.Extensions{}},
			Network:    talosx.Section[talosx.Network]{Data: &talosx.Network{}},
			Disks: talosx.Section[talosx.Disks]{Data: &talosx.Disks{
				Volumes: []talosx.Volume{{ID: "STATE", Phase: "ready"}, {ID: "EPHEMERAL", Phase: "ready"}},
			}},
		},
	}}

	if role == "controlplane" {
		n.Running, n.EtcdVersion = lay(n.Running, controlPlanePart), "3.6.12"
	}

	n.setLink("lo", &networkpb.LinkStatusSpec{Index: 1, Type: enums.NethelpersLinkType_LINK_LOOPBCK})
	n.setLink("eth0", card(0, true))
	n.setLink("eth1", card(1, false))
	n.holdsAddressOn("eth0")
	n.setDisk("sda", &blockpb.DiskSpec{Size: 100e9, Transport: "sata"})
	n.setDisk("sdb", &blockpb.DiskSpec{Size: 500e9, Transport: "sata"})

	return n
}

func card(number byte, plugged bool) *networkpb.LinkStatusSpec {
	mac := []byte{0x52, 0x54, 0, 0, 0xab, number}

	return &networkpb.LinkStatusSpec{
		Index: 2 + uint32(number), Type: enums.NethelpersLinkType_LINK_ETHER, HardwareAddr: mac, PermanentAddr: mac, Driver: "igb",
		BusPath: fmt.Sprintf("0000:01:00.%d", number), AltNames: []string{fmt.Sprintf("enp1s0f%d", number)},
		LinkState: plugged, OperationalState: enums.NethelpersOperationalState_OPER_STATE_DOWN,
	}
}

func newFleet() *fleet {
	return &fleet{
		controlPlanes: nodes{newNode("cp-1", "controlplane", 1), newNode("cp-2", "controlplane", 2), newNode("cp-3", "controlplane", 3)},
		workers:       nodes{newNode("w-1", "worker", 11), newNode("w-2", "worker", 12)},
	}
}

func (f *fleet) members() nodes { return append(append(nodes{}, f.controlPlanes...), f.workers...) }

func (f *fleet) cp() node { return f.controlPlanes[0] }

func (f *fleet) worker() node { return f.workers[0] }

// add has a blank machine join with the role's plain config and these parts.
func (f *fleet) add(role string, parts ...string) node {
	n := newNode(fmt.Sprint("new-", len(f.added)+1), role, 21+len(f.added))
	n.Change = &preflight.Change{Joins: true, Config: lay(n.Running, parts...)}
	n.Running, n.Addresses, n.KubernetesName, n.EtcdVersion, n.Snapshot.Disks.Data.Volumes = nil, nil, "", "", nil
	f.added = append(f.added, n)

	return n
}

func (f *fleet) nodes() []*preflight.Node {
	var all []*preflight.Node
	for _, n := range append(f.members(), f.added...) {
		all = append(all, n.Node)
	}

	return all
}

func (n node) setLink(name string, link *networkpb.LinkStatusSpec) {
	n.Makeup.Links[name], _ = link.MarshalVT()
}

func (n node) setDisk(name string, disk *blockpb.DiskSpec) {
	disk.DevPath = "/dev/" + name
	n.Makeup.Disks[name], _ = disk.MarshalVT()
}

func (n node) holdsAddressOn(link string) {
	n.Snapshot.Network.Data.Links = []talosx.Link{{Name: link, Addresses: []netip.Prefix{netip.PrefixFrom(n.Address, 24)}}}
}

// runs changes the config that the node has.
func (n node) runs(parts ...string) node {
	n.Running = lay(n.Running, parts...)

	return n
}

// gets changes the config that the node would end with.
func (n node) gets(parts ...string) node {
	n.Change = &preflight.Change{Config: lay(n.Running, parts...)}

	return n
}

func (n node) upgrades(talos, installer string) node {
	n.Change = &preflight.Change{Talos: talos, Installer: installer, Reboots: true}

	return n
}

func (all nodes) each(do func(node)) {
	for _, n := range all {
		do(n)
	}
}

func (all nodes) run(parts ...string) { all.each(func(n node) { n.runs(parts...) }) }

func (all nodes) get(parts ...string) { all.each(func(n node) { n.gets(parts...) }) }

// scenario expects blockers with exactly one code, or none, and likewise warnings. says is in one of their messages.
type scenario struct {
	name          string
	arrange       func(f *fleet)
	blocks, warns intent.Code
	says          string
}

func judge(t *testing.T, scenarios []scenario) {
	t.Helper()

	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()

			f := newFleet()
			s.arrange(f)

			codes, said := map[bool]map[intent.Code]bool{false: {}, true: {}}, ""
			for _, result := range preflight.Check(f.nodes(), f.inUse) {
				codes[result.Warning][result.Code] = true
				said += result.Message + "\n"
			}

			assert.Equal(t, only(s.blocks), codes[false], "blockers of:\n%s", said)
			assert.Equal(t, only(s.warns), codes[true], "warnings of:\n%s", said)
			assert.Contains(t, said, s.says)
			assert.NotContains(t, said, hush)
			assert.NotContains(t, said, "%!")
		})
	}
}

func only(code intent.Code) map[intent.Code]bool {
	if code == "" {
		return map[intent.Code]bool{}
	}

	return map[intent.Code]bool{code: true}
}
