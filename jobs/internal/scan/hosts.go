package scan

import (
	"net/netip"
	"slices"

	"talos-manager/collections"
	"talos-manager/jobs/internal/inventory"
	"talos-manager/talosx"
)

// host is one node, with every address at which it answered.
type host struct {
	talosx.Host
	hardware    inventory.Hardware
	certificate inventory.Certificate // provisioned hosts only
	answering   []netip.Addr          // may be empty once VIPs are left out

	candidates []*inventory.Machine
	machine    *inventory.Machine // nil until matched
}

// groupSightings makes one host of a node that answered on several addresses.
// vips holds the shared addresses of each known cluster, by issuer key id.
func groupSightings(sightings []Sighting, vips map[string][]netip.Addr) []*host {
	var hosts []*host

	byKey := map[string][]*host{}

	for _, sighting := range sightings {
		seen := hostOf(sighting)
		keys := slices.Concat(seen.hardware.Keys(), seen.certificate.Keys(), []string{seen.Certificate.Fingerprint})

		if earlier := findSame(byKey, keys, seen); earlier != nil {
			earlier.answering = append(earlier.answering, sighting.Address)

			continue
		}

		hosts = append(hosts, seen)
		for _, key := range keys {
			byKey[key] = append(byKey[key], seen)
		}
	}

	for _, h := range hosts {
		h.answering = slices.DeleteFunc(h.answering, func(address netip.Addr) bool {
			return slices.Contains(vips[h.certificate.IssuerKeyID], address)
		})
	}

	return hosts
}

func hostOf(sighting Sighting) *host {
	h := &host{Host: sighting.Host, answering: []netip.Addr{sighting.Address}}

	if h.Mode == talosx.Provisioned {
		h.certificate = inventory.Certificate{IssuerKeyID: h.Certificate.IssuerKeyID, CommonName: h.Certificate.CommonName}
	} else {
		h.hardware = inventory.HardwareOf(h.Node)
	}

	return h
}

func findSame(byKey map[string][]*host, keys []string, seen *host) *host {
	for _, key := range keys {
		if i := slices.IndexFunc(byKey[key], seen.isSameNode); i >= 0 {
			return byKey[key][i]
		}
	}

	return nil
}

// isSameNode needs more than an equal UUID or hostname, which two nodes can have by mistake. They
// must also share a MAC or the very same certificate, or list each other's addresses.
func (h *host) isSameNode(other *host) bool {
	oneCertificate := h.Certificate.Fingerprint != "" && h.Certificate.Fingerprint == other.Certificate.Fingerprint

	switch {
	case h.Mode != other.Mode:
		return false
	case h.Mode == talosx.Provisioned:
		return h.certificate == other.certificate &&
			(oneCertificate || h.claims(other.answering[0]) && other.claims(h.answering[0]))
	default:
		return !h.hardware.Compare(other.hardware).Conflicts() && (oneCertificate || h.hardware.SharesMAC(other.hardware))
	}
}

// claims reports whether the host says that it has address. A certificate also
// lists addresses that the node has given up since it booted.
func (h *host) claims(address netip.Addr) bool {
	if h.Node != nil {
		return slices.Contains(h.Node.Addresses, address)
	}

	return slices.Contains(h.Certificate.Addresses, address)
}

func (h *host) likeness(machine *inventory.Machine) inventory.Likeness {
	if h.Mode == talosx.Provisioned {
		return h.certificate.Compare(machine.Certificate)
	}

	return h.hardware.Compare(machine.Hardware)
}

// learn updates facts with what the host told the scan.
func (h *host) learn(facts *inventory.Facts, moved bool) {
	if h.Mode == talosx.Maintenance {
		facts.LearnBlank(h.Node)
		facts.Capacity.Learn(h.Snapshot)

		return
	}

	facts.Lifecycle = collections.Provisioned
	facts.Certificate = h.certificate
	facts.Hostname = h.certificate.CommonName

	// Only a sync can read a node's full list of addresses, so keep it unless the node has moved off it.
	if len(facts.Addresses) == 0 || moved && !inventory.Overlap(h.answering, facts.Addresses) {
		facts.Addresses, facts.Overlay = h.answering, nil
	}
}

// reading is nil for a provisioned host, which shows a scan only its certificate.
func (h *host) reading() *inventory.Reading {
	if h.Snapshot == nil {
		return nil
	}

	return inventory.ReadingOf("", h.Snapshot)
}
