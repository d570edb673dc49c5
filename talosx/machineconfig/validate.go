package machineconfig

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	machineryconfig "github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/container"
	"github.com/siderolabs/talos/pkg/machinery/config/validation"
)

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

// scrub makes one line of a message of machinery's, without the config's secrets or quoted values.
func (docs documents) scrub(message string) string {
	for _, secret := range docs.secrets() {
		quoted := strconv.Quote(secret)
		message = strings.NewReplacer(secret, mask, quoted[1:len(quoted)-1], mask).Replace(message)
	}

	for _, doc := range docs {
		for _, value := range values(doc.root) {
			if value.Value != "" {
				message = strings.ReplaceAll(message, strconv.Quote(value.Value), `"…"`)
			}
		}
	}

	var problems []string

	for line := range strings.Lines(message) {
		if line = strings.Trim(line, "\t\n* "); line != "" && !strings.HasSuffix(line, " occurred:") {
			problems = append(problems, line)
		}
	}

	return strings.Join(problems, "; ")
}
