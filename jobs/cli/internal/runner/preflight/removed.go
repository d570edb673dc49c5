package preflight

import (
	"fmt"
	"slices"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/versions"
)

// API is a resource that a version of Kubernetes no longer serves, at this version of its API or any other.
type API struct {
	// Version is like "policy/v1beta1", and Resource like "podsecuritypolicies".
	Version, Resource string
	removedIn         int
}

// checkRemovedFlags rejects what a component takes now and refuses at its next version, for every minor on the way.
func checkRemovedFlags(s *parsedNode, _ cluster) []issue {
	var issues []issue

	for _, k := range components {
		from, to := versions.Minor(s.versions.before[k]), versions.Minor(s.versions.after[k])

		for _, removed := range removals {
			if removed.minor > to {
				continue
			}

			// What was removed earlier counts only if the change adds it.
			var known []string
			if removed.minor <= from {
				known = removed.usedIn(s.running, k)
			}

			for _, what := range removed.usedIn(s.next, k) {
				if !slices.Contains(known, what) {
					issues = append(issues, block(intent.RemovedFlag, "Kubernetes 1.%d removes %s, so %s would not start. Take it out of the config first.",
						removed.minor, what, k.name))
				}
			}
		}
	}

	return issues
}

func (r removal) usedIn(c config, k component) []string {
	var used []string

	note := func(what string, names, removed []string) {
		for _, name := range names {
			if slices.Contains(removed, name) {
				used = append(used, what+" "+name)
			}
		}
	}

	gates := k.listArg(c, "feature-gates")
	if k == kubelet {
		gates = append(gates, first(kubeletConfig(c).all("featureGates")).names()...)
	} else {
		gates = append(gates, first(c.all(k.kind+":config.featureGates")).names()...)
	}

	note("the flag", k.args(c), r.flags[k])
	note("the feature gate", gates, r.gates)

	if k == apiServer {
		note("the admission plugin", slices.Concat(k.listArg(c, "enable-admission-plugins"), k.listArg(c, "disable-admission-plugins")), r.plugins)
	}

	return used
}

// RemovedAPIs lists the resources that the cluster could have objects of, and its API servers would stop serving.
func RemovedAPIs(nodes []*Node) []API {
	var apis []API

	for _, node := range nodes {
		if node.Change == nil || node.Change.Joins {
			continue
		}

		runs := parseNode(node).versions
		from, to := versions.Minor(runs.before[apiServer]), versions.Minor(runs.after[apiServer])

		for _, removed := range removals {
			for _, api := range removed.apis {
				if api.removedIn = removed.minor; from > 0 && from < removed.minor && removed.minor <= to && !slices.Contains(apis, api) {
					apis = append(apis, api)
				}
			}
		}
	}

	return apis
}

func checkRemovedAPIs(inUse []API) []Result {
	var results []Result

	for _, api := range inUse {
		results = append(results, Result{Blocker: intent.Blocker{Code: intent.RemovedAPI, Message: fmt.Sprintf(
			"Kubernetes 1.%d removes %s of %s, and the cluster still has some. Delete them first: afterwards nothing can read them.",
			api.removedIn, api.Resource, api.Version)}})
	}

	return results
}
