package onboard

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/history"
)

// maxFormerCAs is how many changes of CA can be undone.
const maxFormerCAs = 5

// formerCA is what a cluster was when it gave up a CA. A new CA is either a rotation or
// another cluster's file taken by mistake, and only the old one's return shows which.
type formerCA struct {
	Fingerprint        string       `json:"fingerprint"`
	Machines           []string     `json:"machines"`
	Endpoints          []string     `json:"endpoints"`
	Nodes              []string     `json:"nodes"`
	VIPs               []netip.Addr `json:"vips"`
	KubernetesEndpoint string       `json:"kubernetes_endpoint"`
}

func (in *intake) formerCAs() []formerCA {
	var formers []formerCA
	_ = in.cluster.UnmarshalJSONField(collections.FieldFormerCAs, &formers) // only this file writes it
	return formers
}

// returning is what the cluster was when it last had the new file's CA, or nil.
func (in *intake) returning() *formerCA {
	for _, former := range in.formerCAs() {
		if in.changesCA() && former.Fingerprint == in.credential.CAFingerprint() {
			return &former
		}
	}
	return nil
}

// changeCA remembers the cluster as it is. If the CA is one that it had before, it lets go of
// the machines that came since. It precedes the save, in its transaction.
func (in *intake) changeCA(txApp core.App) error {
	if !in.changesCA() {
		return nil
	}
	var members []*collections.Machine
	if err := txApp.RecordQuery(collections.Machines).AndWhere(dbx.HashExp{collections.FieldCluster: in.cluster.Id}).All(&members); err != nil {
		return fmt.Errorf("load the cluster's machines: %w", err)
	}
	stored := collections.AsCluster(in.cluster.Original())
	outgoing := formerCA{
		Fingerprint: stored.GetString(collections.FieldCAFingerprint), Endpoints: stored.Endpoints(), Nodes: stored.Nodes(),
		VIPs: stored.VIPs(), KubernetesEndpoint: stored.GetString(collections.FieldKubernetesEndpoint),
	}
	back := in.returning()
	isOwn := func(machine *collections.Machine) bool {
		return machine.GetString(collections.FieldIssuerKeyID) == in.credential.CAKeyID()
	}
	// A swap from before CAs were remembered shows only in the members' certificates.
	returns := back != nil || slices.ContainsFunc(members, isOwn)

	for _, machine := range members {
		stays := isOwn(machine) || machine.Status() == collections.Pending || back != nil && slices.Contains(back.Machines, machine.Id)
		if stays || !returns {
			outgoing.Machines = append(outgoing.Machines, machine.Id)
		} else if err := in.dismiss(txApp, machine); err != nil {
			return err
		}
	}
	if returns {
		in.restore(back)
	}

	formers := slices.DeleteFunc(in.formerCAs(), func(former formerCA) bool { return former.Fingerprint == in.credential.CAFingerprint() })
	formers = append(formers, outgoing)
	in.cluster.Set(collections.FieldFormerCAs, formers[max(0, len(formers)-maxFormerCAs):])
	return nil
}

// restore drops what syncs of the other cluster wrote. back may be nil.
func (in *intake) restore(back *formerCA) {
	in.cluster.SetFindings(nil)
	in.cluster.Set(collections.FieldMembers, []string{})
	if back == nil {
		in.cluster.SetVIPs(nil)
		return
	}
	in.cluster.SetVIPs(back.VIPs)
	if !in.given(collections.FieldKubernetesEndpoint) {
		in.cluster.Set(collections.FieldKubernetesEndpoint, back.KubernetesEndpoint)
	}
}

// dismiss releases a machine. One in no network, with nothing that people wrote, is only
// the mistake's doing, and would linger where nobody but admins sees it.
func (in *intake) dismiss(txApp core.App, machine *collections.Machine) error {
	patches, err := txApp.CountRecords(collections.Patches, dbx.HashExp{collections.FieldMachine: machine.Id})
	if err != nil {
		return err
	}
	history.By(history.ActorOf(txApp, in.cluster.Record), machine.Record)
	if patches == 0 && machine.GetString(collections.FieldNetwork) == "" && machine.GetString(collections.FieldNotes) == "" && len(machine.Labels()) == 0 {
		return txApp.Delete(machine)
	}
	machine.Release()
	return txApp.Save(machine)
}
