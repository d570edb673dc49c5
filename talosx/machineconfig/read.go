package machineconfig

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Facts is what a config says about its node.
type Facts struct {
	InstallImage string
	// InstallDisk is empty if a selector chooses the disk.
	InstallDisk string
	// Role is "controlplane" or "worker".
	Role string
	// Hostname is empty unless it is static.
	Hostname string
	// Addresses are the static ones, without VIPs.
	Addresses []netip.Addr
	// CNI is "flannel", "custom" or "none".
	CNI string
	// KubernetesVersion is the tag of the kubelet's image, as in "v1.34.1", or empty.
	KubernetesVersion string
}

// Read returns the facts of config.
func Read(config []byte) (Facts, error) {
	docs, err := parseConfig(config)
	if err != nil {
		return Facts{}, err
	}

	main, own := docs.main(), docs.identity()
	_, tag := splitImage(cmp.Or(text(main, "machine.kubelet.image"), docs.textOf("KubeletConfig", "image")))

	facts := Facts{
		InstallImage:      cmp.Or(text(main, "machine.install.image"), docs.textOf("UnattendedInstallConfig", "installer.image")),
		Role:              docs.role(),
		Hostname:          own.hostname,
		Addresses:         own.addresses,
		CNI:               cmp.Or(text(main, "cluster.network.cni.name"), "flannel"),
		KubernetesVersion: flavourPattern.ReplaceAllString(tag, ""),
	}

	if isNull(get(main, "machine.install.diskSelector")) {
		facts.InstallDisk = text(main, "machine.install.disk")
	}

	return facts, nil
}

func (docs documents) textOf(kind, path string) string {
	if doc := docs.find(kind, ""); doc != nil {
		return text(doc.root, path)
	}

	return ""
}

// identity is what a config calls its node.
type identity struct {
	hostname  string
	addresses []netip.Addr
}

func (docs documents) identity() identity {
	own := identity{hostname: cmp.Or(docs.textOf(hostnameKind, "hostname"), text(docs.main(), hostnamePath))}

	for _, link := range docs.links() {
		for _, entry := range append([]*yaml.Node{get(link, "cidr")}, items(link, "addresses")...) {
			if address, ok := ownAddress(entry); ok && !slices.Contains(own.addresses, address) {
				own.addresses = append(own.addresses, address)
			}
		}
	}

	return own
}

// ownAddress reads an entry of a link's addresses. A link-local one is the same on every node.
func ownAddress(entry *yaml.Node) (netip.Addr, bool) {
	if entry == nil {
		return netip.Addr{}, false
	}

	host, _, _ := strings.Cut(cmp.Or(text(entry, "address"), entry.Value), "/")
	address, err := netip.ParseAddr(host)

	return address, err == nil && (!address.Is4() || !address.IsLinkLocalUnicast())
}
