package fleetplan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/fleet/fleetfile"
)

func TestAnExportPlansNoChangeAndSaysWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	const uuid, placeholder = "4c4c4544-0042-3510-8052-b4c04f4b4e32", "03000200-0400-0500-0006-000700080009"

	for _, tc := range []struct {
		name             string
		setup            func(*Fleet)
		has, lacks, note string
	}{
		{"a member is named by its UUID", func(f *Fleet) { f.machine("w-1").UUID = uuid }, uuid, "w-1", ""},
		{"but not by a placeholder", func(f *Fleet) { f.machine("w-1").UUID = placeholder }, "hostname: w-1", placeholder, ""},
		{"nor by a shared one", func(f *Fleet) { f.machine("w-1").UUID, f.machine("w-2").UUID = uuid, uuid }, "hostname: w-1", uuid, ""},
		{"a leaving member", func(f *Fleet) {
			f.machine("w-2").Status = collections.Leaving
			f.addIntent("i", intent.RemoveNode, intent.Pending, "w-2")
		}, "w-1", "w-2", ""},
		{"an open upgrade", func(f *Fleet) { f.addIntent("i", intent.UpgradeTalos, intent.Pending).Params.Version = "v1.12.6" }, "v1.12.6", "v1.11.5", ""},
		{"mixed versions", func(f *Fleet) { f.machine("w-1").TalosVersion = "v1.12.6" }, "kubernetes_version", "talos_version", "v1.11.5 and v1.12.6"},
		{"a patch with a secret", func(f *Fleet) {
			f.addTierPatch()
			f.patches = append(f.patches, patch{Named: nameAndID("join"), Cluster: "prod", Body: "machine: {token: abcdef.0123456789abcdef}"})
		}, "members", "patches", "machine.token in the patch join is a secret"},
		{"a viewer's cluster", func(f *Fleet) { f.clusters[0].Access = collections.LevelViewer }, "members", "patches", "only its editors"},
		{"teams with one name", func(f *Fleet) { f.teams = []team{{owned: mine("twins")}, {owned: mine("Twins")}} }, "rack", "teams", "the same name"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			f := given(tc.setup)
			file, notes := Export(f)
			var text strings.Builder
			require.NoError(t, fleetfile.Write(&text, file))

			assert.Contains(t, text.String(), tc.has)
			assert.NotContains(t, text.String(), tc.lacks)
			assert.Equal(t, tc.note == "", len(notes) == 0, notes)
			assert.Contains(t, strings.Join(notes, "\n"), tc.note)
			assert.Empty(t, titles(mustDecide(t, f, text.String(), prune)))
		})
	}
}
