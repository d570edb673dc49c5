package clustersync

import (
	"cmp"
	"slices"

	"talos-manager/collections"
	"talos-manager/talosx"
)

// AilmentKind classifies a member's health problems. Intents store these values, so they must not change.
type AilmentKind string

// The kinds. The comments say what an Ailment's Part is.
const (
	Silent       AilmentKind = "silent"
	Unread       AilmentKind = "unread"    // what could not be read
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

// Talos's names for the conditions that overlap with what other sources report.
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

// diagnose lists a member's health problems. Gates, waits, statuses and findings all use it, so they agree.
func (m *member) diagnose(seen Observation) []Ailment {
	if m.node == nil {
		return []Ailment{{Kind: Silent, Text: "does not answer: " + m.failure}}
	}

	ailments := slices.Concat(m.diagnoseStage(), m.diagnoseNode(seen.Kubernetes.Read), m.diagnoseConditions(), m.plane.diagnose())
	if m.role() == collections.ControlPlane && seen.Etcd.Read {
		ailments = append(ailments, m.diagnoseEtcd()...)
	}

	return ailments
}

func (m *member) ready() bool {
	return m.node != nil && !slices.ContainsFunc(m.ailments, Ailment.Unready)
}

func (m *member) diagnoseStage() []Ailment {
	switch stage := m.node.Stage; stage {
	case "running":
		return nil
	case "":
		return []Ailment{{Unread, "status", "does not report its machine status"}}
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

// diagnoseNode asks Talos as well as Kubernetes, which keeps reporting a restarted node as Ready for a while.
func (m *member) diagnoseNode(kubernetesRead bool) (ailments []Ailment) {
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

func (m *member) diagnoseConditions() (ailments []Ailment) {
	if !m.node.Ready && m.node.Stage != "" && len(m.unmet()) == 0 {
		return []Ailment{{Kind: Condition, Text: "is not ready according to Talos"}}
	}

	for _, unmet := range m.unmet() {
		if unmet.Name != nodeReadyCondition {
			ailments = append(ailments, Ailment{Condition, unmet.Name, "has the unmet condition " + unmet.Name + ": " + unmet.Reason})
		}

		if unmet.Name == servicesCondition {
			ailments = append(ailments, m.diagnoseServices()...)
		}
	}

	return ailments
}

// diagnoseServices names each failing service, so that a new failure is not mistaken for a known one.
func (m *member) diagnoseServices() (ailments []Ailment) {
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

// diagnose checks each static pod, because Talos's staticPods condition is also met when the kubelet reports no pods.
func (c *ControlPlane) diagnose() (ailments []Ailment) {
	if c == nil {
		return nil
	}

	if c.PodsError != "" {
		ailments = append(ailments, Ailment{Unread, "pods", "does not report its static pods: " + c.PodsError})
	}

	for _, pod := range c.Pods {
		switch {
		case !pod.Reported:
			ailments = append(ailments, Ailment{StaticPod, pod.Name, "has no status from its kubelet for " + pod.Name})
		case !pod.Ready:
			ailments = append(ailments, Ailment{StaticPod, pod.Name, "has " + pod.Name + " not ready: " + cmp.Or(pod.Reason, "it is starting")})
		}
	}

	if c.API == APIDown {
		ailments = append(ailments, Ailment{Kind: APIServer, Text: "has an API server that does not serve: " + c.APIDetail})
	}

	return ailments
}

func (m *member) diagnoseEtcd() (ailments []Ailment) {
	status := m.sections().Etcd.Data

	switch {
	case m.etcd == nil:
		return []Ailment{{Etcd, "outside", "is not a member of etcd"}}
	case m.etcd.Learner:
		return []Ailment{{Etcd, "learner", "is still a learner in etcd"}}
	case status == nil:
		return []Ailment{{Etcd, "unread", "does not report its etcd status"}}
	case status.LeaderID == "":
		return []Ailment{{Etcd, "leaderless", "sees no etcd leader"}}
	}

	for _, alarm := range status.Alarms {
		ailments = append(ailments, Ailment{Etcd, alarm.Alarm, "reports the etcd alarm " + alarm.Alarm})
	}

	return slices.Compact(ailments)
}
