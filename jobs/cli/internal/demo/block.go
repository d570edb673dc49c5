package demo

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"net"
	"net/netip"
	"syscall"

	"talos-manager/talosx"
)

const (
	// firstHost leaves a network's own address and a gateway's unused.
	firstHost = 2
	// Labs claim loopback in units of a /16, from firstAutoUnit on unless told where.
	unitBits      = 16
	firstAutoUnit = 64
	units         = 256
)

var loopback = netip.MustParsePrefix("127.0.0.0/8")

// networkBits is the prefix length for that many hosts: 24, or less if they need more room.
func networkBits(hosts int) int {
	return min(24, bitsFor(firstHost+hosts+1))
}

// bitsFor is the length of the smallest prefix that has that many addresses.
func bitsFor(addresses int) int {
	return 32 - bits.Len(uint(addresses-1))
}

func sizeOf(prefixBits int) int {
	return 1 << (32 - prefixBits)
}

// offset returns the IPv4 address n places after addr.
func offset(addr netip.Addr, n int) netip.Addr {
	raw := addr.As4()
	binary.BigEndian.PutUint32(raw[:], binary.BigEndian.Uint32(raw[:])+uint32(n))
	return netip.AddrFrom4(raw)
}

// layOut places a network for each number of hosts, in order, from base on. It
// returns them and the length of a prefix at base that holds them all.
func layOut(base netip.Addr, hosts []int) (networks []netip.Prefix, blockBits int) {
	used := 0
	for _, n := range hosts {
		length := networkBits(n)
		size := sizeOf(length)
		start := (used + size - 1) / size * size
		networks = append(networks, netip.PrefixFrom(offset(base, start), length))
		used = start + size
	}
	return networks, bitsFor(used)
}

// A claim tells other labs that a block is in use. It is a UDP socket in each
// unit: a scan cannot see it, and it ends with the process however that ends.
type claim []*net.UDPConn

func (c claim) release() {
	for _, socket := range c {
		_ = socket.Close()
	}
}

// claimBlock claims what it can of the block, and reports whether that is all of it.
func claimBlock(block netip.Prefix) (held claim, whole bool, err error) {
	first := netip.PrefixFrom(block.Addr(), unitBits).Masked().Addr()
	wanted := max(1, sizeOf(block.Bits())/sizeOf(unitBits))
	for unit := range wanted {
		addr := netip.AddrPortFrom(offset(first, unit*sizeOf(unitBits)+1), talosx.DefaultPort)
		socket, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(addr))
		switch {
		case err == nil:
			held = append(held, socket)
		case !errors.Is(err, syscall.EADDRINUSE):
			held.release()
			return nil, false, fmt.Errorf("the lab needs all of %s on loopback, as on Linux (`demo` works anywhere): %w", loopback, err)
		}
	}
	return held, len(held) == wanted, nil
}

// claimFreeBlock finds a block, of the given length or larger, that no other lab uses.
func claimFreeBlock(blockBits int) (netip.Prefix, claim, error) {
	blockBits = min(blockBits, unitBits)
	step := sizeOf(blockBits) / sizeOf(unitBits)
	for unit := max(firstAutoUnit, step); unit+step <= units; unit += step {
		block := netip.PrefixFrom(offset(loopback.Addr(), unit*sizeOf(unitBits)), blockBits)
		held, whole, err := claimBlock(block)
		if err != nil || whole {
			return block, held, err
		}
		held.release()
	}
	return netip.Prefix{}, nil, fmt.Errorf("no /%d in %s is free for the lab; stop another lab or give --block", blockBits, loopback)
}
