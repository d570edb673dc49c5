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

// formerCA is a cluster's state when its CA was replaced. The new CA may be a rotation, or another
// cluster's file uploaded by mistake. If the old CA is uploaded again, this state is restored.
type formerCA struct {
	Fingerprint        string       `json:"fingerprint"`
	Machines           []string     `json:"machines"`
	Endpoints          []string     `json:"endpoints"`
	Nodes              []string     `json:"nodes"`
	VIPs               []netip.Addr `json:"vips"`
	KubernetesEndpoint string       `json:"kubernetes_endpoint"`
}

func (t *newTalosconfig) formerCAs() []formerCA {
	var formers []formerCA
	_ = t.cluster.UnmarshalJSONField(collections.FieldFormerCAs, &formers) // only this file writes it
	return formers
}

// formerCAOfFile returns the cluster's state when it last had the new file's CA, or nil.
func (t *newTalosconfig) formerCAOfFile() *formerCA {
	for _, former := range t.formerCAs() {
		if t.changesCA() && former.Fingerprint == t.credential.CAFingerprint() {
			return &former
		}
	}
	return nil
}

// changeCA records the cluster's state under its old CA. If the new CA is one that it had before, it
// releases the machines that joined since. It runs before the save, in the same transaction.
func (t *newTalosconfig) changeCA(txApp core.App) error {
	if !t.changesCA() {
		return nil
	}
	var members []*collections.Machine
	if err := txApp.RecordQuery(collections.Machines).AndWhere(dbx.HashExp{collections.FieldCluster: t.cluster.Id}).All(&members); err != nil {
		return fmt.Errorf("load the cluster's machines: %w", err)
	}
	stored := collections.AsCluster(t.cluster.Original())
	outgoing := formerCA{
		Fingerprint: stored.GetString(collections.FieldCAFingerprint), Endpoints: stored.Endpoints(), Nodes: stored.Nodes(),
		VIPs: stored.VIPs(), KubernetesEndpoint: stored.GetString(collections.FieldKubernetesEndpoint),
	}
	restored := t.formerCAOfFile()
	isOwn := func(machine *collections.Machine) bool {
		return machine.GetString(collections.FieldIssuerKeyID) == t.credential.CAKeyID()
	}
	// Older releases recorded no former CAs, so a member with a certificate of this CA counts too.
	isUndo := restored != nil || slices.ContainsFunc(members, isOwn)

	for _, machine := range members {
		stays := isOwn(machine) || machine.Status() == collections.Pending || restored != nil && slices.Contains(restored.Machines, machine.Id)
		if stays || !isUndo {
			outgoing.Machines = append(outgoing.Machines, machine.Id)
		} else if err := t.releaseOrDelete(txApp, machine); err != nil {
			return err
		}
	}
	if isUndo {
		t.restore(restored)
	}

	formers := slices.DeleteFunc(t.formerCAs(), func(former formerCA) bool { return former.Fingerprint == t.credential.CAFingerprint() })
	formers = append(formers, outgoing)
	t.cluster.Set(collections.FieldFormerCAs, formers[max(0, len(formers)-maxFormerCAs):])
	return nil
}

// restore drops what syncs of the other cluster wrote. restored may be nil.
func (t *newTalosconfig) restore(restored *formerCA) {
	t.cluster.SetFindings(nil)
	t.cluster.Set(collections.FieldMembers, []string{})
	if restored == nil {
		t.cluster.SetVIPs(nil)
		return
	}
	t.cluster.SetVIPs(restored.VIPs)
	if !t.given(collections.FieldKubernetesEndpoint) {
		t.cluster.Set(collections.FieldKubernetesEndpoint, restored.KubernetesEndpoint)
	}
}

// releaseOrDelete releases a machine. It deletes one that has no network, notes, labels or patches:
// only the wrong talosconfig created it, and only admins would still see it.
func (t *newTalosconfig) releaseOrDelete(txApp core.App, machine *collections.Machine) error {
	patches, err := txApp.CountRecords(collections.Patches, dbx.HashExp{collections.FieldMachine: machine.Id})
	if err != nil {
		return err
	}
	history.By(history.ActorOf(txApp, t.cluster.Record), machine.Record)
	if patches == 0 && machine.GetString(collections.FieldNetwork) == "" && machine.GetString(collections.FieldNotes) == "" && len(machine.Labels()) == 0 {
		return txApp.Delete(machine)
	}
	machine.Release()
	return txApp.Save(machine)
}
