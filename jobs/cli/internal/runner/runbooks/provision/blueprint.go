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

// standInSecrets let a plan make and check configs before there are real ones. No node ever gets them.
var standInSecrets = sync.OnceValues(func() ([]byte, error) { return machineconfig.NewSecrets(newestUntold) })

// secretValue finds the values in a secrets file.
var secretValue = regexp.MustCompile(`(?m): (\S{16,})$`)

// blueprint is all that the config of a new cluster's node is made from, but for the cluster's secrets.
type blueprint struct {
	cluster, endpoint string
	node              machineconfig.Node
}

func newBlueprint(job *steps.Execution, node intent.Node, args map[string]string) *blueprint {
	return &blueprint{cluster: job.Cluster.Name, endpoint: args[argEndpoint], node: machineconfig.Node{
		Role: node.Role, Hostname: args[argHostname], InstallDisk: cmp.Or(args[argDiskLink], node.Disk), InstallImage: args[argImage],
		KubernetesVersion: args[argKubernetes], TalosVersion: args[argContract],
	}}
}

// digest stands for the config whatever the secrets are. It is shown to viewers,
// so it leaves out the patches' secrets too, which could be guessed from it.
func (b *blueprint) digest(job *steps.Execution, node intent.Node) string {
	text := fmt.Sprintf("%q %q %q", b.cluster, b.endpoint, b.node)

	for _, patch := range job.Patches {
		if cmp.Or(patch.Role, node.Role) == node.Role && cmp.Or(patch.Machine, node.Machine) == node.Machine {
			text += fmt.Sprintf(" %q", patch)
		}
	}

	return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
}

func (b *blueprint) build(job *steps.Execution, node intent.Node, secrets []byte) (generated, patched []byte, err error) {
	if generated, err = machineconfig.Generate(secrets, b.cluster, b.endpoint, b.node); err != nil {
		return nil, nil, fmt.Errorf("generate a config: %w", err)
	}

	patched, err = job.Patched(node, generated)

	return generated, patched, err
}

// rehearsal is a founder's config, made with stand-in secrets.
type rehearsal struct {
	args    map[string]string
	install installer
	config  []byte
	facts   machineconfig.Facts
	diff    intent.Diff
}

func (c *creation) rehearse(r *recruit) (*rehearsal, error) {
	booted, _ := schematicOf(r.host.Snapshot)

	install, err := r.installerFor(c.TalosVersion, cmp.Or(r.Schematic, booted), imageSource{registry: c.job.Cluster.InstallerRegistry})
	if err != nil {
		return nil, fmt.Errorf("the image of %s: %w", r.node.Label(), err)
	}

	trial := &rehearsal{install: install, args: map[string]string{
		argEndpoint: c.KubernetesEndpoint, argKubernetes: c.KubernetesVersion,
		argContract: r.contract(c.TalosVersion), argImage: install.image, argHostname: r.Hostname,
	}}

	if link := r.diskInConfig(); link != r.node.Disk {
		trial.args[argDiskLink] = link
	}

	if err := trial.build(c.job, r.node); err != nil {
		return nil, fmt.Errorf("the config of %s: %w", r.node.Label(), err)
	}

	return trial, nil
}

func (t *rehearsal) build(job *steps.Execution, node intent.Node) error {
	secrets, err := standInSecrets()
	if err != nil {
		return err
	}

	b := newBlueprint(job, node, t.args)

	generated, config, err := b.build(job, node, secrets)
	if err != nil {
		return err
	}

	if t.facts, err = machineconfig.Read(config); err != nil {
		return err
	}

	// Certificates and ids are masked too, or the plan would differ from one runner to the next.
	t.config, t.diff = config, intent.Diff{Against: "a config generated without patches", Digest: b.digest(job, node)}
	t.diff.Text, err = job.Diff(node, generated, config, valuesOf(secrets)...)

	return err
}

func valuesOf(secrets []byte) []string {
	var values []string
	for _, match := range secretValue.FindAllSubmatch(secrets, -1) {
		values = append(values, string(match[1]))
	}

	return values
}

// enter adds a founder to the plan, and returns the arguments of its steps.
func (c *creation) enter(r *recruit) (map[string]string, machineconfig.Facts, error) {
	trial, err := c.rehearse(r)
	if err != nil {
		return nil, machineconfig.Facts{}, err
	}

	if err := r.validate(c.plan, c.job, trial.config); err != nil {
		return nil, trial.facts, err
	}

	args, err := r.enter(c.plan, trial.install, trial.config, trial.diff)
	maps.Copy(trial.args, args)
	c.outcomes = append(c.outcomes, r.outcome(c.job, trial.config))

	return trial.args, trial.facts, err
}

func composeFounder(ctx context.Context, job *steps.Execution, step intent.Step, r *recruit) ([]byte, error) {
	b := newBlueprint(job, r.node, step.Args)

	if err := checkDigest(job, r.node, b.digest(job, r.node)); err != nil {
		return nil, err
	}

	secrets, err := requireSecrets(ctx, job)
	if err != nil {
		return nil, err
	}

	_, config, err := b.build(job, r.node, secrets)

	return config, err
}
