package talossim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/siderolabs/talos/pkg/machinery/resources/v1alpha1"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const (
	healthFailure   = "context deadline exceeded"
	extensionPrefix = "ext-"
)

type service struct {
	id               string
	running, healthy bool
	unchecked        bool // it has no health check, which is not the same as failing one
	// state and reason are those of a service that does not run, unless it is still preparing.
	state, reason string
}

func (n *Node) services() []service {
	ids := []string{"apid", "auditd", "containerd", "dashboard", "machined", "syslogd", "udevd"}
	if n.cluster != nil {
		ids = append(ids, "cri", "kubelet")
	}
	if n.role == ControlPlane {
		ids = append(ids, "etcd", "trustd")
	}
	slices.Sort(ids)

	services := make([]service, len(ids))
	for i, id := range ids {
		s := service{id: id, running: (id != "etcd" || n.runsEtcd()) && (id != kubelet || !n.kubeletDown)}
		if n.isLocked(ephemeralVolume) && (id == kubelet || id == "cri") {
			s.running = false
		}
		s.unchecked = id == "dashboard" || !s.running
		s.healthy = !s.unchecked && !slices.Contains(n.fault.UnhealthyServices, id) && (id != "etcd" || n.etcd.hasQuorum())
		if !s.running {
			s.state, s.reason = n.whyStopped(id)
		}
		services[i] = s
	}

	return append(services, n.extensionServices()...)
}

// extensionServices have no health check. One that waits holds up the boot, and is no unmet condition.
func (n *Node) extensionServices() (services []service) {
	for _, e := range n.extensions {
		if !e.NeedsConfig {
			continue
		}
		named := func(doc config.ExtensionServiceConfig) bool { return doc.Name() == e.Name }
		services = append(services, service{
			id: extensionPrefix + e.Name, running: n.config != nil && slices.ContainsFunc(n.config.ExtensionServiceConfigs(), named),
			unchecked: true, state: "Waiting", reason: "Waiting for extension service config",
		})
	}

	return services
}

func (n *Node) settleExtensions() {
	n.extensionsUp = n.extensionsUp || !slices.ContainsFunc(n.extensionServices(), func(s service) bool { return !s.running })
}

func (n *Node) whyStopped(id string) (state, reason string) {
	switch {
	case id == kubelet && n.kubeletDown, id == "etcd" && n.etcdIsTooOld():
		return "Waiting", fmt.Sprintf("Error running Containerd(%[1]s), going to restart forever: task %[1]q failed: exit code 1 (last log \"\")", id)
	case id == "etcd" && n.etcdGaveUp && n.etcd == nil:
		return "Failed", "Failed to run pre stage: failed to build initial etcd cluster: timeout"
	default:
		return "", ""
	}
}

func (machineService) ServiceList(ctx context.Context, _ *emptypb.Empty) (*machine.ServiceListResponse, error) {
	return &machine.ServiceListResponse{Messages: []*machine.ServiceList{answer(ctx, func(n *Node) *machine.ServiceList {
		list := &machine.ServiceList{}
		for _, s := range n.services() {
			list.Services = append(list.Services, s.info(timestamppb.New(n.bootedAt)))
		}

		return list
	})}}, nil
}

func (s service) info(at *timestamppb.Timestamp) *machine.ServiceInfo {
	info := &machine.ServiceInfo{Id: s.id, Events: &machine.ServiceEvents{}, Health: &machine.ServiceHealth{Unknown: s.unchecked, Healthy: s.healthy}}
	event := func(state, message string) {
		info.State = state
		info.Events.Events = append(info.Events.Events, &machine.ServiceEvent{State: state, Msg: message, Ts: at})
	}
	event("Starting", "Starting service")
	event("Preparing", "Running pre state")
	if s.running {
		event("Running", "Started task "+s.id)
	} else if s.state != "" {
		event(s.state, s.reason)
	}
	switch {
	case s.healthy:
		event("Running", "Health check successful")
		info.Health.LastChange = at
	case !s.unchecked:
		event("Running", "Health check failed: "+healthFailure)
		info.Health.LastChange, info.Health.LastMessage = at, healthFailure
	}

	return info
}

// serviceResources leaves out services that have not started, unlike ServiceList.
func serviceResources(n *Node) (items []resource.Resource) {
	for _, s := range n.services() {
		if s.running {
			items = append(items, with(v1alpha1.NewService(s.id), v1alpha1.ServiceSpec{Running: true, Healthy: s.healthy, Unknown: s.unchecked}))
		}
	}

	return items
}

func machineStatuses(n *Node) []resource.Resource {
	spec := runtime.MachineStatusSpec{Stage: runtime.MachineStageMaintenance}
	if n.cluster != nil {
		spec.Stage = runtime.MachineStageRunning
		if n.phase == phaseBooting || n.awaitsEtcd() || !n.extensionsUp {
			spec.Stage = runtime.MachineStageBooting
		}
		if !n.busy() { // Talos checks nothing in any other stage
			spec.Status.UnmetConditions = n.unmetConditions()
		}
	}
	spec.Stage = cmp.Or(n.stopping, spec.Stage)
	spec.Status.Ready = len(spec.Status.UnmetConditions) == 0

	return one(runtime.NewMachineStatus(), spec)
}

func (n *Node) awaitsEtcd() bool {
	return n.role == ControlPlane && !n.leftEtcd && (n.seat == nil || n.seat.learner || n.etcdIsTooOld())
}

func (n *Node) unmetConditions() (unmet []runtime.UnmetCondition) {
	var problems []string
	for _, s := range n.services() {
		switch {
		case strings.HasPrefix(s.id, extensionPrefix):
		case !s.running:
			problems = append(problems, s.id+" not running")
		case !s.healthy && !s.unchecked:
			problems = append(problems, s.id+" not healthy")
		}
	}
	if len(problems) > 0 {
		unmet = append(unmet, runtime.UnmetCondition{Name: "services", Reason: strings.Join(problems, ", ")})
	}
	if problems := n.podProblems(); len(problems) > 0 {
		unmet = append(unmet, runtime.UnmetCondition{Name: "staticPods", Reason: strings.Join(problems, ", ")})
	}
	switch {
	case !n.registered:
		unmet = append(unmet, runtime.UnmetCondition{Name: "nodeReady", Reason: fmt.Sprintf("node %q status is not available yet", n.nodename())})
	case !n.kubeletReady():
		unmet = append(unmet, runtime.UnmetCondition{Name: "nodeReady", Reason: fmt.Sprintf("node %q is not ready", n.nodename())})
	}

	return unmet
}
