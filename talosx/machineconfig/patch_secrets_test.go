package machineconfig

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecretsAreToldFromSettings(t *testing.T) {
	t.Parallel()
	const pem = `-----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC PRIVATE KEY-----`
	manifest := func(text string) string { return "cluster: {inlineManifests: [{contents: '" + text + "'}]}" }

	for body, field := range map[string]string{
		"machine: {ca: {crt: abcd, key: abcd}}":                         "machine.ca.key",
		"cluster: {<<: {token: abcd}}":                                  "cluster.token",
		"cluster: {<<: {token: abcd}, token: '', secret: abcd}":         "cluster.token",
		"x: &x abcd\nmachine: {token: *x}":                              "machine.token",
		"cluster: {secretboxEncryptionSecret: abcd}":                    "cluster.secretboxEncryptionSecret",
		"machine: {}\n---\nkind: RegistryAuthConfig\npassword: 1234":    "password",
		"environment: [A=b, TS_AUTHKEY=abcd]":                           "environment",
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
		if field != "" {
			assert.NotEmpty(t, Secrets([]byte(body)), "a diff would show the secret in %s", body)
		}
	}
}
