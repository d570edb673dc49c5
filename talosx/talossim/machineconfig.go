package talossim

import (
	"fmt"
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

// configInput is what a node's machine configuration is generated from.
type configInput struct {
	cluster     *Cluster
	machineType machine.Type
	contract    *config.VersionContract
	options     []generate.Option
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
		cluster: n.cluster, machineType: n.machineType(),
		contract: &config.VersionContract{Major: 1, Minor: int(min(n.release.minor, n.cluster.talos.minor))},
		options: []generate.Option{
			generate.WithInstallDisk("/dev/" + n.hardware.disks[0].Name),
			generate.WithInstallImage(image),
			generate.WithAdditionalSubjectAltNames(n.cluster.certSANs),
			generate.WithClusterDiscovery(n.cluster.discovery != DiscoveryOff),
		},
	}
}

// machineConfigs takes the fleet's lock itself, and lets go of it before making the secrets.
func machineConfigs(n *Node) ([]resource.Resource, error) {
	in := read(n.fleet, n.configInput)
	c := in.cluster
	if c == nil {
		return nil, nil
	}
	bundle, err := c.pki.bundle()
	if err != nil {
		return nil, err
	}
	in.options = append(in.options, generate.WithSecretsBundle(bundle), generate.WithVersionContract(in.contract))
	input, err := generate.NewInput(c.name, c.endpoint.String(), strings.TrimPrefix(c.kubernetesVersion, "v"), in.options...)
	if err != nil {
		return nil, fmt.Errorf("generating a machine configuration: %w", err)
	}
	provider, err := input.Config(in.machineType)
	if err != nil {
		return nil, fmt.Errorf("generating a machine configuration: %w", err)
	}

	return []resource.Resource{configres.NewMachineConfigWithID(provider, configres.ActiveID)}, nil
}
