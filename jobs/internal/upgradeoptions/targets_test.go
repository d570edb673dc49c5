package upgradeoptions

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
)

func running(versions ...string) (list []string) {
	for _, version := range versions {
		list = withVersion(list, version)
	}

	return list
}

// verdict is what is expected of the first target whose version matches the key.
type verdict struct {
	allowed, suggested bool
	reason             string
}

func TestTargetsFollowTheRulesOfAnUpgrade(t *testing.T) {
	t.Parallel()

	for name, c := range map[string]struct {
		offer intent.Choices
		want  map[string]verdict
	}{
		"Talos goes one minor at a time": {
			clusterVersions{talos: running("v1.12.6"), kubernetes: running("v1.34.3")}.talosChoices(),
			map[string]verdict{`^v1\.12\.`: {true, true, "^$"}, `^v1\.13\.`: {true, false, "^$"}, `^v1\.14\.`: {reason: "upgrade to v1.13, then"}},
		},
		"an unfinished Talos upgrade comes first": {
			clusterVersions{talos: running("v1.13.2", "v1.12.6", "", "v1.13.2"), kubernetes: running("v1.34.3")}.talosChoices(),
			map[string]verdict{`^v1\.12\.`: {reason: "never goes down"}, `^v1\.13\.2$`: {true, true, "^$"}},
		},
		"one old kubelet holds Talos back": {
			clusterVersions{talos: running("v1.13.9"), kubernetes: running("v1.32.0", "v1.31.4")}.talosChoices(),
			map[string]verdict{`^v1\.14\.`: {reason: "does not support Kubernetes v1.31.4"}},
		},
		"an unknown Talos needs an acknowledgement": {
			clusterVersions{talos: running("v1.98.0", "v1.99.0"), kubernetes: running("v1.37.0")}.talosChoices(),
			map[string]verdict{`^v1\.99\.0$`: {true, true, "acknowledge_unknown"}},
		},
		"a Talos older than 1.8 is offered no upgrade": {
			clusterVersions{talos: running("v1.7.5", "v1.7.7"), kubernetes: running("v1.29.3")}.talosChoices(),
			map[string]verdict{`^v1\.7\.7$`: {reason: "older than Talos 1.8"}, `^v1\.8\.`: {reason: "older than Talos 1.8"}},
		},
		"nor is its Kubernetes": {
			clusterVersions{talos: running("v1.7.7"), kubernetes: running("v1.29.3")}.kubernetesChoices(),
			map[string]verdict{`^v1\.30\.`: {reason: "older than Talos 1.8"}},
		},
		"the oldest Talos bounds Kubernetes": {
			clusterVersions{talos: running("v1.12.6", "v1.13.9"), kubernetes: running("1.33.2")}.kubernetesChoices(),
			map[string]verdict{`^v1\.34\.`: {true, true, "^$"}, `^v1\.35\.`: {true, false, "^$"}, `^v1\.36\.`: {reason: "Talos v1.12.6"}},
		},
		"so does the ceiling": {
			clusterVersions{talos: running("v1.13.9"), kubernetes: running("v1.33.2"), ceiling: "1.34"}.kubernetesChoices(),
			map[string]verdict{`^v1\.34\.`: {true, true, "^$"}, `^v1\.35\.`: {reason: "ceiling"}},
		},
		"an unfinished Kubernetes upgrade comes first": {
			clusterVersions{talos: running("v1.13.9"), kubernetes: running("v1.34.3", "v1.33.2")}.kubernetesChoices(),
			map[string]verdict{`^v1\.34\.0$`: {reason: "cannot go down"}, `^v1\.34\.3$`: {true, true, "^$"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			for pattern, want := range c.want {
				i := slices.IndexFunc(c.offer.Targets, func(target intent.Target) bool { return regexp.MustCompile(pattern).MatchString(target.Version) })
				require.NotEqual(t, -1, i, "%s in %v", pattern, c.offer.Targets)

				target := c.offer.Targets[i]
				assert.Equal(t, want.allowed, target.Allowed, target)
				assert.Equal(t, want.suggested, target.Suggested, target)
				assert.Regexp(t, want.reason, target.Reason)
			}
		})
	}
}
