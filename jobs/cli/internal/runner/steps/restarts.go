package steps

import (
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/talosx/machineconfig"
)

// restartedBy says what a change to these components restarts on a node of the role. kube-proxy follows only its manifest.
func restartedBy(role string, changed []machineconfig.Component) (certain, possible []machineconfig.Component) {
	kubelet := slices.Contains(changed, machineconfig.Kubelet)
	if kubelet {
		certain = append(certain, machineconfig.Kubelet)
	}

	if role != collections.ControlPlane {
		return certain, nil
	}

	for _, pod := range []machineconfig.Component{machineconfig.APIServer, machineconfig.ControllerManager, machineconfig.Scheduler} {
		switch {
		// The API server's pod has an annotation that counts the versions of the scheduler's config too.
		case slices.Contains(changed, pod), pod == machineconfig.APIServer && slices.Contains(changed, machineconfig.Scheduler):
			certain = append(certain, pod)
		case kubelet: // a kubelet of a new minor version replaces them all
			possible = append(possible, pod)
		}
	}

	return certain, possible
}

// DescribeRestarts names what a change to these components restarts on a node of the role, or is empty if that is nothing.
func DescribeRestarts(role string, components ...machineconfig.Component) string {
	certain, possible := restartedBy(role, components)
	if len(possible) == 0 {
		return listed(certain)
	}

	return listed(certain) + ", and perhaps " + listed(possible)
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
