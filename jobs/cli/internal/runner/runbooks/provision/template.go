package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/sourcegraph/conc/iter"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx/machineconfig"
)

// maxReading bounds the members whose configs are being read at once.
const maxReading = 16

var gapCodes = map[machineconfig.Area]intent.Code{
	machineconfig.NetworkArea: intent.NetworkNotCopied,
	machineconfig.StorageArea: intent.StorageNotCopied,
	machineconfig.SettingArea: intent.SettingNotCopied,
}

// draft is the new node's config before patches, copied from a template: an existing member.
type draft struct {
	*machineconfig.Draft
	member  *steps.Member
	live    []byte
	install installer
}

// named finds a member that answers by its machine's id, its hostname or an address.
func (a *addition) named(name string) (*steps.Member, error) {
	address, _ := netip.ParseAddr(name)

	for _, member := range a.survey.Answering("") {
		if member.Label() == name || member.Node.KubernetesName == name || slices.Contains(member.Addresses, address) ||
			member.Machine != nil && member.Machine.ID == name {
			return member, nil
		}
	}

	return nil, fmt.Errorf("cannot copy the config of %q: no member with that id, hostname or address answers", name)
}

// templates lists the members whose config can be copied for the new node.
func (a *addition) templates() ([]*steps.Member, error) {
	members := a.survey.Answering(a.Role)
	if len(members) == 0 {
		members = a.survey.Answering(collections.ControlPlane)
	}

	if len(members) == 0 {
		return nil, errors.New("no control plane answers, so the cluster's secrets cannot be read")
	}

	if a.Like == "" {
		return members, nil
	}

	member, err := a.named(a.Like)
	if err == nil && !slices.Contains(members, member) {
		err = fmt.Errorf("%s is a %s, so its config cannot be copied for a %s", member.Label(), roleName(member.Role), roleName(a.Role))
	}

	return []*steps.Member{member}, err
}

// chooseDraft takes the first template by name if all would give the same config. Otherwise it raises a blocker and returns nil.
func (a *addition) chooseDraft(ctx context.Context, plan *intent.Plan) (*draft, error) {
	members, err := a.templates()
	if err != nil {
		return nil, err
	}

	// The new node gets its template's version.
	for _, member := range members {
		steps.RefuseOldTalos(plan, member.PlanNode())
	}

	if len(plan.Blockers) > 0 {
		return nil, nil
	}

	drafts, err := iter.Mapper[*steps.Member, *draft]{MaxGoroutines: maxReading}.MapErr(members, func(member **steps.Member) (*draft, error) {
		return a.draftFrom(ctx, *member)
	})
	if err != nil {
		return nil, err
	}

	var (
		variants []string
		choices  []intent.Choice
	)

	for _, d := range drafts {
		digest, err := d.Variant()
		if err != nil {
			return nil, err
		}

		if !slices.Contains(variants, digest) {
			variants = append(variants, digest)
		}

		label := fmt.Sprintf("%s (variant %d, Talos %s)", d.member.Label(), slices.Index(variants, digest)+1, d.install.version)
		choices = append(choices, intent.Choice{Value: d.member.Label(), Label: label})
	}

	if len(variants) == 1 {
		return drafts[0], nil
	}

	plan.Raise(intent.Blocker{
		Code:    intent.NeedsParam,
		Message: fmt.Sprintf("The %ss differ in their configs, versions or schematics. Choose the one to copy for %s.", roleName(members[0].Role), a.node.Label()),
		Param:   argLike, Choices: choices,
	})

	return nil, nil
}

func (a *addition) readTemplate(ctx context.Context, member *steps.Member) (live []byte, devices *machineconfig.Devices, err error) {
	client, _, err := a.exec.Open(ctx, member.PlanNode())
	if err != nil {
		return nil, nil, err
	}
	defer client.Close()

	configs, err := client.Config(ctx)
	if err != nil {
		return nil, nil, err
	}

	a.exec.AddSecrets(machineconfig.Secrets(configs.Running)...)
	devices, err = client.Devices(ctx)

	return configs.Running, devices, err
}

// installerLike is the image that the member runs, unless the intent names another schematic.
func (a *addition) installerLike(member *steps.Member, live []byte) (installer, error) {
	running := steps.BootedImageOf(member.Snapshot)
	if !running.ExtensionsRead && a.Schematic == "" {
		return installer{}, errors.New("its extensions cannot be read, so name a schematic")
	}

	facts, err := machineconfig.Read(live)
	if err != nil {
		return installer{}, err
	}

	return a.installerFor(member.Node.Version, cmp.Or(a.Schematic, running.Schematic),
		imageSource{registry: a.exec.Cluster.InstallerRegistry, configured: facts.InstallImage, template: running})
}

func (a *addition) draftFrom(ctx context.Context, member *steps.Member) (*draft, error) {
	live, devices, err := a.readTemplate(ctx, member)
	if err != nil {
		return nil, fmt.Errorf("read the config of %s: %w", member.Label(), err)
	}

	install, err := a.installerLike(member, live)
	if err != nil {
		return nil, fmt.Errorf("find the image of %s: %w", member.Label(), err)
	}

	copied, err := machineconfig.NewDraft(live, machineconfig.Node{
		Role: a.Role, Hostname: a.Hostname, InstallDisk: a.diskInConfig(), InstallImage: install.image,
		KubernetesVersion: versions.Normal(a.survey.KubernetesVersion), TalosVersion: a.contract(install.version),
	}, hostOf(member.Node, member.Snapshot, devices, member.PlanNode().Disk), hostOf(a.host.Node, a.host.Snapshot, a.devices, a.node.Disk))
	if err != nil {
		return nil, fmt.Errorf("make a config from that of %s: %w", member.Label(), err)
	}

	return &draft{Draft: copied, member: member, live: live, install: install}, nil
}

func (a *addition) patched(d *draft) ([]byte, []machineconfig.Gap, error) {
	config, gaps, err := d.Complete(func(base []byte) ([]byte, error) { return a.exec.Patched(a.node, base) })
	if err != nil {
		return nil, nil, fmt.Errorf("patch the config of %s: %w", a.node.Label(), err)
	}

	return config, gaps, nil
}

// planGaps raises a blocker for each setting of the template that could not be copied, or a warning if it is set in another way.
func (a *addition) planGaps(plan *intent.Plan, template string, gaps []machineconfig.Gap) {
	for _, gap := range gaps {
		message := fmt.Sprintf("%s, like %s: %s", a.node.Label(), template, a.exec.Mask(gap.Message))

		if gap.Settled {
			plan.WarnAs(intent.ConfigWarning, "%s", message)
		} else {
			plan.Raise(intent.Blocker{Code: gapCodes[gap.Area], Message: message, Machine: a.node.Machine})
		}
	}
}
