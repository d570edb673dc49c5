package preflight

import (
	"slices"

	"talos-manager/collections/intent"
)

// reservedEtcdArgs are those that Talos sets itself. With one of them in extraArgs it does not start etcd.
var reservedEtcdArgs = []string{
	"name", "data-dir", "auto-tls", "peer-auto-tls", "listen-peer-urls", "listen-client-urls", "client-cert-auth", "cert-file", "key-file",
	"trusted-ca-file", "peer-client-cert-auth", "peer-cert-file", "peer-key-file", "peer-trusted-ca-file",
}

// checkQuorum rejects a config with which a control plane would drop out of etcd, or start another.
func checkQuorum(s *parsedNode, all cluster) []issue {
	if !s.isControlPlane() {
		return nil
	}

	if !s.next.isControlPlane() {
		return []issue{block(intent.QuorumLost, "machine.type would no longer be controlplane, so its etcd would stop without leaving. "+
			"Remove the node, and add it again as a worker.")}
	}

	issues := s.triggeredByBoot(func(c config) []issue {
		var found []issue

		for _, name := range first(c.all("cluster.etcd.extraArgs")).names() {
			if slices.Contains(reservedEtcdArgs, name) {
				found = append(found, block(intent.QuorumLost, "cluster.etcd.extraArgs has %s, which Talos sets itself, so it would not start etcd.", name))
			}
		}

		return found
	})

	others := all.controlPlanes().without(s)

	if s.joins() && s.next.text("machine.type") == "init" && slices.ContainsFunc(others, func(other *parsedNode) bool { return !other.joins() }) {
		issues = append(issues, block(intent.QuorumLost, "machine.type is init, with which it would start an etcd cluster of its own."))
	}

	if len(others) > 0 {
		issues = append(issues, s.triggeredByBoot(func(c config) []issue {
			if flag := c.text("cluster.etcd.extraArgs.force-new-cluster"); !isTrue(flag) && flag != "1" {
				return nil
			}

			return []issue{block(intent.QuorumLost, "cluster.etcd.extraArgs has force-new-cluster, with which its etcd would drop every other member.")}
		})...)
	}

	// A joining machine is not in etcd yet, so its failure does not affect the quorum.
	code := intent.QuorumLost
	if s.joins() {
		code = intent.FailsAtBoot
	}

	return append(issues, s.introduced(func(c config) []issue {
		return s.checkSubnets(c, code, "etcd", "cluster.etcd.advertisedSubnets", "cluster.etcd.listenSubnets", "cluster.etcd.subnet")
	})...)
}
