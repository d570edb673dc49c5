package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
)

// order sorts as --sort says. Without it, records that were named stay as given, and of others a
// search's exact matches come first.
func (o *getOptions) order(ctx context.Context, api *client.Client, rows []client.Row, named bool) error {
	if !named {
		slices.SortStableFunc(rows, func(a, b client.Row) int { return cmp.Or(compareRanks(a, b), o.compare(a, b)) })
	}
	if o.sort == "" {
		return nil
	}
	places, err := api.Order(ctx, o.collection, o.sort)
	if refusal, refused := errors.AsType[*client.Error](err); refused && refusal.Status == http.StatusBadRequest {
		return fmt.Errorf("--sort: %q names a field that %s do not have (%w)", o.sort, o.collection, err)
	}
	slices.SortStableFunc(rows, func(a, b client.Row) int {
		return places[a.Text(collections.FieldID)] - places[b.Text(collections.FieldID)]
	})
	return err
}

// compareRanks relies on a rank being one digit.
func compareRanks(a, b client.Row) int {
	return cmp.Compare(fmt.Sprint(a[collections.FieldSearchRank]), fmt.Sprint(b[collections.FieldSearchRank]))
}
