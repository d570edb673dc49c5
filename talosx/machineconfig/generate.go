package machineconfig

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/blang/semver/v4"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"
	"github.com/siderolabs/talos/pkg/machinery/config/generate"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	"github.com/siderolabs/talos/pkg/machinery/config/machine"
	"go.yaml.in/yaml/v3"
)

const (
	controlPlane = "controlplane"
	worker       = "worker"
)

// newestContract is pinned, so that a newer machinery alone never changes what is generated.
var newestContract = config.TalosVersion1_13

// Node is what one machine's config has of its own.
type Node struct {
	// Role is "controlplane" or "worker".
	Role string
	// Hostname may be empty, which leaves it to DHCP or Talos.
	Hostname     string
	InstallDisk  string
	InstallImage string
	// KubernetesVersion is the one that the cluster runs, with or without its "v".
	KubernetesVersion string
	// TalosVersion is the one that the machine runs now.
	TalosVersion string
}

func (n Node) check() error {
	switch {
	case n.Role != controlPlane && n.Role != worker:
		return fmt.Errorf("the role is %q, and must be controlplane or worker", n.Role)
	case n.InstallDisk == "":
		return errors.New("the install disk is missing")
	case n.InstallImage == "":
		return errors.New("the installer image is missing")
	case !isRelease(n.KubernetesVersion):
		return fmt.Errorf("the Kubernetes version %q is not one like 1.34.1", n.KubernetesVersion)
	default:
		return nil
	}
}

// contract suits both the Talos that takes the config and the one that it installs.
func (n Node) contract() (*config.VersionContract, error) {
	contract, err := parseVersion(n.TalosVersion)
	if err != nil {
		return nil, err
	}

	_, tag := splitImage(n.InstallImage)

	if installed, err := parseVersion(tag); err == nil && contract.Greater(installed) {
		contract = installed
	}

	if contract.Greater(newestContract) {
		contract = newestContract
	}

	return contract, nil
}

// isRelease reports whether version is a release of Talos or Kubernetes that can be an image's tag, with or without its "v".
func isRelease(version string) bool {
	parsed, err := semver.Parse(strings.TrimPrefix(version, "v"))

	return err == nil && parsed.Major == 1 && len(parsed.Build) == 0
}

func parseVersion(version string) (*config.VersionContract, error) {
	contract, err := config.ParseContractFromVersion(version)
	if err != nil || contract == nil || contract.Major != 1 {
		return nil, fmt.Errorf("the Talos version %q is not one like v1.12.6", version)
	}

	return contract, nil
}

// NewSecrets makes a new cluster's secrets, in the format of `talosctl gen secrets`.
func NewSecrets(talosVersion string) ([]byte, error) {
	contract, err := Node{TalosVersion: talosVersion}.contract()
	if err != nil {
		return nil, err
	}

	bundle, err := secrets.NewBundle(secrets.NewFixedClock(time.Now()), contract)
	if err != nil {
		return nil, fmt.Errorf("generating secrets: %w", err)
	}

	return yaml.Marshal(bundle)
}

func loadBundle(source []byte) (*secrets.Bundle, error) {
	bundle := &secrets.Bundle{Clock: secrets.NewClock()}

	if yaml.Unmarshal(source, bundle) != nil {
		return nil, errors.New("the cluster's secrets are not in the format of `talosctl gen secrets`")
	}

	if err := bundle.Validate(); err != nil {
		return nil, fmt.Errorf("the cluster's secrets are incomplete: %s", documents{}.scrub(err.Error()))
	}

	return bundle, nil
}

// Generate makes the config of a new cluster's node. The same input gives the same bytes.
func Generate(secrets []byte, clusterName, kubernetesEndpoint string, node Node) ([]byte, error) {
	bundle, err := loadBundle(secrets)
	if err != nil {
		return nil, err
	}

	if clusterName == "" {
		return nil, errors.New("the cluster's name is missing")
	}

	docs, err := generateDocuments(bundle, clusterName, kubernetesEndpoint, node)
	if err != nil {
		return nil, err
	}

	return docs.finish(node)
}

func generateDocuments(bundle *secrets.Bundle, clusterName, endpoint string, node Node) (documents, error) {
	if err := node.check(); err != nil {
		return nil, err
	}

	contract, err := node.contract()
	if err != nil {
		return nil, err
	}

	if address, err := url.Parse(endpoint); err != nil || address.Scheme != "https" || address.Hostname() == "" {
		return nil, errors.New("the Kubernetes endpoint is not a URL like https://kube.example.com:6443")
	}

	input, err := generate.NewInput(clusterName, endpoint, strings.TrimPrefix(node.KubernetesVersion, "v"),
		generate.WithSecretsBundle(bundle), generate.WithVersionContract(contract))
	if err != nil {
		return nil, fmt.Errorf("generating a config: %w", err)
	}

	role := machine.TypeWorker
	if node.Role == controlPlane {
		role = machine.TypeControlPlane
	}

	provider, err := input.Config(role)
	if err != nil {
		return nil, fmt.Errorf("generating a config: %w", err)
	}

	source, err := provider.EncodeBytes(encoder.WithComments(encoder.CommentsDisabled))
	if err != nil {
		return nil, fmt.Errorf("encoding a config: %w", err)
	}

	return parseConfig(source)
}

// Talosconfig issues a new admin certificate from a cluster's secrets.
func Talosconfig(secrets []byte, clusterName string, endpoints []string) ([]byte, error) {
	bundle, err := loadBundle(secrets)
	if err != nil {
		return nil, err
	}

	if clusterName == "" {
		return nil, errors.New("the cluster's name is missing")
	}

	input, err := generate.NewInput(clusterName, "", "", generate.WithSecretsBundle(bundle), generate.WithEndpointList(endpoints))
	if err != nil {
		return nil, fmt.Errorf("generating a talosconfig: %w", err)
	}

	talosconfig, err := input.Talosconfig()
	if err != nil {
		return nil, fmt.Errorf("generating a talosconfig: %w", err)
	}

	return talosconfig.Bytes()
}
