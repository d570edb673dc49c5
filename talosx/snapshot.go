package talosx

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"talos-manager/talosx/internal/apid"
)

// maxSection bounds a section as JSON. A node with 250 pods, and routes to 2,000 others, needs about 300 KiB.
const maxSection = 512 << 10

// Inspect reads the node and its snapshot together, each resource once. It needs os:reader, and fails only where
// Node fails: whatever else is denied, unsupported, too large or too slow costs its own section and no other.
func (c *Client) Inspect(ctx context.Context) (*Node, *Snapshot, error) {
	return inspect(ctx, c.conn(), c.mode())
}

// Inspect is Probe, with a snapshot of a node in maintenance mode, taken over the same connection.
func Inspect(ctx context.Context, opts Options, address netip.AddrPort) (*Host, error) {
	return probe(ctx, opts, address, func(ctx context.Context, conn *apid.Conn, host *Host) (err error) {
		host.Node, host.Snapshot, err = inspect(ctx, conn, Maintenance)
		return err
	})
}

// inspection is a reading whose sections share the answers about the node.
type inspection struct {
	*reading
	*nodeAnswers
}

func inspect(ctx context.Context, conn *apid.Conn, mode Mode) (*Node, *Snapshot, error) {
	r := newReading(ctx, conn, mode)
	defer r.close()

	// Sections run side by side, so that one which hangs cannot use up the time of another's second request.
	in := inspection{r, askNode(r)}
	hardware, status, disks, network := ask(r, in.readHardware), ask(r, in.readStatus), ask(r, in.readDisks), ask(r, in.readNetwork)
	services, extensions := ask(r, in.readServices), ask(r, in.readExtensions)
	etcd := ask(r, func() (*Etcd, error) { return in.readEtcd(services) })

	node, err := in.node(r)
	if err != nil {
		return nil, nil, err
	}
	return node, &Snapshot{
		Hardware: sectionOf(hardware), Status: sectionOf(status), Disks: sectionOf(disks), Network: sectionOf(network),
		Services: sectionOf(services), Extensions: sectionOf(extensions), Etcd: sectionOf(etcd),
	}, nil
}

func sectionOf[T any](a *answer[*T]) Section[T] {
	data := a.wait()
	if a.err != nil {
		return Section[T]{Error: a.err.Error()}
	}
	encoded, err := json.Marshal(data)
	if err != nil {
		return Section[T]{Error: err.Error()}
	}
	if len(encoded) > maxSection {
		return Section[T]{Error: fmt.Sprintf("the node's answer is too large to keep: %d KiB, and the limit is %d", len(encoded)>>10, maxSection>>10)}
	}
	return Section[T]{Data: data}
}

// sortByName puts shorter runs of digits first, so that "eth2" comes before "eth10".
func sortByName[T any](items []T, name func(T) string) {
	slices.SortStableFunc(items, func(a, b T) int { return compareNames(name(a), name(b)) })
}

func compareNames(a, b string) int {
	const digits = "0123456789"
	for ; a != "" && b != ""; a, b = a[1:], b[1:] {
		inA, inB := len(a)-len(strings.TrimLeft(a, digits)), len(b)-len(strings.TrimLeft(b, digits))
		if inA > 0 && inB > 0 && inA != inB {
			return inA - inB
		}
		if a[0] != b[0] {
			break
		}
	}
	return strings.Compare(a, b)
}
