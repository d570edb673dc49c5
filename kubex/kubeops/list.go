package kubeops

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
)

const (
	objectsPerPage = 250
	maxPages       = 200
)

var (
	apiVersionPattern = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]*/)?[a-z][a-z0-9-]*$`)
	labelPattern      = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)

	errNotKubernetes = errors.New("the answer is not a Kubernetes API server's")
)

// Resource selects objects of one kind.
type Resource struct {
	// APIVersion is like "v1" or "longhorn.io/v1beta2".
	APIVersion string
	// Resource is the plural name in the API's paths, such as "volumes".
	Resource string
	// Namespace is "" for all namespaces, and for a resource that has none.
	Namespace     string
	LabelSelector string
}

func (r Resource) check() error {
	if !apiVersionPattern.MatchString(r.APIVersion) || !labelPattern.MatchString(r.Resource) || r.Namespace != "" && !labelPattern.MatchString(r.Namespace) {
		return errors.New("the API version, the resource or the namespace is malformed")
	}

	return nil
}

// at points a request at the resource.
func (r Resource) at(request *rest.Request) *rest.Request {
	return request.AbsPath(groupPath(r.APIVersion)).NamespaceIfScoped(r.Namespace, r.Namespace != "").Resource(r.Resource)
}

func groupPath(apiVersion string) string {
	if strings.Contains(apiVersion, "/") {
		return "/apis/" + apiVersion
	}

	return "/api/" + apiVersion
}

// List returns all the selected objects or none, as decoded JSON in which whole numbers are int64.
// A resource or a namespace that does not exist is an error, lest a misspelt one pass for empty.
func (c *Client) List(ctx context.Context, resource Resource) ([]map[string]any, error) {
	items, err := c.list(ctx, resource)
	if err == nil && len(items) == 0 && resource.Namespace != "" {
		err = c.checkNamespace(ctx, resource.Namespace)
	}
	if err != nil {
		return nil, c.conn.Failed(fmt.Sprintf("list the %s of %s", resource.Resource, resource.APIVersion), err)
	}

	return items, nil
}

func (c *Client) list(ctx context.Context, resource Resource) ([]map[string]any, error) {
	if err := resource.check(); err != nil {
		return nil, err
	}
	items, next := []map[string]any{}, ""
	for range maxPages {
		var page struct {
			Kind     string           `json:"kind"`
			Metadata metav1.ListMeta  `json:"metadata"`
			Items    []map[string]any `json:"items"`
		}
		request := resource.at(c.rest().Get()).Param("limit", strconv.Itoa(objectsPerPage)).
			Param("labelSelector", resource.LabelSelector).Param("continue", next)
		switch err := c.fetch(ctx, request, &page); {
		case apierrors.IsNotFound(err) && resource.Namespace != "":
			return nil, errors.New("the cluster has no such resource, or it has no namespaces")
		case apierrors.IsNotFound(err):
			return nil, errors.New("the cluster has no such resource")
		case err != nil:
			return nil, err
		case page.Kind == "":
			return nil, errNotKubernetes
		}
		for _, item := range page.Items {
			if item != nil && item["kind"] == nil { // the items of built-in lists leave both out
				item["apiVersion"], item["kind"] = resource.APIVersion, strings.TrimSuffix(page.Kind, "List")
			}
		}
		items = append(items, page.Items...)
		if next = page.Metadata.Continue; next == "" {
			return items, nil
		}
	}

	return nil, fmt.Errorf("the list does not end within %d pages", maxPages)
}

func (c *Client) checkNamespace(ctx context.Context, namespace string) error {
	ctx, cancel := c.conn.CallContext(ctx)
	defer cancel()

	_, err := c.api.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{})
	if gone(err) {
		return fmt.Errorf("the cluster has no namespace %s", namespace)
	}

	return err
}

func (c *Client) rest() rest.Interface { return c.conn.Core.RESTClient() }

// fetch sends one request, within the deadline of a call, and decodes the answer.
func (c *Client) fetch(ctx context.Context, request *rest.Request, into any) error {
	ctx, cancel := c.conn.CallContext(ctx)
	defer cancel()

	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw() // the same error as above
	if json.Unmarshal(body, into) != nil {
		return errNotKubernetes // the decoder's error may quote a Secret
	}

	return nil
}
