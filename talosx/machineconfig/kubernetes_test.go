package machineconfig_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/machineconfig"
)

const bareConfig = "version: v1alpha1\nmachine:\n  type: controlplane\n"

func TestAComponentsVersionIsSetWhereItsImageIs(t *testing.T) {
	t.Parallel()

	for name, tc := range map[string]struct {
		more      string
		component machineconfig.Component
		want      string
	}{
		"a default image":        {"", machineconfig.Scheduler, "registry.k8s.io/kube-scheduler:v1.35.2"},
		"a mirror with a port":   {"cluster:\n  proxy:\n    image: mirror.example:5000/proxy:v1.34.1\n", machineconfig.Proxy, "mirror.example:5000/proxy:v1.35.2"},
		"a flavour and a digest": {"  kubelet:\n    image: r.example/kubelet:v1.34.1-slim@sha256:ab\n", machineconfig.Kubelet, "r.example/kubelet:v1.35.2-slim"},
		"a document of its own": {
			"---\napiVersion: v1alpha1\nkind: KubeAPIServerConfig\nimage: r.example/api:v1.34.1\n", machineconfig.APIServer, "r.example/api:v1.35.2",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const unknown = "---\napiVersion: v1alpha1\nkind: Future # kept\n"

			changed, image, err := machineconfig.SetComponentVersion([]byte(bareConfig+tc.more+unknown), tc.component, "1.35.2")
			require.NoError(t, err)
			setting, err := machineconfig.ReadComponent(changed, tc.component)
			require.NoError(t, err)

			assert.Equal(t, tc.want, image)
			assert.Equal(t, machineconfig.ComponentSetting{Image: tc.want}, setting)
			assert.Equal(t, "v1.35.2", machineconfig.ImageVersion(image))
			assert.Equal(t, 1, strings.Count(string(changed), "image:"))
			assert.Contains(t, string(changed), unknown)
			assert.Equal(t, tc.more != "", machineconfig.SetsComponentImage(bareConfig+tc.more))
		})
	}
}

func TestAComponentIsDisabledInEitherForm(t *testing.T) {
	t.Parallel()

	for more, want := range map[string]bool{
		"": false,
		"cluster:\n  proxy:\n    disabled: false\n":                          false,
		"cluster:\n  proxy:\n    disabled: true\n":                           true,
		"---\napiVersion: v1alpha1\nkind: KubeProxyConfig\n":                 false,
		"---\napiVersion: v1alpha1\nkind: KubeProxyConfig\nenabled: false\n": true,
	} {
		setting, err := machineconfig.ReadComponent([]byte(bareConfig+more), machineconfig.Proxy)
		require.NoError(t, err)
		assert.Equal(t, want, setting.Disabled, more)
	}
}

func TestAnImageWithoutATagHasNoVersion(t *testing.T) {
	t.Parallel()

	for _, image := range []string{"", "sha256:ab12", "r.example:5000/kubelet", "r.example/kubelet@sha256:ab12"} {
		assert.Empty(t, machineconfig.ImageVersion(image), image)
	}
}
