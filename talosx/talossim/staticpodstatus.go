package talossim

import (
	"fmt"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
)

const (
	firstBackOff   = 10 * time.Second
	longestBackOff = 5 * time.Minute
)

// reportedPods are those that Talos hears of from the kubelet, in order of name.
func (n *Node) reportedPods() (pods []*staticPod) {
	for _, component := range staticPods {
		if pod := n.pods[component]; pod != nil && pod.image != "" && !n.kubeletDown {
			pods = append(pods, pod)
		}
	}

	return pods
}

func (n *Node) podName(pod *staticPod) string { return pod.component + "-" + n.nodename() }

func (n *Node) podID(pod *staticPod) string { return "kube-system/" + n.podName(pod) }

func (n *Node) podProblems() (problems []string) {
	for _, pod := range n.reportedPods() {
		switch {
		case pod.stage == podPending:
			problems = append(problems, n.podID(pod)+" pending")
		case !pod.ready():
			problems = append(problems, n.podID(pod)+" not ready")
		}
	}

	return problems
}

// staticPodSpecs are what Talos asks the kubelet for, cut down to what tells one from the next.
func staticPodSpecs(n *Node) (items []resource.Resource) {
	for component := range n.pods {
		if image := n.wantedImage(component); image != "" {
			items = append(items, with(k8s.NewStaticPod(k8s.NamespaceName, component), k8s.StaticPodSpec{Pod: map[string]any{
				"apiVersion": "v1", "kind": "Pod",
				"metadata": map[string]any{"namespace": "kube-system", "name": component, "annotations": n.podAnnotations(component)},
				"spec":     map[string]any{"containers": []any{map[string]any{"name": component, "image": image}}},
			}}))
		}
	}

	return items
}

func staticPodStatuses(n *Node) (items []resource.Resource) {
	for _, pod := range n.reportedPods() {
		phase, address := "Running", n.addresses[0].String()
		if pod.stage == podPending {
			phase = "Pending"
		}
		status := k8s.NewStaticPodStatus(k8s.NamespaceName, n.podID(pod))
		status.TypedSpec().PodStatus = map[string]any{
			"phase": phase, "qosClass": "Burstable", "conditions": n.podConditions(pod), "containerStatuses": []any{n.containerStatus(pod)},
			"hostIP": address, "hostIPs": []any{map[string]any{"ip": address}}, "podIP": address, "podIPs": []any{map[string]any{"ip": address}},
			// A pod that replaces another keeps its start time. Only the container's tells them apart.
			"startTime": stamp(n.bootedAt),
		}
		items = append(items, status)
	}

	return items
}

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func (n *Node) podConditions(pod *staticPod) (conditions []any) {
	add := func(kind string, holds bool, since time.Time) map[string]any {
		condition := map[string]any{"type": kind, "status": "False", "lastProbeTime": nil, "lastTransitionTime": stamp(since)}
		if holds {
			condition["status"] = "True"
		}
		conditions = append(conditions, condition)

		return condition
	}
	add("PodReadyToStartContainers", pod.stage != podPending, pod.createdAt)
	add("Initialized", true, n.bootedAt)
	for _, kind := range []string{"Ready", "ContainersReady"} {
		if pod.ready() {
			add(kind, true, pod.startedAt)

			continue
		}
		condition := add(kind, false, pod.createdAt)
		condition["reason"], condition["message"] = "ContainersNotReady", "containers with unready status: ["+pod.component+"]"
	}
	add("PodScheduled", true, n.bootedAt)

	return conditions
}

func (n *Node) containerStatus(pod *staticPod) map[string]any {
	restarts := pod.restartCount(n.fleet.pace)
	containerID := func(restarts int) string {
		return "containerd://" + n.hardware.seed.hex(fmt.Sprint(pod.component, pod.number, restarts), 32)
	}
	terminated := func(restarts int) map[string]any {
		return map[string]any{"terminated": map[string]any{
			"containerID": containerID(restarts), "exitCode": 1, "reason": "Error", "startedAt": stamp(pod.startedAt), "finishedAt": stamp(pod.startedAt),
		}}
	}
	status := map[string]any{
		"name": pod.component, "image": pod.image, "imageID": "", "ready": pod.ready(), "started": pod.ready(), "restartCount": restarts,
		"lastState": map[string]any{}, "state": map[string]any{"waiting": map[string]any{"reason": "ContainerCreating"}},
	}
	if pod.stage == podPending {
		return status
	}
	status["containerID"], status["imageID"] = containerID(restarts), pinned(pod.image)
	status["state"] = map[string]any{"running": map[string]any{"startedAt": stamp(pod.startedAt)}}
	switch {
	case pod.crashing():
		backOff := min(firstBackOff<<min(restarts-1, 5), longestBackOff)
		status["lastState"] = terminated(restarts)
		status["state"] = map[string]any{"waiting": map[string]any{"reason": "CrashLoopBackOff", "message": fmt.Sprintf(
			"back-off %s restarting failed container=%s pod=%s_kube-system(%s)",
			backOff, pod.component, n.podName(pod), n.hardware.seed.hex(fmt.Sprint(pod.component, pod.number), 16))}}
	case restarts > 0:
		status["lastState"] = terminated(restarts - 1)
	}

	return status
}
