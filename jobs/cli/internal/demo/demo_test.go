package demo

import (
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/talossim"
)

func TestNetworksAreAlignedAndHoldTheirHosts(t *testing.T) {
	t.Parallel()
	base := netip.MustParseAddr("127.64.0.0")

	networks, blockBits := layOut(base, []int{3, 253, 254, 1, 3000})

	var texts []string
	for _, network := range networks {
		texts = append(texts, network.String())
	}
	assert.Equal(t, []string{"127.64.0.0/24", "127.64.1.0/24", "127.64.2.0/23", "127.64.4.0/24", "127.64.16.0/20"}, texts)
	assert.Equal(t, 19, blockBits)

	networks, blockBits = layOut(base, slices.Repeat([]int{20}, 500))
	assert.Equal(t, "127.65.243.0/24", networks[499].String())
	assert.Equal(t, 15, blockBits)
}

func TestALabMustFitItsBlock(t *testing.T) {
	t.Parallel()
	cfg := LabConfig{Clusters: 2, Nodes: 3, Blank: 1, Block: netip.MustParsePrefix("127.9.0.0/23")}
	require.ErrorContains(t, cfg.Validate(), "needs a /22")

	cfg.Block = netip.MustParsePrefix("127.9.0.0/22")
	require.NoError(t, cfg.Validate())

	require.ErrorContains(t, LabConfig{Clusters: maxClusters, Nodes: maxHosts}.Validate(), "do not fit")
}

func TestALabOfSixHasTwoSchematicsAndReportsItsOutages(t *testing.T) {
	t.Parallel()
	fleet := talossim.New(talossim.Config{})
	defer fleet.Close()
	nodes := LabConfig{Nodes: 6}.members(netip.MustParseAddr("127.64.0.2"))
	cluster, err := fleet.AddCluster(talossim.ClusterSpec{Name: "lab-1", ControlPlanes: nodes[:3], Workers: nodes[3:]})
	require.NoError(t, err)
	workers := cluster.Workers()
	assert.Equal(t, workers[0].Schematic(), workers[1].Schematic())
	assert.NotEqual(t, workers[0].Schematic(), workers[2].Schematic())

	var logged strings.Builder
	log := slog.New(slog.NewTextHandler(&logged, nil))
	logOutcome(log, fleet)
	assert.Empty(t, logged.String())

	workers[0].SetFault(talossim.Fault{Down: true})
	logOutcome(log, fleet)
	assert.Contains(t, logged.String(), "cluster=lab-1 quorum_held=true most_down=1")
}

func TestADemoErasesOnlyWhatADemoWrote(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		files  []string
		erased bool
	}{
		"an earlier demo":               {[]string{markerFile, summaryFile, talosconfigFile}, true},
		"a talosconfig of someone's":    {[]string{talosconfigFile}, false},
		"an earlier demo and some note": {[]string{markerFile, talosconfigFile, "notes.txt"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for _, file := range tc.files {
				require.NoError(t, os.WriteFile(filepath.Join(dir, file), nil, 0o600))
			}

			err := resetDir(dir)

			if tc.erased {
				require.NoError(t, err)
				assert.NoFileExists(t, filepath.Join(dir, talosconfigFile))
				return
			}
			require.ErrorContains(t, err, "not from a demo")
			for _, file := range tc.files {
				assert.FileExists(t, filepath.Join(dir, file))
			}
		})
	}
}
