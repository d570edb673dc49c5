package machineconfig_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	talosconfig "github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"github.com/siderolabs/talos/pkg/machinery/config/configpatcher"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/machineconfig"
)

var mergeSeed = flag.Uint64("merge-seed", 1, "the seed of the configs and patches that are compared with Talos's merge")

func TestTheMergeDiffersFromTalosOnlyAsTheManualSays(t *testing.T) {
	t.Parallel()

	g := &generator{Rand: rand.New(rand.NewPCG(*mergeSeed, 0))} //nolint:gosec // it is meant to repeat
	scenarios := wholeDocumentScenarios()

	for _, place := range everyPlace(t) {
		scenarios = append(scenarios, scenariosAt(place, g)...)
	}

	var agreed []scenario

	found := map[string]int{}

	for _, s := range scenarios {
		ours, theirs := byManager(t, s.config, s.patch), byTalos(s.config, s.patch)

		switch {
		case ours == theirs && ours != refusedByManager:
			agreed = append(agreed, s)
		case ours != theirs && s.difference != "" && (ours == s.want || ours != refusedByManager && ours == asTalosReads(s.want)):
			found[s.difference]++
		default:
			t.Errorf("%s\nconfig: %s\npatch: %s\nwe give:\n%s\nTalos gives:\n%s", s.name, s.config, s.patch, ours, theirs)
		}
	}

	t.Logf("%d scenarios, of which %d agree; the others: %v", len(scenarios), len(agreed), found)
	assert.ElementsMatch(t, listedDifferences(t), slices.Collect(maps.Keys(found)), "docs/patches.md must list the differences that there are, and no others")

	// What agrees alone must agree together.
	agreed = slices.DeleteFunc(agreed, func(s scenario) bool { return s.before == nil || s.difference != "" })

	for range 200 {
		config, patches := combine(g, agreed)
		ours := byManager(t, config, patches...)

		require.NotEqual(t, refusedByManager, ours)
		require.Equal(t, byTalos(config, patches...), ours, "config:\n%s\npatches:\n%s", config, strings.Join(patches, "\n\n"))
	}
}

// combine makes one config and two patches from scenarios that touch different fields.
func combine(g *generator, scenarios []scenario) (config string, patches []string) {
	var taken []string

	// The config's documents, and those of each patch, by kind.
	sides := []map[string]object{{"v1alpha1": mainDocument()}, {}, {}}

	for range 16 {
		s := scenarios[g.IntN(len(scenarios))]
		kind, section := s.place.path[0], s.place.path[0]+"."

		if kind == "v1alpha1" {
			section = strings.Join(s.place.path[:min(3, len(s.place.path))], ".") + "."
		}

		overlaps := func(other string) bool { return strings.HasPrefix(other, section) || strings.HasPrefix(section, other) }
		if kind == "HostnameConfig" || slices.ContainsFunc(taken, overlaps) {
			continue
		}

		patch := sides[1+len(taken)%2]
		taken, sides[0][kind], patch[kind] = append(taken, section), union(sides[0][kind], s.before), union(patch[kind], s.change)
	}

	for _, side := range sides {
		var documents []any
		for _, kind := range slices.Backward(slices.Sorted(maps.Keys(side))) {
			documents = append(documents, side[kind])
		}

		if len(documents) > 0 {
			patches = append(patches, asYAML(documents...))
		}
	}

	return patches[0], patches[1:]
}

func byManager(t *testing.T, config string, patches ...string) string {
	t.Helper()

	once, err := machineconfig.Patch([]byte(config), patches...)
	if err != nil {
		return refusedByManager
	}

	assert.Equal(t, string(once), string(patched(t, once, patches...)), "patching again with %s", patches)

	return asTalosReads(string(once))
}

func byTalos(config string, patches ...string) (result string) {
	// Machinery panics on a null in a free-form value.
	defer func() {
		if cause := recover(); cause != nil {
			result = fmt.Sprint("panic: ", cause)
		}
	}()

	var loaded []configpatcher.Patch

	for _, body := range patches {
		patch, err := configpatcher.LoadPatch([]byte(body))
		if err != nil {
			return "unreadable patch: " + err.Error()
		}

		loaded = append(loaded, patch)
	}

	output, err := configpatcher.Apply(configpatcher.WithBytes([]byte(config)), loaded)
	if err != nil {
		return "failed: " + err.Error()
	}

	provider, err := output.Config()
	if err != nil {
		return "failed: " + err.Error()
	}

	return written(provider)
}

// asTalosReads is the same text for configs that mean the same to a node.
func asTalosReads(config string) string {
	provider, err := configloader.NewFromBytes([]byte(config))
	if err != nil {
		return fmt.Sprintf("unreadable: %v in %s", err, config)
	}

	return written(provider)
}

func written(provider talosconfig.Provider) string {
	// A config that was read from bytes would give those back.
	raw, err := provider.Clone().EncodeBytes(encoder.WithComments(encoder.CommentsDisabled))
	if err != nil {
		return "unwritable: " + err.Error()
	}

	return string(raw)
}

func listedDifferences(t *testing.T) (names []string) {
	t.Helper()

	manual, err := os.ReadFile("../../docs/patches.md")
	require.NoError(t, err)

	_, section, _ := strings.Cut(string(manual), "## Differences from talosctl\n")
	section, _, _ = strings.Cut(section, "\n## ")
	_, rows, _ := strings.Cut(section, "|---|---|---|")

	for _, row := range regexp.MustCompile(`(?m)^\| (.*?) \|`).FindAllStringSubmatch(rows, -1) {
		names = append(names, row[1])
	}

	return names
}
