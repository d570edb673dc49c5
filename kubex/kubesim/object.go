package kubesim

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const controlPlaneLabel = "node-role.kubernetes.io/control-plane"

// object renders the node as a kubelet on Talos registers it.
func (n Node) object() corev1.Node {
	labels := map[string]string{corev1.LabelHostname: n.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	if n.ControlPlane {
		labels[controlPlaneLabel] = ""
	}
	maps.Copy(labels, n.Labels)

	var addresses []corev1.NodeAddress
	for _, address := range n.Addresses {
		addresses = append(addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: address.String()})
	}

	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: labels},
		Spec:       corev1.NodeSpec{Unschedulable: n.Cordoned},
		Status: corev1.NodeStatus{
			Addresses:  append(addresses, corev1.NodeAddress{Type: corev1.NodeHostName, Address: n.Name}),
			Conditions: n.conditions(),
			NodeInfo: corev1.NodeSystemInfo{
				SystemUUID:      n.UUID,
				BootID:          n.BootID,
				KubeletVersion:  n.KubeletVersion,
				OSImage:         "Talos (" + n.TalosVersion + ")",
				OperatingSystem: "linux",
				Architecture:    "amd64",
			},
		},
	}
}

func (n Node) conditions() []corev1.NodeCondition {
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady"}
	if n.Ready {
		ready.Status, ready.Reason = corev1.ConditionTrue, "KubeletReady"
	}

	return []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
		ready,
	}
}
