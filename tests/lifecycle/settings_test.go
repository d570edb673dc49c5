package lifecycle

import (
	"fmt"
	"go/build"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func settingsWith(changes map[string]string) (settings, error) {
	variables := map[string]string{"NETWORK": "127.9.0.0/24", "WIPE": "127.9.0.0/24", "UPGRADE_TO": "1.13.9"}
	maps.Copy(variables, changes)
	environment := []string{"HOME=/nowhere"}
	for name, value := range variables {
		environment = append(environment, variablePrefix+name+"="+value)
	}
	return readSettings(variablesIn(environment))
}

func TestVariablesThatAreRefused(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ name, value, want string }{
		{"WIPE", "", "To consent"},
		{"WIPE", "yes", "To consent"},
		{"WIPE", "127.8.0.0/24", "To consent"},
		{"WIPE", "127.9.0.0/16", "To consent"},
		{"WIPE", "127.9.0.1,127.9.0.2,127.9.0.3", "To consent"},
		{"WIPE", "127.9.0.1,127.9.0.2,127.9.0.3,127.9.0.3", "To consent"},
		{"WIPE", "127.9.0.1,127.9.0.2,127.9.0.3,127.8.0.4", "To consent"},
		{"WIPE", "127.9.0.1,127.9.0.2,127.9.0.3,127.9.0.4,oops", "To consent"},
		{"NETWORK", "", "set TALOS_LIFECYCLE_NETWORK"},
		{"UPGRADE_TO", "", "set TALOS_LIFECYCLE_UPGRADE_TO"},
		{"UPGRADE_TO", "1.13", "a whole release"},
		{"VIP", "127.8.0.9", "must lie in 127.9.0.0/24"},
		{"SKIP", "destroy", `not "destroy"`},
		{"REBOOT", "two", "one or all"},
		{"POLL", "0s", "a positive duration"},
		{"BINARY", "talos-manager", "an absolute path"},
		{"PATCHES", t.TempDir(), "has no .yaml file"},
		{"WIPPE", "yes", "TALOS_LIFECYCLE_WIPPE is not a variable"},
	} {
		_, err := settingsWith(map[string]string{tc.name: tc.value})
		assert.ErrorContains(t, err, tc.want, "%s=%s", tc.name, tc.value)
	}
}

func TestAPatchIsForTheRoleInItsName(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, body := range map[string]string{"all.yaml": "a", "b-controlplane.yml": "ip: 127.9.0.90", "worker.yaml": "c", "README": "d"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(body), 0o600))
	}
	own := []patch{
		{Name: "site-all.yaml", Body: "a"},
		{Name: "site-b-controlplane.yml", Role: controlPlane, Body: "ip: 127.9.0.90"},
		{Name: "site-worker.yaml", Role: worker, Body: "c"},
	}

	s, err := settingsWith(map[string]string{"PATCHES": dir, "VIP": "127.9.0.90"})
	require.NoError(t, err)
	assert.Equal(t, own, s.sitePatches(), "a patch sets the VIP up already")

	s.vip = netip.MustParseAddr("127.9.0.9")
	assert.Equal(t, append(own, patch{Name: "site-vip", Role: controlPlane, Body: fmt.Sprintf(vipPatch, s.vip)}), s.sitePatches())
}

func TestOnlyBlankMachinesThatTheConsentSinglesOutAreChosen(t *testing.T) {
	t.Parallel()
	at := func(host int, lifecycle string) machine {
		return machine{ID: fmt.Sprint(host), Address: netip.AddrFrom4([4]byte{127, 9, 0, byte(host)}), Lifecycle: lifecycle, TalosVersion: "v1.13.8"}
	}
	three := []machine{at(12, "maintenance"), at(1, "provisioned"), at(3, "maintenance"), at(5, "unreachable"), at(2, "maintenance")}
	four := slices.Concat(three, []machine{at(4, "maintenance")})
	five := slices.Concat(four, []machine{at(6, "maintenance")})
	twin, upgraded, twoLinks := at(4, "maintenance"), at(4, "maintenance"), at(4, "maintenance")
	twin.DuplicateUUID, upgraded.TalosVersion, twoLinks.Addresses = true, "v1.13.9", []netip.Addr{netip.MustParseAddr("127.9.0.6")}

	for _, tc := range []struct {
		name      string
		found     []machine
		variables map[string]string
		want      string
	}{
		{"the network's four", four, nil, "2 3 4 12"},
		{"four named ones, in their order", five, map[string]string{"WIPE": "127.9.0.6,127.9.0.4, 127.9.0.3,127.9.0.2"}, "6 4 3 2"},
		{"too few", three, nil, "needs 4 blank machines, and 127.9.0.0/24 has 3"},
		{"too many", five, nil, "has 5 blank machines"},
		{"a member is named", five, map[string]string{"WIPE": "127.9.0.1,127.9.0.2,127.9.0.3,127.9.0.4"}, "127.9.0.1, where no blank machine"},
		{"one is named twice", slices.Concat(three, []machine{twoLinks}), map[string]string{"WIPE": "127.9.0.2,127.9.0.3,127.9.0.4,127.9.0.6"}, "twice"},
		{"a shared UUID", slices.Concat(three, []machine{twin}), nil, "127.9.0.4 shares its UUID"},
		{"nothing to upgrade", slices.Concat(three, []machine{upgraded}), nil, "runs Talos v1.13.9 already"},
		{"the VIP is taken", four, map[string]string{"VIP": "127.9.0.1"}, "is the address of a machine"},
	} {
		s, err := settingsWith(tc.variables)
		require.NoError(t, err, tc.name)
		chosen, err := choose(tc.found, s)
		if err != nil {
			assert.ErrorContains(t, err, tc.want, tc.name)
			assert.Empty(t, chosen, tc.name)
			continue
		}
		var ids []string
		for _, m := range chosen {
			ids = append(ids, m.ID)
		}
		assert.Equal(t, tc.want, strings.Join(ids, " "), tc.name)
	}
}

func TestAWorkFolderServesOnlyTheRunThatBeganInIt(t *testing.T) {
	t.Parallel()
	s, err := settingsWith(map[string]string{"DIR": t.TempDir()})
	require.NoError(t, err)
	first, err := loadProgress(s)
	require.NoError(t, err)
	first.Machines = []string{"a", "b", "c", "d"}
	*first.of("upgrade") = result{Done: true, LeastReady: new(0)}
	require.NoError(t, first.save(s.dir))

	again, err := loadProgress(s)
	require.NoError(t, err)
	assert.Equal(t, first.Machines, again.Machines)
	assert.ErrorIs(t, again.outages(), errOutage, "continuing does not forget an outage")

	other := s
	other.wipe = "127.9.0.1,127.9.0.2,127.9.0.3,127.9.0.4"
	_, err = loadProgress(other)
	assert.ErrorContains(t, err, "give the same, or another folder")

	other.dir = filepath.Dir(s.dir)
	_, err = loadProgress(other)
	assert.ErrorContains(t, err, "neither empty nor the work folder")
}

func TestTheSuiteImportsNothingOfTheProduct(t *testing.T) {
	t.Parallel()
	tagged := build.Default
	tagged.BuildTags = []string{"integration"}
	for dir, want := range map[string][]string{".": {"talos-manager/tests/internal/binary"}, "../internal/binary": {}} {
		pkg, err := tagged.ImportDir(dir, 0)
		require.NoError(t, err)
		ours := slices.DeleteFunc(slices.Concat(pkg.Imports, pkg.TestImports), func(path string) bool { return !strings.HasPrefix(path, "talos-manager/") })
		assert.ElementsMatch(t, want, slices.Compact(ours), dir)
	}
}
