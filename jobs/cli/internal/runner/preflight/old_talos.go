package preflight

import (
	"fmt"

	"talos-manager/collections/intent"
	"talos-manager/jobs/internal/versions"
)

// TooOld returns a blocker for each node that runs a Talos older than 1.8. One that does not report its version passes.
func TooOld(nodes ...intent.Node) []intent.Blocker {
	var blockers []intent.Blocker

	for _, node := range nodes {
		if versions.CheckTalosAge(node.TalosVersion) != nil {
			blockers = append(blockers, intent.Blocker{Code: intent.TalosTooOld, Machine: node.Machine, Message: fmt.Sprintf(
				"%s runs Talos %s, and this program changes no node older than 1.8: an upgrade there wipes /var and leaves etcd "+
					"unless told not to. Bring it to 1.8 with talosctl upgrade --preserve.", node.Label(), node.TalosVersion)})
		}
	}

	return blockers
}
