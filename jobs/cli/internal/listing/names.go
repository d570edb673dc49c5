package listing

import (
	"cmp"
	"context"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
)

// nameIndex maps between the names and ids of the networks and clusters that the user can see.
// It reads each list once, when first needed.
type nameIndex struct {
	client *client.Client
	lists  map[string][]client.Named
}

// relation is a field that holds the id of a network or a cluster.
type relation struct{ field, collection string }

var (
	networkRelation = relation{collections.FieldNetwork, collections.Networks}
	clusterRelation = relation{collections.FieldCluster, collections.Clusters}
)

// nameField is where a listing puts the name that goes with a relation's id.
func nameField(field string) string { return field + "_name" }

func newNameIndex(api *client.Client) *nameIndex {
	return &nameIndex{client: api, lists: map[string][]client.Named{}}
}

func (d *nameIndex) list(ctx context.Context, collection string) ([]client.Named, error) {
	if entries, known := d.lists[collection]; known {
		return entries, nil
	}
	entries, err := client.Select[client.Named](ctx, d.client, collection, client.Query{
		Fields: fieldList(collections.FieldName),
	})
	if err == nil {
		d.lists[collection] = entries
	}
	return entries, err
}

// FindNetwork returns the id of a network that is given by name or id.
func FindNetwork(ctx context.Context, api *client.Client, nameOrID string) (string, error) {
	return newNameIndex(api).find(ctx, networkRelation, nameOrID)
}

// find returns the id of a network or cluster that is given by name or id.
func (d *nameIndex) find(ctx context.Context, related relation, nameOrID string) (string, error) {
	entries, err := d.list(ctx, related.collection)
	if err != nil {
		return "", err
	}
	entry, err := client.Pick(entries, related.field, nameOrID)
	return entry.ID, err
}

// addNames gives each row the name of its network or cluster, which is empty if the user cannot see it.
func (d *nameIndex) addNames(ctx context.Context, rows []client.Row, related relation) error {
	entries, err := d.list(ctx, related.collection)
	if err != nil {
		return err
	}
	names := make(map[string]string, len(entries))
	for _, entry := range entries {
		names[entry.ID] = entry.Name
	}
	for _, row := range rows {
		// An intent keeps the name of a cluster that was deleted.
		row[nameField(related.field)] = cmp.Or(names[row.Text(related.field)], row.Text(nameField(related.field)))
	}
	return nil
}
