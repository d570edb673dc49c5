package talossim

import (
	"context"
	"slices"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/role"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var errReadOnly = status.Error(codes.PermissionDenied, "write access is not allowed")

// nodeState is the resource API of the node in each call's context. It stores nothing.
type nodeState struct{}

func (nodeState) Get(ctx context.Context, ptr resource.Pointer, _ ...state.GetOption) (resource.Resource, error) {
	items, err := callOf(ctx).resources(ptr)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(items, func(r resource.Resource) bool { return r.Metadata().ID() == ptr.ID() })
	if i < 0 {
		return nil, inmem.ErrNotFound(ptr)
	}

	return items[i], nil
}

func (nodeState) List(ctx context.Context, kind resource.Kind, opts ...state.ListOption) (resource.List, error) {
	var options state.ListOptions
	for _, opt := range opts {
		opt(&options)
	}
	items, err := callOf(ctx).resources(kind)

	return resource.List{Items: slices.DeleteFunc(items, func(r resource.Resource) bool {
		return !options.IDQuery.Matches(*r.Metadata()) || !options.LabelQueries.Matches(*r.Metadata().Labels())
	})}, err
}

func (nodeState) Create(context.Context, resource.Resource, ...state.CreateOption) error {
	return errReadOnly
}

func (nodeState) Update(context.Context, resource.Resource, ...state.UpdateOption) error {
	return errReadOnly
}

func (nodeState) Destroy(context.Context, resource.Pointer, ...state.DestroyOption) error {
	return errReadOnly
}

// resources lists what the caller may see of a kind, sorted by id.
func (c call) resources(kind resource.Kind) ([]resource.Resource, error) {
	n := c.node
	n.fleet.mu.RLock()
	items, err := c.derive(kind)
	bootedAt := n.bootedAt
	missing := slices.Contains(n.fault.MissingResources, kind.Type())
	n.fleet.mu.RUnlock()
	if err != nil || missing {
		return nil, err
	}
	if kind.Type() == config.MachineConfigType {
		if items, err = machineConfigs(n, idOf(kind)); err != nil {
			return nil, err
		}
	}

	items = slices.DeleteFunc(items, func(r resource.Resource) bool { return r.Metadata().Namespace() != kind.Namespace() })
	slices.SortFunc(items, func(a, b resource.Resource) int { return strings.Compare(a.Metadata().ID(), b.Metadata().ID()) })
	for _, r := range items {
		md := r.Metadata()
		if kind.Type() != config.MachineConfigType { // which counts its own writes
			write{count: 1, at: bootedAt}.describe(r, bootedAt)
		}
		if err := md.SetOwner(controllers[kind.Type()].name); err != nil {
			return nil, err
		}
	}

	return items, nil
}

// idOf is the one id that a request is for, or "" for a list.
func idOf(kind resource.Kind) resource.ID {
	if ptr, ok := kind.(resource.Pointer); ok {
		return ptr.ID()
	}

	return ""
}

func (c call) derive(kind resource.Kind) ([]resource.Resource, error) {
	n := c.node
	definition, known := n.definition(kind.Type())
	switch {
	case !known:
		return nil, status.Errorf(codes.PermissionDenied, "resource type %q is not supported", kind.Type())
	case definition.Sensitivity == meta.Sensitive && !c.roles.Includes(role.Admin), slices.Contains(n.fault.DeniedResources, kind.Type()):
		return nil, errNotAuthorized
	case !slices.Contains(namespaces, kind.Namespace()):
		return nil, status.Errorf(codes.PermissionDenied, "namespace %q is not supported", kind.Namespace())
	case kind.Type() == meta.ResourceDefinitionType:
		return resourceDefinitions(n)
	}
	if ctrl, ok := controllers[kind.Type()]; ok {
		return ctrl.derive(n), nil
	}

	return nil, nil
}
