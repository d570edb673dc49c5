package clustersync

import (
	"fmt"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/talosx"
)

// checkEtcd checks etcd as each control plane that answered sees it.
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

		m.checkOldEtcdMember(f, view)
	}

	if len(leaderless) > 0 {
		f.add(collections.FindingEtcdNoLeader, "",
			"etcd has no leader, as seen from "+someOf(leaderless)+", so it accepts no writes there.")
	}

	for _, alarm := range alarms {
		d.addAlarm(f, alarm)
	}

	d.checkEtcdSize(f)
}

// checkOldEtcdMember finds the etcd member that a control plane left behind when it was reset and joined again.
func (m *member) checkOldEtcdMember(f *findings, view *talosx.Etcd) {
	for _, listed := range view.Members {
		if view.MemberID != "" && listed.ID != view.MemberID && listed.Hostname != "" && etcdEntry(listed).isAt(m.entry) {
			f.addStaleEtcdMember(m, listed.ID)
		}
	}
}

func (f *findings) addStaleEtcdMember(m *member, id string) {
	f.addLeftover(collections.FindingEtcdStaleMember, m,
		fmt.Sprintf("etcd still has the member %s (%s), which no control plane runs. It counts against the quorum.", id, m.label()),
		"`talosctl etcd remove-member "+id+"` on a healthy control plane")
}

func (d *decision) addAlarm(f *findings, alarm talosx.EtcdAlarm) {
	where, machine := "the member "+alarm.MemberID, ""
	if i := slices.IndexFunc(d.members, func(m *member) bool { return m.etcd != nil && m.etcd.ID == alarm.MemberID }); i >= 0 {
		where, machine = d.members[i].label(), d.members[i].machineID()
	}

	message := "etcd has the alarm " + alarm.Alarm + " on " + where + "."
	if alarm.Alarm == "NOSPACE" {
		f.addManual(collections.FindingEtcdAlarm, machine, message,
			"Run `talosctl etcd defrag` on one control plane at a time, or raise etcd's quota, then `talosctl etcd alarm disarm`.")
	} else {
		f.add(collections.FindingEtcdAlarm, machine, message)
	}
}

func (d *decision) checkEtcdSize(f *findings) {
	voters := map[string]bool{}

	for _, listed := range d.observation.Etcd.Items {
		if !listed.Learner {
			voters[listed.ID] = true
		}
	}

	if n := len(voters); n > 0 && n%2 == 0 {
		f.add(collections.FindingEtcdEvenSize, "",
			fmt.Sprintf("etcd has %d voting members. An even number survives no more failures than %d would.", n, n-1))
	}
}

// otherEtcdErrors returns etcd's errors, except those that have a finding of their own.
func otherEtcdErrors(view *talosx.Etcd) []string {
	return slices.DeleteFunc(slices.Clone(view.Errors), func(text string) bool {
		isAlarm := slices.ContainsFunc(view.Alarms, func(alarm talosx.EtcdAlarm) bool { return strings.Contains(text, alarm.Alarm) })

		return isAlarm || view.MemberID != "" && view.LeaderID == "" && strings.Contains(text, "no leader")
	})
}
