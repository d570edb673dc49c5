//go:build linux

package main

import (
	"math/rand/v2"
	"net/netip"
	"os"
	"sync/atomic"
	"time"
)

// link carries packets between two TUN devices, as a distant and lossy network
// would. It does the work of netem, which not every kernel has.
type link struct {
	roundTrip time.Duration
	reachable map[netip.Addr]bool // packets to other addresses are dropped
	loss      float64             // the share of packets lost, in each direction

	carried, lost atomic.Int64 // packets to reachable addresses
}

// carry forwards one direction until from is closed.
func (l *link) carry(from, to *os.File) {
	type packet struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan packet, 1<<14)
	defer close(underWay)
	go func() {
		for p := range underWay {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // It fails once the device is closed.
		}
	}()

	const headerSize, mtu = 20, 1500
	for {
		data := make([]byte, mtu)
		n, err := from.Read(data)
		switch {
		case err != nil:
			return
		case n < headerSize || data[0]>>4 != 4 || !l.reachable[netip.AddrFrom4([4]byte(data[16:headerSize]))]:
		case rand.Float64() < l.loss:
			l.lost.Add(1)
		default:
			l.carried.Add(1)
			underWay <- packet{data[:n], time.Now().Add(l.roundTrip / 2)}
		}
	}
}
