package kubeops

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// DeprecatedAPI is a deprecated resource that some client has asked for.
type DeprecatedAPI struct {
	// Group is "" for the core group.
	Group, Version, Resource string
	// RemovedRelease is a minor version such as "1.32", or "" if no removal is planned.
	RemovedRelease string
}

// String is like "flowschemas of flowcontrol.apiserver.k8s.io/v1beta3 (removed in 1.32)".
func (d DeprecatedAPI) String() string {
	name := d.Resource + " of " + path.Join(d.Group, d.Version)
	if d.RemovedRelease == "" {
		return name
	}

	return name + " (removed in " + d.RemovedRelease + ")"
}

// DeprecatedAPIs lists those that this one API server has been asked for since it started, sorted.
func (c *Client) DeprecatedAPIs(ctx context.Context) ([]DeprecatedAPI, error) {
	const action = "read which deprecated APIs are in use"
	ctx, cancel := c.conn.CallContext(ctx)
	defer cancel()

	metrics, err := c.rest().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(ctx)
	if err != nil {
		return nil, c.conn.Failed(action, err)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(metrics))
	if err != nil || len(families) == 0 { // the parser's error would quote the answer
		return nil, c.conn.Failed(action, errNotKubernetes)
	}

	var apis []DeprecatedAPI
	for _, sample := range families["apiserver_requested_deprecated_apis"].GetMetric() {
		labels := map[string]string{}
		for _, label := range sample.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		apis = append(apis, DeprecatedAPI{Group: labels["group"], Version: labels["version"], Resource: labels["resource"], RemovedRelease: labels["removed_release"]})
	}
	slices.SortFunc(apis, func(a, b DeprecatedAPI) int { return strings.Compare(a.String(), b.String()) })

	return slices.Compact(apis), nil // each subresource has a sample
}
