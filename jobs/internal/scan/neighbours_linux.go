package scan

import (
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/jsimonetti/rtnetlink/v2"
	"golang.org/x/sys/unix"
)

const (
	// defaultNeighbours is Linux's default gc_thresh3, assumed where a container hides the real one.
	defaultNeighbours = 1024
	// staleTicks is how long, in hundredths of a second, the kernel keeps even a stale entry.
	staleTicks = 500
)

// localSubnets are those whose hosts take an entry of the neighbour table each.
// A sandbox that denies netlink hides them, and scans then go unpaced.
func localSubnets() []netip.Prefix {
	addresses, _ := net.InterfaceAddrs()

	var subnets []netip.Prefix

	for _, address := range addresses {
		if subnet, err := netip.ParsePrefix(address.String()); err == nil && !subnet.Addr().IsLoopback() {
			subnets = append(subnets, subnet)
		}
	}

	return subnets
}

// readNeighbours counts the entries that the kernel could not evict to make room.
func readNeighbours(ipv6 bool) (pinned, capacity int) {
	family, name := uint16(unix.AF_INET), "ipv4"
	if ipv6 {
		family, name = unix.AF_INET6, "ipv6"
	}

	setting, _ := os.ReadFile("/proc/sys/net/" + name + "/neigh/default/gc_thresh3")

	capacity, err := strconv.Atoi(strings.TrimSpace(string(setting)))
	if err != nil {
		capacity = defaultNeighbours
	}

	for _, entry := range listNeighbours() {
		if entry.Family == family && isPinned(entry) {
			pinned++
		}
	}

	return pinned, capacity
}

// listNeighbours returns nothing if the table cannot be read.
func listNeighbours() []rtnetlink.NeighMessage {
	conn, err := rtnetlink.Dial(nil)
	if err != nil {
		return nil
	}
	defer conn.Close()

	entries, _ := conn.Neigh.List()

	return entries
}

func isPinned(entry rtnetlink.NeighMessage) bool {
	if entry.State == unix.NUD_STALE {
		return entry.Attributes != nil && entry.Attributes.CacheInfo != nil && entry.Attributes.CacheInfo.Updated <= staleTicks
	}

	return entry.State&(unix.NUD_INCOMPLETE|unix.NUD_REACHABLE|unix.NUD_DELAY|unix.NUD_PROBE) != 0
}
