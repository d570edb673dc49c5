//go:build !linux

package scan

import "net/netip"

// Only Linux's table is watched, so elsewhere no subnet counts as local.

func localSubnets() []netip.Prefix { return nil }

func readNeighbours(bool) (pinned, capacity int) { return 0, 0 }
