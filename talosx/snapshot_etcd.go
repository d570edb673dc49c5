package talosx

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"

	"talos-manager/talosx/internal/apid"
)

func (in inspection) readEtcd(services *answer[*Services]) (*Etcd, error) {
	if in.role() != ControlPlane {
		return nil, in.machineType.failure()
	}
	// Calls to an etcd that has not started hang, so it is worth waiting briefly to learn that.
	if err := etcdStopped(services.waitAtMost(in.conn.Timeout() / 4)); err != nil {
		return nil, err
	}

	members := ask(in.reading, func() ([]EtcdMember, error) { return readEtcdMembers(in.ctx, in.conn) })
	status, alarms := call(in.reading, machineapi.MachineServiceClient.EtcdStatus), call(in.reading, machineapi.MachineServiceClient.EtcdAlarmList)
	if err := status.failure(); err != nil && !withheld(err) {
		return nil, err
	}
	etcd := etcdOf(first(status.wait().GetMessages()).GetMemberStatus())
	if etcd.MemberID != "" && etcd.LeaderID == "" {
		return etcd, nil // the other two calls need a leader
	}

	if err := members.failure(); err != nil {
		return nil, err
	}
	if err := alarms.failure(); err != nil && !withheld(err) {
		return nil, err
	}
	etcd.Members = append(etcd.Members, members.wait()...)
	slices.SortFunc(etcd.Members, func(a, b EtcdMember) int {
		return cmp.Or(compareNames(a.Hostname, b.Hostname), cmp.Compare(a.ID, b.ID))
	})
	etcd.Alarms = alarmsOf(first(alarms.wait().GetMessages()).GetMemberAlarms())
	return etcd, nil
}

func etcdStopped(services *Services) error {
	if services == nil {
		return nil
	}
	for _, service := range services.Services {
		if service.ID == "etcd" && service.State != serviceRunning {
			return fmt.Errorf("etcd is not running: its service is %s (%s)", service.State, cmp.Or(service.Message, "no reason given"))
		}
	}
	return nil
}

func etcdOf(status *machineapi.EtcdMemberStatus) *Etcd {
	etcd := &Etcd{
		MemberID: etcdID(status.GetMemberId()), LeaderID: etcdID(status.GetLeader()),
		Members: []EtcdMember{}, Alarms: []EtcdAlarm{}, Errors: []string{},
	}
	for _, complaint := range status.GetErrors() {
		etcd.Errors = append(etcd.Errors, apid.CleanMessage(complaint))
	}
	slices.Sort(etcd.Errors)
	return etcd
}

func alarmsOf(raised []*machineapi.EtcdMemberAlarm) []EtcdAlarm {
	alarms := []EtcdAlarm{}
	for _, alarm := range raised {
		if alarm.GetAlarm() != machineapi.EtcdMemberAlarm_NONE {
			alarms = append(alarms, EtcdAlarm{MemberID: etcdID(alarm.GetMemberId()), Alarm: alarm.GetAlarm().String()})
		}
	}
	slices.SortFunc(alarms, func(a, b EtcdAlarm) int {
		return cmp.Or(cmp.Compare(a.MemberID, b.MemberID), cmp.Compare(a.Alarm, b.Alarm))
	})
	return alarms
}

// etcdID is "" for 0, which to etcd means nobody.
func etcdID(id uint64) string {
	if id == 0 {
		return ""
	}
	return strconv.FormatUint(id, 16)
}
