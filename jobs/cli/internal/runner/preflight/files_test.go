package preflight_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/preflight"
)

const criFile = "/etc/cri/conf.d/20-customization.part"

// files takes entries like "create /var/a".
func files(entries ...string) string {
	for i, entry := range entries {
		op, path, _ := strings.Cut(entry, " ")
		entries[i] = fmt.Sprintf(`{op: %q, path: %s, content: hush}`, op, path)
	}

	return "machine: {files: [" + strings.Join(entries, ", ") + "]}"
}

func TestFilesKeepToTheRulesOfTheBoot(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "created outside /var", blocks: intent.FailsAtBoot, says: "creates /etc/motd",
			arrange: func(f *fleet) { f.cp().gets(files("create /etc/motd")) },
		},
		{
			name: "created in a folder that only begins like /var", blocks: intent.FailsAtBoot,
			arrange: func(f *fleet) { f.cp().gets(files("create /variable/a")) },
		},
		{
			name: "with no op", blocks: intent.FailsAtBoot, says: "must be create, overwrite or append",
			arrange: func(f *fleet) { f.cp().gets(files(" /var/a")) },
		},
		{
			name: "containerd's file twice", blocks: intent.FailsAtBoot, says: "twice",
			arrange: func(f *fleet) { f.cp().gets(files("create "+criFile, "create "+criFile)) },
		},
		{
			name: "overwritten, and not there", blocks: intent.FailsAtBoot, says: "does not exist",
			arrange: func(f *fleet) {
				f.cp().gets(files("overwrite /etc/nope.conf")).Files = map[string]bool{"/etc/nope.conf": false}
			},
		},
		{
			name: "appended to under the empty /var of a new node", blocks: intent.FailsAtBoot,
			arrange: func(f *fleet) { f.add("worker", files("append /var/a")) },
		},
		{
			name: "taken live by Talos 1.14, and set off by an upgrade", blocks: intent.FailsAtBoot,
			arrange: func(f *fleet) { f.cp().runs(files("create /etc/motd")).upgrades("v1.13.10", plainImage) },
		},
		{
			name: "overwritten, where the node does not tell", warns: intent.NotChecked, says: "/etc/nfsmount.conf",
			arrange: func(f *fleet) { f.cp().gets(files("overwrite /etc/nfsmount.conf")) },
		},
		{name: "overwritten, and there", arrange: func(f *fleet) {
			f.cp().gets(files("overwrite /etc/nfsmount.conf")).Files = map[string]bool{"/etc/nfsmount.conf": true}
		}},
		{name: "overwritten on a new node as on the members", arrange: func(f *fleet) {
			f.members().run(files("overwrite /etc/nfsmount.conf"))
			f.add("worker", files("overwrite /etc/nfsmount.conf"))
		}},
		{name: "the usual ones", arrange: func(f *fleet) {
			f.members().get(files("create /var/a", "append /var/a", "create "+criFile, "create /etc/kubernetes/manifests/a.yaml"))
		}},
	})
}

func TestOnlyFilesThatNothingProvesAreAskedFor(t *testing.T) {
	t.Parallel()

	n := newFleet().cp().runs(files("overwrite /etc/old")).gets(files("overwrite /etc/old", "append /etc/new", "create /var/a", "overwrite "+criFile))

	assert.Equal(t, []string{"/etc/new"}, preflight.FilesNeeded(n.Node))
}
