package kubesim

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	controlPlaneLabel = "node-role.kubernetes.io/control-plane"
	maxPods           = 110 // a kubelet's default
)

// object renders the node as a kubelet on Talos registers it.
func (n Node) object() corev1.Node {
	arch := cmp.Or(n.Architecture, "amd64")
	labels := map[string]string{corev1.LabelHostname: n.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: arch}
	if n.ControlPlane {
		labels[controlPlaneLabel] = ""
	}
	maps.Copy(labels, n.Labels)

	var addresses []corev1.NodeAddress
	for _, address := range n.Addresses {
		addresses = append(addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: address.String()})
	}

	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: labels, Annotations: n.Annotations},
		Spec:       corev1.NodeSpec{Unschedulable: n.Cordoned, Taints: n.taints()},
		Status: corev1.NodeStatus{
			Addresses:   append(addresses, corev1.NodeAddress{Type: corev1.NodeHostName, Address: n.Name}),
			Conditions:  n.conditions(),
			Allocatable: n.allocatable(),
			NodeInfo: corev1.NodeSystemInfo{
				SystemUUID:              n.UUID,
				BootID:                  n.BootID,
				KubeletVersion:          n.KubeletVersion,
				OSImage:                 "Talos (" + n.TalosVersion + ")",
				OperatingSystem:         "linux",
				Architecture:            arch,
				KernelVersion:           n.KernelVersion,
				ContainerRuntimeVersion: n.ContainerRuntime,
			},
		},
	}
}

func (n Node) conditions() []corev1.NodeCondition {
	ready := Condition{"Ready", "False", "KubeletNotReady", "container runtime network not ready"}
	if n.Ready {
		ready = Condition{"Ready", "True", "KubeletReady", "kubelet is posting ready status"}
	}
	usual := slices.DeleteFunc([]Condition{
		{"MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"},
		{"DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"},
		{"PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"},
		ready,
	}, func(c Condition) bool {
		return slices.ContainsFunc(n.Conditions, func(given Condition) bool { return given.Type == c.Type })
	})

	var conditions []corev1.NodeCondition
	for _, c := range append(usual, n.Conditions...) {
		conditions = append(conditions, corev1.NodeCondition{
			Type: corev1.NodeConditionType(c.Type), Status: corev1.ConditionStatus(c.Status), Reason: c.Reason, Message: c.Message,
			LastTransitionTime: metav1.NewTime(n.Since), LastHeartbeatTime: metav1.Now(),
		})
	}

	return conditions
}

func (n Node) taints() (taints []corev1.Taint) {
	for _, t := range n.Taints {
		taints = append(taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)})
	}
	if n.Cordoned {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	if !n.Ready {
		taints = append(taints,
			corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule},
			corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoExecute})
	}

	return taints
}

func (n Node) allocatable() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(n.CPUMillis, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(n.Memory, resource.BinarySI),
		corev1.ResourcePods:   *resource.NewQuantity(maxPods, resource.DecimalSI),
	}
}
