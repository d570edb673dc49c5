package preflight

import (
	"fmt"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/versions"
)

// oldestTalos is the first version whose upgrade keeps EPHEMERAL and the node's place in etcd without being asked to.
// The "-0" lets its pre-releases pass.
const oldestTalos = "v1.8.0-0"

// TooOld returns a blocker for each node that runs a Talos older than 1.8. One that does not tell its version passes.
func TooOld(nodes ...intent.Node) []intent.Blocker {
	var blockers []intent.Blocker

	for _, node := range nodes {
		if versions.Normal(node.TalosVersion) != "" && versions.Compare(node.TalosVersion, oldestTalos) < 0 {
			blockers = append(blockers, intent.Blocker{Code: intent.TalosTooOld, Machine: node.Machine, Message: fmt.Sprintf(
				"%s runs Talos %s, and this program changes no node older than 1.8: an upgrade there wipes /var and leaves etcd "+
					"unless told not to. Bring it to 1.8 with talosctl upgrade --preserve.", node.Label(), node.TalosVersion)})
		}
	}

	return blockers
}
