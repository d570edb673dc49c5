package fleetfile

import (
	"errors"
	"net/netip"
	"strings"

	"github.com/google/uuid"

	"talos-manager/collections"
	"talos-manager/collections/gate"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/versions"
	"talos-manager/kubex/yamlguard"
	"talos-manager/talosx/machineconfig"
)

func (v validator) checkCluster(cluster *Cluster) {
	v.checkLength(cluster.at("site"), cluster.Site, maxName)
	v.checkLength(cluster.at("description"), cluster.Description, maxDescription)
	v.checkEmails(cluster.at("operators"), cluster.Operators)
	v.checkShares(cluster.at("shares"), cluster.Shares)

	v.checkVersion(cluster.at("talos_version"), &cluster.TalosVersion, "v1.13.9")
	v.checkVersion(cluster.at("kubernetes_version"), &cluster.KubernetesVersion, "1.34.3")
	v.checkWith(cluster.at("max_kubernetes_version"), cluster.MaxKubernetesVersion, intent.CheckVersionCeiling)
	v.checkWith(cluster.at("installer_registry"), cluster.InstallerRegistry, intent.CheckRegistry)

	v.checkGates(cluster.at("gates"), cluster.Gates)
	if hook := cluster.AfterNodeHook; hook != nil && strings.TrimSpace(*hook) == "" {
		cluster.AfterNodeHook = new("")
	}
	v.checkWith(cluster.at("after_node_hook"), cluster.AfterNodeHook, gate.CheckHook)

	patches := seen{}
	for i := range cluster.Patches {
		cluster.Patches[i].Place = cluster.at("patches").item(i)
		v.checkPatchScope(&cluster.Patches[i], patches)
		v.checkPatchBody(&cluster.Patches[i])
	}
	// Two clusters may each have a cp-1, so a machine that is listed in both is found only by fleetplan.
	members := seen{}
	for i := range cluster.Members {
		cluster.Members[i].Place = cluster.at("members").item(i)
		v.checkMember(&cluster.Members[i], members)
	}
}

// checkVersion treats an empty version as omitted, since a version cannot be cleared.
func (v validator) checkVersion(at Place, version **string, example string) {
	if *version != nil && **version == "" {
		*version = nil
	}
	if *version != nil && !versions.IsMinor(**version) && !versions.IsRelease(**version) {
		v.fail(at, "must be a version such as %s, not %.60q", example, **version)
	}
}

func (v validator) checkGates(list Place, gates []intent.Gate) {
	if err := gate.CheckList(gates); err != nil {
		v.fail(list, "%s", err)

		return
	}
	names := seen{}
	for i, given := range gates {
		at := list.item(i)
		v.checkName(at, given.Name, names, given.Name)
		if _, err := gate.Compile(given); err != nil && given.Name != "" && !v.misspelt[at.path] {
			v.fail(at, "%s", err)
		}
	}
}

func (v validator) checkPatchScope(patch *Patch, before seen) {
	v.checkChoice(patch.at("role"), &patch.Role, collections.ControlPlane, collections.Worker)

	var machine Ref
	if patch.Machine != nil {
		v.checkRef(patch.at("machine"), patch.Machine)
		machine = *patch.Machine
		if patch.Role != "" {
			v.fail(patch.at("role"), "a patch is for a role or for a machine, not for both")
		}
	}
	v.checkName(patch.Place, patch.Name, before, [3]any{patch.Name, patch.Role, machine})
}

func (v validator) checkPatchBody(patch *Patch) {
	switch at := patch.at(patch.bodyKey()); {
	case v.failed[at.path]:
	case patch.Body == "" && patch.Path == "":
		v.failMissing(patch.Place, "a body or a path", "body", "path")
	case patch.Body == "":
		v.fail(at, "%s is empty", patch.Path)
	default:
		err := machineconfig.CheckPatch(patch.Body)
		if errors.Is(err, yamlguard.ErrLimit) {
			v.fail(at, "the patch cannot be used: %s", err)
		} else if field := machineconfig.SecretIn(patch.Body); field != "" {
			v.fail(at, "%s is a secret, and a fleet file holds none: write ${secret:NAME}, and keep the value with the runner", field)
		} else if err != nil {
			v.fail(at, "in the patch: %s", err)
		}
	}
}

func (v validator) checkMember(member *Member, before seen) {
	v.checkRef(member.Place, &member.Ref)
	if member.Ref != (Ref{}) {
		v.checkUnique(before, member.Ref, member.Place, "the machine with "+member.Describe())
	}
	if member.Role == "" && !member.Dead {
		v.failMissing(member.Place, "a role: controlplane or worker", "role", "dead")
	}
	v.checkChoice(member.at("role"), &member.Role, collections.ControlPlane, collections.Worker)

	v.checkWith(member.at("install_disk"), &member.InstallDisk, intent.CheckInstallDisk)
	v.checkWith(member.at("schematic"), &member.Schematic, intent.CheckSchematic)
	v.checkWith(member.at("set_hostname"), &member.SetHostname, intent.CheckHostname)
	v.checkLength(member.at("like"), &member.Like, intent.MaxHostname)
	// A dead member's replacement may take its name.
	if member.SetHostname != "" && !member.Dead {
		v.checkUnique(before, member.SetHostname, member.at("set_hostname"), printable(member.SetHostname))
	}
}

func (v validator) checkRef(at Place, ref *Ref) {
	if *ref == (Ref{}) {
		v.failMissing(at, "a uuid, serial, hostname or address", "uuid", "serial", "hostname", "address")
	}
	if id, err := uuid.Parse(ref.UUID); err == nil {
		ref.UUID = id.String()
	} else if ref.UUID != "" {
		v.fail(at.at("uuid"), "%.60q is not a UUID", ref.UUID)
	}
	if address, err := netip.ParseAddr(ref.Address); err == nil && address.Zone() == "" {
		ref.Address = address.Unmap().String()
	} else if ref.Address != "" {
		v.fail(at.at("address"), "must be an IP address without mask, port or leading zeros, not %.60q", ref.Address)
	}
}
