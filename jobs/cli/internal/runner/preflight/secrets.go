package preflight

import (
	"encoding/base64"
	"slices"
	"strings"

	"talos-manager/collections/intent"
)

// secret is something that all nodes of a cluster, or all its control planes, must have alike.
type secret struct {
	// paths are its places in the v1alpha1 document and, from Talos 1.14 on, in another.
	paths            []string
	controlPlaneOnly bool
	// encrypts marks a key that encrypts data in etcd. It cannot be replaced, and every API server needs it.
	encrypts bool
}

var clusterSecrets = []secret{
	{paths: []string{"machine.ca.crt"}},
	{paths: []string{"machine.token"}},
	{paths: []string{"cluster.token"}},
	{paths: []string{"cluster.id", "DiscoveryIdentityConfig:clusterID"}},
	{paths: []string{"cluster.secret", "DiscoveryIdentityConfig:clusterSecret"}},
	{paths: []string{"cluster.ca.crt", "KubeAPIServerCAConfig:issuingCA.cert", "KubeAPIServerCAConfig:acceptedCAs"}},
	{paths: []string{"machine.ca.key"}, controlPlaneOnly: true},
	{paths: []string{"cluster.ca.key", "KubeAPIServerCAConfig:issuingCA.key"}, controlPlaneOnly: true},
	{paths: []string{"cluster.etcd.ca.crt"}, controlPlaneOnly: true},
	{paths: []string{"cluster.etcd.ca.key"}, controlPlaneOnly: true},
	{paths: []string{"cluster.aggregatorCA.crt", "KubeAggregatorCAConfig:issuingCA.cert"}, controlPlaneOnly: true},
	{paths: []string{"cluster.aggregatorCA.key", "KubeAggregatorCAConfig:issuingCA.key"}, controlPlaneOnly: true},
	{paths: []string{"cluster.serviceAccount.key", "KubeServiceAccountConfig:issuer.privateKey"}, controlPlaneOnly: true},
	encryptionKey("secretbox", "cluster.secretboxEncryptionSecret"),
	encryptionKey("aescbc", "cluster.aescbcEncryptionSecret"),
	encryptionKey("aesgcm"),
}

func encryptionKey(provider string, paths ...string) secret {
	return secret{
		paths:            append(paths, "KubeEtcdEncryptionConfig:config.resources.providers."+provider+".keys.secret"),
		controlPlaneOnly: true, encrypts: true,
	}
}

// in returns the secret's values. PEM is the same whether or not it is in base64.
func (s secret) in(c config) []string {
	values := c.texts(s.paths...)
	for i, text := range values {
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && strings.Contains(string(decoded), "-----BEGIN ") {
			text = string(decoded)
		}

		values[i] = strings.TrimSpace(text)
	}

	// Only encryption uses several keys at once. A worker's CA is the first that it accepts.
	if !s.encrypts {
		return values[:min(len(values), 1)]
	}

	return values
}

func (s secret) pathIn(configs ...config) string {
	for _, c := range configs {
		if i := slices.IndexFunc(s.paths, func(path string) bool { return c.text(path) != "" }); i >= 0 {
			return displayPath(s.paths[i])
		}
	}

	return displayPath(s.paths[0])
}

func checkSecrets(s *parsedNode, all cluster) []issue {
	var issues []issue

	for _, secret := range clusterSecrets {
		switch {
		case !secret.controlPlaneOnly:
			issues = append(issues, secret.check(s, all)...)
		case s.isControlPlane():
			issues = append(issues, secret.check(s, all.controlPlanes())...)
		}
	}

	return issues
}

func (s secret) check(node *parsedNode, holders cluster) []issue {
	before, after := s.in(node.running), s.in(node.next)
	if !node.joins() && slices.Equal(before, after) {
		return nil
	}

	var (
		where                  = s.pathIn(node.next, node.running)
		lost                   = !containsAll(after, before)
		disagree               cluster
		someAgree, someRunWith bool
	)

	for _, other := range holders.without(node) {
		switch theirs := s.in(other.next); {
		case other.next == nil, len(theirs) == 0 && !s.encrypts:
		case containsAll(theirs, after) && containsAll(after, theirs):
			someAgree = true
			someRunWith = someRunWith || len(after) > 0 && slices.Equal(s.in(other.running), after)
		default:
			disagree = append(disagree, other)
		}
	}

	switch {
	case lost && s.encrypts:
		return []issue{block(intent.SecretsChanged, "%s would be removed or replaced. It is the key to every Secret that Kubernetes has stored. "+
			"Take it out of the patch.", where)}
	// Changing to the value that the other nodes already use is a repair.
	case lost && (!someRunWith || len(disagree) > 0):
		return []issue{block(intent.SecretsChanged, "%s would be removed or replaced, and the cluster's nodes and clients rely on it. "+
			"Take it out of the patch. A CA is changed with talosctl rotate-ca.", where)}
	case len(disagree) > 0 && !someAgree && (len(after) > 0 || s.encrypts):
		return []issue{block(intent.SecretsChanged, "%s would not be the same as on %s. It belongs to the whole cluster.", where, labels(disagree))}
	default:
		return nil
	}
}

func containsAll(list, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(item string) bool { return !slices.Contains(list, item) })
}
