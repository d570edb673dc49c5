package clustersync

import (
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/talosx"
)

// checkEtcd judges etcd by what each control plane that answered sees of it.
func (d *decision) checkEtcd(f *findings) {
	var (
		leaderless []string
		alarms     []talosx.EtcdAlarm
	)

	for _, m := range d.members {
		view := m.sections().Etcd.Data
		if view == nil {
			continue
		}

		if view.MemberID != "" && view.LeaderID == "" {
			leaderless = append(leaderless, m.label())
		}

		for _, alarm := range view.Alarms {
			if !slices.Contains(alarms, alarm) {
				alarms = append(alarms, alarm)
			}
		}

		m.checkFormerSelves(f, view)
	}

	if len(leaderless) > 0 {
		f.add("etcd_no_leader", collections.SeverityError, "",
			"etcd has no leader, as seen from "+someOf(leaderless)+", so it accepts no writes there.",
			"Bring a majority of the control planes back, and check that they reach each other on port 2380. If they are lost, recover etcd from a snapshot.")
	}

	for _, alarm := range alarms {
		d.addAlarm(f, alarm)
	}

	d.checkEtcdSize(f)
}

// checkFormerSelves finds the member that a control plane was before it was reset and joined again.
func (m *member) checkFormerSelves(f *findings, view *talosx.Etcd) {
	for _, listed := range view.Members {
		if view.MemberID != "" && listed.ID != view.MemberID && listed.Hostname != "" && etcdEntry(listed).isAt(m.entry) {
			f.addStaleEtcdMember(m, listed.ID)
		}
	}
}

func (f *findings) addStaleEtcdMember(m *member, id string) {
	action, remedy := m.removal("`talosctl etcd remove-member " + id + "` on a healthy control plane")
	f.offer(action, "etcd_stale_member", collections.SeverityWarning, m.machineID(),
		fmt.Sprintf("etcd still has the member %s (%s), which no control plane runs. It counts against the quorum.", id, m.label()), remedy)
}

func (d *decision) addAlarm(f *findings, alarm talosx.EtcdAlarm) {
	where, machine := "the member "+alarm.MemberID, ""
	if i := slices.IndexFunc(d.members, func(m *member) bool { return m.etcd != nil && m.etcd.ID == alarm.MemberID }); i >= 0 {
		where, machine = d.members[i].label(), d.members[i].machineID()
	}

	action, remedy := intent.EtcdSnapshot, "Snapshot etcd (an etcd_snapshot intent), unassign this member and assign it again, then run `talosctl etcd alarm disarm`."
	if alarm.Alarm == "NOSPACE" {
		action, remedy = "", "Run `talosctl etcd defrag` on one control plane at a time, or raise etcd's quota, then `talosctl etcd alarm disarm`."
	}

	f.offer(action, "etcd_alarm", collections.SeverityError, machine, "etcd has the alarm "+alarm.Alarm+" on "+where+".", remedy)
}

func (d *decision) checkEtcdSize(f *findings) {
	voters := map[string]bool{}

	for _, listed := range d.observation.Etcd.Items {
		if !listed.Learner {
			voters[listed.ID] = true
		}
	}

	if n := len(voters); n > 0 && n%2 == 0 {
		f.add("etcd_even_size", collections.SeverityWarning, "",
			fmt.Sprintf("etcd has %d voting members. An even number survives no more failures than %d would.", n, n-1),
			"Assign a blank machine as a control plane, or unassign one.")
	}
}

// etcdComplaints leaves out of etcd's errors those that have a finding of their own.
func etcdComplaints(view *talosx.Etcd) []string {
	return slices.DeleteFunc(slices.Clone(view.Errors), func(complaint string) bool {
		isAlarm := slices.ContainsFunc(view.Alarms, func(alarm talosx.EtcdAlarm) bool { return strings.Contains(complaint, alarm.Alarm) })

		return isAlarm || view.MemberID != "" && view.LeaderID == "" && strings.Contains(complaint, "no leader")
	})
}
