package collections

import (
	"net/netip"
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections/intent"
)

// ClusterStatus sums up a cluster's health.
type ClusterStatus string

// Values of a cluster's status.
const (
	ClusterPending  ClusterStatus = "pending" // never synced
	ClusterReady    ClusterStatus = "ready"
	ClusterDegraded ClusterStatus = "degraded"
	ClusterDeleting ClusterStatus = "deleting"
)

// Cluster is one Talos cluster.
type Cluster struct{ core.BaseRecordProxy }

// AsCluster wraps a record of the clusters collection.
func AsCluster(record *core.Record) *Cluster { return wrap[Cluster](record) }

// FindCluster loads a cluster by id.
func FindCluster(app core.App, id string) (*Cluster, error) { return find[Cluster](app, Clusters, id) }

// ClusterName reads a cluster's name without loading its members and findings.
func ClusterName(app core.App, id string) (name string, err error) {
	err = app.DB().Select(FieldName).From(Clusters).Where(dbx.HashExp{FieldID: id}).Row(&name)

	return name, err
}

// Name is the cluster's unique name.
func (c *Cluster) Name() string { return c.GetString(FieldName) }

// Site names the place from which the cluster is synced. It is empty for the server's own.
func (c *Cluster) Site() string { return c.GetString(FieldSite) }

// Status is the cluster's status.
func (c *Cluster) Status() ClusterStatus { return ClusterStatus(c.GetString(FieldStatus)) }

// Endpoints are the Talos API addresses through which the cluster is reached.
func (c *Cluster) Endpoints() []string { return jsonField[[]string](c.Record, FieldEndpoints) }

// Nodes are the hosts that the talosconfig, or a person, names as members.
func (c *Cluster) Nodes() []string { return jsonField[[]string](c.Record, FieldNodes) }

// VIPs are the shared addresses that syncs have seen.
func (c *Cluster) VIPs() []netip.Addr { return jsonField[[]netip.Addr](c.Record, FieldVIPs) }

// SetVIPs replaces the shared addresses.
func (c *Cluster) SetVIPs(vips []netip.Addr) { c.Set(FieldVIPs, orEmpty(vips)) }

// Findings are those of the last sync, corrected by later scans and refreshes of its machines.
func (c *Cluster) Findings() []Finding { return jsonField[[]Finding](c.Record, FieldFindings) }

// SetFindings replaces the findings.
func (c *Cluster) SetFindings(findings []Finding) { c.Set(FieldFindings, orEmpty(findings)) }

// Safeguards are the checks and limits that the cluster's owner has set for changes to it.
func (c *Cluster) Safeguards() intent.Safeguards {
	return intent.Safeguards{
		Gates:                orEmpty(jsonField[[]intent.Gate](c.Record, FieldGates)),
		AfterNodeHook:        c.GetString(FieldAfterNodeHook),
		MaxKubernetesVersion: c.GetString(FieldMaxKubernetesVersion),
		InstallerRegistry:    c.GetString(FieldInstallerRegistry),
	}
}

// SetHealth records what a sync concluded. A cluster marked for deletion stays so.
func (c *Cluster) SetHealth(status ClusterStatus) {
	if c.Status() != ClusterDeleting {
		c.Set(FieldStatus, string(status))
	}
}

// Health computes the status from the record's members and findings. It is
// ready only if every member is recorded here, answers and is ready.
func (c *Cluster) Health() ClusterStatus {
	if c.GetDateTime(FieldLastSynced).IsZero() {
		return ClusterPending
	}

	type member struct {
		Machine         string
		Ready, Departed bool
	}

	members := jsonField[[]member](c.Record, FieldMembers)
	notReady := slices.ContainsFunc(members, func(m member) bool { return !m.Departed && (m.Machine == "" || !m.Ready) })
	// An os:reader talosconfig can never read Kubernetes. That is FindingKubernetesDenied, and does not degrade the cluster.
	kubernetesDown := slices.ContainsFunc(c.Findings(), func(f Finding) bool { return f.Is(FindingKubernetesUnreachable) })

	if notReady || kubernetesDown || len(members) == 0 || c.GetString(FieldConnectionError) != "" {
		return ClusterDegraded
	}

	return ClusterReady
}

// ForgetObservations drops all that syncs have seen, for a cluster that no longer exists.
func (c *Cluster) ForgetObservations() {
	for _, field := range []string{FieldTalosVersion, FieldKubernetesVersion, FieldConnectionError, FieldLastSynced} {
		c.Set(field, "")
	}

	for _, field := range []string{FieldMembers, FieldFindings, FieldVIPs} {
		c.Set(field, []string{})
	}

	c.SetHealth(ClusterPending)
}
