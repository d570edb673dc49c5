package talossim

import (
	"context"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// imageStore is one namespace of one of a node's two containerds. None sees the images of another.
type imageStore struct {
	driver    common.ContainerDriver
	namespace common.ContainerdNamespace
}

// storedImage is a name under which a node holds an image.
type storedImage struct {
	store imageStore
	name  string
}

func storeOf(driver common.ContainerDriver, namespace common.ContainerdNamespace) (imageStore, error) {
	switch {
	case namespace != common.ContainerdNamespace_NS_CRI && namespace != common.ContainerdNamespace_NS_SYSTEM:
		return imageStore{}, status.Errorf(codes.InvalidArgument, "invalid containerd namespace %s", namespace)
	case namespace == common.ContainerdNamespace_NS_CRI && driver != common.ContainerDriver_CRI:
		return imageStore{}, status.Error(codes.InvalidArgument, "cannot use CRI namespace with containerd driver")
	default:
		return imageStore{driver, namespace}, nil
	}
}

// pull asks the registry only for an image that the node lacks. It is no mutation.
func pull(ctx context.Context, driver common.ContainerDriver, namespace common.ContainerdNamespace, image string) error {
	store, err := storeOf(driver, namespace)
	if err != nil {
		return err
	}
	n := callOf(ctx).node
	n.fleet.mu.Lock()
	defer n.fleet.mu.Unlock()

	if n.images[storedImage{store, image}] != "" {
		return nil
	}
	if !n.fleet.publishes(image) {
		return status.Errorf(codes.NotFound, "error pulling image: %s", errImageNotFound(image))
	}
	if n.images == nil {
		n.images = map[storedImage]string{}
	}
	n.images[storedImage{store, image}], n.images[storedImage{store, pinned(image)}] = image, image

	return nil
}

// ImagePull is the older API: nodes before 1.13 have no other.
func (machineService) ImagePull(ctx context.Context, req *machine.ImagePullRequest) (*machine.ImagePullResponse, error) {
	return &machine.ImagePullResponse{Messages: []*machine.ImagePull{{}}}, pull(ctx, common.ContainerDriver_CRI, req.GetNamespace(), req.GetReference())
}

type imageService struct {
	machine.UnimplementedImageServiceServer
}

func (imageService) Pull(req *machine.ImageServicePullRequest, stream grpc.ServerStreamingServer[machine.ImageServicePullResponse]) error {
	ctx, image := stream.Context(), req.GetImageRef()
	if err := checkServes(ctx, machine.ImageService_ServiceDesc.ServiceName); err != nil {
		return err
	}
	if err := pull(ctx, req.GetContainerd().GetDriver(), req.GetContainerd().GetNamespace(), image); err != nil {
		return err
	}
	if err := stream.Send(&machine.ImageServicePullResponse{Response: &machine.ImageServicePullResponse_PullProgress{
		PullProgress: &machine.ImageServicePullProgress{
			LayerId:  seed(image).hex("layer", 6),
			Progress: &machine.ImageServicePullLayerProgress{Status: machine.ImageServicePullLayerProgress_EXTRACT_COMPLETE},
		},
	}}); err != nil {
		return err
	}

	return stream.Send(&machine.ImageServicePullResponse{Response: &machine.ImageServicePullResponse_Name{Name: pinned(image)}})
}

// checkServes refuses the image and lifecycle services on a node that is too old to have them.
func checkServes(ctx context.Context, service string) error {
	if answer(ctx, func(n *Node) uint64 { return n.release.minor }) < minorLifecycleAPI {
		return status.Errorf(codes.Unimplemented, "unknown service %s", service)
	}

	return nil
}
