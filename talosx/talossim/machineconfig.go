package talossim

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/container"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"
	"github.com/siderolabs/talos/pkg/machinery/config/generate"
	"github.com/siderolabs/talos/pkg/machinery/config/types/network"
	"github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
	configres "github.com/siderolabs/talos/pkg/machinery/resources/config"
	"go.yaml.in/yaml/v4"
)

var errUnconfigured = errors.New("a node in maintenance mode has no configuration to change")

// configuration is what a node keeps on its STATE partition, and what it runs on.
type configuration struct {
	// config is nil in maintenance, and for a member from a spec until somebody asks for it.
	config *machineConfig
	// saved is what the next boot loads, or nil if that is config.
	saved          *machineConfig
	savedSinceBoot bool
	rebootsToApply bool
	onTrial        bool // a revert is pending
	// The last writes, since boot, of the running and of the saved one.
	activeWrite, savedWrite write
}

// write is one time that a configuration was set, even to what it was.
type write struct {
	count int
	at    time.Time
}

func (w write) next() write { return write{count: w.count + 1, at: time.Now()} }

func (w write) describe(r resource.Resource, created time.Time) resource.Resource {
	version := resource.VersionUndefined
	for range w.count {
		version = version.Next()
	}
	r.Metadata().SetVersion(version)
	r.Metadata().SetCreated(created)
	r.Metadata().SetUpdated(w.at)

	return r
}

// Secrets is the cluster's secrets bundle, as "talosctl gen secrets" writes it.
func (c *Cluster) Secrets() ([]byte, error) {
	bundle, err := c.pki.bundle()
	if err != nil {
		return nil, err
	}

	return yaml.Marshal(bundle)
}

// MachineConfig is the configuration that the node runs on, byte for byte as it was applied, or nil in maintenance.
func (n *Node) MachineConfig() []byte {
	n.fleet.mu.Lock()
	defer n.fleet.mu.Unlock()

	cfg, err := n.runningConfig()
	if err != nil || cfg == nil {
		return nil
	}

	return slices.Clone(cfg.raw)
}

// SetMachineConfig replaces a member's configuration at once, as if it had always had that one. It is no mutation.
func (n *Node) SetMachineConfig(raw []byte) error {
	return n.reconfigure(func(*machineConfig) error {
		cfg, err := loadConfig(raw, n.release)
		if err != nil {
			return err
		}
		if cfg.RawV1Alpha1() == nil {
			return errors.New("the configuration has no v1alpha1 document")
		}
		if _, err := n.validate(cfg); err != nil {
			return err
		}
		n.saved, n.savedSinceBoot, n.savedWrite, n.activeWrite = nil, false, write{}, write{}
		n.cancelRevert()
		n.kernelArgs = n.kernelArgsFor(cfg, true)
		n.adopt(cfg)
		n.asIfAlways()
		n.formatVolumes()
		n.startPodsAtOnce()

		return nil
	})
}

// StageConfig saves a configuration with one more sysctl for the next boot. From Talos 1.10 an
// administrator can see it until then.
func (n *Node) StageConfig() error {
	return n.reconfigure(func(running *machineConfig) error {
		changed, err := running.PatchV1Alpha1(func(cfg *v1alpha1.Config) error {
			if cfg.MachineConfig.MachineSysctls == nil {
				cfg.MachineConfig.MachineSysctls = map[string]string{}
			}
			cfg.MachineConfig.MachineSysctls["vm.nr_hugepages"] = fmt.Sprint(1024 * n.boots)

			return nil
		})
		if err != nil {
			return err
		}
		n.saved, err = encodeConfig(changed, running.unknown)
		n.savedSinceBoot, n.savedWrite = err == nil, n.savedWrite.next()

		return err
	})
}

func (n *Node) reconfigure(edit func(running *machineConfig) error) error {
	return n.fleet.change(func() error {
		if n.cluster == nil {
			return errUnconfigured
		}
		running, err := n.runningConfig()
		if err != nil {
			return err
		}
		defer n.settle()

		return edit(running)
	})
}

func (n *Node) loadSavedConfig() {
	if n.saved != nil && n.cluster != nil {
		n.adopt(n.saved)
	}
	n.configuration = configuration{config: n.config, activeWrite: write{count: 1, at: n.bootedAt}}
	n.tries++
}

// forgetConfig leaves the node as DHCP makes it.
func (n *Node) forgetConfig() {
	n.configuration, n.uplink, n.hostname = configuration{}, uplink{}, n.dhcpName
	n.returnToLease()
}

// runningConfig needs the fleet's write lock: so that idle members stay cheap, theirs is made on first use.
func (n *Node) runningConfig() (*machineConfig, error) {
	if n.config == nil && n.cluster != nil {
		cfg, err := n.generateConfig()
		if err != nil {
			return nil, fmt.Errorf("generating a machine configuration: %w", err)
		}
		cfg.generated, n.config = true, cfg
	}

	return n.config, nil
}

// machineConfigs has no "persistent" item after an ordinary boot. It takes the fleet's lock itself.
func machineConfigs(n *Node, only resource.ID) (items []resource.Resource, err error) {
	n.fleet.mu.Lock()
	defer n.fleet.mu.Unlock()

	if n.authority() == nil {
		return nil, nil
	}
	if n.savedSinceBoot && n.release.minor >= minorPersistentConfig {
		items = append(items, n.savedWrite.describe(configres.NewMachineConfigWithID(n.saved.Provider, configres.PersistentID), n.bootedAt))
	}
	if only == configres.PersistentID {
		return items, nil
	}
	running, err := n.runningConfig()
	if err != nil {
		return nil, err
	}

	return append(items, n.activeWrite.describe(configres.NewMachineConfig(running.Provider), n.bootedAt)), nil
}

// generateConfig describes the node as it was installed: like Talos, it does not follow an upgrade.
func (n *Node) generateConfig() (*machineConfig, error) {
	c := n.cluster
	bundle, err := c.pki.bundle()
	if err != nil {
		return nil, err
	}
	image := plainInstaller
	if n.schematic != "" || n.secureBoot || n.joinedWith.minor >= minorFactoryOnly {
		name := n.platform + "-installer"
		if n.secureBoot {
			name += "-secureboot"
		}
		image = cmp.Or(n.factory, n.firstFactory) + "/" + name + "/" + cmp.Or(n.schematic, emptySchematic)
	}
	input, err := generate.NewInput(c.name, c.endpoint.String(), strings.TrimPrefix(c.kubernetesVersion, "v"),
		generate.WithSecretsBundle(bundle),
		generate.WithVersionContract(&config.VersionContract{Major: 1, Minor: int(min(n.release.minor, n.joinedWith.minor, c.talos.minor))}),
		generate.WithInstallDisk("/dev/"+n.systemDisk().Name),
		generate.WithInstallImage(image+":"+n.joinedWith.tag),
		generate.WithAdditionalSubjectAltNames(c.certSANs),
		generate.WithClusterDiscovery(c.discovery != DiscoveryOff))
	if err != nil {
		return nil, err
	}
	cfg, err := input.Config(n.machineType())
	if err != nil {
		return nil, err
	}
	n.personalize(cfg)

	return encodeConfig(cfg, nil)
}

// personalize adds what is the node's own: its name, its static addresses, and the VIP that it may hold.
//
//nolint:staticcheck // the v1alpha1 network settings are the only ones that every version reads
func (n *Node) personalize(cfg config.Provider) {
	m := cfg.RawV1Alpha1().MachineConfig
	own := v1alpha1.NetworkConfig{NetworkHostname: n.hostname}
	for _, doc := range cfg.Documents() {
		if h, ok := doc.(*network.HostnameConfigV1Alpha1); ok {
			h.ConfigHostname, h.ConfigAuto, own.NetworkHostname = n.hostname, new(nethelpers.AutoHostnameKindOff), ""
		}
	}
	if n.role == ControlPlane && n.cluster.vip.IsValid() && !n.cluster.foreignVIP {
		own.NetworkInterfaces = append(own.NetworkInterfaces, &v1alpha1.Device{
			DeviceInterface: n.cardName(0), DeviceDHCP: new(true), DeviceVIPConfig: &v1alpha1.DeviceVIPConfig{SharedIP: n.cluster.vip.String()},
		})
	}
	for i, addr := range n.addresses[1:] {
		own.NetworkInterfaces = append(own.NetworkInterfaces, &v1alpha1.Device{
			DeviceInterface: n.cardName(i + 1), DeviceAddresses: []string{netip.PrefixFrom(addr, subnetBits).String()},
		})
	}
	if own.NetworkHostname != "" || len(own.NetworkInterfaces) > 0 {
		m.MachineNetwork = &own
	}
	if n.cluster.registerWithFQDN {
		m.MachineKubelet.KubeletRegisterWithFQDN = new(true)
	}
}

func encodeConfig(known config.Provider, unknown []string) (*machineConfig, error) {
	text, err := known.EncodeString(encoder.WithComments(encoder.CommentsDisabled))
	if err != nil {
		return nil, err
	}
	cfg := &machineConfig{raw: []byte(strings.Join(append([]string{text}, unknown...), "---\n")), unknown: unknown}
	cfg.Provider, err = container.NewReadonly(cfg.raw, known.Documents()...)

	return cfg, err
}
