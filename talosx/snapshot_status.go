package talosx

import (
	"github.com/blang/semver/v4"
	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/siderolabs/talos/pkg/machinery/resources/v1alpha1"

	"talos-manager/talosx/internal/apid"
)

const (
	// minorSavedConfig is the first Talos 1.x that shows the saved config beside the running one.
	minorSavedConfig = 10
	serviceRunning   = "Running"
)

func (in inspection) readStatus() (*Status, error) {
	resolvers := get[*network.ResolverStatus](in.reading, network.NamespaceName, network.ResolverStatusType, network.ResolverID)
	clocks := get[*network.TimeServerStatus](in.reading, network.NamespaceName, network.TimeServerStatusType, network.TimeServerID)
	security := get[*runtime.SecurityState](in.reading, runtime.NamespaceName, runtime.SecurityStateType, runtime.SecurityStateID)
	staged, platform := ask(in.reading, in.readConfigStaged), ask(in.reading, in.readPlatform)
	if err := firstFailure(in.status, resolvers, clocks, security, staged, platform); err != nil {
		return nil, err
	}

	s := &Status{
		Unmet: []UnmetCondition{}, DNSServers: []string{}, NTPServers: []string{}, ConfigStaged: staged.wait(),
		Platform: apid.Clean(platform.wait()), Arch: apid.Clean(in.version.wait().GetVersion().GetArch()),
		SecureBoot: security.wait() != nil && security.wait().TypedSpec().SecureBoot,
	}
	if status := in.status.wait(); status != nil {
		s.setStage(status.TypedSpec())
	}
	if resolvers := resolvers.wait(); resolvers != nil {
		for _, server := range resolvers.TypedSpec().DNSServers {
			s.DNSServers = append(s.DNSServers, apid.Clean(server.String()))
		}
	}
	if clocks := clocks.wait(); clocks != nil {
		for _, server := range clocks.TypedSpec().NTPServers {
			s.NTPServers = append(s.NTPServers, apid.Clean(server))
		}
	}
	return s, nil
}

func (s *Status) setStage(spec *runtime.MachineStatusSpec) {
	s.Stage, s.Ready = spec.Stage.String(), spec.Status.Ready
	for _, unmet := range spec.Status.UnmetConditions {
		s.Unmet = append(s.Unmet, UnmetCondition{Name: apid.Clean(unmet.Name), Reason: apid.CleanMessage(unmet.Reason)})
	}
	sortByName(s.Unmet, func(u UnmetCondition) string { return u.Name })
}

// readPlatform needs a request of its own only where the version call is refused.
func (in inspection) readPlatform() (string, error) {
	if name := in.version.wait().GetPlatform().GetName(); name != "" {
		return name, nil
	}
	metadata, err := apid.Get[*runtime.PlatformMetadata](in.ctx, in.conn, runtime.NamespaceName, runtime.PlatformMetadataType, runtime.PlatformMetadataID)
	if err != nil {
		return "", err
	}
	return metadata.TypedSpec().Platform, nil
}

// readConfigStaged compares digests, so that no config is parsed or kept. It fetches the running one only
// when there is a saved one, which after an ordinary boot there is not.
func (in inspection) readConfigStaged() (*bool, error) {
	if in.mode == Maintenance {
		return nil, nil
	}
	saved, err := apid.Digest(in.ctx, in.conn, config.NamespaceName, config.MachineConfigType, config.PersistentID)
	version, versionErr := semver.ParseTolerant(in.version.wait().GetVersion().GetTag())
	switch {
	case withheld(err), versionErr != nil, version.Major == 1 && version.Minor < minorSavedConfig:
		return nil, nil //nolint:nilerr // Not being able to tell is an answer.
	case apid.IsNotFound(err):
		return new(false), nil
	case err != nil:
		return nil, err
	}
	running, err := apid.Digest(in.ctx, in.conn, config.NamespaceName, config.MachineConfigType, config.ActiveID)
	if err != nil {
		return nil, err
	}
	return new(saved != running), nil
}

func (in inspection) readServices() (*Services, error) {
	services := []Service{}
	reply := call(in.reading, machineapi.MachineServiceClient.ServiceList)
	switch err := reply.failure(); {
	case err == nil:
		for _, info := range first(reply.wait().GetMessages()).GetServices() {
			services = append(services, serviceOf(info))
		}
	case FailureOf(err) == Unsupported:
		// Before 1.13, maintenance mode has only the resources, which leave out services that are still waiting.
		resources, err := apid.List[*v1alpha1.Service](in.ctx, in.conn, v1alpha1.NamespaceName, v1alpha1.ServiceType)
		if err != nil {
			return nil, err
		}
		for _, service := range resources {
			spec, state := service.TypedSpec(), "Stopped"
			if spec.Running {
				state = serviceRunning
			}
			services = append(services, Service{ID: apid.Clean(service.Metadata().ID()), State: state, Health: healthOf(spec.Unknown, spec.Healthy)})
		}
	default:
		return nil, err
	}
	sortByName(services, func(s Service) string { return s.ID })
	return &Services{Services: services}, nil
}

func serviceOf(info *machineapi.ServiceInfo) Service {
	health := info.GetHealth()
	service := Service{
		ID: apid.Clean(info.GetId()), State: apid.Clean(info.GetState()), Health: healthOf(health == nil || health.GetUnknown(), health.GetHealthy()),
	}
	if events := info.GetEvents().GetEvents(); service.State != serviceRunning && len(events) > 0 {
		service.Message = apid.CleanMessage(events[len(events)-1].GetMsg())
	} else if service.Health == Unhealthy {
		service.Message = apid.CleanMessage(health.GetLastMessage())
	}
	return service
}

func healthOf(unknown, healthy bool) Health {
	switch {
	case unknown:
		return HealthUnknown
	case healthy:
		return Healthy
	default:
		return Unhealthy
	}
}

func (in inspection) readExtensions() (*Extensions, error) {
	statuses, err := apid.List[*runtime.ExtensionStatus](in.ctx, in.conn, runtime.NamespaceName, runtime.ExtensionStatusType)
	if err != nil {
		return nil, err
	}
	found := &Extensions{Extensions: []Extension{}}
	for _, status := range statuses {
		about := status.TypedSpec().Metadata
		// The Image Factory records its schematic as an extension that holds nothing.
		if about.Name == "schematic" {
			found.Schematic, found.SchematicAuthor = apid.Clean(about.Version), apid.Clean(about.Author)
			continue
		}
		found.Extensions = append(found.Extensions, Extension{
			Name: apid.Clean(about.Name), Version: apid.Clean(about.Version),
			Author: apid.Clean(about.Author), Description: apid.CleanMessage(about.Description),
		})
	}
	sortByName(found.Extensions, func(e Extension) string { return e.Name })
	return found, nil
}
