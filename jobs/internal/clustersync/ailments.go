package clustersync

import (
	"cmp"
	"slices"

	"talos-manager/collections"
	"talos-manager/talosx"
)

// AilmentKind sorts what can be wrong with a member. Intents keep these in their notes.
type AilmentKind string

// The kinds. The comments say what an Ailment's Part is.
const (
	Silent       AilmentKind = "silent"
	Unread       AilmentKind = "unread"    // what it did not tell
	Stage        AilmentKind = "stage"     // the stage that it is in
	Condition    AilmentKind = "condition" // Talos's name for the unmet condition
	Service      AilmentKind = "service"   // its id
	StaticPod    AilmentKind = "pod"       // its name
	APIServer    AilmentKind = "api_server"
	Unregistered AilmentKind = "unregistered"
	NotReady     AilmentKind = "not_ready"
	Cordoned     AilmentKind = "cordoned"
	Etcd         AilmentKind = "etcd" // which fault
)

// Talos's names for the conditions that other sources speak of too.
const (
	StaticPodsCondition = "staticPods"
	nodeReadyCondition  = "nodeReady"
	servicesCondition   = "services"
)

// Ailment is one thing that is wrong with a member. Kind and Part stay the same while it lasts.
type Ailment struct {
	Kind AilmentKind
	Part string
	// Text follows the member's name, as in "is not Ready".
	Text string
}

// Unready reports whether the ailment keeps its node from counting as ready. A cordon and etcd's faults do not.
func (a Ailment) Unready() bool { return a.Kind != Cordoned && a.Kind != Etcd }

// judge is the one verdict on a member, for gates, waits, statuses and findings alike.
func (m *member) judge(seen Observation) []Ailment {
	if m.node == nil {
		return []Ailment{{Kind: Silent, Text: "does not answer: " + m.silence}}
	}

	ailments := slices.Concat(m.judgeStage(), m.judgeNode(seen.Kubernetes.Read), m.judgeConditions(), m.plane.judge())
	if m.role() == collections.ControlPlane && seen.Etcd.Read {
		ailments = append(ailments, m.judgeEtcd()...)
	}

	return ailments
}

func (m *member) ready() bool {
	return m.node != nil && !slices.ContainsFunc(m.ailments, Ailment.Unready)
}

func (m *member) judgeStage() []Ailment {
	switch stage := m.node.Stage; stage {
	case "running":
		return nil
	case "":
		return []Ailment{{Unread, "status", "does not tell its machine status"}}
	default:
		return []Ailment{{Stage, stage, "is " + stage}}
	}
}

func (m *member) unmet() []talosx.UnmetCondition {
	if status := m.sections().Status.Data; status != nil {
		return status.Unmet
	}

	return nil
}

// judgeNode hears Talos as well as Kubernetes, which goes on calling a restarted node Ready for a while.
func (m *member) judgeNode(kubernetesRead bool) (ailments []Ailment) {
	byTalos := slices.IndexFunc(m.unmet(), func(unmet talosx.UnmetCondition) bool { return unmet.Name == nodeReadyCondition })

	switch {
	case kubernetesRead && m.kubernetes == nil:
		ailments = append(ailments, Ailment{Kind: Unregistered, Text: "is not Ready: it has not registered with Kubernetes"})
	case kubernetesRead && !m.kubernetes.Ready:
		ailments = append(ailments, Ailment{Kind: NotReady, Text: "is not Ready"})
	case byTalos >= 0:
		ailments = append(ailments, Ailment{Kind: NotReady, Text: "is not Ready: " + m.unmet()[byTalos].Reason})
	}

	if m.kubernetes != nil && m.kubernetes.Cordoned {
		ailments = append(ailments, Ailment{Kind: Cordoned, Text: "is cordoned"})
	}

	return ailments
}

func (m *member) judgeConditions() (ailments []Ailment) {
	if !m.node.Ready && m.node.Stage != "" && len(m.unmet()) == 0 {
		return []Ailment{{Kind: Condition, Text: "is not ready by Talos's own status"}}
	}

	for _, unmet := range m.unmet() {
		if unmet.Name != nodeReadyCondition {
			ailments = append(ailments, Ailment{Condition, unmet.Name, "has the unmet condition " + unmet.Name + ": " + unmet.Reason})
		}

		if unmet.Name == servicesCondition {
			ailments = append(ailments, m.judgeServices()...)
		}
	}

	return ailments
}

// judgeServices names each one, so that a second failing service is not taken for the first.
func (m *member) judgeServices() (ailments []Ailment) {
	services := m.sections().Services.Data
	if services == nil {
		return nil
	}

	for _, service := range services.Services {
		if service.Health == talosx.Unhealthy || !slices.Contains([]string{"Running", "Finished", "Skipped"}, service.State) {
			ailments = append(ailments, Ailment{Service, service.ID, "has the failing service " + service.ID + ": " + cmp.Or(service.Message, service.State)})
		}
	}

	return ailments
}

// judge does not leave the pods to Talos's condition, which holds while the kubelet reports none.
func (c *ControlPlane) judge() (ailments []Ailment) {
	if c == nil {
		return nil
	}

	if c.PodsError != "" {
		ailments = append(ailments, Ailment{Unread, "pods", "does not tell its static pods: " + c.PodsError})
	}

	for _, pod := range c.Pods {
		switch {
		case !pod.Reported:
			ailments = append(ailments, Ailment{StaticPod, pod.Name, "has no word from its kubelet on " + pod.Name})
		case !pod.Ready:
			ailments = append(ailments, Ailment{StaticPod, pod.Name, "has " + pod.Name + " not ready: " + cmp.Or(pod.Reason, "it is starting")})
		}
	}

	if c.API == APIDown {
		ailments = append(ailments, Ailment{Kind: APIServer, Text: "has an API server that does not serve: " + c.APIDetail})
	}

	return ailments
}

func (m *member) judgeEtcd() (ailments []Ailment) {
	status := m.sections().Etcd.Data

	switch {
	case m.etcd == nil:
		return []Ailment{{Etcd, "outside", "is no member of etcd"}}
	case m.etcd.Learner:
		return []Ailment{{Etcd, "learner", "is still a learner in etcd"}}
	case status == nil:
		return []Ailment{{Etcd, "unread", "does not tell its etcd status"}}
	case status.LeaderID == "":
		return []Ailment{{Etcd, "leaderless", "knows no etcd leader"}}
	}

	for _, alarm := range status.Alarms {
		ailments = append(ailments, Ailment{Etcd, alarm.Alarm, "reports the etcd alarm " + alarm.Alarm})
	}

	return slices.Compact(ailments)
}
