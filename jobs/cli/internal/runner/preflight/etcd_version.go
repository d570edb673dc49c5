package preflight

import (
	"slices"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx/machineconfig"
)

const etcdImagePath = "cluster.etcd.image"

// defaultEtcd is the version that each Talos 1.x runs where a config names no image.
var defaultEtcd = map[int]string{8: "v3.5", 9: "v3.5", 10: "v3.5", 11: "v3.6", 12: "v3.6", 13: "v3.6", 14: "v3.7"}

func etcdIn(c config, talos string) string {
	if image := c.text(etcdImagePath); image != "" {
		return imageVersion(image)
	}

	return defaultEtcd[versions.Minor(talos)]
}

// etcdVersion returns the minor version at which the etcd cluster works: that of its oldest member. certain is true if
// every member reported its version.
func (c cluster) etcdVersion() (version string, certain bool) {
	certain = true

	for _, node := range c.controlPlanes() {
		if node.joins() {
			continue
		}

		own := versions.Normal(node.EtcdVersion)
		if own == "" {
			certain = false

			if node.running != nil {
				own = etcdIn(node.running, node.TalosVersion)
			}
		}

		if own != "" && (version == "" || isOlder(own, version)) {
			version = own
		}
	}

	return versions.MajorMinor(version), certain
}

// checkEtcdVersion follows etcd's own rule: a member starts only at the cluster's minor version, or at the next.
func checkEtcdVersion(s *parsedNode, all cluster) []issue {
	if !s.isControlPlane() {
		return nil
	}

	pinned := s.next.text(etcdImagePath) != ""
	if s.Change.RollsBack && !pinned {
		return s.checkEtcdRollback(all)
	}

	shared, _ := all.etcdVersion()
	before, after := etcdIn(s.running, s.TalosVersion), etcdIn(s.next, s.nextTalos())

	// etcd reads its image only when it starts, so a pin may be waiting for a restart.
	waiting := pinned && s.Change.Reboots && s.EtcdVersion != ""

	switch {
	case after == "" || shared == "" || !s.joins() && after == before && !waiting:
		return nil
	case isOlder(after, shared):
		return []issue{block(intent.EtcdDowngrade, "its etcd would be %s, which refuses to start in a cluster at %s. "+
			"Have %s name a release of %[2]s.", after, shared, etcdImagePath)}
	case versions.Minor(after) > versions.Minor(shared)+1:
		return []issue{block(intent.QuorumLost, "its etcd would be %s, which skips a minor version after the cluster's %s and so cannot join it. "+
			"Raise %s one minor version at a time.", after, shared, etcdImagePath)}
	case !s.joins() && versions.Minor(after) == versions.Minor(before) && isOlder(after, before):
		return []issue{block(intent.VersionDowngrade, "etcd would go down from %s to %s. Take %s out of the patch that names it.", before, after, etcdImagePath)}
	default:
		return nil
	}
}

// checkEtcdRollback blocks a rollback that may downgrade etcd. What the other boot entry holds is unknown, so a request
// can accept the blocker, unless the entry probably holds the previous minor version or a failure would cost the quorum.
func (s *parsedNode) checkEtcdRollback(all cluster) []issue {
	minor := versions.Minor(s.TalosVersion)
	earlier := defaultEtcd[minor-1]

	shared, certain := all.etcdVersion()
	if !isOlder(earlier, shared) {
		return nil
	}

	installed := versions.Minor(machineconfig.ImageVersion(s.running.installImage()))
	likely := strings.HasSuffix(versions.WithoutPrerelease(s.TalosVersion), ".0") || installed == minor-1
	voters := slices.DeleteFunc(all.controlPlanes(), (*parsedNode).joins)

	const (
		danger = "its other boot entry may hold Talos 1.%d, whose etcd %s refuses to start in a cluster at %s. " +
			"First set %s to the etcd that it runs now, which makes a rollback safe."
		minFaultTolerant = 3
	)

	if certain && (likely || len(voters) < minFaultTolerant) {
		return []issue{block(intent.EtcdDowngrade, danger, minor-1, earlier, shared, etcdImagePath)}
	}

	return []issue{block(intent.VersionDowngrade, danger+" Accept this only if you know that the entry holds Talos 1.%d, or that etcd never started on it.",
		minor-1, earlier, shared, etcdImagePath, minor)}
}
