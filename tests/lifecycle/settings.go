package lifecycle

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const variablePrefix = "TALOS_LIFECYCLE_"

var releasePattern = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)

// settings are the suite's variables. tests/lifecycle/README.md describes each.
type settings struct {
	network netip.Prefix
	// wipe is the consent: the network again, or the machines' addresses, which are then in named.
	wipe  string
	named []netip.Addr

	talosVersion, upgradeTo                string
	kubernetesVersion, kubernetesUpgradeTo string
	installDisk, registry                  string
	vip                                    netip.Addr
	patches                                []patch
	accept                                 []string

	binary, dir string
	skip        []string
	rebootOne   bool
	cancel      bool

	poll, settle                              time.Duration
	connectTimeout, callTimeout, probeTimeout time.Duration
	stepTimeout, stageTimeout, lookTimeout    time.Duration
}

// variablesIn picks the suite's variables from an environment, without their prefix. An empty one is unset.
func variablesIn(environment []string) map[string]string {
	variables := map[string]string{}
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		if name, ours := strings.CutPrefix(name, variablePrefix); ours && value != "" {
			variables[name] = value
		}
	}
	return variables
}

func readSettings(variables map[string]string) (settings, error) {
	s := settings{
		poll: time.Second, settle: 30 * time.Second,
		connectTimeout: 10 * time.Second, callTimeout: time.Minute, probeTimeout: 10 * time.Second,
		stepTimeout: 30 * time.Minute, stageTimeout: 4 * time.Hour, lookTimeout: 10 * time.Minute,
	}
	readers := map[string]func(string) error{
		"NETWORK":               func(value string) (err error) { s.network, err = netip.ParsePrefix(value); return err },
		"WIPE":                  text(&s.wipe),
		"TALOS_VERSION":         release(&s.talosVersion),
		"UPGRADE_TO":            release(&s.upgradeTo),
		"KUBERNETES_VERSION":    release(&s.kubernetesVersion),
		"KUBERNETES_UPGRADE_TO": release(&s.kubernetesUpgradeTo),
		"INSTALL_DISK":          text(&s.installDisk),
		"REGISTRY":              text(&s.registry),
		"VIP":                   func(value string) (err error) { s.vip, err = netip.ParseAddr(value); return err },
		"PATCHES":               func(value string) (err error) { s.patches, err = readPatches(value); return err },
		"ACCEPT":                list(&s.accept),
		"BINARY":                absolute(&s.binary),
		"DIR":                   absolute(&s.dir),
		"SKIP":                  list(&s.skip),
		"REBOOT":                choice(&s.rebootOne, "one", "all"),
		"CANCEL":                choice(&s.cancel, "yes", "no"),
		"POLL":                  duration(&s.poll),
		"SETTLE":                duration(&s.settle),
		"CONNECT_TIMEOUT":       duration(&s.connectTimeout),
		"CALL_TIMEOUT":          duration(&s.callTimeout),
		"PROBE_TIMEOUT":         duration(&s.probeTimeout),
		"STEP_TIMEOUT":          duration(&s.stepTimeout),
		"STAGE_TIMEOUT":         duration(&s.stageTimeout),
		"LOOK_TIMEOUT":          duration(&s.lookTimeout),
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		read, known := readers[name]
		if !known {
			return s, fmt.Errorf("%s%s is not a variable of this suite: see tests/lifecycle/README.md", variablePrefix, name)
		}
		if err := read(variables[name]); err != nil {
			return s, fmt.Errorf("%s%s: %w", variablePrefix, name, err)
		}
	}
	if !s.network.IsValid() {
		return s, fmt.Errorf("set %sNETWORK to the CIDR that the blank machines are in", variablePrefix)
	}
	s.network = s.network.Masked()
	return s, errors.Join(s.readConsent(), s.validate())
}

// readConsent takes no bare "yes", which would stay valid when the network is changed.
func (s *settings) readConsent() error {
	if again, err := netip.ParsePrefix(s.wipe); err == nil && again.Masked() == s.network {
		return nil
	}
	for field := range strings.SplitSeq(s.wipe, ",") {
		address, err := netip.ParseAddr(strings.TrimSpace(field))
		if err != nil || !s.network.Contains(address) || slices.Contains(s.named, address) {
			s.named = nil
			break
		}
		s.named = append(s.named, address)
	}
	if len(s.named) != machinesNeeded {
		return fmt.Errorf("this suite wipes %d machines. To consent, set %sWIPE to %s, or to %[1]d different addresses in it, not %[4]q",
			machinesNeeded, variablePrefix, s.network, s.wipe)
	}
	return nil
}

func (s *settings) validate() error {
	if s.upgradeTo == "" {
		return fmt.Errorf("set %sUPGRADE_TO to a newer Talos than the machines run", variablePrefix)
	}
	if s.vip.IsValid() && !s.network.Contains(s.vip) {
		return fmt.Errorf("%sVIP must lie in %s, and %s does not", variablePrefix, s.network, s.vip)
	}
	optional := optionalStages()
	for _, name := range s.skip {
		if !slices.Contains(optional, name) {
			return fmt.Errorf("%sSKIP may name %s, not %q", variablePrefix, strings.Join(optional, ", "), name)
		}
	}
	return nil
}

func text(into *string) func(string) error {
	return func(value string) error {
		*into = value
		return nil
	}
}

func list(into *[]string) func(string) error {
	return func(value string) error {
		*into = strings.Fields(strings.ReplaceAll(value, ",", " "))
		return nil
	}
}

func release(into *string) func(string) error {
	return func(value string) error {
		if *into = "v" + strings.TrimPrefix(value, "v"); !releasePattern.MatchString(*into) {
			return fmt.Errorf("must be a whole release such as v1.13.9, not %q", value)
		}
		return nil
	}
}

// absolute refuses a relative path, since `go test` runs in the package's folder and not in the caller's.
func absolute(into *string) func(string) error {
	return func(value string) error {
		if *into = value; !filepath.IsAbs(value) {
			return fmt.Errorf("must be an absolute path, not %q", value)
		}
		return nil
	}
}

func choice(into *bool, on, off string) func(string) error {
	return func(value string) error {
		if *into = value == on; value != on && value != off {
			return fmt.Errorf("must be %s or %s, not %q", on, off, value)
		}
		return nil
	}
}

func duration(into *time.Duration) func(string) error {
	return func(value string) (err error) {
		if *into, err = time.ParseDuration(value); err != nil || *into <= 0 {
			return fmt.Errorf("must be a positive duration such as 90s, not %q", value)
		}
		return nil
	}
}

// readPatches reads a folder's YAML files. One is for a role if its name holds the role, and else for all nodes.
func readPatches(value string) ([]patch, error) {
	var dir string
	if err := absolute(&dir)(value); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var patches []patch
	for _, entry := range entries {
		if extension := filepath.Ext(entry.Name()); extension != ".yaml" && extension != ".yml" {
			continue
		}
		body, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		found := patch{Name: sitePrefix + entry.Name(), Body: string(body)}
		for _, role := range []string{controlPlane, worker} {
			if !strings.Contains(entry.Name(), role) {
				continue
			}
			if found.Role != "" {
				return nil, fmt.Errorf("the name of %s holds both roles; a patch for all nodes names neither", entry.Name())
			}
			found.Role = role
		}
		patches = append(patches, found)
	}
	if len(patches) == 0 {
		return nil, fmt.Errorf("%s has no .yaml file", dir)
	}
	return patches, nil
}
