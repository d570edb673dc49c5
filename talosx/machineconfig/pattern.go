package machineconfig

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// oneDisk finds a selector that names a single disk.
var oneDisk = regexp.MustCompile(`disk\.(serial|wwid|uuid|dev_path|bus_path|symlinks)`)

// Pattern returns a live config less what is that node's own, so that
// the patterns of nodes that were set up alike have the same Digest.
func Pattern(live []byte) ([]byte, error) {
	docs, err := parseConfig(live)
	if err != nil {
		return nil, err
	}

	docs.generalize()

	return docs.bytes()
}

func (docs *documents) generalize() {
	main := docs.main()

	// A second node of type init would start a second etcd.
	if role := docs.role(); role != "" {
		set(main, "machine.type", scalar(role))
	}

	dropMentions(main, docs.identity())
	remove(main, hostnamePath, "machine.install.disk", "machine.install.diskSelector", "machine.disks",
		"machine.kubelet.extraArgs.hostname-override", "machine.kubelet.extraArgs.node-ip", "machine.kubelet.extraArgs.provider-id")

	docs.drop(func(doc *document) bool {
		switch doc.kind() {
		case hostnameKind:
			return text(doc.root, "hostname") != "" || text(doc.root, "auto") != "off"
		case "ExistingVolumeConfig", "KubeSpanEndpointsConfig":
			return true
		case "UserVolumeConfig", "RawVolumeConfig", "SwapVolumeConfig":
			return oneDisk.MatchString(text(doc.root, "provisioning.diskSelector.match"))
		default:
			return false
		}
	})

	for _, doc := range *docs {
		// A system volume keeps its size and encryption.
		if doc.kind() == "VolumeConfig" && oneDisk.MatchString(text(doc.root, "provisioning.diskSelector.match")) {
			remove(doc.root, "provisioning.diskSelector")
		}
	}

	generalizeInterfaces(main)
	docs.generalizeLinks()
}

func dropMentions(main *yaml.Node, own identity) {
	for _, path := range []string{"machine.nodeLabels", "machine.nodeAnnotations", "machine.nodeTaints", "cluster.etcd.extraArgs"} {
		entries := get(main, path)

		for key, value := range fields(entries) {
			if key == "kubernetes.io/hostname" || own.namedIn(value) || own.namedIn(scalar(key)) && !isRoleLabel(key) {
				removeField(entries, key)
			}
		}

		if entries == nil || len(entries.Content) == 0 {
			remove(main, path)
		}
	}

	removeItems(main, "machine.certSANs", own.namedIn)

	// A subnet written with the node's address still selects the right one on its neighbours, unless it has no others.
	for _, path := range []string{"machine.kubelet.nodeIP.validSubnets", "cluster.etcd.advertisedSubnets", "cluster.etcd.listenSubnets"} {
		removeItems(main, path, func(subnet *yaml.Node) bool {
			address, _ := ownAddress(subnet)

			return singleAddress.MatchString(subnet.Value) && (len(own.addresses) == 0 || slices.Contains(own.addresses, address))
		})
	}
}

var (
	singleAddress = regexp.MustCompile(`^([0-9.]+(/32)?|[0-9a-fA-F:]+(/128)?)$`)
	// A node that is called "node" or "worker" does not own the labels of Kubernetes.
	isRoleLabel = regexp.MustCompile(`kubernetes\.io/`).MatchString
)
