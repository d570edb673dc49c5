package machineconfig

import (
	"net/netip"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/resources/block"
)

// cardPairs says which card of a new machine stands for which of the pattern.
type cardPairs struct {
	from, to    []*card
	counterpart map[*card]*card
}

func cardsWhere(cards []*card, wanted func(*card) bool) []*card {
	return slices.DeleteFunc(slices.Clone(cards), func(c *card) bool { return !wanted(c) })
}

func cardCalled(cards []*card, name string) *card {
	if i := slices.IndexFunc(cards, func(c *card) bool { return c.isCalled(name) }); i >= 0 {
		return cards[i]
	}

	return nil
}

func (c *card) sharesSubnet(other *card) bool {
	return slices.ContainsFunc(c.addresses, func(subnet netip.Prefix) bool {
		return slices.ContainsFunc(other.addresses, func(address netip.Prefix) bool { return subnet.Contains(address.Addr()) })
	})
}

func (c *card) sharesSlot(other *card) bool {
	return c.spec.BusPath != "" && c.spec.BusPath == other.spec.BusPath
}

// pairCards goes by the best evidence that there is: the subnet, then the place on the bus, then the name.
func pairCards(from, to *Devices) *cardPairs {
	p := &cardPairs{from: from.cards(), to: to.cards(), counterpart: map[*card]*card{}}
	free := slices.Clone(p.to)

	for _, alike := range []func(had, has *card) bool{
		func(had, has *card) bool { return had.sharesSubnet(has) && had.sharesSlot(has) },
		(*card).sharesSubnet,
		(*card).sharesSlot,
		func(had, has *card) bool { return has.isCalled(had.name) },
	} {
		for _, had := range p.from {
			found := cardsWhere(free, func(has *card) bool { return alike(had, has) && !p.cabledOtherwise(had, has) })
			if p.counterpart[had] == nil && len(found) == 1 {
				p.counterpart[had] = found[0]
				free = cardsWhere(free, func(has *card) bool { return has != found[0] })
			}
		}
	}

	// What is left pairs up if there is no choice, or if all are members of one bond, whose order does not matter.
	left := cardsWhere(p.from, func(had *card) bool { return had.connected() && p.counterpart[had] == nil })
	bonded := cardsWhere(left, func(had *card) bool {
		return had.spec.MasterIndex != 0 && had.spec.MasterIndex == left[0].spec.MasterIndex
	})

	if free = cardsWhere(free, (*card).connected); len(free) == len(left) && (len(left) == 1 || len(bonded) == len(left)) {
		for i, had := range left {
			p.counterpart[had] = free[i]
		}
	}

	return p
}

func (p *cardPairs) cabledOtherwise(had, has *card) bool {
	return had.connected() && !has.connected() ||
		len(has.addresses) > 0 && !had.sharesSubnet(has) && slices.ContainsFunc(p.to, had.sharesSubnet)
}

// follow finds the cards that stand for those which a selector chose on the pattern, and none if one of them has
// no counterpart. stays means that the selector does as it is. One that is exact may choose no further cards.
func (p *cardPairs) follow(selects func(*card) bool, exact bool) (wanted []*card, stays bool) {
	had, has := cardsWhere(p.from, selects), cardsWhere(p.to, selects)
	if len(had) == 0 {
		return nil, true
	}

	for _, c := range had {
		if counterpart := p.counterpart[c]; counterpart != nil {
			wanted = append(wanted, counterpart)
		} else if c.connected() {
			wanted = nil

			break
		}
	}

	if len(wanted) > 0 {
		return wanted, len(cardsWhere(wanted, selects)) == len(wanted) && (!exact || len(has) == len(wanted))
	}

	needed, cabled := len(cardsWhere(had, (*card).connected)), len(cardsWhere(has, (*card).connected))
	if exact {
		return nil, len(has) == len(had) && cabled >= needed
	}

	return nil, len(has) > 0 && cabled >= min(needed, 1)
}

// diskPairs says which disk of a new machine stands for which of the pattern.
type diskPairs struct {
	from, to    Host
	counterpart map[*block.DiskSpec]*block.DiskSpec
}

// of returns the one free disk that is of the same sort as had and as large, or nil. A disk is formatted on this word.
func (p *diskPairs) of(had *block.DiskSpec) *block.DiskSpec {
	if had == nil || p.counterpart[had] != nil {
		return p.counterpart[had]
	}

	if had.DevPath == p.from.SystemDisk {
		return p.to.Devices.diskAt(p.to.SystemDisk)
	}

	found := p.to.Devices.disksWhere(func(has *block.DiskSpec) bool {
		// Disks that are sold as one size differ by a few percent.
		return isWritable(has) && has.DevPath != p.to.SystemDisk && !p.isTaken(has) &&
			has.Transport == had.Transport && has.Rotational == had.Rotational && has.Size >= had.Size/100*95
	})

	for _, closer := range []func(*block.DiskSpec) bool{
		func(has *block.DiskSpec) bool { return has.Model == had.Model && has.Size == had.Size },
		func(has *block.DiskSpec) bool { return has.BusPath == had.BusPath },
	} {
		if slices.ContainsFunc(found, closer) {
			found = slices.DeleteFunc(found, func(has *block.DiskSpec) bool { return !closer(has) })
		}
	}

	if len(found) == 1 {
		p.counterpart[had] = found[0]
	}

	return p.counterpart[had]
}

func (p *diskPairs) isTaken(has *block.DiskSpec) bool {
	for _, taken := range p.counterpart {
		if taken == has {
			return true
		}
	}

	return false
}

func isWritable(disk *block.DiskSpec) bool { return !disk.Readonly && !disk.CDROM }
