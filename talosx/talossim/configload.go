package talossim

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/compatibility"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"github.com/siderolabs/talos/pkg/machinery/config/container"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"
	"github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/textdiff"
)

var documentSeparator = regexp.MustCompile(`(?m)^---[ \t]*\r?\n`)

// kindsSince names, by minor version, documents that older nodes do not know.
var kindsSince = map[uint64]string{
	10: "EthernetConfig PCIDriverRebindConfig UserVolumeConfig",
	11: "ExistingVolumeConfig RawVolumeConfig SwapVolumeConfig ZswapConfig",
	12: "BondConfig BridgeConfig DHCPv4Config DHCPv6Config HostnameConfig Layer2VIPConfig LinkAliasConfig LinkConfig OOMConfig " +
		"RegistryAuthConfig RegistryMirrorConfig RegistryTLSConfig ResolverConfig StaticHostConfig TimeSyncConfig VLANConfig WireguardConfig",
	13: "EnvironmentConfig ExternalVolumeConfig ImageVerificationConfig KubeSpanConfig",
}

// machineConfig is a configuration as it was sent. It never changes.
type machineConfig struct {
	// Provider has the documents that machinery knows. Its bytes are the whole.
	config.Provider
	raw       []byte
	unknown   []string
	generated bool
}

// loadConfig parses raw as that release does.
func loadConfig(raw []byte, r release) (*machineConfig, error) {
	cfg := &machineConfig{raw: slices.Clone(raw)}
	known, err := configloader.NewFromBytes(raw)
	if isUnknownKind(err) && r.minor >= minorNewerDocuments {
		var rest []string
		for _, text := range documentSeparator.Split(string(raw), -1) {
			if _, err := configloader.NewFromBytes([]byte(text)); isUnknownKind(err) {
				cfg.unknown = append(cfg.unknown, text)
			} else {
				rest = append(rest, text)
			}
		}
		known, err = configloader.NewFromBytes([]byte(strings.Join(rest, "---\n")))
	}
	if err != nil {
		return nil, err
	}
	if err := r.checkKnows(known); err != nil {
		return nil, err
	}
	cfg.Provider, err = container.NewReadonly(cfg.raw, known.Documents()...)

	return cfg, err
}

func isUnknownKind(err error) bool {
	return err != nil && strings.HasSuffix(err.Error(), ": not registered")
}

func (r release) checkKnows(cfg config.Provider) error {
	for _, doc := range cfg.Documents() {
		for minor, kinds := range kindsSince {
			if r.minor < minor && slices.Contains(strings.Fields(kinds), doc.Kind()) {
				return fmt.Errorf("%q %q: not registered", doc.Kind(), doc.APIVersion())
			}
		}
	}
	if v1 := cfg.RawV1Alpha1(); r.minor < minorHostnameDocument && v1 != nil && v1.MachineConfig != nil {
		if install := v1.MachineConfig.MachineInstall; install != nil && install.InstallGrubUseUKICmdline != nil {
			return errors.New("unknown keys found during decoding:\nmachine:\n    install:\n        grubUseUKICmdline: true")
		}
	}

	return nil
}

// metal is the runtime mode of every simulated machine.
type metal struct{ installed bool }

func (metal) String() string          { return "metal" }
func (m metal) RequiresInstall() bool { return !m.installed }
func (metal) InContainer() bool       { return false }

// validate makes machinery's checks, and those that need the machine itself.
func (n *Node) validate(cfg *machineConfig) (warnings []string, err error) {
	if warnings, err = cfg.Validate(metal{installed: n.installed}); err != nil || cfg.RawV1Alpha1() == nil {
		return warnings, err
	}
	var problems []error
	if !n.installed {
		_, err = n.selectDisk(cfg)
		problems = append(problems, err)
	}
	if n.release.minor >= minorChecksKubernetes {
		problems = append(problems, n.release.checkImage("kubelet", cfg.Machine().Kubelet().Image()))
		if c := cfg.Cluster(); cfg.role() == ControlPlane {
			problems = append(problems, n.release.checkImage("kube-apiserver", c.APIServer().Image()),
				n.release.checkImage("kube-controller-manager", c.ControllerManager().Image()),
				n.release.checkImage("kube-scheduler", c.Scheduler().Image()))
		}
	}
	if problems = slices.DeleteFunc(problems, func(err error) bool { return err == nil }); len(problems) > 0 {
		return nil, errorList{fmt.Errorf("v1alpha1.Config: %w", errorList(problems))}
	}

	return warnings, nil
}

// errorList reads as the lists of Talos do.
type errorList []error

func (l errorList) Error() string {
	var text strings.Builder
	if len(l) == 1 {
		text.WriteString("1 error occurred:\n")
	} else {
		fmt.Fprintf(&text, "%d errors occurred:\n", len(l))
	}
	for _, err := range l {
		fmt.Fprintf(&text, "\t* %s\n", err)
	}

	return text.String() + "\n"
}

func (r release) checkImage(component, image string) error {
	version, err := v1alpha1.KubernetesVersionFromImageRef(image)
	if err == nil {
		err = r.checkSupports(version)
	}
	if err != nil {
		return fmt.Errorf("%s image is not valid: %w", component, err)
	}

	return nil
}

func (r release) checkSupports(kubernetes *compatibility.KubernetesVersion) error {
	if r.minor == newestMinor { // machinery has no range for it
		var minor int
		if _, err := fmt.Sscanf(kubernetes.String(), "1.%d", &minor); err != nil || minor < oldestKubernetesOnNewest {
			return fmt.Errorf("version of Kubernetes %s is too old to be used with Talos %s", kubernetes, r.tag[1:])
		}
		if minor > newestKubernetesOnNewest {
			return fmt.Errorf("version of Kubernetes %s is too new to be used with Talos %s", kubernetes, r.tag[1:])
		}

		return nil
	}
	talos, err := compatibility.ParseTalosVersion(&machineapi.VersionInfo{Tag: r.tag})
	if err != nil {
		return err
	}

	return kubernetes.SupportedWith(talos)
}

// diffConfigs hides no secret. A nil configuration is empty.
func diffConfigs(before, after *machineConfig) (string, error) {
	var texts [2]string
	for i, cfg := range []*machineConfig{before, after} {
		if cfg == nil {
			continue
		}
		known, err := cfg.EncodeString(encoder.WithComments(encoder.CommentsDisabled))
		if err != nil {
			return "", err
		}
		texts[i] = strings.Join(append([]string{known}, cfg.unknown...), "---\n")
	}

	return textdiff.Diff(texts[0], texts[1])
}

// needsReboot compares what a running node cannot take up. Only the v1alpha1 document has such parts.
func needsReboot(before, after *machineConfig) (bool, error) {
	var texts [2]string
	for i, cfg := range []*machineConfig{before, after} {
		m := cfg.RawV1Alpha1().MachineConfig.DeepCopy()
		m.MachineTime, m.MachineCertSANs, m.MachineInstall, m.MachineNetwork = nil, nil, nil, nil //nolint:staticcheck // nodes still read them
		m.MachineSysfs, m.MachineSysctls, m.MachineLogging, m.MachineControlPlane = nil, nil, nil, nil
		m.MachineKubelet, m.MachineKernel, m.MachinePods, m.MachineSeccompProfiles = nil, nil, nil, nil
		m.MachineNodeLabels, m.MachineNodeAnnotations, m.MachineNodeTaints = nil, nil, nil
		m.MachineCA, m.MachineAcceptedCAs, m.MachineRegistries = nil, nil, v1alpha1.RegistriesConfig{} //nolint:staticcheck // as above
		if f := m.MachineFeatures; f != nil {
			f.KubernetesTalosAPIAccessConfig, f.KubePrismSupport, f.HostDNSSupport, f.ImageCacheSupport = nil, nil, nil, nil
			f.FeatureNodeAddressSortAlgorithm = ""
		}
		text, err := encoder.NewEncoder(m, encoder.WithComments(encoder.CommentsDisabled)).Encode()
		if err != nil {
			return false, err
		}
		texts[i] = string(text)
	}

	return texts[0] != texts[1], nil
}
