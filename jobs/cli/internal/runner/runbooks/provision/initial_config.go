package provision

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"sync"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/machineconfig"
)

// The arguments in which a plan keeps what it chose for a new cluster.
const (
	argEndpoint   = "kubernetes_endpoint"
	argKubernetes = "kubernetes_version"
	argContract   = "contract"
	argImage      = "image"
	argHostname   = "hostname"
	// argDiskLink is set only where the intent names the disk by a link.
	argDiskLink = "disk_link"
)

// placeholderSecrets let a plan generate and check configs before real secrets exist. No node ever gets them.
var placeholderSecrets = sync.OnceValues(func() ([]byte, error) { return machineconfig.NewSecrets(lastTalosHidingVersion) })

// secretValue finds the values in a secrets file.
var secretValue = regexp.MustCompile(`(?m): (\S{16,})$`)

// configInputs is everything that a new cluster's node config is generated from, except the cluster's secrets.
type configInputs struct {
	cluster, endpoint string
	node              machineconfig.Node
}

func newConfigInputs(exec *steps.Execution, node intent.Node, args map[string]string) *configInputs {
	return &configInputs{cluster: exec.Cluster.Name, endpoint: args[argEndpoint], node: machineconfig.Node{
		Role: node.Role, Hostname: args[argHostname], InstallDisk: cmp.Or(args[argDiskLink], node.Disk), InstallImage: args[argImage],
		KubernetesVersion: args[argKubernetes], TalosVersion: args[argContract],
	}}
}

// digest identifies the config regardless of the secrets. Viewers can see it, so it also leaves out the patches' secrets,
// which could be guessed from it. Stored approvals depend on the exact text that it hashes.
func (b *configInputs) digest(exec *steps.Execution, node intent.Node) string {
	text := fmt.Sprintf("%q %q %q", b.cluster, b.endpoint, b.node)

	for _, patch := range exec.Patches {
		if cmp.Or(patch.Role, node.Role) == node.Role && cmp.Or(patch.Machine, node.Machine) == node.Machine {
			text += fmt.Sprintf(" %q", patch)
		}
	}

	return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
}

func (b *configInputs) build(exec *steps.Execution, node intent.Node, secrets []byte) (generated, patched []byte, err error) {
	if generated, err = machineconfig.Generate(secrets, b.cluster, b.endpoint, b.node); err != nil {
		return nil, nil, fmt.Errorf("generate a config: %w", err)
	}

	patched, err = exec.Patched(node, generated)

	return generated, patched, err
}

// configPreview is the config of a new cluster's node, generated with placeholder secrets.
type configPreview struct {
	args    map[string]string
	install installer
	config  []byte
	facts   machineconfig.Facts
	diff    intent.Diff
}

func (c *creation) previewConfig(n *newNode) (*configPreview, error) {
	booted := steps.BootedImageOf(n.host.Snapshot).Schematic

	install, err := n.installerFor(c.TalosVersion, cmp.Or(n.Schematic, booted), imageSource{registry: c.exec.Cluster.InstallerRegistry})
	if err != nil {
		return nil, fmt.Errorf("the image of %s: %w", n.node.Label(), err)
	}

	preview := &configPreview{install: install, args: map[string]string{
		argEndpoint: c.KubernetesEndpoint, argKubernetes: c.KubernetesVersion,
		argContract: n.contract(c.TalosVersion), argImage: install.image, argHostname: n.Hostname,
	}}

	if link := n.diskInConfig(); link != n.node.Disk {
		preview.args[argDiskLink] = link
	}

	if err := preview.build(c.exec, n.node); err != nil {
		return nil, fmt.Errorf("the config of %s: %w", n.node.Label(), err)
	}

	return preview, nil
}

func (t *configPreview) build(exec *steps.Execution, node intent.Node) error {
	secrets, err := placeholderSecrets()
	if err != nil {
		return err
	}

	b := newConfigInputs(exec, node, t.args)

	generated, config, err := b.build(exec, node, secrets)
	if err != nil {
		return err
	}

	if t.facts, err = machineconfig.Read(config); err != nil {
		return err
	}

	// Certificates and ids are masked too, or the plan would differ from one runner to the next.
	t.config, t.diff = config, intent.Diff{Against: "a config generated without patches", Digest: b.digest(exec, node)}
	t.diff.Text, err = exec.Diff(node, generated, config, secretValues(secrets)...)

	return err
}

func secretValues(secrets []byte) []string {
	var values []string
	for _, match := range secretValue.FindAllSubmatch(secrets, -1) {
		values = append(values, string(match[1]))
	}

	return values
}

// addToPlan adds one of the new cluster's nodes to the plan, and returns the arguments of its steps.
func (c *creation) addToPlan(n *newNode) (map[string]string, machineconfig.Facts, error) {
	preview, err := c.previewConfig(n)
	if err != nil {
		return nil, machineconfig.Facts{}, err
	}

	if err := n.validate(c.plan, c.exec, preview.config); err != nil {
		return nil, preview.facts, err
	}

	args, err := n.addToPlan(c.plan, preview.install, preview.config, preview.diff)
	maps.Copy(preview.args, args)
	c.outcomes = append(c.outcomes, n.outcome(c.exec, preview.config))

	return preview.args, preview.facts, err
}

func buildInitialNodeConfig(ctx context.Context, exec *steps.Execution, step intent.Step, n *newNode) ([]byte, error) {
	b := newConfigInputs(exec, n.node, step.Args)

	if err := checkDigest(exec, n.node, b.digest(exec, n.node)); err != nil {
		return nil, err
	}

	secrets, err := requireSecrets(ctx, exec)
	if err != nil {
		return nil, err
	}

	_, config, err := b.build(exec, n.node, secrets)

	return config, err
}
