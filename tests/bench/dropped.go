//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"time"

	"talos-manager/talosx/talossim"
)

var (
	scannerAddress = netip.MustParseAddr("127.63.0.1")
	distantBase    = netip.MustParseAddr("127.64.0.0")
)

// dropped is a network that drops all packets but those of a few distant nodes.
type dropped struct {
	network   netip.Prefix
	nodes     int
	spread    bool
	roundTrip time.Duration
	nmapLimit time.Duration
}

// droppedScenario compares a server's first scan of such a network with nmap's port scan.
func droppedScenario(ctx context.Context, b bench, args []string) error {
	var d dropped
	flags := flag.NewFlagSet("dropped", flag.ContinueOnError)
	bits := flags.Int("bits", 20, "prefix length of the network")
	loss := flags.Float64("loss", 2, "percentage of packets lost each way in the second round")
	flags.IntVar(&d.nodes, "nodes", 50, "blank nodes in the network")
	flags.BoolVar(&d.spread, "spread", true, "spread the nodes evenly, rather than give them the first addresses")
	flags.DurationVar(&d.roundTrip, "round-trip", 50*time.Millisecond, "distance of the nodes")
	flags.DurationVar(&d.nmapLimit, "nmap-limit", time.Minute, "stop nmap after this long, and count that as its time")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *bits < 16 || *bits > 30 || d.nodes < 1 || d.nodes > 1<<(31-*bits) {
		return errors.New("-bits must be between 16 and 30, and -nodes fill at most half of the network")
	}
	d.network = netip.PrefixFrom(distantBase, *bits)

	return errors.Join(d.round(ctx, b, 0), d.round(ctx, b, *loss))
}

func (d dropped) round(ctx context.Context, b bench, loss float64) error {
	fmt.Printf("\n%d nodes in %s, %s away, %g%% loss\n", d.nodes, d.network, d.roundTrip, loss)
	wire := &link{roundTrip: d.roundTrip, loss: loss / 100, reachable: map[netip.Addr]bool{scannerAddress: true}}

	fleet := talossim.New(talossim.Config{Listen: true})
	defer fleet.Close()
	var far *os.File
	err := inNewNamespace(func() (err error) {
		far, err = openTunnel(d.network.String(), scannerAddress.String())
		for i := 0; i < d.nodes && err == nil; i++ {
			wire.reachable[d.address(i)] = true
			_, err = fleet.AddNode(talossim.NodeSpec{Address: d.address(i).String()})
		}
		return err
	})
	if err != nil {
		return err
	}
	defer far.Close()
	near, err := openTunnel(scannerAddress.String(), d.network.String())
	if err != nil {
		return err
	}
	defer near.Close()
	go wire.carry(near, far)
	go wire.carry(far, near)

	scan, err := b.firstScan(ctx, fmt.Sprintf("dropped-%g", loss), d.network.String())
	if err != nil {
		return err
	}
	figure("packets to and from nodes", float64(wire.carried.Load()+wire.lost.Load()), fmt.Sprintf("(%d lost)", wire.lost.Load()))
	nmap, err := d.nmap(ctx)
	if err != nil {
		return err
	}
	return errors.Join(
		atMost("nodes missed, or stored incomplete", float64(d.nodes-scan.whole), 0, "nodes"),
		atMost("scan against nmap", scan.elapsed.Seconds()/nmap.Seconds(), 1, "times"),
	)
}

func (d dropped) address(node int) netip.Addr {
	step := 1
	if d.spread {
		step = (1<<(32-d.network.Bits()) - 2) / d.nodes
	}
	raw, place := distantBase.As4(), 2+node*step
	raw[2], raw[3] = byte(place>>8), byte(place)
	return netip.AddrFrom4(raw)
}

// nmap is root here, and so makes its faster SYN scan. It is spared reverse lookups.
func (d dropped) nmap(ctx context.Context) (time.Duration, error) {
	limited, cancel := context.WithTimeout(ctx, d.nmapLimit)
	defer cancel()
	return timed("nmap -n -Pn -T4 -p 50000", func() error {
		output, err := stdout(exec.CommandContext(limited, "nmap", "-n", "-Pn", "-T4", "-p", "50000", "-oG", "-", d.network.String()))
		found := len(openPort.FindAllString(output, -1))
		switch {
		case err != nil && ctx.Err() == nil && limited.Err() != nil:
			fmt.Printf("nmap was stopped unfinished, having reported %d nodes\n", found)
			return nil
		case err == nil && found == 0:
			return errors.New("it found no node, so its time means nothing")
		case err == nil:
			fmt.Printf("nmap found %d nodes\n", found)
		}
		return err
	})
}
