package machineconfig

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	machineryconfig "github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/container"
	"github.com/siderolabs/talos/pkg/machinery/config/validation"

	"talos-manager/talosx/internal/configplace"
)

var doubleQuoted = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"`)

// introduced has, by minor version, the documents that an earlier Talos rejects.
var introduced = map[int][]string{
	10: {"EthernetConfig", "UserVolumeConfig"},
	11: {"ExistingVolumeConfig", "RawVolumeConfig", "SwapVolumeConfig", "ZswapConfig"},
	12: {
		"BondConfig", "BridgeConfig", "DHCPv4Config", "DHCPv6Config", "DummyLinkConfig", "HCloudVIPConfig", hostnameKind,
		"Layer2VIPConfig", "LinkAliasConfig", "LinkConfig", "OOMConfig", "RegistryAuthConfig", "RegistryMirrorConfig",
		"RegistryTLSConfig", "ResolverConfig", "StaticHostConfig", "TimeSyncConfig", "VLANConfig", "WireguardConfig",
	},
	13: {
		"BlackholeRouteConfig", "EnvironmentConfig", "ExternalVolumeConfig", "ImageVerificationConfig", "KubeSpanConfig",
		"RoutingRuleConfig", "TCPProbeConfig", "VRFConfig",
	},
}

// metalMode validates as a machine does. One that already runs from its disk needs no install section.
type metalMode struct{ installs bool }

func (metalMode) String() string          { return "metal" }
func (m metalMode) RequiresInstall() bool { return m.installs }
func (metalMode) InContainer() bool       { return false }

// Validate checks config for a node that runs talosVersion. What only that node
// can judge, such as the documents of a newer Talos, becomes a warning.
func Validate(config []byte, talosVersion string) (warnings []string, err error) {
	version, err := parseVersion(talosVersion)
	if err != nil {
		return nil, err
	}

	docs, err := parseConfig(config)
	if err != nil {
		return nil, err
	}

	known, warnings, err := docs.loadKnown(version)
	if err == nil && len(known) > 0 {
		var more []string

		more, err = validateKnown(known, metalMode{installs: get(docs.main(), "machine.install") != nil})
		warnings = append(warnings, more...)
	}

	for i, warning := range warnings {
		warnings[i] = docs.scrub(warning)
	}

	if err != nil {
		return warnings, fmt.Errorf("the machine config is not valid: %s", docs.scrub(err.Error()))
	}

	return warnings, nil
}

func validateKnown(known []config.Document, mode metalMode) ([]string, error) {
	whole, err := container.New(known...)
	if err != nil {
		return nil, err
	}

	return whole.Validate(mode, validation.WithLocal())
}

func (docs documents) loadKnown(version *machineryconfig.VersionContract) (known []config.Document, warnings []string, err error) {
	split := docs.refuseMoved(func(string) bool { return true }) != nil

	for _, doc := range docs {
		for minor, kinds := range introduced {
			if version.Minor < minor && slices.Contains(kinds, doc.kind()) {
				return nil, nil, fmt.Errorf("%s needs Talos 1.%d, and the node has %s", doc.kind(), minor, version)
			}
		}

		loaded, err := load(doc.root)

		switch {
		case errors.Is(err, errUnknownKind), errors.Is(err, errUnknownField) && version.Greater(newestContract):
			warnings = append(warnings, fmt.Sprintf("%s: its document is kept as it is, and only the node can check it", err))
		case err != nil:
			return nil, nil, err
		case split && doc.kind() == mainKind:
			warnings = append(warnings, "parts of the v1alpha1 document are in documents of a newer Talos, so only the node can check it")
		default:
			known = append(known, loaded)
		}
	}

	return known, warnings, nil
}

// scrub makes one line of a message of machinery's, without the config's secrets, and with a place for each quoted value.
func (docs documents) scrub(message string) string {
	var places configplace.Index

	for _, doc := range docs {
		places.Add(doc.root)
	}

	message = doubleQuoted.ReplaceAllStringFunc(message, func(quote string) string {
		value, err := strconv.Unquote(quote)
		if err != nil || places.IsName(value) || !places.Holds(value) {
			return quote
		}

		return `"…"` + places.Note(value)
	})

	for _, secret := range docs.secrets() {
		quoted := strconv.Quote(secret)
		message = strings.NewReplacer(secret, mask, quoted[1:len(quoted)-1], mask).Replace(message)
	}

	var problems []string

	for line := range strings.Lines(message) {
		if line = strings.Trim(line, "\t\n* "); line != "" && !strings.HasSuffix(line, " occurred:") {
			problems = append(problems, line)
		}
	}

	return strings.Join(problems, "; ")
}

// Concerns reports whether a complaint about a config, from Validate or from a node, names something that patch sets.
func Concerns(complaint, patch string) bool {
	docs, _ := parseSealed(patch) // what cannot be read sets nothing
	words := strings.FieldsFunc(complaint, func(r rune) bool { return strings.ContainsRune(" (),:;", r) })

	for _, doc := range docs {
		kind := text(doc.root, "kind")

		// A complaint that names no field of a document still begins with its kind.
		if kind != "" && !strings.Contains(complaint, kind+".") && strings.Contains(complaint, kind) {
			return true
		}

		for keys := range values(doc.root) {
			if slices.Contains(words, configplace.Name(kind, keys)) || quotesEntry(complaint, keys) {
				return true
			}
		}
	}

	return false
}

// quotesEntry reports whether keys lead to a label or the like whose name, or half of it, the complaint quotes.
func quotesEntry(complaint string, keys []string) bool {
	if len(keys) < 2 || !slices.Contains(textMaps, keys[len(keys)-2]) {
		return false
	}

	name := keys[len(keys)-1]

	return slices.ContainsFunc(append(strings.Split(name, "/"), name), func(part string) bool {
		return strings.Contains(complaint, strconv.Quote(part))
	})
}
