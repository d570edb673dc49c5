package inventory

import (
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/talosx"
)

// Hardware is the identity that a host reports for its hardware. It survives configs and resets.
type Hardware struct {
	UUID string
	MACs []string
	// Serial is used only to find imported records, as the nodes of one chassis share it.
	Serial string
}

// HardwareOf is the hardware identity that node reports.
func HardwareOf(node *talosx.Node) Hardware {
	return Hardware{UUID: node.UUID, MACs: node.MACs, Serial: node.Serial}
}

// Likeness is how two identities compare.
type Likeness int

// Ways in which two identities compare.
const (
	Undecided Likeness = iota // one of them has too little data
	Same
	Twin // one UUID but no MAC in common: two boards with a duplicate UUID, or a replaced network card
	Different
)

// Conflicts reports whether the two were shown to be different hardware.
func (l Likeness) Conflicts() bool { return l == Twin || l == Different }

// Known reports whether there is anything to recognise the hardware by.
func (h Hardware) Known() bool { return talosx.UsableUUID(h.UUID) || len(h.MACs) > 0 }

// SharesMAC reports whether the two have a physical link in common.
func (h Hardware) SharesMAC(other Hardware) bool { return Overlap(h.MACs, other.MACs) }

// Compare goes by the UUIDs where both are usable, and by the MACs otherwise.
func (h Hardware) Compare(other Hardware) Likeness {
	byUUID := talosx.UsableUUID(h.UUID) && talosx.UsableUUID(other.UUID)
	macsDiffer := len(h.MACs) > 0 && len(other.MACs) > 0 && !h.SharesMAC(other)

	switch {
	case byUUID && h.UUID != other.UUID:
		return Different
	case byUUID && macsDiffer:
		return Twin
	case byUUID, h.SharesMAC(other):
		return Same
	case macsDiffer:
		return Different
	default:
		return Undecided
	}
}

// Keys returns the values to index the hardware by. Two identities have a key in common
// if they compare as Same or Twin, or if one was imported as the other.
func (h Hardware) Keys() []string {
	keys := slices.Clone(h.MACs)
	if talosx.UsableUUID(h.UUID) {
		keys = append(keys, h.UUID)
	}

	if collections.UsableSerial(h.Serial) {
		keys = append(keys, "serial "+strings.ToLower(h.Serial))
	}

	return keys
}

// Certificate identifies a provisioned host to someone without credentials.
type Certificate struct {
	IssuerKeyID string
	CommonName  string
}

// Known reports whether there is a certificate.
func (c Certificate) Known() bool { return c != Certificate{} }

// Compare tells whether two certificates name one host of one cluster.
func (c Certificate) Compare(other Certificate) Likeness {
	switch {
	case !c.Known() || !other.Known():
		return Undecided
	case c == other:
		return Same
	default:
		return Different
	}
}

// Keys returns the values to index the certificate by.
func (c Certificate) Keys() []string {
	if !c.Known() {
		return nil
	}

	return []string{c.IssuerKeyID + "/" + c.CommonName}
}

// Overlap reports whether two short lists have an item in common.
func Overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}
