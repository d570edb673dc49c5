package fleetplan

import (
	"cmp"
	"fmt"
	"slices"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/versions"
)

// versionSet is the distinct versions in a cluster, oldest first.
type versionSet []string

func (s versionSet) with(version string) versionSet {
	if version = versions.Normal(version); version == "" || slices.Contains(s, version) {
		return s
	}

	return slices.SortedFunc(slices.Values(append(s, version)), versions.Compare)
}

// raisedTo returns the versions after an upgrade to version.
func (s versionSet) raisedTo(version string) versionSet {
	return versionSet(filter(s, func(have string) bool { return versions.Compare(have, version) > 0 })).with(version)
}

// expectedVersions is what a cluster will run once its open intents are done.
type expectedVersions struct{ talos, kubernetes versionSet }

func (c cluster) expectedVersions(members []machine, intents []intentRecord, isDead func(id string) bool) expectedVersions {
	var next expectedVersions
	// A finished intent counts until a later sync has recorded its result.
	due := filter(intents, func(r intentRecord) bool { return r.isOpen() || r.State == intent.Done && r.Finished >= c.LastSynced })
	creation, isNew := find(due, func(r intentRecord) bool { return r.Kind.Traits().CreatesCluster })

	for _, m := range members {
		if isNew {
			next.talos = next.talos.with(cmp.Or(creation.Params.TalosVersion, m.TalosVersion))
		} else if m.Status != collections.Pending && m.Status != collections.Leaving && !isDead(m.ID) {
			next.talos = next.talos.with(m.TalosVersion)
		}
	}
	next.kubernetes = next.kubernetes.with(cmp.Or(c.KubernetesVersion, creation.Params.KubernetesVersion))
	for _, seen := range c.SyncedMembers {
		if m, found := find(members, func(m machine) bool { return m.ID == seen.Machine }); found && m.Status != collections.Leaving && !isDead(m.ID) {
			next.kubernetes = next.kubernetes.with(seen.KubeletVersion)
		}
	}

	for _, r := range due {
		switch r.Kind {
		case intent.UpgradeTalos:
			next.talos = next.talos.raisedTo(r.Params.Version)
		case intent.UpgradeKubernetes:
			next.kubernetes = next.kubernetes.raisedTo(r.Params.Version)
		default:
		}
	}

	return next
}

// releaseOf turns a minor version into the newest of its releases that runs, or else the one that this program knows.
func releaseOf(version string, running versionSet, known []string) (string, error) {
	if !versions.IsMinor(version) {
		return versions.Normal(version), nil
	}
	for _, release := range slices.Backward(slices.Concat(known, running)) {
		if versions.MajorMinor(release) == versions.MajorMinor(version) {
			return release, nil
		}
	}

	return "", fmt.Errorf("this program knows no release of %s; name one, such as %s.0", version, versions.MajorMinor(version))
}

func knownTalos() []string      { return versions.TalosTargets("v1.0.0") }
func knownKubernetes() []string { return versions.KubernetesTargets("v1.0.0") }

// initialVersions returns the versions of a new cluster. The runner chooses one that is empty.
func (c *clusterDecision) initialVersions() (talos, kubernetes string) {
	var booted versionSet
	for _, m := range c.membership.joining {
		booted = booted.with(m.TalosVersion)
	}
	choose := func(field string, wanted *string, running versionSet, known []string) string {
		if valueOr(wanted, "") == "" {
			return ""
		}
		release, err := releaseOf(*wanted, running, known)
		if err != nil {
			c.refuse(c.wanted.Place, field, "%s", err)
		}

		return release
	}
	talos = choose(collections.FieldTalosVersion, c.wanted.TalosVersion, booted, knownTalos())
	kubernetes = choose(collections.FieldKubernetesVersion, c.wanted.KubernetesVersion, nil, knownKubernetes())

	if talos != "" {
		booted = versionSet{talos}
	}
	if kubernetes != "" {
		if err := versions.CheckKubernetesTarget(kubernetes, kubernetes, c.ceiling(), booted...); err != nil {
			c.refuse(c.wanted.Place, collections.FieldKubernetesVersion, "%s", err)
		}
	}

	return talos, kubernetes
}

func (c *clusterDecision) ceiling() string {
	return valueOr(c.wanted.MaxKubernetesVersion, c.have.MaxKubernetesVersion)
}

// upgradeTarget returns the release to upgrade to, or "" if there is none.
func (c *clusterDecision) upgradeTarget(field string, wanted *string, running versionSet, known []string) string {
	version := valueOr(wanted, "")
	meets := func(have string) bool {
		return versions.IsMinor(version) && versions.MajorMinor(have) == versions.MajorMinor(version) || versions.Compare(have, version) == 0
	}

	switch {
	case version == "":
		return ""
	case len(running) == 0 && c.have.CAFingerprint == "":
		c.note("The %s of the cluster %s can be compared once it is created; apply again then.", field, c.wanted.Name)

		return ""
	case len(running) == 0:
		c.refuse(c.wanted.Place, field, "what the cluster %q runs is not known; sync it first", c.wanted.Name)

		return ""
	case meets(running[0]) && meets(running[len(running)-1]):
		return ""
	}

	release, err := releaseOf(version, running, known)
	if newest := running[len(running)-1]; !meets(newest) && versions.Compare(version, newest) < 0 {
		err = fmt.Errorf("the cluster runs %s, or an open intent takes it there, and an upgrade never goes down to %s", newest, version)
	}
	if err != nil {
		c.refuse(c.wanted.Place, field, "%s", err)

		return ""
	}

	return release
}

func (c *clusterDecision) requestUpgrades(running expectedVersions) {
	if release := c.upgradeTarget(collections.FieldTalosVersion, c.wanted.TalosVersion, running.talos, knownTalos()); release != "" {
		if err := c.requestTalos(running, release); err != nil {
			c.refuse(c.wanted.Place, collections.FieldTalosVersion, "%s", err)
		}
		running.talos = versionSet{release}
	}

	if release := c.upgradeTarget(collections.FieldKubernetesVersion, c.wanted.KubernetesVersion, running.kubernetes, knownKubernetes()); release != "" {
		if err := versions.CheckKubernetesTarget(running.kubernetes[0], release, c.ceiling(), running.talos...); err != nil {
			c.refuse(c.wanted.Place, collections.FieldKubernetesVersion, "%s", err)
		}
		c.request(upgradingKubernetes, intent.UpgradeKubernetes, "", intent.UpgradeKubernetesParams{Version: release},
			fmt.Sprintf("%s: %s -> %s", c.wanted.Name, running.kubernetes[0], release))
	}
}

// requestTalos asks for one intent for each minor version on the way.
func (c *clusterDecision) requestTalos(running expectedVersions, release string) error {
	if !versions.KnowsTalos(release) {
		return fmt.Errorf("this program does not know Talos %s; request that upgrade by hand, with acknowledge_unknown", versions.MajorMinor(release))
	}

	from := running.talos[0]
	steps := filter(knownTalos(), func(step string) bool {
		return versions.Minor(from) < versions.Minor(step) && versions.Minor(step) < versions.Minor(release)
	})
	for _, step := range append(steps, release) {
		if err := versions.CheckTalosStep(from, step); err != nil {
			return err
		}
		for _, kubernetes := range running.kubernetes {
			if versions.KubernetesOn(step, kubernetes) == versions.Unsupported {
				return fmt.Errorf("Talos %s does not support Kubernetes %s; stay at %s until an apply has upgraded Kubernetes",
					versions.MajorMinor(step), versions.MajorMinor(kubernetes), from)
			}
		}
		c.request(upgradingTalos, intent.UpgradeTalos, "", intent.UpgradeTalosParams{Version: step}, fmt.Sprintf("%s: %s -> %s", c.wanted.Name, from, step))
		from = step
	}

	return nil
}
