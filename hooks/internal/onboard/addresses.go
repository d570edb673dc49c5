package onboard

import (
	"cmp"
	"slices"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
	"talos-manager/talosx"
)

const kubernetesPort = "6443"

// normaliseAddresses rewrites the addresses that this save changes.
func normaliseAddresses(cluster *collections.Cluster) error {
	if err := normaliseList(cluster.Record, collections.FieldEndpoints, talosx.NormalizeEndpoints); err != nil {
		return err
	}
	if err := normaliseList(cluster.Record, collections.FieldNodes, talosx.NormalizeNodes); err != nil {
		return err
	}
	if !savehook.Changed(cluster.Record, collections.FieldKubernetesEndpoint) {
		return nil
	}
	endpoint, err := collections.KubernetesURL(cluster.GetString(collections.FieldKubernetesEndpoint))
	if err != nil {
		return apierr.Invalid(collections.FieldKubernetesEndpoint, "%s", err)
	}
	cluster.Set(collections.FieldKubernetesEndpoint, endpoint)
	return nil
}

// normaliseList accepts a list of strings, or one string with commas.
func normaliseList(record *core.Record, field string, normalise func([]string) ([]string, error)) error {
	var list []string
	if raw, _ := record.GetRaw(field).(types.JSONRaw); len(raw) > 0 && record.UnmarshalJSONField(field, &list) != nil {
		list = make([]string, 1)
		if record.UnmarshalJSONField(field, &list[0]) != nil {
			return apierr.Invalid(field, "The %s must be a list of addresses.", field)
		}
	}
	list, err := normalise(list)
	if err != nil {
		return apierr.Invalid(field, "%s", err)
	}
	record.Set(field, append([]string{}, list...))
	return nil
}

func fileEndpoints(credential *talosx.Credential) ([]string, error) {
	if credential.Placeholder {
		return nil, nil
	}
	return talosx.NormalizeEndpoints(credential.Endpoints)
}

func fileNodes(credential *talosx.Credential) ([]string, error) {
	return talosx.NormalizeNodes(credential.Nodes)
}

func lacksEndpoints(cluster *collections.Cluster) bool {
	return cluster.Site() == "" && len(cluster.Endpoints()) == 0
}

// fillAddresses takes endpoints and nodes from the file, unless people gave them.
func (in *intake) fillAddresses(app core.App) error {
	previous := in.previous(app)
	back := cmp.Or(in.returning(), &formerCA{})
	if err := in.fill(collections.FieldEndpoints, (*collections.Cluster).Endpoints, fileEndpoints, previous, back.Endpoints); err != nil {
		return err
	}
	if err := in.fill(collections.FieldNodes, (*collections.Cluster).Nodes, fileNodes, previous, back.Nodes); err != nil {
		return err
	}
	if !lacksEndpoints(in.cluster) {
		return nil
	}
	problem := "names no endpoints"
	if in.credential.Placeholder {
		problem = "names only a loopback address, which is likely a placeholder"
	}
	return apierr.Invalid(collections.FieldEndpoints,
		"The talosconfig %s. Give the addresses of the control planes (the Talos API on port %d, not Kubernetes on %s).",
		problem, talosx.DefaultPort, kubernetesPort)
}

// fill settles one list. A stored list that the previous file did not supply
// was somebody's choice, and outlives a renewal of the certificate. former is
// the list that the cluster had when it last had the file's CA.
func (in *intake) fill(
	field string, ofCluster func(*collections.Cluster) []string, ofFile func(*talosx.Credential) ([]string, error), previous *talosx.Credential,
	former []string,
) error {
	if in.given(field) && len(ofCluster(in.cluster)) > 0 {
		return nil
	}
	stored := ofCluster(collections.AsCluster(in.cluster.Original()))
	chosen := len(stored) > 0
	if previous != nil {
		supplied, _ := ofFile(previous) // an unusable list was not the source
		chosen = chosen && !slices.Equal(stored, supplied)
	}

	list, err := ofFile(in.credential)
	switch {
	case len(former) > 0 && !in.given(field):
		list = former
	case len(stored) > 0 && len(list) == 0, chosen && !in.changesCA() && !in.given(field):
		list = stored
	case err != nil:
		return apierr.Invalid(field, "The talosconfig's %s cannot be used, so give others: %s", field, err)
	}
	in.cluster.Set(field, append([]string{}, list...))
	return nil
}

func (in *intake) changesCA() bool {
	stored := in.cluster.GetString(collections.FieldCAFingerprint)
	return stored != "" && stored != in.credential.CAFingerprint()
}

// previous is the credential being replaced, or nil if none can be read.
func (in *intake) previous(app core.App) *talosx.Credential {
	sealed, err := in.service.Vault().Open(app, in.cluster.Id)
	if err != nil {
		return nil
	}
	config, err := talosx.ParseTalosconfig(sealed)
	if err != nil {
		return nil
	}
	credential, _ := config.Credential("")
	return credential
}
