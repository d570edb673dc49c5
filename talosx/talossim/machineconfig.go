package talossim

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/generate"
	"github.com/siderolabs/talos/pkg/machinery/config/machine"
	configres "github.com/siderolabs/talos/pkg/machinery/resources/config"
	"go.yaml.in/yaml/v4"
)

// Secrets is the cluster's secrets bundle, as "talosctl gen secrets" writes it. The first call
// makes an RSA key, which can take seconds.
func (c *Cluster) Secrets() ([]byte, error) {
	bundle, err := c.pki.bundle()
	if err != nil {
		return nil, err
	}

	return yaml.Marshal(bundle)
}

// StageConfig saves a changed configuration for the next boot. From Talos 1.10 an administrator can see it
// until then. Like Cluster.Secrets, the cluster's first call can take seconds.
func (n *Node) StageConfig() error {
	c := n.Cluster()
	if c == nil {
		return errors.New("a node in maintenance mode has no configuration to change")
	}
	// Now, so that no client's call has to wait for the key.
	if _, err := c.pki.bundle(); err != nil {
		return err
	}
	n.edit(func() { n.staged = n.cluster != nil })

	return nil
}

// showsSavedConfig is false after an ordinary boot, which files no "persistent" configuration.
func (n *Node) showsSavedConfig() bool { return n.staged && n.release.minor >= minorPersistentConfig }

// configInput is what a node's machine configuration is generated from.
type configInput struct {
	cluster     *Cluster
	machineType machine.Type
	contract    *config.VersionContract
	options     []generate.Option
	staged      bool
}

func (n *Node) configInput() configInput {
	if n.cluster == nil {
		return configInput{}
	}
	image := "ghcr.io/siderolabs/installer:" + n.release.tag
	if n.schematic != "" {
		image = "factory.talos.dev/metal-installer/" + n.schematic + ":" + n.release.tag
	}

	return configInput{
		cluster: n.cluster, machineType: n.machineType(), staged: n.showsSavedConfig(),
		contract: &config.VersionContract{Major: 1, Minor: int(min(n.release.minor, n.cluster.talos.minor))},
		options: []generate.Option{
			generate.WithInstallDisk("/dev/" + n.hardware.disks[0].Name),
			generate.WithInstallImage(image),
			generate.WithAdditionalSubjectAltNames(n.cluster.certSANs),
			generate.WithClusterDiscovery(n.cluster.discovery != DiscoveryOff),
		},
	}
}

// machineConfigs makes the configuration of that id, or with "" all. It takes the fleet's lock itself,
// and lets go of it before making the secrets.
func machineConfigs(n *Node, only resource.ID) (items []resource.Resource, err error) {
	in := read(n.fleet, n.configInput)
	if in.cluster == nil {
		return nil, nil
	}
	changes := map[resource.ID][]generate.Option{configres.ActiveID: nil}
	if in.staged {
		changes[configres.PersistentID] = []generate.Option{generate.WithSysctls(map[string]string{"vm.nr_hugepages": "1024"})}
	}
	for id, change := range changes {
		if only != "" && id != only {
			continue
		}
		provider, err := in.generate(change)
		if err != nil {
			return nil, fmt.Errorf("generating a machine configuration: %w", err)
		}
		items = append(items, configres.NewMachineConfigWithID(provider, id))
	}

	return items, nil
}

func (in configInput) generate(change []generate.Option) (config.Provider, error) {
	c := in.cluster
	bundle, err := c.pki.bundle()
	if err != nil {
		return nil, err
	}
	options := append(slices.Concat(in.options, change), generate.WithSecretsBundle(bundle), generate.WithVersionContract(in.contract))
	input, err := generate.NewInput(c.name, c.endpoint.String(), strings.TrimPrefix(c.kubernetesVersion, "v"), options...)
	if err != nil {
		return nil, err
	}

	return input.Config(in.machineType)
}
