package versions

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachTalosVersionSupportsSixKubernetesMinors(t *testing.T) {
	t.Parallel()

	for minor, first := range map[int]int{8: 26, 9: 27, 10: 28, 11: 29, 12: 30, 13: 31, 14: 32} {
		talos := fmt.Sprintf("v1.%d.4", minor)
		for offset, want := range map[int]Support{-1: Unsupported, 0: Supported, 5: Supported, 6: Unsupported} {
			kubernetes := fmt.Sprintf("v1.%d.3", first+offset)
			assert.Equal(t, want, KubernetesOn(talos, kubernetes), "%s on %s", kubernetes, talos)
		}
	}

	assert.Equal(t, Supported, KubernetesOn("1.14.0-rc.1", "1.32.0-alpha.1+build"))
}

func TestWhatTheTableLacksIsUnknownNotUnsupported(t *testing.T) {
	t.Parallel()

	for _, pair := range [][2]string{{"v1.15.0", "v1.36.0"}, {"v2.0.0", "v1.36.0"}, {"v1.1.0", "v1.24.0"}, {"", "v1.35.0"}, {"v1.13.9", "latest"}} {
		assert.Equal(t, Unknown, KubernetesOn(pair[0], pair[1]), pair)
	}
}

func TestVersionsAreOrderedByNumber(t *testing.T) {
	t.Parallel()

	assert.Negative(t, Compare("v1.9.6", "1.10.0"))
	assert.Negative(t, Compare("v1.14.0-rc.1", "v1.14.0"))
	assert.Negative(t, Compare("latest", "v0.0.0"))
	assert.Zero(t, Compare("v1.35.2+build", "1.35.2\n"))
}

func TestTheFormsOfAVersion(t *testing.T) {
	t.Parallel()

	type forms struct {
		normal, minor, final string
		isMinor, isRelease   bool
	}

	for text, want := range map[string]forms{
		" 1.13.9\n":        {"v1.13.9", "v1.13", "v1.13.9", false, true}, //nolint:gocritic // the spaces are the case
		"v1.14.0-rc.1+arm": {"v1.14.0-rc.1", "v1.14", "v1.14.0", false, true},
		"v1.34":            {"v1.34.0", "v1.34", "v1.34.0", true, false},
		"1":                {"v1.0.0", "v1.0", "v1.0.0", false, false},
		"":                 {},
		"latest":           {},
		"1.34.":            {},
		"1.034.1":          {},
		"1.34-rc.1":        {},
		"1.34.1.2":         {},
	} {
		assert.Equal(t, want, forms{Normal(text), MajorMinor(text), WithoutPrerelease(text), IsMinor(text), IsRelease(text)}, "%q", text)
	}
}

func TestTalosGoesUpOneMinorAtATime(t *testing.T) {
	t.Parallel()

	for _, to := range []string{"v1.12.6", "1.12.11", "v1.13.0-rc.1", "v1.13.9"} {
		assert.NoError(t, CheckTalosStep("v1.12.6", to), to)
	}

	for to, want := range map[string]string{
		"v1.12.5":      "never goes down",
		"v1.12.6-rc.1": "never goes down",
		"v1.15.2":      "upgrade to v1.13, then to v1.14, then to v1.15.2",
		"v1.130.0":     "118 minor versions",
		"v2.0.0":       "knows no way",
		"latest":       "not a Talos version",
	} {
		assert.ErrorContains(t, CheckTalosStep("v1.12.6", to), want, to)
	}
}

func TestNoUpgradeStartsFromATalosOlderThanOneEight(t *testing.T) {
	t.Parallel()

	for _, to := range []string{"v1.7.7", "v1.8.4"} {
		assert.ErrorContains(t, CheckTalosStep("v1.7.5", to), "older than Talos 1.8", to)
	}

	assert.NoError(t, CheckTalosStep("v1.8.0-beta.1", "v1.8.4"))
}

func TestTheTalosTargetsAreTheNewerKnownReleases(t *testing.T) {
	t.Parallel()

	assert.Equal(t, []string{"v1.12.11", "v1.13.9", "v1.14.0"}, TalosTargets("v1.12.6"))
	assert.Empty(t, TalosTargets("v1.14.0"))
	assert.Empty(t, TalosTargets(""))
}
