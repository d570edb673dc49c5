package preflight

import (
	"path"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/constants"

	"talos-manager/collections/intent"
)

const (
	filesPath = "machine.files"
	// criPatchFile is always there, and Talos takes it as a resource, of which there can be one.
	criPatchFile = "/etc/" + constants.CRICustomizationConfigPart
)

// FilesNeeded lists the files that the node must have for its next config to boot, and that its running config does not prove it has.
func FilesNeeded(node *Node) []string { return parseNode(node).filesNeeded() }

func (s *parsedNode) filesNeeded() []string {
	var needed []string

	written := append(s.running.texts(filesPath+".path"), criPatchFile)

	for _, file := range s.next.all(filesPath) {
		name, op := file.text("path"), file.text("op")
		if (op == "overwrite" || op == "append") && !slices.Contains(written, name) {
			needed = append(needed, name)
		}

		written = append(written, name)
	}

	return needed
}

// checkFiles applies the rules of Talos's boot task, which its validation does not know. A node that breaks one never starts its services.
func checkFiles(s *parsedNode, all cluster) []issue {
	issues := s.triggeredByBoot(fileFaults)

	for _, name := range s.filesNeeded() {
		exists, known := s.Files[name]

		switch {
		case known && !exists && !s.joins(), s.joins() && isInVar(name):
			issues = append(issues, block(intent.FailsAtBoot, "%s overwrites or appends to %s, which does not exist, so the boot would stop. "+
				"A new file needs op: create, and a path under /var.", filesPath, name))
		// A joining machine does not run its final root file system yet, so the members' configs are better evidence.
		case exists, slices.ContainsFunc(all, func(other *parsedNode) bool { return slices.Contains(other.running.texts(filesPath+".path"), name) }):
		default:
			issues = append(issues, warn(intent.NotChecked, "whether it has %s was not checked. %s needs it, or the boot stops.", name, filesPath))
		}
	}

	return issues
}

func fileFaults(c config) []issue {
	var (
		issues     []issue
		criPatches int
	)

	for _, file := range c.all(filesPath) {
		name, op := file.text("path"), file.text("op")

		switch {
		case !slices.Contains([]string{"create", "overwrite", "append"}, op):
			issues = append(issues, block(intent.FailsAtBoot, "the op of %s in %s must be create, overwrite or append, or the boot stops.", name, filesPath))
		case name == criPatchFile:
			if criPatches++; criPatches > 1 {
				issues = append(issues, block(intent.FailsAtBoot, "%s has %s twice, so the boot would stop. Join them into one.", filesPath, name))
			}
		case op == "create" && !isInVar(name) && path.Dir(name) != constants.ManifestsDirectory:
			issues = append(issues, block(intent.FailsAtBoot, "%s creates %s, and Talos creates files only under /var, so the boot would stop.", filesPath, name))
		}
	}

	return issues
}

func isInVar(name string) bool {
	top, _, _ := strings.Cut(strings.TrimLeft(name, "/"), "/")

	return top == "var"
}
