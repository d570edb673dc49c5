package apid

import (
	"crypto/sha256"
	"encoding/hex"
	"net/netip"
	"slices"
)

const maxKeyID = 64

// Certificate is what a peer's certificate claims. Package talosx documents the fields.
type Certificate struct {
	CommonName, IssuerKeyID, Fingerprint string
	Addresses                            []netip.Addr
}

// InMaintenance tells a node with no config from a provisioned one. Any other TLS service is an error.
func (p *Peer) InMaintenance() (bool, error) {
	switch {
	case p.WantsCertificate && IssuedByTalos(p.Leaf):
		return false, nil
	case !p.WantsCertificate && IsMaintenance(p.Leaf):
		return true, nil
	default:
		return false, Errorf(NotTalos, nil, "%s is not a Talos API: some other TLS service listens there", p.address)
	}
}

// Certificate describes the peer's certificate.
func (p *Peer) Certificate() Certificate {
	var addresses []netip.Addr
	for _, ip := range p.Leaf.IPAddresses {
		address, _ := netip.AddrFromSlice(ip)
		if address = address.Unmap(); address != netip.AddrFrom4([4]byte{127, 0, 0, 1}) && address != netip.IPv6Loopback() {
			addresses = append(addresses, address)
		}
	}
	keyID := p.Leaf.AuthorityKeyId
	return Certificate{
		CommonName:  Clean(p.Leaf.Subject.CommonName),
		IssuerKeyID: hex.EncodeToString(keyID[:min(len(keyID), maxKeyID)]),
		Fingerprint: Fingerprint(p.Leaf.Raw),
		Addresses:   SortedAddresses(addresses),
	}
}

// Fingerprint is the hex SHA-256 of a certificate or a key.
func Fingerprint(der []byte) string {
	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:])
}

// MaxPerNode bounds the addresses and MACs kept of one node.
const MaxPerNode = 64

// SortedAddresses returns the unicast addresses of a claim, each once, and at most MaxPerNode.
func SortedAddresses(claimed []netip.Addr) []netip.Addr {
	var addresses []netip.Addr
	for _, address := range claimed {
		if address = address.Unmap().WithZone(""); address.IsValid() && !address.IsUnspecified() && !address.IsMulticast() {
			addresses = append(addresses, address)
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	addresses = slices.Compact(addresses)
	return slices.Clone(addresses[:min(len(addresses), MaxPerNode)])
}
