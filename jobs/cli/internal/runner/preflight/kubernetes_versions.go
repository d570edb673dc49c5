package preflight

import (
	"fmt"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/versions"
	"talos-manager/talosx/machineconfig"
)

// How many minor versions Kubernetes lets a component be behind the newest API server.
var allowedLag = map[component]int{apiServer: 1, controllerManager: 1, scheduler: 1, proxy: 3, kubelet: 3}

// defaultKubernetes is the version that each Talos 1.x runs where a config names no image.
var defaultKubernetes = map[int]string{8: "v1.31", 9: "v1.32", 10: "v1.33", 11: "v1.34", 12: "v1.35", 13: "v1.36", 14: "v1.37"}

// componentVersions are a node's versions, like "v1.35.2", or "v1.35" where only the minor is known.
// A component that does not run, or whose image has no such tag, has none.
type componentVersions struct{ before, after map[component]string }

func versionsOf(s *parsedNode) componentVersions {
	v := componentVersions{before: versionsIn(s.running, s.TalosVersion), after: versionsIn(s.next, s.nextTalos())}

	if s.Change != nil && s.Change.Kubernetes != "" {
		for _, k := range components {
			if k.runsWith(s.next) {
				v.after[k] = versions.Normal(s.Change.Kubernetes)
			}
		}
	}

	return v
}

func versionsIn(c config, talos string) map[component]string {
	found := map[component]string{}

	for _, k := range components {
		version := defaultKubernetes[versions.Minor(talos)]
		if image := c.text(k.paths("image")...); image != "" {
			version = imageVersion(image)
		}

		if k.runsWith(c) && version != "" {
			found[k] = version
		}
	}

	return found
}

// imageVersion leaves out what a vendor puts after the version.
func imageVersion(image string) string {
	return versions.WithoutPrerelease(machineconfig.ImageVersion(image))
}

// isOlder compares only the minors unless both versions are whole.
func isOlder(a, b string) bool {
	if a == versions.MajorMinor(a) || b == versions.MajorMinor(b) {
		return a != "" && versions.Minor(a) < versions.Minor(b)
	}

	return versions.Compare(a, b) < 0
}

// checkKubernetesVersions checks versions that a config changes. An upgrade of Kubernetes keeps to the rules by its own order.
func checkKubernetesVersions(s *parsedNode, all cluster) []issue {
	if s.Change.Kubernetes != "" {
		return nil
	}

	var issues []issue

	for _, k := range components {
		before, after := s.versions.before[k], s.versions.after[k]
		if after == "" || after == before {
			continue
		}

		if s.joins() {
			before = all.oldestMinor(k)
		}

		if isOlder(after, before) {
			issues = append(issues, block(intent.VersionDowngrade, "%s would go down from %s to %s. Patches are applied again at every change, "+
				"so take its image out of the patch that names it, and use upgrade_kubernetes for versions.", k.name, before, after))
		} else if skew := s.skewOf(k, all); skew != "" && versions.Minor(after) != versions.Minor(before) {
			issues = append(issues, block(intent.VersionSkew, "%s would run %s, %s. Name the image that it runs now, and use upgrade_kubernetes for versions.",
				k.name, after, skew))
		}
	}

	return issues
}

// oldestMinor is the oldest minor version of a component that a member runs now.
func (c cluster) oldestMinor(k component) string {
	var oldest string

	for _, node := range c {
		if version := node.versions.before[k]; version != "" && (oldest == "" || isOlder(version, oldest)) {
			oldest = version
		}
	}

	return versions.MajorMinor(oldest)
}

// skewOf says which rule the component's next version breaks, or is empty.
func (s *parsedNode) skewOf(k component, all cluster) string {
	version := s.versions.after[k]
	minor := versions.Minor(version)

	if before := s.versions.before[k]; k == apiServer && before != "" && minor > versions.Minor(before)+1 {
		return "more than one minor version after " + before
	}

	for _, node := range all {
		if server := node.versions.after[apiServer]; server != "" && k != apiServer && minor > versions.Minor(server) {
			return fmt.Sprintf("which is newer than the API server of %s, %s", node.Label(), server)
		}

		for _, other := range components {
			if theirs := node.versions.after[other]; k == apiServer && theirs != "" && minor-versions.Minor(theirs) > allowedLag[other] {
				return fmt.Sprintf("which is too far ahead of %s %s on %s", other.name, theirs, node.Label())
			}
		}
	}

	if versions.KubernetesOn(s.nextTalos(), version) == versions.Unsupported {
		return "which Talos " + s.nextTalos() + " does not support"
	}

	return ""
}
