package fleetplan

import (
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
)

// clusterDecision is the part of a decision that concerns one cluster.
type clusterDecision struct {
	*decision
	wanted fleetfile.Cluster
	// have is the stored cluster. A new one has only its defaults.
	have           cluster
	saved          lazyID
	members        []machine
	clusterIntents []intentRecord
	membership     membership
	// last is the intent that the plan requested last.
	last *Change
}

func (d *decision) decideCluster(wanted fleetfile.Cluster) {
	have, exists := find(d.clusters, func(c cluster) bool { return sameName(c.Name, wanted.Name) })
	if !exists {
		have.Access, have.Protected = collections.LevelOwner, true
	}
	c := &clusterDecision{decision: d, wanted: wanted, have: have, members: d.membersOf(have.ID), clusterIntents: d.intentsOf(have.ID)}

	change := c.decideSettings()
	c.saved = d.save(change)
	d.decideShares(wanted.Place, change, c.saved, have.isOwner(), wanted.Shares)

	if c.readMembers() {
		c.decideIntents()
	}
}

// decideIntents requests intents in the order of their stages. A patch is saved before the intents that read it.
func (c *clusterDecision) decideIntents() {
	patches := c.readPatches()
	running := c.have.expectedVersions(c.members, c.clusterIntents, c.membership.isDead)

	c.savePatches(patches, func(machineID string) bool { return !c.membership.isJoining(machineID) })
	if c.needsCreation() {
		c.requestCreation(patches)
	} else {
		c.requestRemovals(c.membership.dead, true)
		c.requestAdditions(patches)
		c.requestConfiguration(patches)
		c.requestUpgrades(running)
		c.requestRemovals(c.membership.unlisted, false)
	}

	for _, open := range filter(c.clusterIntents, intentRecord.isOpen) {
		if open.State == intent.Failed || open.State == intent.Paused {
			c.note("The intent %s holds the cluster %s until it is retried or cancelled.", open, c.wanted.Name)
		} else {
			c.note("The intent %s of the cluster %s is still open.", open, c.wanted.Name)
		}
	}

	switch {
	case c.last == nil || c.have.ID == "":
	case !c.have.isEditor() || !c.me.mayCreate():
		c.refuse(c.wanted.Place, "", "you may not request intents for the cluster %q, and it needs %s", c.wanted.Name, c.last.Kind)
	case c.have.Status == collections.ClusterDeleting:
		c.refuse(c.wanted.Place, "", "the cluster %q is marked for deletion; clear its deleting status, or remove it from the file", c.wanted.Name)
	}
}

// needsCreation reports whether the cluster is only a record so far, with no CA and no machines.
func (c *clusterDecision) needsCreation() bool {
	return c.have.CAFingerprint == "" && len(c.members) == 0
}

func (c *clusterDecision) decideSettings() *Change {
	wanted, have := c.wanted, c.have

	change := newChange("cluster", wanted.Name, have.ID)
	change.setName(have.Name, wanted.Name)
	setText(change, collections.FieldDescription, have.Description, wanted.Description)
	set(change, collections.FieldSite, have.Site, wanted.Site)
	if endpoint, err := collections.KubernetesURL(valueOr(wanted.KubernetesEndpoint, "")); err != nil {
		c.refuse(wanted.Place, collections.FieldKubernetesEndpoint, "%s", err)
	} else if endpoint != "" && *wanted.KubernetesEndpoint != have.KubernetesEndpoint {
		// An empty endpoint is ignored, since the next sync would fill it in again.
		set(change, collections.FieldKubernetesEndpoint, have.KubernetesEndpoint, &endpoint)
	}

	// Only an owner may change the fields from here on.
	byEditors := len(change.Details)
	c.setPeople(change, wanted.Place, collections.FieldOperators, have.Operators, wanted.Operators)
	set(change, collections.FieldProtected, have.Protected, wanted.Protected)
	set(change, collections.FieldRequireSecondApproval, have.RequireSecondApproval, wanted.RequireSecondApproval)
	set(change, collections.FieldMaxKubernetesVersion, have.MaxKubernetesVersion, wanted.MaxKubernetesVersion)
	set(change, collections.FieldInstallerRegistry, have.InstallerRegistry, wanted.InstallerRegistry)
	setText(change, collections.FieldAfterNodeHook, have.AfterNodeHook, wanted.AfterNodeHook)
	c.setGates(change)

	if byOwners := change.Details[byEditors:]; len(byOwners) > 0 && !have.isOwner() {
		c.refuse(wanted.Place, "", "only the owner of the cluster %q, or an admin, sets its operators and safeguards (%s)", wanted.Name, strings.Join(byOwners, "; "))
	} else {
		c.checkPermission(wanted.Place, change, have.isEditor())
	}

	return change
}

func (c *clusterDecision) setGates(change *Change) {
	if c.wanted.Gates == nil {
		return
	}
	gates, before := slices.Clone(c.wanted.Gates), len(change.Details)
	for _, gate := range c.wanted.Gates {
		have, exists := find(c.have.Gates, func(g intent.Gate) bool { return g.Name == gate.Name })
		if sameText(have.Expression, gate.Expression) {
			have.Expression = gate.Expression
		}
		if !exists {
			change.detail("gates: add %s", gate.Name)
		} else if have != gate {
			change.detail("gates: change %s", gate.Name)
		}
	}
	for _, have := range c.have.Gates {
		switch {
		case slices.ContainsFunc(gates, func(g intent.Gate) bool { return g.Name == have.Name }):
		case c.shouldPrune("The gate %s of the cluster %s", have.Name, c.wanted.Name):
			change.detail("gates: remove %s", have.Name)
		default:
			gates = append(gates, have)
		}
	}
	if len(change.Details) > before {
		change.fields[collections.FieldGates] = gates
	}
}
