package preflight_test

import (
	"testing"

	"talos-manager/collections/intent"
)

func password(text string) string {
	return `{kind: RegistryAuthConfig, name: registry.example, password: "` + text + `"}`
}

func TestAPlaceholderThatNobodyFilledBlocks(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "a variable", blocks: intent.UnfilledPlaceholder, says: "RegistryAuthConfig.password holds a variable",
			arrange: func(f *fleet) { f.members().get(password("${hush_TOKEN}")) },
		},
		{
			name: "a variable with a default, within other text", blocks: intent.UnfilledPlaceholder,
			arrange: func(f *fleet) {
				f.cp().gets(`{kind: ExtensionServiceConfig, name: a, environment: ["KEY=hush${KEY:-none}"]}`)
			},
		},
		{
			name: "a variable without braces", blocks: intent.UnfilledPlaceholder,
			arrange: func(f *fleet) { f.cp().gets(password("$PULL_TOKEN")) },
		},
		{
			name: "a 1Password reference", blocks: intent.UnfilledPlaceholder,
			arrange: func(f *fleet) { f.cp().gets(password("op://vault/hush/password")) },
		},
		{
			name: "a SOPS value", blocks: intent.UnfilledPlaceholder,
			arrange: func(f *fleet) { f.cp().gets(password("ENC[AES256_GCM,data:hush,type:str]")) },
		},
		{
			name: "a vals reference", blocks: intent.UnfilledPlaceholder,
			arrange: func(f *fleet) { f.cp().gets(password("ref+vault://hush")) },
		},
		{
			name: "a template", blocks: intent.UnfilledPlaceholder, says: "machine.network.hostname",
			arrange: func(f *fleet) { f.cp().gets(`machine: {network: {hostname: "{{ .Node.Host }}"}}`) },
		},
		{
			name: "a whole file that is still encrypted", blocks: intent.UnfilledPlaceholder,
			arrange: func(f *fleet) {
				f.cp().gets(`machine: {files: [{op: create, path: /var/a, content: "ENC[AES256_GCM,data:hush]"}]}`)
			},
		},
		{
			name: "the path of a file", blocks: intent.UnfilledPlaceholder,
			arrange: func(f *fleet) { f.cp().gets(`machine: {files: [{op: create, path: "/var/${NAME}", content: a}]}`) },
		},
		{
			name: "on a new node", blocks: intent.UnfilledPlaceholder,
			arrange: func(f *fleet) { f.add("worker", password("${TOKEN}")) },
		},
		{name: "inside a file", arrange: func(f *fleet) {
			f.cp().gets(`machine: {files: [{op: create, path: /var/a, content: "echo ${HOME} {{ a }} op://x"}]}`)
		}},
		{name: "inside an extension's file", arrange: func(f *fleet) {
			f.cp().gets(`{kind: ExtensionServiceConfig, name: a, configFiles: [{content: "${A}", mountPath: /a}]}`)
		}},
		{name: "inside a pod", arrange: func(f *fleet) {
			f.cp().gets(`machine: {pods: [{spec: {containers: [{args: [sh, -c, "echo ${HOME}"]}]}}]}`)
		}},
		{name: "Kubernetes's own", arrange: func(f *fleet) {
			f.cp().gets(`cluster: {apiServer: {extraArgs: {external-hostname: "$(POD_IP)"}}}`)
		}},
		{name: "Talos's own", arrange: func(f *fleet) {
			f.cp().gets(`machine: {install: {extraKernelArgs: ["talos.config=https://a.example/?u=${uuid}&m=${mac}"]}}`)
		}},
		{name: "a password with a dollar and a brace", arrange: func(f *fleet) {
			f.cp().gets(password("$2y$10$a{b}$Z"))
		}},
		{name: "what a node has lived with", arrange: func(f *fleet) {
			f.cp().runs(password("${A}")).gets(`machine: {sysctls: {a: b}}`)
			f.add("worker", password("${A}"))
		}},
	})
}
