package machineconfig

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	certSANPaths = []string{"machine.certSANs", "cluster.apiServer.certSANs"}

	// Where these name a node, they name a server that every node talks to, or do so by chance, or are taken care of elsewhere.
	peerPaths = []string{
		"machine.type", "machine.token", "machine.registries", "machine.time", "machine.systemDiskEncryption", "machine.kubelet.nodeIP",
		"machine.kubelet.clusterDNS", interfacesPath, "machine.network.nameservers", "machine.network.searchDomains",
		"machine.network.extraHostEntries", "cluster.id", "cluster.secret", "cluster.token", "cluster.clusterName", "cluster.controlPlane",
		"cluster.network", "cluster.discovery", "cluster.inlineManifests", "cluster.extraManifests", "cluster.extraManifestHeaders",
		"cluster.externalCloudProvider", "cluster.apiServer.certSANs", "cluster.apiServer.admissionControl", "cluster.apiServer.auditPolicy",
		"cluster.etcd.advertisedSubnets", "cluster.etcd.listenSubnets", "cluster.secretboxEncryptionSecret", "cluster.aescbcEncryptionSecret",
	}
	peerKinds = slices.Concat(perLinkKinds, vipKinds, volumeKinds, []string{
		"EventSinkConfig", "ExternalVolumeConfig", "ImageVerificationConfig", "NetworkRuleConfig", "RegistryAuthConfig", "RegistryMirrorConfig",
		"RegistryTLSConfig", "ResolverConfig", "StaticHostConfig", "TCPProbeConfig", "TimeSyncConfig", "TrustedRootsConfig",
	})
	peerFields = []string{"apiversion", "kind", "image", "crt", "key", "endpoint", "no_proxy", "http_proxy", "https_proxy"}

	// A node does without these, or finds its own.
	labelPaths      = []string{"machine.nodeLabels", "machine.nodeAnnotations", "machine.nodeTaints"}
	ownKubeletFlags = []string{"hostname-override", "node-ip", "provider-id"}

	singleAddress = regexp.MustCompile(`^([0-9.]+(/32)?|[0-9a-fA-F:]+(/128)?)$`)
	// A node that is called "node" or "worker" does not own the labels of Kubernetes.
	isRoleLabel = regexp.MustCompile(`kubernetes\.io/`).MatchString
	// assigned finds the NAME of a list item of the form NAME=VALUE.
	assigned = regexp.MustCompile(`^[\w.-]{1,64}=`)
)

func (d *document) isUnknown() bool {
	_, err := load(d.root)

	return errors.Is(err, errUnknownKind)
}

// dropMentions takes out every value that still names the pattern.
func (c *copier) dropMentions() {
	main := c.docs.main()

	// Talos adds a node's own names to its certificates. The endpoint's is needed on every control plane.
	endpoint, _ := url.Parse(text(main, "cluster.controlPlane.endpoint"))
	for i, path := range certSANPaths {
		removeItems(main, path, func(name *yaml.Node) bool {
			return c.own.namedIn(name) && (i == 0 || endpoint == nil || name.Value != endpoint.Hostname())
		})
	}

	c.dropOwnSubnets()

	for _, doc := range slices.Clone(c.docs) {
		if !slices.Contains(peerKinds, doc.kind()) && (doc.kind() == mainKind || !doc.isUnknown()) {
			c.dropMentionsIn(doc, doc.root, nil)
		}
	}
}

// dropOwnSubnets keeps a subnet that is written with the node's address, since it selects the right one on its neighbours too.
func (c *copier) dropOwnSubnets() {
	for _, path := range []string{"machine.kubelet.nodeIP.validSubnets", "cluster.etcd.advertisedSubnets", "cluster.etcd.listenSubnets"} {
		before := len(items(c.docs.main(), path))

		removeItems(c.docs.main(), path, func(subnet *yaml.Node) bool {
			address, _ := ownAddress(subnet)

			return singleAddress.MatchString(subnet.Value) && (len(c.own.addresses) == 0 || slices.Contains(c.own.addresses, address))
		})

		if before > 0 && len(items(c.docs.main(), path)) == 0 {
			c.gaps = append(c.gaps, gap{
				Gap: Gap{Area: NetworkArea, Settled: len(c.to.Addresses) < 2, Message: path + " holds only the pattern's own address, so Talos would choose " +
					"among this machine's. Name the subnet there in a machine patch."},
				place:  path,
				filled: func(_, final documents) bool { return len(items(final.main(), path)) > 0 },
			})
		}
	}
}

func (c *copier) dropMentionsIn(doc *document, node *yaml.Node, parent []string) {
	within := strings.Join(parent, ".")

	for key, value := range fields(node) {
		at := place{kind: doc.kind(), name: doc.name(), path: append(slices.Clip(parent), key)}
		had := len(value.Content)

		switch {
		case isPeerField(key), slices.Contains(peerPaths, strings.Join(at.path, ".")), within == "" && key == "name":
		case slices.Contains(labelPaths, within):
			if key == "kubernetes.io/hostname" || c.own.namedIn(value) || c.own.namedIn(scalar(key)) && !isRoleLabel(key) {
				removeField(node, key)
				c.lackField(at, true)
			}
		case within == "machine.kubelet.extraArgs" && slices.Contains(ownKubeletFlags, key):
			removeField(node, key)
			c.lackField(at, true)
		case value.Kind == yaml.MappingNode:
			c.dropMentionsIn(doc, value, at.path)
		case value.Kind == yaml.SequenceNode:
			value.Content = slices.DeleteFunc(value.Content, func(item *yaml.Node) bool {
				named := c.own.namedIn(item)
				if named {
					c.lackItem(at, item, "names the pattern")
				}

				return named
			})
		case !c.own.namedIn(value):
		case within == "" && doc.kind() != mainKind:
			// A rule without its source would hold for all traffic.
			c.docs.drop(func(other *document) bool { return other == doc })
			c.lackDocument(doc, areaOf(doc.kind()), "names the pattern in its "+key)

			return
		default:
			removeField(node, key)
			c.lackField(at, false)
		}

		if had > 0 && len(value.Content) == 0 {
			removeField(node, key)
		}
	}
}

func areaOf(kind string) Area {
	if strings.Contains(kind, "Rout") {
		return NetworkArea
	}

	return SettingArea
}

// place is a field of a document. Its keys may hold dots.
type place struct {
	kind, name string
	path       []string
}

func (p place) in(docs documents) *yaml.Node {
	doc := docs.find(p.kind, p.name)
	if doc == nil {
		return nil
	}

	node := doc.root
	for _, key := range p.path {
		node = field(node, key)
	}

	return node
}

func (p place) String() string {
	if p.kind == mainKind {
		return strings.Join(p.path, ".")
	}

	return strings.Join(p.path, ".") + " of " + strings.TrimSpace(p.kind+" "+p.name)
}

// dropIfEmpty drops the document if nothing but its name is left, which Talos would refuse.
func (p place) dropIfEmpty(docs *documents) {
	docs.drop(func(doc *document) bool {
		return doc.kind() == p.kind && doc.name() == p.name && onlyIdentity(doc.root)
	})
}

func (c *copier) lackField(at place, settled bool) {
	c.gaps = append(c.gaps, gap{
		Gap:      Gap{Area: SettingArea, Settled: settled, Message: fmt.Sprintf("%s is the pattern's own, and is left out. Set it for this machine in a machine patch.", at)},
		place:    at.String(),
		filled:   func(_, final documents) bool { return at.in(final) != nil },
		fallback: at.dropIfEmpty,
	})
}

// itemName is what an item of a list is known by, apart from its value. It may be empty.
func itemName(item *yaml.Node) string {
	for _, path := range []string{"path", "mountPath", "destination", "name", "metadata.name"} {
		if name := text(item, path); name != "" {
			return name
		}
	}

	return assigned.FindString(item.Value)
}

func (c *copier) lackItem(at place, item *yaml.Node, why string) {
	name := itemName(item)
	what := fmt.Sprintf("%s in %s", strings.TrimSpace("the item "+name), at)

	count := func(docs documents) (n int) {
		if list := at.in(docs); list != nil {
			for _, other := range list.Content {
				if itemName(other) == name {
					n++
				}
			}
		}

		return n
	}

	c.gaps = append(c.gaps, gap{
		Gap:      Gap{Area: SettingArea, Message: fmt.Sprintf("%s %s, and is left out. Add one for this machine in a machine patch.", what, why)},
		place:    what,
		filled:   func(base, final documents) bool { return count(final) > count(base) },
		fallback: at.dropIfEmpty,
	})
}
