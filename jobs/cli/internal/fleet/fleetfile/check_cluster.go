package fleetfile

import (
	"errors"
	"net/netip"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"talos-manager/collections"
	"talos-manager/collections/gate"
	"talos-manager/collections/intent"
	"talos-manager/kubex/yamlguard"
	"talos-manager/talosx/machineconfig"
)

const maxHostname = 253

var (
	versionPattern   = regexp.MustCompile(`^v?\d+\.\d+(\.\d+([-+][0-9A-Za-z.+-]+)?)?$`)
	ceilingPattern   = regexp.MustCompile(`^v?1\.[1-9]\d(\.(0|[1-9]\d{0,3}))?$`)
	hostnamePattern  = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$`)
	schematicPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func (r *reader) checkCluster(cluster *Cluster) {
	r.checkLength(cluster.at("site"), cluster.Site, maxName)
	r.checkLength(cluster.at("description"), cluster.Description, maxDescription)
	r.checkEmails(cluster.at("operators"), cluster.Operators)
	r.checkShares(cluster.Shares)

	r.checkVersion(cluster.at("talos_version"), &cluster.TalosVersion, "v1.13.9")
	r.checkVersion(cluster.at("kubernetes_version"), &cluster.KubernetesVersion, "1.34.3")
	r.checkShape(cluster.at("max_kubernetes_version"), cluster.MaxKubernetesVersion, ceilingPattern, "a version such as 1.34 or 1.34.3")

	r.checkGates(cluster.at("gates"), cluster.Gates)
	if hook := cluster.AfterNodeHook; hook != nil {
		if strings.TrimSpace(*hook) == "" {
			*hook = ""
		}
		if err := gate.CheckHook(*hook); err != nil {
			r.fail(cluster.at("after_node_hook"), "%s", err)
		}
	}

	patches := seen{}
	for i := range cluster.Patches {
		r.checkPatchScope(&cluster.Patches[i], patches)
		r.checkPatchBody(&cluster.Patches[i])
	}
	// Two clusters may each have a cp-1, so only the server's machines show one that is in both.
	members := seen{}
	for i := range cluster.Members {
		r.checkMember(&cluster.Members[i], members)
	}
}

// checkVersion takes an empty version as omitted: no cluster can be made to run none.
func (r *reader) checkVersion(at Place, version **string, example string) {
	if *version != nil && **version == "" {
		*version = nil
	}
	r.checkShape(at, *version, versionPattern, "a version such as "+example)
}

func (r *reader) checkGates(list Place, gates []intent.Gate) {
	if err := gate.CheckList(gates); err != nil {
		r.fail(list, "%s", err)

		return
	}
	names := seen{}
	for i, given := range gates {
		at := list.item(i)
		r.checkName(at, given.Name, names, given.Name)
		if _, err := gate.Compile(given); err != nil && given.Name != "" && !r.misspelt[at.path] {
			r.fail(at, "%s", err)
		}
	}
}

func (r *reader) checkPatchScope(patch *Patch, before seen) {
	r.choose(patch.at("role"), &patch.Role, collections.ControlPlane, collections.Worker)

	var machine Ref
	if patch.Machine != nil {
		r.checkRef(patch.at("machine"), patch.Machine)
		machine = *patch.Machine
		if patch.Role != "" {
			r.fail(patch.at("role"), "a patch is for a role or for a machine, not for both")
		}
	}
	r.checkName(patch.Place, patch.Name, before, [3]any{patch.Name, patch.Role, machine})
}

func (r *reader) checkPatchBody(patch *Patch) {
	at := patch.at("body")
	switch {
	case patch.Body == "" && patch.Path == "":
		r.lacks(patch.Place, "a body or a path", "body", "path")

		return
	case patch.Body != "" && patch.Path != "":
		r.fail(patch.at("path"), "a patch has a body or a path, not both")

		return
	case r.patchBytes > maxExpanded:
		return
	case patch.Path != "":
		var err error
		at = patch.at("path")
		if patch.Body, err = r.load(patch.Path); err != nil {
			r.fail(at, "%s", err)

			return
		}
	}

	switch r.patchBytes += len(patch.Body); {
	case r.patchBytes > maxExpanded:
		r.fail(at, "the patches come to over %d MiB", maxExpanded>>20)
	case patch.Body == "":
		r.fail(at, "%s is empty", patch.Path)
	default:
		err := machineconfig.CheckPatch(patch.Body)
		if errors.Is(err, yamlguard.ErrLimit) {
			r.fail(at, "the patch cannot be used: %s", err)
		} else if field := machineconfig.SecretIn(patch.Body); field != "" {
			r.fail(at, "%s is a secret, and a fleet file holds none: write ${secret:NAME}, and keep the value with the runner", field)
		} else if err != nil {
			r.fail(at, "in the patch: %s", err)
		}
	}
}

func (r *reader) checkMember(member *Member, before seen) {
	r.checkRef(member.Place, &member.Ref)
	if member.Ref != (Ref{}) {
		r.once(before, member.Ref, member.Place, "the machine with "+member.Describe())
	}
	if member.Role == "" && !member.Dead {
		r.lacks(member.Place, "a role: controlplane or worker", "role", "dead")
	}
	r.choose(member.at("role"), &member.Role, collections.ControlPlane, collections.Worker)

	if err := intent.CheckInstallDisk(member.InstallDisk); err != nil {
		r.fail(member.at("install_disk"), "%s", strings.TrimPrefix(err.Error(), "install_disk "))
	}
	r.checkShape(member.at("schematic"), &member.Schematic, schematicPattern, "an Image Factory id of 64 lower-case hexadecimal digits")
	r.checkShape(member.at("set_hostname"), &member.SetHostname, hostnamePattern, "a DNS name of lower-case letters, digits and hyphens")
	r.checkLength(member.at("set_hostname"), &member.SetHostname, maxHostname)
	r.checkLength(member.at("like"), &member.Like, maxHostname)
	// A dead member's replacement may take its name.
	if member.SetHostname != "" && !member.Dead {
		r.once(before, member.SetHostname, member.at("set_hostname"), shown(member.SetHostname))
	}
}

func (r *reader) checkRef(at Place, ref *Ref) {
	if *ref == (Ref{}) {
		r.lacks(at, "a uuid, serial, hostname or address", "uuid", "serial", "hostname", "address")
	}
	if id, err := uuid.Parse(ref.UUID); err == nil {
		ref.UUID = id.String()
	} else if ref.UUID != "" {
		r.fail(at.at("uuid"), "%.60q is not a UUID", ref.UUID)
	}
	if address, err := netip.ParseAddr(ref.Address); err == nil && address.Zone() == "" {
		ref.Address = address.Unmap().String()
	} else if ref.Address != "" {
		r.fail(at.at("address"), "must be an IP address without mask, port or leading zeros, not %.60q", ref.Address)
	}
}
