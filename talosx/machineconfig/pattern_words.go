package machineconfig

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ownWords finds what is one node's alone: its names, addresses, and the ids of its hardware.
type ownWords struct {
	addresses []netip.Addr
	// pattern is nil if nothing is known of the node.
	pattern *regexp.Regexp
}

func (docs documents) ownWords(host Host) ownWords {
	configured := docs.identity()
	own := ownWords{addresses: slices.Concat(configured.addresses, host.Addresses)}
	names := append([]string{configured.hostname, text(docs.main(), "machine.kubelet.extraArgs.hostname-override")}, host.Names...)

	for _, arg := range items(docs.main(), kernelArgsPath) {
		if address, sets := kernelAddress(arg.Value); sets {
			own.addresses = append(own.addresses, address)
		} else if name, sets := strings.CutPrefix(arg.Value, "talos.hostname="); sets {
			names = append(names, name)
		}
	}

	for _, c := range host.Devices.cards() {
		names = append(names, c.spec.HardwareAddr.String())
	}

	for _, disk := range host.Devices.lists().Disks {
		// Not the serial, since a hypervisor gives the disks of all its machines the same ones.
		if spec := disk.TypedSpec(); strings.HasPrefix(spec.WWID, "naa.") || strings.HasPrefix(spec.WWID, "eui.") {
			names = append(names, spec.WWID[len("naa."):])
		}
	}

	if forms := wordForms(names, own.addresses); len(forms) > 0 {
		own.pattern = regexp.MustCompile("(?i)" + strings.Join(forms, "|"))
	}

	return own
}

func wordForms(names []string, addresses []netip.Addr) []string {
	var forms []string

	for _, name := range names {
		switch short, _, _ := strings.Cut(name, "."); {
		case short == "":
		case strings.ContainsAny(short, "0123456789-"):
			forms = append(forms, `(^|[^a-z0-9.]|naa\.|eui\.)`+regexp.QuoteMeta(short)+`($|[^a-z0-9])`)
		default:
			// A name such as "talos" or "node" is a common word, so it counts only where it stands alone.
			forms = append(forms, `(^|[^\w.-])(`+regexp.QuoteMeta(name)+`|`+regexp.QuoteMeta(short)+`)($|[^\w.-])`)
		}
	}

	for _, address := range addresses {
		if address.Is4() {
			forms = append(forms, `(^|[^0-9.])`+regexp.QuoteMeta(address.String())+`($|[^0-9])`)
		} else {
			forms = append(forms, `(^|[^0-9a-f:])`+regexp.QuoteMeta(address.String())+`($|[^0-9a-f:])`)
		}
	}

	return forms
}

// namedIn reports whether a value below node names the node.
func (o ownWords) namedIn(node *yaml.Node) bool {
	for path, value := range values(node) {
		if o.pattern != nil && o.pattern.MatchString(value.Value) && (len(path) == 0 || !isPeerField(path[len(path)-1])) {
			return true
		}
	}

	return false
}

func isPeerField(name string) bool { return slices.Contains(peerFields, strings.ToLower(name)) }
