package kubeops

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// HasObjects reports whether the cluster holds any object of a resource. One that it does not serve has none.
func (c *Client) HasObjects(ctx context.Context, resource Resource) (bool, error) {
	var page struct {
		Items []struct{} `json:"items"`
	}
	err := resource.check()
	if err == nil {
		err = c.fetch(ctx, resource.at(c.rest().Get()).Param("limit", "1"), &page)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return false, c.conn.Failed(fmt.Sprintf("look for %s of %s", resource.Resource, resource.APIVersion), err)
	}

	return len(page.Items) > 0, nil
}
