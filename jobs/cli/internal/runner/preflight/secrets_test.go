package preflight_test

import (
	"strings"
	"testing"

	"talos-manager/collections/intent"
)

func encryptionDocument(key string) string {
	return `{kind: KubeEtcdEncryptionConfig, config: {resources: [{providers: [{secretbox: {keys: [{secret: ` + key + `}]}}]}]}}`
}

func TestNoSecretOfTheClusterIsErasedOrReplaced(t *testing.T) {
	t.Parallel()

	var scenarios []scenario

	for _, path := range []string{
		"machine.token", "machine.ca.crt", "machine.ca.key", "cluster.id", "cluster.secret", "cluster.token", "cluster.ca.crt", "cluster.ca.key",
		"cluster.secretboxEncryptionSecret", "cluster.aggregatorCA.crt", "cluster.aggregatorCA.key", "cluster.serviceAccount.key",
		"cluster.etcd.ca.crt", "cluster.etcd.ca.key",
	} {
		for _, value := range []string{`""`, "~", "hush-other"} {
			part := strings.ReplaceAll(path, ".", ": {") + ": " + value + strings.Repeat("}", strings.Count(path, "."))
			scenarios = append(scenarios, scenario{
				name: part, blocks: intent.SecretsChanged, says: path + " would be removed or replaced",
				arrange: func(f *fleet) { f.members().get(part) },
			})
		}
	}

	judge(t, scenarios)
}

func TestSecretsAreComparedAcrossTheCluster(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "a new worker of another cluster", blocks: intent.SecretsChanged, says: "machine.token would not be the same as on cp-1",
			arrange: func(f *fleet) { f.add("worker", `machine: {token: hush-other}`) },
		},
		{
			name: "a new control plane without the key to the Secrets", blocks: intent.SecretsChanged,
			arrange: func(f *fleet) { f.add("controlplane", `cluster: {secretboxEncryptionSecret: ~}`) },
		},
		{
			name: "a second encryption key on one control plane", blocks: intent.SecretsChanged, says: "cp-2 and cp-3",
			arrange: func(f *fleet) { f.cp().gets(`cluster: {aescbcEncryptionSecret: hush-aes}`) },
		},
		{
			name: "an encryption key replaced in a document of Talos 1.14", blocks: intent.SecretsChanged, says: "KubeEtcdEncryptionConfig",
			arrange: func(f *fleet) {
				f.controlPlanes.run(`cluster: {secretboxEncryptionSecret: ~}`, encryptionDocument("hush-secretbox"))
				f.controlPlanes.get(encryptionDocument("hush-other"))
			},
		},
		{name: "a second encryption key on all", arrange: func(f *fleet) {
			f.controlPlanes.get(`cluster: {aescbcEncryptionSecret: hush-aes}`)
		}},
		{name: "an erased key put back", arrange: func(f *fleet) {
			f.cp().runs(`cluster: {secretboxEncryptionSecret: ""}`).gets(`cluster: {secretboxEncryptionSecret: hush-secretbox}`)
		}},
		{name: "a stray token set right", arrange: func(f *fleet) {
			f.worker().runs(`machine: {token: hush-stray}`).gets(`machine: {token: hush-machine-token}`)
		}},
		{name: "a stray token that stays", arrange: func(f *fleet) {
			f.worker().runs(`machine: {token: hush-stray}`).gets(`machine: {sysctls: {a: b}}`)
		}},
		{name: "a worker that drops what only control planes need", arrange: func(f *fleet) {
			f.worker().runs(`cluster: {secretboxEncryptionSecret: hush-secretbox}`).gets(`cluster: {secretboxEncryptionSecret: ~}`)
		}},
		{name: "a key moved to its own document", arrange: func(f *fleet) {
			f.controlPlanes.get(`cluster: {secretboxEncryptionSecret: ~}`, encryptionDocument("hush-secretbox"))
		}},
		{name: "a key moved out of base64", arrange: func(f *fleet) {
			f.controlPlanes.run(`cluster: {serviceAccount: {key: LS0tLS1CRUdJTiBLRVktLS0tLQo=}}`)
			f.controlPlanes.get(`cluster: {serviceAccount: ~}`, `{kind: KubeServiceAccountConfig, issuer: {privateKey: "-----BEGIN KEY-----"}}`)
		}},
	})
}
