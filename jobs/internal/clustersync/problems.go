package clustersync

import (
	"cmp"
	"slices"

	"talos-manager/collections"
	"talos-manager/talosx"
)

// ProblemKind classifies a member's health problems. Intents store these values, so they must not change.
type ProblemKind string

// The kinds. The comments say what a Problem's Part is.
const (
	Silent       ProblemKind = "silent"
	Unread       ProblemKind = "unread"    // what could not be read
	Stage        ProblemKind = "stage"     // the stage that it is in
	Condition    ProblemKind = "condition" // Talos's name for the unmet condition
	Service      ProblemKind = "service"   // its id
	StaticPod    ProblemKind = "pod"       // its name
	APIServer    ProblemKind = "api_server"
	Unregistered ProblemKind = "unregistered"
	NotReady     ProblemKind = "not_ready"
	Cordoned     ProblemKind = "cordoned"
	Etcd         ProblemKind = "etcd" // which fault
)

// Talos's names for the conditions that overlap with what other sources report.
const (
	StaticPodsCondition = "staticPods"
	nodeReadyCondition  = "nodeReady"
	servicesCondition   = "services"
)

// Problem is one thing that is wrong with a member. Kind and Part stay the same while it lasts.
type Problem struct {
	Kind ProblemKind
	Part string
	// Text follows the member's name, as in "is not Ready".
	Text string
}

// Unready reports whether the problem keeps its node from counting as ready. A cordon and etcd's faults do not.
func (a Problem) Unready() bool { return a.Kind != Cordoned && a.Kind != Etcd }

// diagnose lists a member's health problems. Gates, waits, statuses and findings all use it, so they agree.
func (m *member) diagnose(seen Observation) []Problem {
	if m.node == nil {
		return []Problem{{Kind: Silent, Text: "does not answer: " + m.failure}}
	}

	problems := slices.Concat(m.diagnoseStage(), m.diagnoseNode(seen.Kubernetes.Read), m.diagnoseConditions(), m.plane.diagnose())
	if m.role() == collections.ControlPlane && seen.Etcd.Read {
		problems = append(problems, m.diagnoseEtcd()...)
	}

	return problems
}

func (m *member) ready() bool {
	return m.node != nil && !slices.ContainsFunc(m.problems, Problem.Unready)
}

func (m *member) diagnoseStage() []Problem {
	switch stage := m.node.Stage; stage {
	case "running":
		return nil
	case "":
		return []Problem{{Unread, "status", "does not report its machine status"}}
	default:
		return []Problem{{Stage, stage, "is " + stage}}
	}
}

func (m *member) unmet() []talosx.UnmetCondition {
	if status := m.sections().Status.Data; status != nil {
		return status.Unmet
	}

	return nil
}

// diagnoseNode asks Talos as well as Kubernetes, which keeps reporting a restarted node as Ready for a while.
func (m *member) diagnoseNode(kubernetesRead bool) (problems []Problem) {
	byTalos := slices.IndexFunc(m.unmet(), func(unmet talosx.UnmetCondition) bool { return unmet.Name == nodeReadyCondition })

	switch {
	case kubernetesRead && m.kubernetes == nil:
		problems = append(problems, Problem{Kind: Unregistered, Text: "is not Ready: it has not registered with Kubernetes"})
	case kubernetesRead && !m.kubernetes.Ready:
		problems = append(problems, Problem{Kind: NotReady, Text: "is not Ready"})
	case byTalos >= 0:
		problems = append(problems, Problem{Kind: NotReady, Text: "is not Ready: " + m.unmet()[byTalos].Reason})
	}

	if m.kubernetes != nil && m.kubernetes.Cordoned {
		problems = append(problems, Problem{Kind: Cordoned, Text: "is cordoned"})
	}

	return problems
}

func (m *member) diagnoseConditions() (problems []Problem) {
	if !m.node.Ready && m.node.Stage != "" && len(m.unmet()) == 0 {
		return []Problem{{Kind: Condition, Text: "is not ready according to Talos"}}
	}

	for _, unmet := range m.unmet() {
		if unmet.Name != nodeReadyCondition {
			problems = append(problems, Problem{Condition, unmet.Name, "has the unmet condition " + unmet.Name + ": " + unmet.Reason})
		}

		if unmet.Name == servicesCondition {
			problems = append(problems, m.diagnoseServices()...)
		}
	}

	return problems
}

// diagnoseServices names each failing service, so that a new failure is not mistaken for a known one.
func (m *member) diagnoseServices() (problems []Problem) {
	services := m.sections().Services.Data
	if services == nil {
		return nil
	}

	for _, service := range services.Services {
		if service.Health == talosx.Unhealthy || !slices.Contains([]string{"Running", "Finished", "Skipped"}, service.State) {
			problems = append(problems, Problem{Service, service.ID, "has the failing service " + service.ID + ": " + cmp.Or(service.Message, service.State)})
		}
	}

	return problems
}

// diagnose checks each static pod, because Talos's staticPods condition is also met when the kubelet reports no pods.
func (c *ControlPlane) diagnose() (problems []Problem) {
	if c == nil {
		return nil
	}

	if c.PodsError != "" {
		problems = append(problems, Problem{Unread, "pods", "does not report its static pods: " + c.PodsError})
	}

	for _, pod := range c.Pods {
		switch {
		case !pod.Reported:
			problems = append(problems, Problem{StaticPod, pod.Name, "has no status from its kubelet for " + pod.Name})
		case !pod.Ready:
			problems = append(problems, Problem{StaticPod, pod.Name, "has " + pod.Name + " not ready: " + cmp.Or(pod.Reason, "it is starting")})
		}
	}

	if c.API == APIDown {
		problems = append(problems, Problem{Kind: APIServer, Text: "has an API server that does not serve: " + c.APIDetail})
	}

	return problems
}

func (m *member) diagnoseEtcd() (problems []Problem) {
	status := m.sections().Etcd.Data

	switch {
	case m.etcd == nil:
		return []Problem{{Etcd, "outside", "is not a member of etcd"}}
	case m.etcd.Learner:
		return []Problem{{Etcd, "learner", "is still a learner in etcd"}}
	case status == nil:
		return []Problem{{Etcd, "unread", "does not report its etcd status"}}
	case status.LeaderID == "":
		return []Problem{{Etcd, "leaderless", "sees no etcd leader"}}
	}

	for _, alarm := range status.Alarms {
		problems = append(problems, Problem{Etcd, alarm.Alarm, "reports the etcd alarm " + alarm.Alarm})
	}

	return slices.Compact(problems)
}
