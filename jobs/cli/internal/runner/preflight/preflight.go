// Package preflight checks the configs and images that a plan would leave a cluster's nodes with. It runs in the runner,
// and makes no network call.
//
// It reports only problems that a change introduces or triggers, not those that a node already has. Its messages name a
// secret's path, never its value.
package preflight

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"talos-manager/collections/intent"
)

// Result is a blocker, or a warning.
type Result struct {
	intent.Blocker
	Warning bool
}

// issue is a Result without its node. Its text does not name the node, so that equal issues of several nodes merge into one Result.
type issue struct {
	code    intent.Code
	text    string
	warning bool
}

func block(code intent.Code, format string, args ...any) issue {
	return issue{code: code, text: fmt.Sprintf(format, args...)}
}

func warn(code intent.Code, format string, args ...any) issue {
	return issue{code: code, text: fmt.Sprintf(format, args...), warning: true}
}

// rules each check one node that changes.
var rules = []func(*parsedNode, cluster) []issue{
	checkDiskKeys, checkSecrets, checkQuorum, checkEtcdVersion, checkIdentity, checkAddress, checkFirewall, checkKubernetesVersions,
	checkPlaceholders, checkFiles, checkComponents, checkDisks, checkKernelArgs, checkExtensions, checkSigningKeys, checkRemovedFlags,
}

// Check runs every rule. nodes are all of the cluster's, including those that join. inUse are the RemovedAPIs that still have objects.
func Check(nodes []*Node, inUse []API) []Result {
	var (
		all   = newCluster(nodes)
		order []issue
		of    = map[issue][]*parsedNode{}
	)

	for _, node := range all {
		for _, c := range issuesOf(node, all) {
			if of[c] == nil {
				order = append(order, c)
			}

			if !slices.Contains(of[c], node) {
				of[c] = append(of[c], node)
			}
		}
	}

	var results []Result

	for _, c := range order {
		result := Result{Blocker: intent.Blocker{Code: c.code, Message: labels(of[c]) + ": " + c.text}, Warning: c.warning}
		if len(of[c]) == 1 {
			result.Machine = of[c][0].Machine
		}

		results = append(results, result)
	}

	return append(results, checkRemovedAPIs(inUse)...)
}

func issuesOf(node *parsedNode, all cluster) []issue {
	var issues []issue

	switch {
	case node.Change == nil && node.Unread != "":
		return []issue{warn(intent.NotChecked, "its config was not compared with the new ones: %s.", node.Unread)}
	case node.Change == nil:
		return nil
	case node.next == nil || node.running == nil && !node.Change.Joins:
		return []issue{block(intent.InvalidConfig, "its config is not YAML that can be checked.")}
	case node.Unread != "":
		issues = append(issues, warn(intent.NotChecked, "the config was not checked against its links, disks and kernel: %s.", node.Unread))
	}

	for _, rule := range rules {
		issues = append(issues, rule(node, all)...)
	}

	return issues
}

// introduced returns what rule finds in the node's next config and not in its running one.
func (s *parsedNode) introduced(rule func(config) []issue) []issue {
	if s.running == nil {
		return rule(s.next)
	}

	known := rule(s.running)

	return slices.DeleteFunc(rule(s.next), func(c issue) bool { return slices.Contains(known, c) })
}

// triggeredByBoot is like introduced, for faults that stop a boot. A running node with such a fault got it after it
// booted, so the fault also counts if the change reboots the node.
func (s *parsedNode) triggeredByBoot(rule func(config) []issue) []issue {
	if s.Change.Reboots {
		return rule(s.next)
	}

	return s.introduced(rule)
}

func labels(nodes []*parsedNode) string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Label()
	}

	return listed(names)
}

// listed keeps a message short however large the cluster is.
func listed(names []string) string {
	const most = 5

	if len(names) > most {
		names = append(names[:most:most], fmt.Sprintf("%d more", len(names)-most))
	}

	return english.WordSeries(names, "and")
}
