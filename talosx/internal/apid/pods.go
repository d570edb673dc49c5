package apid

import (
	"cmp"
	"encoding/json"

	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
)

// Container is what a kubelet reports of a static pod's container. Its text is not cleaned.
type Container struct {
	Name, Image, ContainerID string
	Ready                    bool
	State                    struct {
		Running             *struct{ StartedAt string }
		Waiting, Terminated struct{ Reason string }
	}
}

// Reason is why the container does not run, or empty.
func (c Container) Reason() string { return cmp.Or(c.State.Waiting.Reason, c.State.Terminated.Reason) }

// Containers reads a status that came from c. A pending pod has none yet.
func Containers(c *Conn, status *k8s.StaticPodStatus) ([]Container, error) {
	var pod struct{ ContainerStatuses []Container }
	if encoded, err := json.Marshal(status.TypedSpec().PodStatus); err != nil || json.Unmarshal(encoded, &pod) != nil {
		return nil, Errorf(Other, nil, "%s sent a malformed status of a static pod", c)
	}
	return pod.ContainerStatuses, nil
}
