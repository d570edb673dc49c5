package talossim

import (
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/cosi-project/runtime/pkg/resource/typed"
	"github.com/siderolabs/protoenc"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
)

// bootIDType came with Talos 1.14, so machinery has no type for it. It is not registered with the
// decoder either: a client in the same process must see it as it would see a real node's.
const bootIDType = "BootIDs.runtime.talos.dev"

type bootIDSpec struct {
	BootID string `yaml:"bootID" protobuf:"1"`
}

func (s bootIDSpec) DeepCopy() bootIDSpec { return s }

func (s bootIDSpec) MarshalProto() ([]byte, error) { return protoenc.Marshal(&s) }

type bootIDExtension struct{}

func (bootIDExtension) ResourceDefinition() meta.ResourceDefinitionSpec {
	return meta.ResourceDefinitionSpec{Type: bootIDType, DefaultNamespace: runtime.NamespaceName}
}

func bootIDs(n *Node) []resource.Resource {
	md := resource.NewMetadata(runtime.NamespaceName, bootIDType, "boot-id", resource.VersionUndefined)

	return []resource.Resource{typed.NewResource[bootIDSpec, bootIDExtension](md, bootIDSpec{BootID: n.bootID()})}
}
