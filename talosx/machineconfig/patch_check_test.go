package machineconfig_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/talosx/machineconfig"
)

func TestARefusedPatchIsToldItsCause(t *testing.T) {
	t.Parallel()

	const document = "apiVersion: v1alpha1\nkind: "

	for body, want := range map[string]string{
		"```yaml\nmachine: {token: hunter2}\n```\n":                      "line 1: remove the Markdown fence",
		"Try this:\n\n```\nmachine: {}\n```\n":                           "line 3: remove the Markdown fence",
		"machine:\n<<<<<<< HEAD\n  token: hunter2\n=======\n":            "line 2: a Git merge conflict",
		"machine:\n\ttoken: hunter2\n":                                   "line 2 is indented with a tab",
		"machine:\n  type: worker\n\ttoken: hunter2\n":                   "line 3 is indented with a tab",
		"machine:\n\u00a0\u00a0token: hunter2\n":                         "line 2 has a no-break space (U+00A0)",
		"machine:\n  token:\u00a0hunter2\n":                              "line 2 has a no-break space",
		"machine:\n  type: worker\n  token:\u00a0hunter2\n":              "line 3 has a no-break space",
		"machine:\n  sysctls:\n    \u00a0vm.swappiness: 1\n":             "line 3 has a no-break space",
		"machine:\n  install:\n    disk: /dev/sda\u00a0\n":               "line 3 has a no-break space",
		"\u200bmachine:\n  token: hunter2\n":                             "line 1 has a zero-width space (U+200B)",
		"cluster:\n  proxy:\n    $$patch: delete\n":                      "line 3: `$$patch` is how talhelper",
		"machine:\n  nodeLabels:\n    $$patch: delete\n":                 "write `$patch: delete`",
		"machine: {token: 'ENC[AES256_GCM,data:hunter2]'}\nsops: {a: b}": "encrypted with SOPS",
		document + "KubeletConfig\nimage: hunter2":                       "KubeletConfig is a document of Talos 1.14",
		document + "KubeProxyConfig\n$patch: delete":                     "KubeProxyConfig is a document of Talos 1.14",
		document + "ResolverConfig\nhostDNS: {enabled: true}":            "ResolverConfig.hostDNS is a field of Talos 1.14",
		document + "ResolverConfig\nnameservers: [{protocol: DoT}]":      "ResolverConfig.nameservers.protocol is a field of Talos 1.14",
		document + "VolumeConfig\nname: a\ntrim: {$patch: delete}":       "VolumeConfig.trim is a field of Talos 1.14",
		document + "ResolverConfig\nhostDns: {}":                         "ResolverConfig.hostDns is not a known field",

		// The tab in the file's text is not what is wrong.
		"machine:\n  files:\n  - content: |\n      a\n      \tb\n\n\n  token: [hunter2\n": "not valid YAML",
	} {
		err := machineconfig.CheckPatch(body)
		if assert.ErrorContains(t, err, want, body) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestTextMayHoldWhatAPatchMayNot(t *testing.T) {
	t.Parallel()

	assert.NoError(t, machineconfig.CheckPatch("machine:\n  nodeAnnotations: {a: \"\u00a0\", b: 10\u00a0km}\n"+
		"  files:\n    - content: |\n        ```\n        \t$$patch:\u00a0delete\n"))
}
