package steps

import (
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/talosx/machineconfig"
)

// restartedBy says what a change to these components restarts on a node of the role. kube-proxy follows only its manifest.
func restartedBy(role string, changed []machineconfig.Component) (surely, perhaps []machineconfig.Component) {
	kubelet := slices.Contains(changed, machineconfig.Kubelet)
	if kubelet {
		surely = append(surely, machineconfig.Kubelet)
	}

	if role != collections.ControlPlane {
		return surely, nil
	}

	for _, pod := range []machineconfig.Component{machineconfig.APIServer, machineconfig.ControllerManager, machineconfig.Scheduler} {
		switch {
		// The API server's pod has an annotation that counts the versions of the scheduler's config too.
		case slices.Contains(changed, pod), pod == machineconfig.APIServer && slices.Contains(changed, machineconfig.Scheduler):
			surely = append(surely, pod)
		case kubelet: // a kubelet of a new minor version replaces them all
			perhaps = append(perhaps, pod)
		}
	}

	return surely, perhaps
}

// DescribeRestarts names what a change to these components restarts on a node of the role, or is empty if that is nothing.
func DescribeRestarts(role string, components ...machineconfig.Component) string {
	surely, perhaps := restartedBy(role, components)
	if len(perhaps) == 0 {
		return listed(surely)
	}

	return listed(surely) + ", and perhaps " + listed(perhaps)
}

// listed joins names as in "a, b and c".
func listed[T ~string](names []T) string {
	var text strings.Builder

	for i, name := range names {
		switch {
		case i == 0:
		case i == len(names)-1:
			text.WriteString(" and ")
		default:
			text.WriteString(", ")
		}

		text.WriteString(string(name))
	}

	return text.String()
}
