package clustersync

import (
	"strings"

	"talos-manager/collections"
)

// checkHealth reports what keeps a member that answers from being ready, in one finding for each place to look.
func (m *member) checkHealth(f *findings) {
	var node, pods, api []string

	for _, problem := range m.problems {
		switch {
		case !problem.Unready(), problem.Kind == Unread: // these have findings of their own
		case problem.Kind == APIServer:
			api = append(api, problem.Text)
		case problem.Kind == StaticPod, problem.Kind == Condition && problem.Part == StaticPodsCondition:
			pods = append(pods, problem.Text)
		default:
			node = append(node, problem.Text)
		}
	}

	add := func(code collections.FindingCode, texts []string) {
		if len(texts) > 0 {
			f.add(code, m.machineID(), m.label()+" "+strings.Join(texts[:min(len(texts), maxNamedProblems)], "; it ")+".")
		}
	}

	add(collections.FindingNodeNotReady, node)
	add(collections.FindingStaticPodNotReady, pods)
	add(collections.FindingAPIServerNotReady, api)
}

// maxNamedProblems bounds a finding's message, whatever a node claims.
const maxNamedProblems = 8

// checkAPIServerAsked reports an API server that could not be asked directly. If Kubernetes was not read at all, that has its own finding.
func (d *decision) checkAPIServerAsked(f *findings, m *member) {
	if m.role() != collections.ControlPlane || !d.observation.Kubernetes.Read || m.plane != nil && m.plane.API != APIUnknown {
		return
	}

	reason := "the command that observed the cluster is from a release that does not check API servers"
	if m.plane != nil {
		reason = m.plane.APIDetail
	}

	f.add(collections.FindingAPIServerUnasked, m.machineID(),
		"The API server of "+m.label()+" could not be asked at its own address, so only its pod's status is known: "+reason)
}
