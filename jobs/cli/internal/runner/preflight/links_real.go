package preflight

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/enums"
	networkpb "github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/network"

	"talos-manager/talosx/machineconfig"
)

// realLinks are the links that a node has now, by name.
type realLinks map[string]*networkpb.LinkStatusSpec

// segment is a path out of a node: a network card, and the VLANs that the traffic is tagged with.
type segment struct{ card, vlan string }

func (s *parsedNode) realLinks() realLinks {
	links := realLinks{}

	for name, encoded := range s.Makeup.Links {
		if link := new(networkpb.LinkStatusSpec); link.UnmarshalVT(encoded) == nil {
			links[name] = link
		}
	}

	return links
}

func (r realLinks) where(fits func(name string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r)), func(name string) bool { return !fits(name) })
}

func (r realLinks) isCard(name string) bool {
	return r[name].GetType() == enums.NethelpersLinkType_LINK_ETHER && r[name].GetKind() == ""
}

// isPlugged reports whether a card has a carrier. If its driver does not report that, it assumes so.
func (r realLinks) isPlugged(name string) bool {
	return r.isCard(name) && (r[name].GetLinkState() || r[name].GetOperationalState() == enums.NethelpersOperationalState_OPER_STATE_UNKNOWN)
}

// segments leads from a link down to its cards. depth guards against a node that describes a loop.
func (r realLinks) segments(name string, depth int) []segment {
	link := r[name]

	switch {
	case link == nil || depth > maxLinkDepth:
		return nil
	case r.isCard(name):
		return []segment{{card: name}}
	case link.GetKind() == "vlan":
		parent := first(r.where(func(other string) bool { return r[other].GetIndex() == link.GetLinkIndex() }))

		return tagged(r.segments(parent, depth+1), strconv.Itoa(int(link.GetVlan().GetVid())))
	}

	var found []segment
	for _, member := range r.where(func(other string) bool { return r[other].GetMasterIndex() == link.GetIndex() }) {
		found = append(found, r.segments(member, depth+1)...)
	}

	return found
}

func tagged(segments []segment, vlan string) []segment {
	for i := range segments {
		segments[i].vlan += "." + vlan
	}

	return segments
}

// selected applies a deviceSelector of the v1alpha1 document, which takes every link that matches.
func (r realLinks) selected(selector value) []string {
	return r.where(func(name string) bool { return machineconfig.SelectsLink(selector.text, r.encoded(name)) })
}

func (r realLinks) encoded(name string) []byte {
	link, _ := r[name].MarshalVT() // it was decoded from the same form

	return link
}

// aliases gives cards the names of the config's LinkAliasConfig documents, as Talos does: in the order of
// the names, one alias a card, and none for a fixed name that matches several. skipped says why an alias names nothing.
func (r realLinks) aliases(c config) (cardOf, skipped map[string]string) {
	cardOf, skipped = map[string]string{}, map[string]string{}

	cards, docs := r.where(r.isCard), c.all("LinkAliasConfig:")
	slices.SortStableFunc(cards, func(a, b string) int { return bytes.Compare(r.ownMAC(a), r.ownMAC(b)) })
	slices.SortFunc(docs, func(a, b value) int { return cmp.Compare(a.text("name"), b.text("name")) })

	for _, doc := range docs {
		name := doc.text("name")

		matches, err := machineconfig.LinkMatcher(doc.text("selector.match"))
		if err != nil {
			// A newer Talos may know more about links.
			skipped[name] = unreadableSelector

			continue
		}

		matched := slices.DeleteFunc(slices.Clone(cards), func(card string) bool { return !matches(r.encoded(card)) })

		if len(matched) > 1 && !strings.Contains(name, "%d") {
			skipped[name] = "matches " + listed(matched) + ", so Talos skips it"

			continue
		}

		taken := slices.Collect(maps.Values(cardOf))
		if matched = slices.DeleteFunc(matched, func(card string) bool { return slices.Contains(taken, card) }); len(matched) == 0 {
			skipped[name] = "matches no link"
		}

		for i, card := range matched {
			cardOf[strings.Replace(name, "%d", strconv.Itoa(i), 1)] = card
		}
	}

	return cardOf, skipped
}

func (r realLinks) ownMAC(name string) []byte {
	if permanent := r[name].GetPermanentAddr(); len(permanent) > 0 {
		return permanent
	}

	return r[name].GetHardwareAddr()
}
