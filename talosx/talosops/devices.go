package talosops

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"

	"talos-manager/talosx/internal/apid"
	"talos-manager/talosx/internal/devices"
	"talos-manager/talosx/machineconfig"
)

// Devices reads the links and disks that a config's selectors choose from. It works in maintenance mode too.
func (c *Client) Devices(ctx context.Context) (*machineconfig.Devices, error) {
	lists, err := c.linksAndDisks(ctx)
	if err != nil {
		return nil, err
	}
	if lists.Addresses, err = listByID[*network.AddressStatus](ctx, c, network.NamespaceName, network.AddressStatusType); err != nil {
		return nil, fmt.Errorf("read the addresses: %w", err)
	}
	return (*machineconfig.Devices)(devices.NewHandle(lists)), nil
}

func (c *Client) linksAndDisks(ctx context.Context) (lists devices.Lists, err error) {
	if lists.Links, err = listByID[*network.LinkStatus](ctx, c, network.NamespaceName, network.LinkStatusType); err != nil {
		return lists, fmt.Errorf("read the links: %w", err)
	}
	if lists.Disks, err = listByID[*block.Disk](ctx, c, block.NamespaceName, block.DiskType); err != nil {
		return lists, fmt.Errorf("read the disks: %w", err)
	}
	return lists, nil
}

func listByID[T resource.Resource](ctx context.Context, c *Client, namespace, kind string) ([]T, error) {
	items, err := apid.List[T](ctx, c.conn, namespace, kind)
	slices.SortFunc(items, func(a, b T) int { return strings.Compare(a.Metadata().ID(), b.Metadata().ID()) })
	return items, err
}
