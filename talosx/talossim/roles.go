package talossim

import (
	"path"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/role"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var errNotAuthorized = status.Error(codes.PermissionDenied, "not authorized")

// Sets of calls, each by the last part of its service's name and its own. Any other is for administrators.
var (
	readerCalls = callSet(map[string]string{
		"State": "Get List Watch",
		"MachineService": "CPUFreqStats CPUInfo Containers DiskStats DiskUsage Dmesg EtcdAlarmList EtcdMemberList EtcdStatus " +
			"Events Hostname ImageList List LoadAvg Logs LogsContainers Memory Mounts Netstat NetworkDeviceStats Processes " +
			"ServiceList Stats SystemStat Version",
		"StorageService": "Disks",
		"ClusterService": "HealthCheck",
		"ImageService":   "List Verify",
		"InspectService": "ControllerRuntimeDependencies",
		"TimeService":    "Time TimeCheck",
	})
	operatorCalls = callSet(map[string]string{
		"MachineService": "EtcdAlarmDisarm EtcdDefragment EtcdSnapshot ImagePull PacketCapture Reboot Restart " +
			"ServiceRestart ServiceStart ServiceStop Shutdown",
		"ImageService": "Pull",
	})
	etcdReadCalls      = callSet(map[string]string{"MachineService": "EtcdAlarmList EtcdMemberList EtcdStatus"})
	maintenanceCalls   = callSet(map[string]string{"MachineService": "ApplyConfiguration", "StorageService": "BlockDeviceWipe"})
	oldMaintenanceAPIs = callSet(map[string]string{
		"State": "Get List Watch", "MachineService": "ApplyConfiguration", "StorageService": "Disks",
	})
)

func callSet(services map[string]string) map[string]bool {
	set := map[string]bool{}
	for service, methods := range services {
		for method := range strings.FieldsSeq(methods) {
			set[service+"/"+method] = true
		}
	}

	return set
}

func (n *Node) enforcesRoles() bool {
	return !n.cluster.noRBAC || n.release.minor >= minorAlwaysRBAC
}

func (n *Node) authorize(fullMethod string, roles role.Set) error {
	name := fullMethod[strings.LastIndex(fullMethod, ".")+1:]
	if n.authority() == nil && n.release.minor < minorUnifiedAPI {
		return checkOldMaintenanceAPI(name)
	}
	if n.authority() == nil && maintenanceCalls[name] {
		return nil
	}
	if !roles.IncludesAny(n.rolesFor(name)) {
		return errNotAuthorized
	}

	return nil
}

func (n *Node) rolesFor(name string) role.Set {
	switch {
	case name == "MachineService/EtcdSnapshot":
		return role.MakeSet(role.Admin, role.Operator, role.EtcdBackup)
	case etcdReadCalls[name] && n.release.minor >= minorReadersSeeEtcd:
		return role.MakeSet(role.Admin, role.Operator, role.Reader, role.EtcdBackup)
	case etcdReadCalls[name] && name != "MachineService/EtcdMemberList", operatorCalls[name]:
		return role.MakeSet(role.Admin, role.Operator)
	case readerCalls[name]:
		return role.MakeSet(role.Admin, role.Operator, role.Reader)
	default:
		return role.MakeSet(role.Admin)
	}
}

// checkOldMaintenanceAPI answers as the separate, small server that maintenance mode had up to 1.12.
func checkOldMaintenanceAPI(name string) error {
	switch {
	case oldMaintenanceAPIs[name]:
		return nil
	case name == "MachineService/Version", name == "MachineService/Reset", name == "MachineService/Upgrade":
		return status.Error(codes.Unimplemented, "API is not implemented in maintenance mode")
	default:
		return status.Errorf(codes.Unimplemented, "method %s not implemented", path.Base(name))
	}
}
