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
func (t *newTalosconfig) fillAddresses(app core.App) error {
	previous := t.previous(app)
	restored := cmp.Or(t.formerCAOfFile(), &formerCA{})
	if err := t.fillList(collections.FieldEndpoints, (*collections.Cluster).Endpoints, fileEndpoints, previous, restored.Endpoints); err != nil {
		return err
	}
	if err := t.fillList(collections.FieldNodes, (*collections.Cluster).Nodes, fileNodes, previous, restored.Nodes); err != nil {
		return err
	}
	if !lacksEndpoints(t.cluster) {
		return nil
	}
	problem := "names no endpoints"
	if t.credential.Placeholder {
		problem = "names only a loopback address, which is likely a placeholder"
	}
	return apierr.Invalid(collections.FieldEndpoints,
		"The talosconfig %s. Give the addresses of the control planes (the Talos API on port %d, not Kubernetes on %s).",
		problem, talosx.DefaultPort, kubernetesPort)
}

// fillList sets the endpoints or the nodes. A stored list that did not come from the previous
// file was set by hand, and is kept when the certificate is renewed. former is
// the list that the cluster had when it last had the file's CA.
func (t *newTalosconfig) fillList(
	field string, ofCluster func(*collections.Cluster) []string, ofFile func(*talosx.Credential) ([]string, error), previous *talosx.Credential,
	former []string,
) error {
	if t.given(field) && len(ofCluster(t.cluster)) > 0 {
		return nil
	}
	stored := ofCluster(collections.AsCluster(t.cluster.Original()))
	chosen := len(stored) > 0
	if previous != nil {
		supplied, _ := ofFile(previous) // an unusable list was not the source
		chosen = chosen && !slices.Equal(stored, supplied)
	}

	list, err := ofFile(t.credential)
	switch {
	case len(former) > 0 && !t.given(field):
		list = former
	case len(stored) > 0 && len(list) == 0, chosen && !t.changesCA() && !t.given(field):
		list = stored
	case err != nil:
		return apierr.Invalid(field, "The talosconfig's %s cannot be used, so give others: %s", field, err)
	}
	t.cluster.Set(field, append([]string{}, list...))
	return nil
}

func (t *newTalosconfig) changesCA() bool {
	stored := t.cluster.GetString(collections.FieldCAFingerprint)
	return stored != "" && stored != t.credential.CAFingerprint()
}

// previous is the credential being replaced, or nil if none can be read.
func (t *newTalosconfig) previous(app core.App) *talosx.Credential {
	sealed, err := t.service.Vault().Open(app, t.cluster.Id)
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
