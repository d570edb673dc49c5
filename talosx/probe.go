package talosx

import (
	"context"
	"net/netip"

	"talos-manager/talosx/internal/apid"
)

// Mode is whether a host has a config.
type Mode string

// The modes of a host.
const (
	Maintenance Mode = "maintenance"
	Provisioned Mode = "provisioned"
)

// Certificate is what a host's TLS certificate claims. A probe cannot verify it.
type Certificate struct {
	// CommonName is a provisioned node's FQDN.
	CommonName string `json:"common_name"`
	// IssuerKeyID, in hex, is the same on all nodes of a cluster.
	IssuerKeyID string `json:"issuer_key_id"`
	// Fingerprint is the hex SHA-256 of the certificate, which Talos reissues at least twice a day.
	Fingerprint string `json:"fingerprint"`
	// Addresses are the IP SANs, sorted, less 127.0.0.1 and ::1. They may include former addresses and VIPs.
	Addresses []netip.Addr `json:"addresses,omitempty"`
}

// Host is what a Talos node tells a caller who has no credentials.
type Host struct {
	Mode        Mode        `json:"mode"`
	Certificate Certificate `json:"certificate"`
	// Node is set in maintenance mode only.
	Node *Node `json:"node,omitempty"`
	// Snapshot is set by Inspect, in maintenance mode only.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
}

// Probe finds out whether address is a Talos node, over one TCP connection and with no credentials.
// A resource that is missing or denied leaves its fields empty; a timeout is an error.
func Probe(ctx context.Context, opts Options, address netip.AddrPort) (*Host, error) {
	return probe(ctx, opts, address, func(ctx context.Context, conn *apid.Conn, host *Host) (err error) {
		host.Node, err = readNode(ctx, conn, Maintenance)
		return err
	})
}

// probe identifies a host, and has read question it if it is in maintenance mode.
func probe(ctx context.Context, opts Options, address netip.AddrPort, read func(context.Context, *apid.Conn, *Host) error) (*Host, error) {
	peer, err := greet(ctx, opts, address)
	if err != nil {
		return nil, err
	}
	defer peer.Close()

	blank, err := peer.InMaintenance()
	if err != nil {
		return nil, err
	}
	host := &Host{Mode: Provisioned, Certificate: Certificate(peer.Certificate())}
	if blank {
		host.Mode = Maintenance
		if err := converse(ctx, peer, func(ctx context.Context, conn *apid.Conn) error { return read(ctx, conn, host) }); err != nil {
			return nil, err
		}
	}
	return host, nil
}

// VerifyHost returns nil only if address proves in a handshake that it holds a certificate of the credential's CA.
// That certificate's dates and names do not matter here, and the credential's own is not presented.
func VerifyHost(ctx context.Context, opts Options, credential *Credential, address netip.AddrPort) error {
	if !credential.hasKeys() {
		return errNoCredential
	}
	peer, err := greet(ctx, opts, address)
	if err != nil {
		return err
	}
	defer peer.Close()

	// Anyone can add another cluster's public CA to a file, so only the one that signed the credential counts.
	return apid.CheckIssuer(address.String(), peer.Leaf, credential.keys().CA)
}

func greet(ctx context.Context, opts Options, address netip.AddrPort) (*apid.Peer, error) {
	dialer, err := opts.dialer()
	if err != nil {
		return nil, err
	}
	return dialer.Greet(ctx, address.String())
}

// converse runs calls on the peer's connection, in what is left of its time.
func converse(ctx context.Context, peer *apid.Peer, calls func(context.Context, *apid.Conn) error) error {
	conn, err := peer.Conn()
	if err != nil {
		return err
	}
	defer conn.Close()

	ctx, cancel := context.WithDeadline(ctx, peer.Deadline)
	defer cancel()
	return calls(ctx, conn)
}
