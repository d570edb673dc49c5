package kubex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

const (
	pageSize = 250
	maxPages = 40 // twice the 5,000 nodes that Kubernetes supports
	maxNodes = pageSize * maxPages

	// maxNodeBytes is the largest request that an API server accepts. A real Node is about 15 KiB.
	maxNodeBytes = 3 << 20
	maxListBytes = 128 << 20
)

// ErrTooManyNodes is wrapped by the error of a list that is longer than any real cluster's.
var ErrTooManyNodes = fmt.Errorf("the list does not end within %d pages or %d nodes", maxPages, maxNodes)

// nodePage leaves its items encoded, and drops those past the limit: an
// empty object is two bytes of JSON, but nearly a kilobyte as a Node.
type nodePage struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Continue string `json:"continue"`
	} `json:"metadata"`
	Items [maxNodes + 1]json.RawMessage `json:"items"`
}

// Nodes lists the cluster's nodes in the server's order, which is by name. It returns all or none.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	ctx, cancel := c.conn().CallContext(ctx)
	defer cancel()

	nodes, err := c.listNodes(ctx)
	if err != nil {
		return nil, c.conn().Failed("list the Kubernetes nodes", err)
	}

	return nodes, nil
}

func (c *Client) listNodes(ctx context.Context) (nodes []Node, err error) {
	next, size := "", 0
	for range maxPages {
		page, err := c.nodePage(ctx, next)
		if err != nil {
			return nil, err
		}
		count := slices.IndexFunc(page.Items[:], func(item json.RawMessage) bool { return item == nil })
		if count < 0 || len(nodes)+count > maxNodes {
			break
		}
		for _, item := range page.Items[:count] {
			if size += len(item); len(item) > maxNodeBytes || size > maxListBytes {
				return nil, errors.New("the answer is too large for a list of real Nodes")
			}
			var node corev1.Node
			if err := json.Unmarshal(item, &node); err != nil {
				return nil, fmt.Errorf("a Node is malformed: %w", err)
			}
			nodes = append(nodes, nodeOf(&node))
		}
		if next = page.Metadata.Continue; next == "" {
			return nodes, nil
		}
	}

	return nil, ErrTooManyNodes
}

func (c *Client) nodePage(ctx context.Context, next string) (*nodePage, error) {
	request := c.conn().Core.RESTClient().Get().Resource("nodes").Param("limit", strconv.Itoa(pageSize))
	if next != "" {
		request.Param("continue", next)
	}
	body, err := bodyOf(request.Do(ctx))
	if err != nil {
		return nil, err
	}
	page := new(nodePage)
	if err := json.Unmarshal(body, page); err != nil {
		return nil, fmt.Errorf("the answer is malformed: %w", err)
	}
	if page.Kind != "NodeList" {
		return nil, errNotKubernetes
	}

	return page, nil
}
