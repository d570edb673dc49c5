package preflight

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/talosx/machineconfig"
)

const kernelArgsPath = "machine.install.extraKernelArgs"

var (
	// carriedOver are the arguments that Talos itself passes from the running kernel to an installer.
	carriedOver = []string{
		"talos.config", "siderolink.api", "talos.events.sink", "talos.logging.kernel", "em.events_url", "talos.auditd.disabled",
		"talos.dashboard.disabled", "net.ifnames", "module.sig_enforce",
	}
	// networkArgs give a node its address or its name.
	networkArgs = []string{"ip", "bond", "vlan", "talos.hostname"}

	// ipField is one field of ip=, where brackets hold an IPv6 address together.
	ipField = regexp.MustCompile(`(\[[^\]]*\]|[^:]*):`)
)

func (c config) kernelArgs() []string {
	return strings.Fields(strings.Join(c.texts(kernelArgsPath), " "))
}

// checkKernelArgs rejects an upgrade after which the kernel would lack an argument that it has now.
// It names arguments without their values, some of which are tokens.
func checkKernelArgs(s *parsedNode, _ cluster) []issue {
	if s.joins() || s.Change.Installer == "" {
		return nil
	}

	var (
		issues     []issue
		configured = s.next.kernelArgs()
		booted     = s.Kernel.Args
		// A UKI brings its own command line.
		takesConfigured = !s.Kernel.FromUKI && !s.next.isOn("machine.install.grubUseUKICmdline")
	)

	if takesConfigured && !s.Change.KeepsKernelArgs {
		lost := argNames(configured, func(name, arg string) bool {
			return !slices.Contains(carriedOver, name) && (len(booted) == 0 || slices.Contains(booted, arg))
		})
		if len(lost) > 0 {
			issues = append(issues, block(intent.KernelArgsLost, "this upgrade does not pass %s to the installer, so the kernel would lose %s. "+
				"Put them into the schematic.", kernelArgsPath, listed(lost)))
		}
	}

	// What the config does not account for comes from the image, and stays for as long as the schematic does.
	_, schematic := machineconfig.FactoryOf(s.Change.Installer)
	if schematic == s.image().Schematic && schematic != "" && schematic != machineconfig.PlainSchematic {
		return issues
	}

	lost := argNames(booted, func(name, arg string) bool {
		stays := takesConfigured && slices.ContainsFunc(configured, func(other string) bool { return strings.HasPrefix(other, name+"=") })

		return slices.Contains(networkArgs, name) && arg != "ip=dhcp" && !stays
	})
	if len(lost) > 0 {
		issues = append(issues, block(intent.KernelArgsLost, "its network is set up by the kernel's %s, which the config does not pass on "+
			"and the new image may lack. Put them into the schematic, or the network into the config.", listed(lost)))
	}

	return issues
}

func argNames(args []string, wanted func(name, arg string) bool) []string {
	var names []string

	for _, arg := range args {
		name, _, hasValue := strings.Cut(arg, "=")
		if !wanted(name, arg) {
			continue
		}

		if hasValue {
			name += "="
		}

		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}

	return names
}

func argValues(args []string, name string) []string {
	var values []string

	for _, arg := range args {
		if text, found := strings.CutPrefix(arg, name+"="); found {
			values = append(values, text)
		}
	}

	return values
}

// kernelAddress is one ip= argument.
type kernelAddress struct {
	address        netip.Addr
	hostname, link string
	dhcp           bool
}

// kernelAddresses reads ip=ADDRESS:SERVER:GATEWAY:MASK:HOSTNAME:LINK:AUTOCONF and ip=LINK:dhcp.
func kernelAddresses(args []string) []kernelAddress {
	var found []kernelAddress

	for _, text := range argValues(args, "ip") {
		var fields [7]string

		matches := ipField.FindAllStringSubmatch(text+":", len(fields))
		for i, match := range matches {
			fields[i] = strings.Trim(match[1], "[]")
		}

		switch {
		case text == "dhcp":
		case len(matches) == 2 && fields[1] == "dhcp":
			found = append(found, kernelAddress{link: fields[0], dhcp: true})
		default:
			found = append(found, kernelAddress{address: addressIn(fields[0]), hostname: fields[4], link: fields[5], dhcp: fields[6] == "dhcp"})
		}
	}

	return found
}

func kernelHostname(args []string) string {
	hostname := first(argValues(args, "talos.hostname"))
	for _, setting := range kernelAddresses(args) {
		hostname = cmp.Or(hostname, setting.hostname)
	}

	return hostname
}

func kernelAddressSettings(args []string, defaultLink string) []linkSetting {
	var settings []linkSetting

	for _, ip := range kernelAddresses(args) {
		settings = append(settings, linkSetting{
			path: kernelArgsPath, name: cmp.Or(ip.link, defaultLink), dhcp4: ip.dhcp, addresses: prefixes([]string{ip.address.String()}),
		})
	}

	return settings
}

// kernelLinks reads bond=NAME:MEMBERS and vlan=NAME.ID:PARENT. Talos takes the first of each.
func kernelLinks(args []string) []linkSetting {
	var settings []linkSetting

	if name, rest, _ := strings.Cut(first(argValues(args, "bond")), ":"); name != "" {
		members, _, _ := strings.Cut(rest, ":")
		settings = append(settings, linkSetting{path: kernelArgsPath, name: name, members: strings.Split(cmp.Or(members, "eth0,eth1"), ",")})
	}

	if name, parent, found := strings.Cut(first(argValues(args, "vlan")), ":"); found {
		id := strings.TrimPrefix(name[strings.LastIndex(name, ".")+1:], "vlan")
		settings = append(settings, linkSetting{path: kernelArgsPath, name: parent, vlan: id})
	}

	return settings
}
