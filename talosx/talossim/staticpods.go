package talossim

import (
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
)

// How many paces each stage of a static pod lasts. A kubelet restarts, and a Node registers, in one.
const (
	pacesOutdated = 3 // the old pod still serves after the change
	pacesPending  = 4
	pacesStarting = 2
)

var staticPods = []string{k8s.APIServerID, k8s.ControllerManagerID, k8s.SchedulerID}

type podStage int

const (
	podPending  podStage = iota // it has no container yet
	podStarting                 // its container runs, and does not work yet
	podStarted
)

// staticPod is one pod of a control plane component. A change makes another.
type staticPod struct {
	component   string
	image       string // "" if the component is disabled
	annotations map[string]any
	badFlag     bool
	number      int // among the node's pods of this component
	stage       podStage
	outdated    bool

	createdAt, startedAt time.Time
	crashedAt            time.Time // zero unless it is crashing now
	restarts             int       // before crashedAt
}

// APIServerReady reports whether the node's own API server answers /readyz with 200.
func (n *Node) APIServerReady() bool { return read(n.fleet, n.apiServerReady) }

// PodStarts counts the static pods that the node has made for a component such as "kube-apiserver", the first too.
func (n *Node) PodStarts(component string) int {
	return read(n.fleet, func() int { return n.podStarts[component] })
}

// settlePods follows Talos, which makes the pods once etcd is healthy and keeps them for as long as etcd runs.
func (n *Node) settlePods() {
	switch {
	case !n.runsEtcd():
		n.pods = nil
	case n.pods == nil && n.alive() && !n.seat.learner && n.etcd.hasQuorum():
		for _, component := range staticPods {
			n.startPod(component)
		}
	}
	for _, pod := range n.pods {
		switch crashes := pod.stage == podStarted && n.dooms(pod); {
		case crashes && !pod.crashing():
			pod.crashedAt = time.Now()
		case !crashes && pod.crashing():
			pod.restarts, pod.crashedAt = pod.restartCount(n.fleet.pace)+1, time.Time{}
			pod.markStarted()
		}
	}
}

func (n *Node) newPod(component string) *staticPod {
	if n.pods == nil {
		n.pods, n.inputChanges = map[string]*staticPod{}, map[string]int{}
	}
	if n.podStarts == nil {
		n.podStarts = map[string]int{}
	}
	n.podStarts[component]++
	pod := &staticPod{
		component: component, image: n.wantedImage(component), badFlag: n.hasBadFlag(component),
		annotations: n.podAnnotations(component), number: n.podStarts[component], createdAt: time.Now(),
	}
	if old := n.pods[component]; old != nil {
		pod.startedAt = old.startedAt
	}
	n.pods[component] = pod

	return pod
}

func (n *Node) startPod(component string) {
	pod := n.newPod(component)
	n.whileRunning(pod,
		step{
			paces: pacesPending,
			when:  func() bool { return !n.kubeletDown && !slices.Contains(n.fault.PendingPods, component) },
			do:    func() { pod.stage = podStarting; pod.markStarted() },
		},
		step{
			paces: pacesStarting,
			when:  func() bool { return !slices.Contains(n.fault.StartingPods, component) },
			do:    func() { pod.stage = podStarted },
		})
}

// replacePod leaves the old pod as it is for a while, so a client that asks too soon sees all well.
func (n *Node) replacePod(pod *staticPod) {
	if pod.outdated {
		return
	}
	pod.outdated = true
	n.whileRunning(pod, step{
		paces: pacesOutdated,
		when:  func() bool { return !n.kubeletDown && !n.fault.KeepsOldPods },
		do:    func() { n.startPod(pod.component) },
	})
}

func (n *Node) whileRunning(pod *staticPod, steps ...step) {
	n.meanwhile(func() bool { return n.pods[pod.component] == pod }, steps...)
}

// startPodsAtOnce is for switches, which take no time.
func (n *Node) startPodsAtOnce() {
	if !n.runsEtcd() || n.seat.learner {
		return
	}
	before := maps.Clone(n.pods)
	for _, component := range staticPods {
		if old := before[component]; old == nil || old.outdated || old.stage != podStarted {
			pod := n.newPod(component)
			pod.stage = podStarted
			pod.markStarted()
		}
	}
}

// markStarted keeps start times apart, as they are on a real node, although they are told in whole seconds.
func (p *staticPod) markStarted() {
	p.startedAt = slices.MaxFunc([]time.Time{time.Now(), p.startedAt.Add(time.Second)}, time.Time.Compare)
}

func (n *Node) dooms(pod *staticPod) bool {
	return pod.badFlag || n.crashesOn(pod.image) || slices.Contains(n.fault.CrashingPods, pod.component)
}

func (p *staticPod) crashing() bool { return !p.crashedAt.IsZero() }

// restartCount rises ever more slowly while the pod crashes, as the kubelet backs off.
func (p *staticPod) restartCount(pace time.Duration) int {
	if !p.crashing() {
		return p.restarts
	}

	return p.restarts + 1 + bits.Len64(uint64(max(0, time.Since(p.crashedAt)/(pacesPending*pace))))
}

// ready is the kubelet's view. The API server has no probe, so it counts as ready as soon as it runs.
func (p *staticPod) ready() bool {
	return !p.crashing() && (p.stage == podStarted || (p.stage == podStarting && p.component == k8s.APIServerID))
}

// apiServerListens is true without quorum too.
func (n *Node) apiServerListens() bool {
	pod := n.pods[k8s.APIServerID]

	return pod != nil && pod.stage != podPending && !n.dooms(pod) && n.alive() && n.runsEtcd() && !n.cluster.kubernetesDown
}

// servesKubernetes reports whether the node's API server can read and write objects.
func (n *Node) servesKubernetes() bool { return n.apiServerListens() && n.etcd.hasQuorum() }

func (n *Node) apiServerReady() bool {
	return n.servesKubernetes() && n.pods[k8s.APIServerID].stage == podStarted && !n.fault.APIServerNotReady
}

func (c *Cluster) hasReadyAPIServer() bool {
	return slices.ContainsFunc(c.controlPlanes, (*Node).apiServerReady)
}
