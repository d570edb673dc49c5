package fleetfile

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASecretIsNeverWritten(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	err := Write(&out, &File{Clusters: []Cluster{{Name: "a", Patches: []Patch{{Name: "p", Body: "machine: {token: " + secret + "}"}}}}})

	assert.EqualError(t, err, `the patch "p" of the cluster "a" has a secret in machine.token: replace it with ${secret:NAME}`)
	assert.Empty(t, out.String())
}

func TestSecretsAreToldFromSettings(t *testing.T) {
	t.Parallel()
	const pem = `-----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC PRIVATE KEY-----`
	manifest := func(text string) string { return "cluster: {inlineManifests: [{contents: '" + text + "'}]}" }

	for body, field := range map[string]string{
		"machine: {ca: {crt: abc, key: abc}}":                           "machine.ca.key",
		"cluster: {<<: {token: abc}}":                                   "cluster.token",
		"cluster: {secretboxEncryptionSecret: abc}":                     "cluster.secretboxEncryptionSecret",
		"machine: {}\n---\nkind: RegistryAuthConfig\npassword: 1234":    "password",
		"environment: [A=b, TS_AUTHKEY=abc]":                            "environment",
		"machine: {env: {https_proxy: 'http://me:a$c@proxy.example'}}":  "machine.env.https_proxy",
		`machine: {files: [{content: "` + pem + `"}]}`:                  "machine.files.content",
		"a: " + base64.StdEncoding.EncodeToString([]byte(pem)):          "a",
		manifest("{kind: Secret, stringData: {a: b}}"):                  "cluster.inlineManifests.contents",
		manifest("{kind: Secret, stringData: {a: b, c: ${secret:c}}}"):  "",
		manifest("{kind: Pod, secret: {secretName: a}, auth: enabled}"): "",
		"machine: {token: ${secret:token}, ca: {crt: abc, key: ''}}":    "",
		"machine: {token: {$patch: delete}, nodeLabels: {auth: ldap}}":  "",
		"environment: ['TS_AUTHKEY=${secret:ts}', 'TOKEN=$OTHER']":      "",
		"url: http://me:${secret:proxy}@proxy.example":                  "",
		"peers: [{publicKey: abc}]\ntolerations: [{key: a}]":            "",
	} {
		assert.Equal(t, field, SecretIn(body), body)
	}
}
