package machineconfig_test

import (
	"fmt"
	"runtime/metrics"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/machineconfig"
)

func extraConfig(value string) string {
	return "machine:\n  kubelet:\n    extraConfig: " + value + "\n"
}

func numbered(format string, count int) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, format, i)
	}

	return out.String()
}

func TestAPatchPastALimitIsRefused(t *testing.T) {
	t.Parallel()

	long := strings.Repeat("x", 500_000)
	for _, tc := range []struct{ want, patch string }{
		{"over the limit of 4 MiB", "#" + strings.Repeat("x", machineconfig.MaxPatch)},
		{"over 6 MiB once its aliases", extraConfig("{a: &a " + long + ", b: [" + strings.Repeat("*a,", 20) + "]}")},
		{"over 6 MiB once its aliases", extraConfig("{a: &a !" + long + " x, b: [" + strings.Repeat("*a,", 20) + "]}")},
		{"over 6 MiB once its aliases", extraConfig(strings.Repeat("[", 50) + "'a" + strings.Repeat("\n", 100_000) + "b'" + strings.Repeat("]", 50))},
		{"more than 20,000 keys and values", extraConfig("{a: &a [" + strings.Repeat("x,", 1000) + "], b: [" + strings.Repeat("*a,", 30) + "]}")},
		{"line 3 is nested more than 64 deep", extraConfig(strings.Repeat("{a: ", 70) + strings.Repeat("}", 70))},
		{"nested more than 64 deep", extraConfig("&a [*a]")},
		{"at line 3 has more than 2,000 entries", "machine:\n  sysctls:\n" + numbered("    a%d: b\n", 2001)},
		{"more than 2,000 entries", extraConfig("{<<: [{" + numbered("a%d,", 1500) + "}, {" + numbered("b%d,", 1500) + "}]}")},
		{"more than 200,000 of the marks", extraConfig("[" + strings.Repeat("a,", 200_000) + "]")},
		{"more than 1,000 documents", strings.Repeat("---\n", 1001)},
		{"more than 1000 of ${secret:NAME}", extraConfig(strings.Repeat("${secret:a}", 1001))},
		{"line 4: an expression has at most", "apiVersion: v1alpha1\nkind: LinkAliasConfig\nname: a\nselector: {match: '[1]" + strings.Repeat(".map(x,{x:x})", 28) + "'}"},
		{"%TAG directive", "%TAG ! tag:a,2000:\n---\n" + extraConfig("{}")},
		{"not UTF-8", "\xff\xfe#\x00"},
		{"line 3: a key is repeated", extraConfig("{a: &a k, b: &b k, c: {*a : 1, *b : 2}}")},
	} {
		assert.ErrorContains(t, machineconfig.CheckPatch(tc.patch), tc.want)
	}
}

func TestALargeManifestFitsAndAMistakeBesideItIsNamed(t *testing.T) {
	t.Parallel()

	// Half as large again as Argo CD's, which has its CRDs.
	patch := "cluster:\n  inlineManifests:\n    - name: argocd\n      contents: |\n" + numbered(strings.Repeat(" ", 40)+"field%d: [a, b]\n", 50_000)
	require.NoError(t, machineconfig.CheckPatch(patch))
	assert.ErrorContains(t, machineconfig.CheckPatch(strings.Replace(patch, "contents", "content", 1)), "cluster.inlineManifests.content is not a known field")
}

func FuzzPatch(f *testing.F) {
	for _, patch := range []string{
		"machine: {nodeLabels: &l {a: 1}, nodeAnnotations: {<<: *l, b: }, sysctls: {a: {$patch: delete}}}",
		"machine:\n  network:\n    hostname: a\n    interfaces:\n      - deviceSelector: {physical: true}\n        vlans: [{vlanId: 2, $patch: delete}]\n",
		"machine: {install: {diskSelector: {size: '>= 1GB'}}, ca: {crt: aGk=}, files: [{path: /a, permissions: 0o644, content: \"a\\n\"}]}",
		"cluster:\n  inlineManifests:\n    - name: a\n      contents: |\n        kind: Secret # ${secret:a}\n  apiServer: {extraArgs: {a: [b]}}\n",
		"apiVersion: v1alpha1\nkind: UserVolumeConfig\nname: a\nprovisioning: {diskSelector: {match: disk.size > 1u}, maxSize: 50%}\n",
		"apiVersion: v1alpha1\nkind: NetworkRuleConfig\nname: a\nportSelector: {ports: [1-2], protocol: tcp}\ningress: [{subnet: 127.0.0.0/8}]\n",
		"---\napiVersion: v1alpha1\nkind: HostnameConfig\n$patch: delete\n...\n---\nmachine: {token: '${secret:b}'}\n",
		extraConfig("{a: &a [x,x,x], b: &b [*a,*a,*a], c: [*b,*b,*b], d: !!binary aGk=, ? e : >\n}"),
		"```\n\tmachine:\u00a0{}\n", "- op: add\n", "a: &a [*a]",
	} {
		f.Add(patch)
	}
	const config = "version: v1alpha1\nmachine: {type: worker, sysctls: {a: b}, network: {interfaces: [{interface: eth0}]}}\ncluster: {}\n"

	f.Fuzz(func(t *testing.T, patch string) {
		// Allocation stands in for a timing, which would depend on the machine.
		allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(allocated)
		before := allocated[0].Value.Uint64()
		err := machineconfig.CheckPatch(patch)
		metrics.Read(allocated)
		require.Less(t, allocated[0].Value.Uint64()-before, uint64(512<<20))
		if err != nil {
			return
		}

		// What was saved reaches a runner, which may refuse it but must not be left with a config that it cannot read.
		filled, err := machineconfig.FillSecrets(patch, func(string) (string, error) { return "filled", nil })
		require.NoError(t, err)
		if patched, err := machineconfig.Patch([]byte(config), filled); err == nil {
			_, err = machineconfig.Diff([]byte(config), patched)
			assert.NoError(t, err)
		}
	})
}
