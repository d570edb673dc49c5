package provision

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/steps"
)

// The digest prints two structs of other packages. A new field in either would void every stored approval of create_cluster.
func TestTheDigestOfANewClustersConfigIsAsReleased(t *testing.T) {
	t.Parallel()

	const hashed = `"prod" "https://k8s.example:6443" {"worker" "w-1" "/dev/sda" "r.example/installer:v1.13.9" "v1.35.2" "v1.13.0"}` +
		` {"p1" "labels" "worker" "" "machine: {}"}`

	exec := &steps.Execution{Briefing: intent.Briefing{Cluster: intent.Cluster{Name: "prod"}, Patches: []intent.Patch{
		{ID: "p1", Name: "labels", Role: "worker", Body: "machine: {}"}, {ID: "p2", Role: "controlplane"},
	}}}
	node := intent.Node{Machine: "m1", Role: "worker", Disk: "/dev/sda"}
	inputs := newConfigInputs(exec, node, map[string]string{
		"kubernetes_endpoint": "https://k8s.example:6443", "hostname": "w-1", "image": "r.example/installer:v1.13.9",
		"kubernetes_version": "v1.35.2", "contract": "v1.13.0",
	})

	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(hashed))), inputs.digest(exec, node))
}
