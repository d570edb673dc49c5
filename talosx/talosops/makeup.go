package talosops

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/protoenc"
	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	configres "github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"talos-manager/talosx"
	"talos-manager/talosx/internal/apid"
)

// unsyncedSlot reads a volume's encryptionFailedSyncs, which name the slot only in words.
var unsyncedSlot = regexp.MustCompile(`^error (?:adding|updating) key slot (\d+) `)

// Makeup is what a config will meet on a node, beyond its snapshot. What the node's Talos does not tell is empty.
type Makeup struct {
	// Links and Disks are Talos's own protobuf messages, by name, as a config's selectors see them.
	Links, Disks map[string][]byte
	// PresetLinks get an address from the platform or the kernel command line, whatever the config says.
	PresetLinks []string

	// SignedForTPM means that the booted image has the key to which a TPM seals a disk's key.
	SignedForTPM bool

	// UnsyncedSlots are the key slots of each volume that Talos failed to write when it opened it.
	UnsyncedSlots map[string][]int
	// Reconfigured means that the node has taken a config since it booted.
	Reconfigured bool
}

// Makeup reads the node's makeup. It works in maintenance mode too.
func (c *Client) Makeup(ctx context.Context) (*Makeup, error) {
	m := &Makeup{UnsyncedSlots: map[string][]int{}}
	group, ctx := errgroup.WithContext(ctx)

	for _, read := range []func(context.Context, *Makeup) error{
		c.readDevices, c.readPresetLinks, c.readSignedForTPM, c.readKeySlots, c.readReconfigured,
	} {
		group.Go(func() error { return read(ctx, m) })
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("read the node's links, disks and volumes: %w", err)
	}
	return m, nil
}

// listIfTold takes a kind that this Talos lacks, or withholds in maintenance mode, for an empty list.
func listIfTold[T resource.Resource](ctx context.Context, conn *apid.Conn, namespace, kind string) ([]T, error) {
	items, err := apid.List[T](ctx, conn, namespace, kind)
	if failure := talosx.FailureOf(err); apid.IsNotFound(err) || failure == talosx.Denied || failure == talosx.Unsupported {
		return nil, nil
	}
	return items, err
}

func encodedSpecs[T resource.Resource](items []T) (specs map[string][]byte, err error) {
	specs = map[string][]byte{}
	for _, item := range items {
		if specs[apid.Clean(item.Metadata().ID())], err = protoenc.Marshal(item.Spec()); err != nil {
			return nil, err
		}
	}
	return specs, nil
}

func (c *Client) readDevices(ctx context.Context, m *Makeup) error {
	lists, err := c.linksAndDisks(ctx)
	if err != nil {
		return err
	}
	if m.Links, err = encodedSpecs(lists.Links); err != nil {
		return err
	}
	m.Disks, err = encodedSpecs(lists.Disks)
	return err
}

func (c *Client) readPresetLinks(ctx context.Context, m *Makeup) error {
	addresses, err := listIfTold[*network.AddressSpec](ctx, c.conn, network.ConfigNamespaceName, network.AddressSpecType)
	if err != nil {
		return err
	}
	operators, err := listIfTold[*network.OperatorSpec](ctx, c.conn, network.ConfigNamespaceName, network.OperatorSpecType)

	note := func(layer network.ConfigLayer, link string) {
		if layer == network.ConfigPlatform || layer == network.ConfigCmdline {
			m.PresetLinks = append(m.PresetLinks, apid.Clean(link))
		}
	}
	for _, address := range addresses {
		note(address.TypedSpec().ConfigLayer, address.TypedSpec().LinkName)
	}
	for _, operator := range operators {
		note(operator.TypedSpec().ConfigLayer, operator.TypedSpec().LinkName)
	}
	return err
}

func (c *Client) readSignedForTPM(ctx context.Context, m *Makeup) error {
	states, err := listIfTold[*runtime.SecurityState](ctx, c.conn, runtime.NamespaceName, runtime.SecurityStateType)
	m.SignedForTPM = len(states) > 0 && states[0].TypedSpec().PCRSigningKeyFingerprint != ""
	return err
}

func (c *Client) readKeySlots(ctx context.Context, m *Makeup) error {
	volumes, err := listIfTold[*block.VolumeStatus](ctx, c.conn, block.NamespaceName, block.VolumeStatusType)
	for _, volume := range volumes {
		m.UnsyncedSlots[apid.Clean(volume.Metadata().ID())] = slotsIn(volume.TypedSpec().EncryptionFailedSyncs)
	}
	return err
}

func slotsIn(failedSyncs []string) []int {
	var slots []int
	for _, failure := range failedSyncs {
		if match := unsyncedSlot.FindStringSubmatch(failure); match != nil {
			slot, _ := strconv.Atoi(match[1]) // the pattern admits only digits
			slots = append(slots, slot)
		}
	}
	return slots
}

// readReconfigured goes by the saved config, which a node shows only once it has taken one.
// Before Talos 1.10 there is none, and the running config's version counts the changes.
func (c *Client) readReconfigured(ctx context.Context, m *Makeup) error {
	if c.conn.Anonymous() {
		return nil
	}
	showsSaved, err := c.runsMinorAtLeast(ctx, 10)
	if err != nil {
		return err
	}
	if !showsSaved {
		running, err := apid.Get[*configres.MachineConfig](ctx, c.conn, configres.NamespaceName, configres.MachineConfigType, configres.ActiveID)
		// The decoder's error may quote the config, and not knowing counts as a change.
		m.Reconfigured = err != nil || running.Metadata().Version().Value() > 1
		return nil
	}
	_, err = apid.Digest(ctx, c.conn, configres.NamespaceName, configres.MachineConfigType, configres.PersistentID)
	if m.Reconfigured = err == nil; apid.IsNotFound(err) {
		return nil
	}
	return err
}

// EtcdVersion is that of the etcd which a control plane runs, like "3.6.5".
func (c *Client) EtcdVersion(ctx context.Context) (string, error) {
	reply, err := ask(ctx, c.conn, machineapi.MachineServiceClient.EtcdStatus, &emptypb.Empty{})
	if err != nil {
		return "", fmt.Errorf("read the version of etcd: %w", err)
	}
	if len(reply.GetMessages()) != 1 {
		return "", apid.Errorf(apid.Other, nil, "%s gave no status of etcd", c.conn)
	}
	return apid.Clean(reply.GetMessages()[0].GetMemberStatus().GetProtocolVersion()), nil
}

// HasFile reports whether the node has something other than a folder at path.
func (c *Client) HasFile(ctx context.Context, path string) (bool, error) {
	return apid.Call(ctx, c.conn, func(ctx context.Context, channel grpc.ClientConnInterface) (bool, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		stream, err := machineapi.NewMachineServiceClient(channel).List(ctx, &machineapi.ListRequest{Root: path})
		if err != nil {
			return false, err
		}
		// The path itself comes first. Talos passes on the system's error as text.
		first, err := stream.Recv()
		if says(err, "no such file or directory") {
			return false, nil
		}
		return err == nil && !first.GetIsDir(), err
	})
}
