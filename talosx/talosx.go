// Package talosx reads Talos Linux nodes, versions 1.8 to 1.14, into plain Go types.
//
// Probe needs no credentials. For a cluster's nodes, read its file with ParseTalosconfig,
// choose a Credential and Connect. Nothing here changes a node, and nothing trusts one:
// every read is bounded in time and size, and the strings that nodes claim are cleaned.
package talosx

import (
	"context"
	"net"
	"time"

	"talos-manager/talosx/internal/apid"
)

// DefaultPort is the port of the Talos API.
const DefaultPort = 50000

// DialFunc opens a TCP connection, like net.Dialer.DialContext.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// Options say how nodes are reached.
type Options struct {
	// Dial opens every connection. It is required.
	Dial DialFunc
	// ConnectTimeout bounds Dial alone. The default is 3 seconds.
	ConnectTimeout time.Duration
	// CallTimeout bounds one method of a Client, or all that a probe does once connected. The default is 10 seconds.
	CallTimeout time.Duration
}

func (o Options) dialer() (apid.Dialer, error) { return apid.Dialer(o).Complete() }

// Failure is the kind of an error, for callers that must act on it.
type Failure string

// The kinds of failure.
const (
	// Refused means that the host is up and the port is closed.
	Refused = Failure(apid.Refused)
	// Silent means that the connection timed out, or the host is unreachable.
	Silent = Failure(apid.Silent)
	// CannotLook says nothing of the host: this machine has no route to its network,
	// has run out of descriptors, buffers or ports, or is not permitted to connect.
	CannotLook = Failure(apid.CannotLook)
	// NotTalos means that something else listens on the port.
	NotTalos = Failure(apid.NotTalos)
	// Hung means that the connection was accepted, and then no answer came in time.
	// Through Via it may be the endpoint's answer or the node's that is missing.
	Hung = Failure(apid.Hung)
	// WrongCA means that the node belongs to another cluster.
	WrongCA = Failure(apid.WrongCA)
	// WrongAddress means that the node is the cluster's, but its certificate does not name the address dialled.
	WrongAddress = Failure(apid.WrongAddress)
	// Expired means that the credential, or the node's certificate, is too old.
	Expired = Failure(apid.Expired)
	// NotYetValid means that the credential, or the node's certificate, is too new.
	NotYetValid = Failure(apid.NotYetValid)
	// InMaintenance means that the node has no config, and so belongs to no cluster.
	InMaintenance = Failure(apid.InMaintenance)
	// Denied means that the credential's role is too low, or that a worker was asked to forward a call.
	Denied = Failure(apid.Denied)
	// Unsupported means that this node, by its role or version, has no such call.
	Unsupported = Failure(apid.Unsupported)
	// Other is everything else, cancellation included.
	Other = Failure(apid.Other)
)

// FailureOf returns the kind of an error from this package, however it was wrapped, and "" for nil.
// Such errors wrap the dial function's own, so errors.Is finds that too.
func FailureOf(err error) Failure { return Failure(apid.FailureOf(err)) }
