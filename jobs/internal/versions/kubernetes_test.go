package versions_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/jobs/internal/versions"
)

func TestTheKubernetesPathHasOneReleaseAMinor(t *testing.T) {
	t.Parallel()

	path, err := versions.KubernetesPath("v1.32.4", "1.35.2", []string{"1.34.3"})
	require.NoError(t, err)
	assert.Equal(t, []string{"v1.33.0", "v1.34.3", "v1.35.2"}, path)

	path, err = versions.KubernetesPath("v1.35.0", "v1.35.2", nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"v1.35.2"}, path)

	for reason, via := range map[string][]string{
		"not a Kubernetes release": {"1.34"}, "not of a minor version before": {"1.35.0"}, "two releases": {"1.34.1", "1.34.2"},
	} {
		_, err = versions.KubernetesPath("v1.33.0", "v1.35.2", via)
		assert.ErrorContains(t, err, reason)
	}
}

func TestAKubernetesTargetIsHeldToTalosAndTheCeiling(t *testing.T) {
	t.Parallel()

	for _, tc := range []struct{ running, target, ceiling, talos, reason string }{
		{"v1.33.2", "v1.34.9", "1.34", "v1.13.9", ""},
		{"v1.36.0", "v1.37.0", "", "v1.14.0", ""},
		{"v1.36.0", "v1.38.0", "", "v1.15.0", ""},
		{"v1.33.2", "v1.34.9", "v1.34.3", "v1.13.9", "above the cluster's ceiling"},
		{"v1.33.2", "v1.34.9", "newest", "v1.13.9", "is not a version"},
		{"v1.36.0", "v1.37.0", "", "v1.13.9", "no further than v1.36"},
		{"v1.33.2", "v1.33.1", "", "v1.13.9", "cannot go down"},
		{"v1.33.2", "1.34", "", "v1.13.9", "not a Kubernetes release"},
		{"", "v1.34.1", "", "v1.13.9", "cannot be read"},
	} {
		if err := versions.CheckKubernetesTarget(tc.running, tc.target, tc.ceiling, tc.talos); tc.reason == "" {
			assert.NoError(t, err, tc)
		} else {
			assert.ErrorContains(t, err, tc.reason, tc)
		}
	}
}
