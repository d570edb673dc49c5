//go:build linux

package program_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/talossim"
)

// anyCredential gives away a private key or a kubeconfig without knowing it,
// since a cluster mints a new one for every call.
var anyCredential = []string{
	"PRIVATE KEY-----",
	"client-key-data",
	"system:masters",                       // in the certificate of a Kubernetes administrator
	"\x30\x77\x02\x01\x01\x04\x20",         // starts a P-256 key
	"\x30\x6b\x02\x01\x01\x04\x20",         // starts one inside PKCS #8
	"\x06\x03\x2b\x65\x70\x04\x22\x04\x20", // starts an Ed25519 key
}

// search finds secrets, raw or encoded up to twice: a talosconfig's key is
// base64 of PEM, which is base64 itself.
type search []string

func newSearch(secrets ...string) search {
	once := encodings(slices.Concat(anyCredential, secrets))
	return slices.Compact(slices.Sorted(slices.Values(encodings(once))))
}

func encodings(secrets []string) (forms []string) {
	for _, secret := range secrets {
		digits := hex.EncodeToString([]byte(secret))
		forms = append(forms, secret, digits, strings.ToUpper(digits), strings.Trim(fmt.Sprintf("%d", []byte(secret)), "[]"))
		for offset := range 3 {
			// Only the characters that do not depend on what is around the secret.
			shifted := append(make([]byte, offset), secret...)
			first, end := (offset*8+5)/6, len(shifted)*8/6
			forms = append(forms, base64.RawStdEncoding.EncodeToString(shifted)[first:end], base64.RawURLEncoding.EncodeToString(shifted)[first:end])
		}
	}
	return forms
}

func (s search) finds(text string) bool {
	return slices.ContainsFunc(s, func(form string) bool { return strings.Contains(text, form) })
}

// privateKey returns the key of a talosconfig or a kubeconfig: as the file has it, as PEM and as DER.
func privateKey(t *testing.T, file string) (field, armoured, der string) {
	t.Helper()
	match := regexp.MustCompile(`key(?:-data)?: (\S+)`).FindStringSubmatch(file)
	require.NotNil(t, match)
	decoded, err := base64.StdEncoding.DecodeString(match[1])
	require.NoError(t, err)
	block, _ := pem.Decode(decoded)
	require.NotNil(t, block)
	return match[1], string(decoded), string(block.Bytes)
}

// keyParts cuts up the secret bytes of a talosconfig's key, so that any half of them is found.
func keyParts(t *testing.T, talosconfig string) []string {
	t.Helper()
	_, _, der := privateKey(t, talosconfig)
	return []string{der[len(der)-32:][:8], der[len(der)-24:][:8], der[len(der)-16:][:8], der[len(der)-8:]}
}

// strangeCredentials are those of a cluster that no server knows.
func strangeCredentials(t *testing.T) (talosconfig, kubeconfig string) {
	t.Helper()
	fleet := talossim.New(talossim.Config{})
	defer fleet.Close()
	cluster, err := fleet.AddCluster(talossim.ClusterSpec{Name: "strange", ControlPlanes: []talossim.NodeSpec{{Address: "127.2.0.1"}}})
	require.NoError(t, err)
	talos, err := cluster.Talosconfig(talossim.TalosconfigSpec{})
	require.NoError(t, err)
	kube, err := cluster.Kubeconfig()
	require.NoError(t, err)
	return string(talos), string(kube)
}

func TestTheLeakSearchFindsKeysHoweverTheyAreEncoded(t *testing.T) {
	t.Parallel()
	talosconfig, kubeconfig := strangeCredentials(t)
	s := newSearch(keyParts(t, talosconfig)...)
	talosField, talosPEM, talosDER := privateKey(t, talosconfig)
	kubeField, kubePEM, kubeDER := privateKey(t, kubeconfig)

	for i, secret := range []string{
		talosconfig, talosField, talosPEM, talosDER, talosDER[19:35], strings.Split(talosPEM, "\n")[1],
		kubeconfig, kubeField, kubePEM, kubeDER, strings.Split(kubePEM, "\n")[1],
	} {
		for _, before := range []string{"", "a", "ab"} {
			planted := []byte(before + secret + "z")
			for j, text := range []string{
				string(planted), hex.EncodeToString(planted), fmt.Sprintf("%X", planted), fmt.Sprintf("%d", planted),
				base64.StdEncoding.EncodeToString(planted), base64.URLEncoding.EncodeToString(planted),
			} {
				assert.True(t, s.finds(text), "secret %d in encoding %d after %q", i, j, before)
			}
		}
	}
	assert.False(t, s.finds(strings.Replace(talosconfig, talosField, "", 1)), "certificates are no secret")
}
