package talosx_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"talos-manager/talosx"
)

// secret stands in wrong files for what an error must never quote.
const secret = "hunter2"

func ordinaryForms(t testing.TB, k keys) map[string]string {
	t.Helper()
	file := k.file()
	crlf := strings.ReplaceAll(file, "\n", "\r\n")
	powershell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	asJSON, err := json.MarshalIndent(map[string]any{"context": "lab", "contexts": map[string]any{
		"lab": map[string]any{"endpoints": []string{"192.0.2.10"}, "ca": k.ca, "crt": k.crt, "key": k.key},
	}}, "", "\t")
	require.NoError(t, err)
	indent := func(with string) string { return with + strings.ReplaceAll(file, "\n", "\n"+with) }
	rawKey, err := base64.StdEncoding.DecodeString(k.key)
	require.NoError(t, err)
	const endpoints = "endpoints:\n            - 192.0.2.10"

	return map[string]string{
		"as written":             file,
		"CRLF":                   crlf,
		"byte-order mark":        "\ufeff" + file,
		"UTF-16 from PowerShell": powershell,
		"JSON":                   string(asJSON),
		"JSON with an emoji":     `{"note": "\ud83d\ude80",` + string(asJSON[1:]),
		"tabs among spaces":      strings.ReplaceAll(file, "        ", "\t"),
		"JSON in a fence":        "```json\n" + string(asJSON) + "\n```\n",
		"quoted by a tool":       fmt.Sprintf("%q\n", file),
		"indented":               indent("    "),
		"indented by tabs":       indent("\t"),
		"indented, then trimmed": strings.TrimSpace(indent("  ")),
		"non-breaking spaces":    strings.ReplaceAll(file, " ", "\u00a0"),
		"base64":                 toBase64(file) + "\n",
		"base64, wrapped":        regexp.MustCompile(".{76}").ReplaceAllString(toBase64(file), "$0\r\n"),
		"base64 of UTF-16":       toBase64(powershell),
		"base64 twice":           toBase64(toBase64(file)),
		"Markdown fence":         "Here it is:\n\n```yaml\n" + file + "```\nThanks!\n",
		"shell prompts":          "ops@jump:~$ cat .talos/config\n" + file + "ops@jump:~$ ",
		"a mark after a prompt":  "$ cat config\n\ufeff" + file,
		"zero-width, and Ctrl-Z": "\u200b" + file + "\x1a",
		"PowerShell prompt":      file + `PS C:\Users\ops> `,
		"heredoc":                "<<EOT\n" + file + "\nEOT\n",
		"comments and markers":   "# lab\n---\n" + file + "---\n",
		"unknown keys":           file + "        colour: blue\nextra: 1\n",
		"no current context":     strings.TrimPrefix(file, "context: lab\n"),
		"current context gone":   strings.Replace(file, "context: lab", "context: old", 1),
		"a null context beside":  file + "    old:\n",
		"empty auth":             file + "        auth: {}\n",
		"legacy target":          strings.Replace(file, endpoints, "target: 192.0.2.10", 1),
		"one endpoint, no list":  strings.Replace(file, endpoints, "endpoints: https://192.0.2.10:50000", 1),
		"key as plain PEM":       strings.Replace(file, k.key, fmt.Sprintf("%q", rawKey), 1),
		"an anchor":              strings.Replace(file, "    lab:\n", "    lab: &lab\n", 1) + "    copy: *lab\n",
	}
}

func TestTalosconfigIsReadInEveryOrdinaryForm(t *testing.T) {
	t.Parallel()
	k := newKeys(t, newCA(t, "talos"))
	for name, file := range ordinaryForms(t, k) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, k.file(), string(mustCredential(t, file).Marshal()))
		})
	}
}

type wrongFile struct{ name, file, says string }

func wrongFiles() []wrongFile {
	bomb := "contexts:\n  lab:\n    a0: &a0 [" + secret + "]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("    a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	const kubeconfig = "apiVersion: v1\nkind: Config\ncontexts:\n- name: a\nusers:\n- user: {token: " + secret + "}\n"
	const machineConfig = "version: v1alpha1\nmachine:\n  token: " + secret + "\ncluster: {}\n"

	return []wrongFile{
		{"empty", "", "blank"},
		{"a newline", "\n", "blank"},
		{"base64 of a newline", toBase64("\n"), "blank"},
		{"only a comment", "# " + secret + "\n", "blank"},
		{"as talosctl creates it", "context: \"\"\ncontexts: {}\n", "has no contexts"},
		{"null contexts", "context: " + secret + "\ncontexts:\n", "has no contexts"},
		{"a null context", "contexts:\n  " + secret + ":\n", "context is empty"},
		{"kubeconfig", kubeconfig, "is a kubeconfig"},
		{"kubeconfig in a fence", "```\n" + kubeconfig + "```", "is a kubeconfig"},
		{"kubeconfig as base64", toBase64(kubeconfig), "is a kubeconfig"},
		{"machine config", machineConfig, "machine config"},
		{"machine config, several documents", "apiVersion: v1alpha1\nkind: HostnameConfig\n---\n" + machineConfig, "machine config"},
		{"secrets bundle", "cluster:\n  secret: " + secret + "\ntrustdinfo: {}\ncerts: {}\n", "secrets bundle"},
		{"Kubernetes secret", "apiVersion: v1\nkind: Secret\ndata: {config: " + secret + "}\n", "Kubernetes manifest"},
		{"Omni", "contexts:\n  a:\n    endpoints: [https://omni.example]\n    auth:\n      siderov1:\n        identity: " + secret + "\n", "Omni"},
		{"Omni with no identity", "contexts:\n  a:\n    crt: '!'\n    auth:\n      siderov1: {}\n", "Omni"},
		{"Omni service account", toBase64(`{"name": "ci", "pgp_key": "` + secret + `"}`), "Omni"},
		{"proxy password", "contexts:\n  a:\n    auth:\n      basic: {password: " + secret + "}\n", "password"},
		{"SOPS", "context: ENC[" + secret + "]\nsops: {}\n", "SOPS"},
		{"PEM", "-----BEGIN PRIVATE KEY-----\n" + secret + "\n-----END PRIVATE KEY-----\n", "PEM"},
		{"prose", "my password is " + secret + ".", "not a talosconfig"},
		{"binary", "\x1f\x8b\x08\x00\x00\x00" + secret, "binary"},
		{"broken YAML", "contexts: [" + secret + "\n", "not valid YAML"},
		{"unknown alias", "contexts: *" + secret + "\n", "not valid YAML"},
		{"wrong type", "contexts: " + secret + "\n", "wrong kind"},
		{"repeated context", "contexts:\n  " + secret + ": {}\n  " + secret + ": {}\n", "twice"},
		{"alias bomb", bomb, "aliases"},
		{"alias loop", "contexts: &a {" + secret + ": *a}\n", "aliases"},
	}
}

func TestWrongFileIsNamedAndNeverQuoted(t *testing.T) {
	t.Parallel()
	ca := newCA(t, "talos")
	k, sibling, foreign := newKeys(t, ca), newKeys(t, ca), newKeys(t, newCA(t, "talos"))
	long := "a: &a " + strings.Repeat(secret, 50_000) + "\ncontexts: {x: {nodes: [" + strings.Repeat("*a,", 100) + "]}}"

	for _, tc := range append(wrongFiles(), []wrongFile{
		{"over 1 MiB", k.file() + strings.Repeat("#", 1<<20), "over 1 MiB"},
		{"long value aliased often", long, "aliases"},
		{"another's key", keys{k.ca, k.crt, sibling.key}.file(), "does not belong to its certificate"},
		{"another's CA", keys{foreign.ca, k.crt, k.key}.file(), "not issued by its CA"},
		{"certificate as its own CA", keys{k.crt, k.crt, k.key}.file(), "not issued by its CA"},
		{"no CA", keys{"", k.crt, k.key}.file(), "has no CA"},
		{"no key", keys{k.ca, k.crt, ""}.file(), "has no key"},
		{"certificate not base64", keys{k.ca, secret + "!", k.key}.file(), "certificate (crt) is damaged"},
		{"cut short", k.file()[:len(k.file())-60], "key is damaged"},
		{"stray line in the middle", k.file() + "-- More --\n" + k.context("next"), "not valid YAML"},
	}...) {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			_, err := readCredential(tc.file)
			require.ErrorContains(t, err, tc.says)
			assert.NotContains(t, err.Error(), secret)
			assert.NotContains(t, err.Error(), k.key[:8])
		})
	}
}

func TestAContextWithAProxySaysThatItIsNotUsed(t *testing.T) {
	t.Parallel()
	file := newKeys(t, newCA(t, "talos")).file()

	credential, err := readCredential(file + "        proxy-url: socks5://ops:" + secret + "@192.0.2.1:1080\n")
	require.NoError(t, err)
	assert.Contains(t, credential.Notice, "proxy-url is not used")
	assert.NotContains(t, credential.Notice+string(credential.Marshal()), secret)

	credential, err = readCredential(file + "        proxy-url: direct\n")
	require.NoError(t, err)
	assert.Empty(t, credential.Notice, "direct asks for no proxy")
}

func TestOnlyTheChosenContextIsKept(t *testing.T) {
	t.Parallel()
	east, west := newKeys(t, newCA(t, "talos")), newKeys(t, newCA(t, "talos"))
	contexts := "contexts:\n" + west.context("west") + east.context("east") + "    broken:\n"

	config, err := talosx.ParseTalosconfig([]byte("context: west\n" + contexts))
	require.NoError(t, err)
	assert.Equal(t, "west", config.Current())
	assert.Equal(t, []string{"broken", "east", "west"}, config.Contexts())
	for asked, want := range map[string]string{
		"":     "context: west\ncontexts:\n" + west.context("west"),
		"east": "context: east\ncontexts:\n" + east.context("east"),
	} {
		credential, err := config.Credential(asked)
		require.NoError(t, err)
		assert.Equal(t, want, string(credential.Marshal()))
	}
	_, err = config.Credential("north")
	require.ErrorContains(t, err, "no context of that name")

	for _, current := range []string{"", "context: gone\n"} {
		_, err = readCredential(current + contexts)
		require.ErrorIs(t, err, talosx.ErrChooseContext)
	}
}

func FuzzParseTalosconfig(f *testing.F) {
	for _, file := range ordinaryForms(f, newKeys(f, newCA(f, "talos"))) {
		f.Add(file)
	}
	for _, wrong := range wrongFiles() {
		f.Add(wrong.file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		credential, err := readCredential(file)
		if err != nil {
			require.NotContains(t, err.Error(), secret)
			return
		}
		// What gets sealed must open as the same credential.
		again := mustCredential(t, credential.Marshal())
		require.Equal(t, credential.CAFingerprint(), again.CAFingerprint())
		require.Equal(t, credential.Marshal(), again.Marshal())
	})
}
