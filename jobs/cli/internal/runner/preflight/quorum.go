package preflight

import (
	"slices"

	"talos-manager/collections/intent"
)

// ownEtcdArgs are those that Talos sets itself. With one of them in extraArgs it does not start etcd.
var ownEtcdArgs = []string{
	"name", "data-dir", "auto-tls", "peer-auto-tls", "listen-peer-urls", "listen-client-urls", "client-cert-auth", "cert-file", "key-file",
	"trusted-ca-file", "peer-client-cert-auth", "peer-cert-file", "peer-key-file", "peer-trusted-ca-file",
}

// judgeQuorum objects to a config with which a control plane would drop out of etcd, or start another.
func judgeQuorum(s *subject, all cluster) []concern {
	if !s.isControlPlane() {
		return nil
	}

	if !s.next.isControlPlane() {
		return []concern{block(intent.QuorumLost, "machine.type would no longer be controlplane, so its etcd would stop without leaving. "+
			"Remove the node, and add it again as a worker.")}
	}

	concerns := s.metAtBoot(func(c config) []concern {
		var found []concern

		for _, name := range first(c.all("cluster.etcd.extraArgs")).names() {
			if slices.Contains(ownEtcdArgs, name) {
				found = append(found, block(intent.QuorumLost, "cluster.etcd.extraArgs has %s, which Talos sets itself, so it would not start etcd.", name))
			}
		}

		return found
	})

	others := all.controlPlanes().without(s)

	if s.joins() && s.next.text("machine.type") == "init" && slices.ContainsFunc(others, func(other *subject) bool { return !other.joins() }) {
		concerns = append(concerns, block(intent.QuorumLost, "machine.type is init, with which it would start an etcd cluster of its own."))
	}

	if len(others) > 0 {
		concerns = append(concerns, s.metAtBoot(func(c config) []concern {
			if flag := c.text("cluster.etcd.extraArgs.force-new-cluster"); !isTrue(flag) && flag != "1" {
				return nil
			}

			return []concern{block(intent.QuorumLost, "cluster.etcd.extraArgs has force-new-cluster, with which its etcd would drop every other member.")}
		})...)
	}

	// A machine that joins is no member yet, so it takes nothing from the quorum.
	code := intent.QuorumLost
	if s.joins() {
		code = intent.FailsAtBoot
	}

	return append(concerns, s.introduced(func(c config) []concern {
		return s.judgeSubnets(c, code, "etcd", "cluster.etcd.advertisedSubnets", "cluster.etcd.listenSubnets", "cluster.etcd.subnet")
	})...)
}
