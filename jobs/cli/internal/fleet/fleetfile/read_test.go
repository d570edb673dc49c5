package fleetfile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// secret stands for what no error may quote.
const secret = "hunter2"

func read(text string) (*File, error) {
	return ReadFrom(strings.NewReader(text), "fleet.yaml", "testdata")
}

func mustRead(t testing.TB, text string) *File {
	t.Helper()
	file, err := read(text)
	require.NoError(t, err)

	return file
}

func written(t testing.TB, file *File) string {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, Write(&out, file))

	return out.String()
}

func contents(t testing.TB, path string) string {
	t.Helper()
	raw, err := os.ReadFile(path)
	require.NoError(t, err)

	return string(raw)
}

func TestValuesStayAsWritten(t *testing.T) {
	t.Parallel()
	file, err := Read("testdata/fleet.yaml")
	require.NoError(t, err)
	cluster := file.Clusters[0]

	assert.Equal(t, "1.10", *cluster.TalosVersion)
	assert.Equal(t, "1.30", *cluster.MaxKubernetesVersion)
	assert.Equal(t, Ref{UUID: "4c4c4544-0042-3510-8052-b4c04f4b4e32"}, cluster.Members[0].Ref)
	assert.Equal(t, Ref{Serial: "007", Address: "192.0.2.21"}, cluster.Members[1].Ref)
	assert.Equal(t, Ref{Serial: "1e3", Hostname: "w-9"}, cluster.Members[2].Ref)
	assert.Equal(t, contents(t, "testdata/patches/registry.yaml"), cluster.Patches[0].Body)
	assert.Equal(t, "machine:\n  nodeLabels:\n    rack: 1.10\n    spare: \"no\"\n", cluster.Patches[1].Body)
	assert.Equal(t, "# kept\nmachine:\n  nodeLabels:\n    gpu: large\n", cluster.Patches[2].Body)
}

func TestAPastedNameIsTheNameItLooksLike(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "rack 1", mustRead(t, "networks: [{name: rack\u00a01}]").Networks[0].Name)
}

func TestOmittedIsNotEmpty(t *testing.T) {
	t.Parallel()
	file := mustRead(t, "clusters:\n- {name: a, members: , site: }\n- {name: b, members: [], site: '', protected: no}\n")

	for _, file := range []*File{file, mustRead(t, written(t, file))} {
		assert.Nil(t, file.Networks)
		omitted, empty := file.Clusters[0], file.Clusters[1]
		assert.Equal(t, Cluster{Place: omitted.Place, Name: "a"}, omitted)
		assert.Equal(t, Cluster{Place: empty.Place, Name: "b", Members: []Member{}, Site: new(""), Protected: new(false)}, empty)
	}
}

func TestALaterErrorFindsItsLine(t *testing.T) {
	t.Parallel()
	cluster := mustRead(t, "clusters:\n- name: a\n  operators:\n  - a@example.com\n  - b@example.com\n").Clusters[0]

	require.EqualError(t, cluster.Errorf("operators[1]", "nobody"), "fleet.yaml:5: clusters[0].operators[1]: nobody")
	require.EqualError(t, cluster.Errorf("site", "omitted"), "fleet.yaml:2: clusters[0].site: omitted")
}

func TestValuesThatTheYAMLLibraryWouldReadDifferently(t *testing.T) {
	t.Parallel()
	for _, port := range []string{"050000", "'50000'", "50000.0"} {
		assert.Equal(t, 50000, *mustRead(t, "networks: [{name: a, port: "+port+"}]").Networks[0].Port, port)
	}
	cluster := mustRead(t, "clusters: [{<<: {name: a}, <<: {protected: 'TRUE'}}]").Clusters[0]
	assert.Equal(t, Cluster{Place: cluster.Place, Name: "a", Protected: new(true)}, cluster)
}

func TestAFileBuiltInCodeIsValidated(t *testing.T) {
	t.Parallel()
	member := Member{Ref: Ref{Address: "2001:DB8::1"}, Role: "Control-Plane"}
	file := &File{Version: Version, Clusters: []Cluster{{Name: "a", Members: []Member{member}}}}
	require.NoError(t, file.Validate())
	valid := file.Clusters[0].Members[0]
	assert.Equal(t, Member{Place: valid.Place, Ref: Ref{Address: "2001:db8::1"}, Role: "controlplane"}, valid)

	file.Clusters[0].Members = append(file.Clusters[0].Members, member)
	file.Clusters[0].Patches = []Patch{{Name: "p"}}
	assert.EqualError(t, file.Validate(), "clusters[0].patches[0]: needs a body or a path\n"+
		"clusters[0].members[1]: the machine with address 2001:db8::1 is listed twice, first at clusters[0].members[0]")

	assert.NoError(t, mustRead(t, contents(t, "testdata/fleet.yaml")).Validate())
}

func TestALoneWordNamesAMachineByItsShape(t *testing.T) {
	t.Parallel()
	const id = "4c4c4544-0042-3510-8052-b4c04f4b4e32"
	for word, want := range map[string]Ref{id: {UUID: id}, "2001:DB8::1": {Address: "2001:db8::1"}, "cp-1": {Hostname: "cp-1"}} {
		file := mustRead(t, "clusters: [{name: a, patches: [{name: p, body: '# none', machine: '"+word+"'}]}]")
		assert.Equal(t, want, *file.Clusters[0].Patches[0].Machine)
	}
}

const plain = `networks:
  - name: Zürich
    cidr: 192.0.2.0/24
clusters:
  - name: a/🚀
    talos_version: 1.10
    patches:
      - name: p
        body:
          machine:
            type: worker
    members:
      - serial: 007
        role: controlplane
`

// ordinaryForms all say what plain says.
func ordinaryForms(t testing.TB) map[string]string {
	t.Helper()
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	powershell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	notepad, err := charmap.Windows1252.NewEncoder().String(strings.Replace(crlf, "a/🚀", `"a/\U0001F680"`, 1))
	require.NoError(t, err)

	return map[string]string{
		"CRLF":                   crlf,
		"byte-order mark":        "\ufeff" + plain,
		"UTF-16 from PowerShell": powershell,
		"Windows-1252":           notepad,
		"Ctrl-Z":                 crlf + "\x1a",
		"markers and comments":   "# fleet\n---\n" + plain + "...\n---\n# end\n",
		"indented":               "  " + strings.ReplaceAll(plain, "\n", "\n  "),
		"trailing spaces":        strings.ReplaceAll(plain, "\n", " \t\n"),
		"non-breaking spaces":    strings.ReplaceAll(plain, " ", "\u00a0"),
		"other spellings":        strings.NewReplacer("controlplane", "Control-Plane", "0/24", "9/255.255.255.0").Replace(plain),
		"anchors and merge keys": "x-type: &type {type: worker}\nx-base: &base {name: other, talos_version: 1.10}\n" +
			strings.NewReplacer("talos_version: 1.10", "<<: [*base, {talos_version: 1.11}]", "type: worker", "<<: *type").Replace(plain),
		"JSON": "{\n\t" + `"$schema": "s.json", "teams": null, "networks": [{"name": "Z\u00fcrich", "cidr": "192.0.2.0\/24"}],` + "\n\t" +
			`"clusters": [{"name": "a\/\ud83d\ude80", "talos_version": 1.10, "members": [{"serial":"007","role":"controlplane"}],` +
			`"patches": [{"name": "p", "body": {"machine": {"type": "worker"}}}]}]}`,
	}
}

func TestAFleetFileIsReadInEveryOrdinaryForm(t *testing.T) {
	t.Parallel()
	want := written(t, mustRead(t, plain))
	for name, text := range ordinaryForms(t) {
		file, err := read(text)
		require.NoError(t, err, name)
		assert.Equal(t, want, written(t, file), name)
	}
}

// wrongFiles each have one mistake, and map to the start of its error, less the file's name.
func wrongFiles() map[string]string {
	bomb := "x-0: &a0 [a]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	const cluster = "clusters:\n- name: a\n  "
	const member, patch = cluster + "members:\n  - ", cluster + "patches:\n  - name: p\n    "
	const share = "networks:\n- name: a\n  shares:\n  - "

	return map[string]string{
		"# nothing\n":                          " the file is empty",
		"PK\x03\x04\x00\x00\x00":               " the file is not text",
		bomb:                                   " the file is too large or too deeply nested",
		"clusters: &a [*a]":                    " the file is too large or too deeply nested",
		"ip,host\n192.0.2.1,a\n":               "1: this is plain text or a spreadsheet",
		"contexts: {a: {key: " + secret + "}}": "1: this is a talosconfig",
		"machine: {token: " + secret + "}":     "1: this is a Talos machine config",
		"clusterName: a\nnodes: [{}]\n":        "1: this is talhelper's talconfig.yaml",
		"teams: []\n---\nclusters: []\n":       "3: a fleet file is one YAML document",
		"teams:\n\t- name: a\n":                "2: the line is indented with a tab",
		"teams:\n  - name: a\n\tmembers: []":   "3: the line is indented with a tab",
		"teams:\n<<<<<<< HEAD\n- name: a\n":    "2: a Git merge conflict",
		"teams:\n- name: \x1b[0ma\n":           "2: the line has a control character",
		"teams: [!include a]":                  "1: teams[0]: YAML tags are not read",
		"```yaml\nteams: []\n```\n":            "1: remove the Markdown fence",
		"{\n// teams\n\"teams\": []}":          "2: a comment begins with #",
		"teams:\n- *gone\n":                    "2: no anchor above",
		"teams:\n- name: a: b\n":               "2: not valid YAML",
		"version: 2":                           "1: version: this program reads version 1",
		"teams: []\nteams: []\n":               "2: teams: is given twice, first on line 1",
		"teams: [{name: a, <<: b}]":            "1: teams[0].<<: must be a mapping",
		"<<: {teams: [], teams: []}":           "1: teams: is given twice",
		"cluster: []":                          "1: cluster: unknown key; did you mean clusters?",
		"colour: blue":                         "1: colour: unknown key; the keys here are version, teams,",
		"teams: {name: a}":                     "1: teams: must be a list",
		"teams: [a]":                           "1: teams[0]: must be a mapping",
		"teams:\n-\n":                          "2: teams[0]: the entry is empty",
		"teams:\n- members: []":                "2: teams[0]: needs a name",
		"teams:\n- naem: a":                    "2: teams[0].naem: unknown key; did you mean name?",
		"teams:\n- name: [a]":                  "2: teams[0].name: must be a single value",
		"teams:\n- name: “a”":                  "2: teams[0].name: has curly quotes",
		"teams:\n- name: !env TEAM":            "2: teams[0].name: YAML tags are not read",
		"teams: [{name: a, members: [ops]}]":   "1: teams[0].members[0]: must be one email",
		"networks: [{name: a, cidr: office}]":  `1: networks[0].cidr: "office" is not one network`,
		"networks: [{name: a, port: 70000}]":   "1: networks[0].port: must be from 1 to 65535",
		"networks: [{name: a, port: http}]":    "1: networks[0].port: must be a whole number",

		share + "{team: t, level: owner}":                 "4: networks[0].shares[0].level: must be viewer or editor",
		share + "{team: t}":                               "4: networks[0].shares[0]: needs a level",
		share + "{team: t, user: a@b, level: viewer}":     "4: networks[0].shares[0]: a share is for a user or for a team",
		"clusters:\n- name: a\n- name: A\n":               "3: clusters[1].name: A is listed twice, first on line 2",
		cluster + "talosVersion: 1.10":                    "3: clusters[0].talosVersion: unknown key; did you mean talos_version?",
		cluster + "nodes: []":                             "3: clusters[0].nodes: unknown key; did you mean members?",
		cluster + "talosconfig: " + secret:                "3: clusters[0].talosconfig: a fleet file holds no secrets",
		cluster + "talos_version: latest":                 "3: clusters[0].talos_version: must be a version",
		cluster + "max_kubernetes_version: 1.3":           "3: clusters[0].max_kubernetes_version: must be a version",
		cluster + "installer_registry: https://a.example": "3: clusters[0].installer_registry: must be a host with an optional port and path, and no scheme",
		cluster + "protected: maybe":                      "3: clusters[0].protected: must be true or false",
		cluster + "after_node_hook: {kind: Pod}":          "3: clusters[0].after_node_hook: the after-node hook cannot run",
		cluster + "gates: [{name: g}]":                    `3: clusters[0].gates[0]: gate "g": api_version`,
		member + "role: worker":                           "4: clusters[0].members[0]: needs a uuid, serial, hostname or address",
		member + "serial: s":                              "4: clusters[0].members[0]: needs a role",
		member + "{ip: 192.0.2.1, role: worker}":          "4: clusters[0].members[0].ip: unknown key; did you mean address?",
		member + "{serial: s, role: master}":              `4: clusters[0].members[0].role: cannot be "master"; did you mean controlplane?`,
		member + "{uuid: 4c4c, role: worker}":             `4: clusters[0].members[0].uuid: "4c4c" is not a UUID`,
		member + "{address: 192.0.2.1/24, dead: true}":    "4: clusters[0].members[0].address: must be an IP address",
		member + "&m {serial: s, dead: true}\n  - *m":     "5: clusters[0].members[1]: the machine with serial s is listed twice",
		patch + "role: worker":                            "4: clusters[0].patches[0]: needs a body or a path",
		patch + "path: gone.yaml":                         "5: clusters[0].patches[0].path: " + filepath.Join("testdata", "gone.yaml"),
		patch + "path: patches":                           "5: clusters[0].patches[0].path: " + filepath.Join("testdata", "patches") + " is not a file",
		patch + "path: a\n    body: b":                    "5: clusters[0].patches[0].path: a patch has a body or a path, not both",
		patch + "body: {machine: {sysctl: {a: b}}}":       "5: clusters[0].patches[0].body: in the patch: ",
		patch + "body: {machine: {token: ${secret:a}}}":   "5: quote ${secret:NAME}",

		patch + "body: {machine: {token: " + secret + "}}": "5: clusters[0].patches[0].body: machine.token is a secret",
	}
}

func TestOneMistakeGetsOneErrorWithLineAndField(t *testing.T) {
	t.Parallel()
	for text, want := range wrongFiles() {
		_, err := read(text)
		require.Error(t, err, text)
		assert.True(t, strings.HasPrefix(err.Error(), "fleet.yaml:"+want), "got  %s\nwant %s", err, want)
		assert.NotContains(t, err.Error(), "\n")
		assert.NotContains(t, err.Error(), secret)
	}
}

func TestAllErrorsAreReportedInTheOrderOfTheFile(t *testing.T) {
	t.Parallel()
	_, err := read("clusters:\n- name: a\n  talos_version: new\n  protectd: true\nteams:\n- members: []\n")
	assert.Regexp(t, `^fleet.yaml:3: .*\nfleet.yaml:4: .*\nfleet.yaml:6: .*$`, err.Error())

	_, err = read("teams:\n" + strings.Repeat("- a\n", 500))
	assert.Equal(t, maxErrors, strings.Count(err.Error(), "must be a mapping"))
	assert.ErrorContains(t, err, "stopped after 100 errors")
}

func TestAHugeFileIsRefused(t *testing.T) {
	t.Parallel()
	_, err := read(strings.Repeat("#", maxFile+1))
	assert.EqualError(t, err, "fleet.yaml: the file is over 32 MiB")
}

func TestAPatchFileIsReadAsWindowsSavesIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "patches"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "patches", "a.yaml"), []byte("\ufeffmachine:\r\n  type: worker\r\n"), 0o600))

	file, err := ReadFrom(strings.NewReader(`clusters: [{name: a, patches: [{name: p, path: .\patches\a.yaml}]}]`), "-", dir)
	require.NoError(t, err)
	assert.Equal(t, "machine:\n  type: worker\n", file.Clusters[0].Patches[0].Body)
}

var awkwardTexts = []string{
	"1.10", "007", "null", "~", "yes", "12:30", "2026-01-02", "<<", "- a", "a: b", "#a", "*a", "“a”", " a ", "\n", "a\n\n", "a\nb",
	"  a\nb\n", "a \nb\n", "a\r\nb\r\n", "a\n\tb\n", "a\n---\nb\n", "a\n  \n", "a\u00a0b\n", "a\u2028b", "\ufeffa", "a\x00\x1a", "🚀\n",
}

func FuzzWrittenTextIsReadBack(f *testing.F) {
	for _, text := range awkwardTexts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text = strings.ToValidUTF8(text, ""); len(text) > maxDescription {
			return
		}
		file := mustRead(t, written(t, &File{Clusters: []Cluster{{Name: "a", Description: &text}}}))
		require.Equal(t, &text, file.Clusters[0].Description)
	})
}

func FuzzRead(f *testing.F) {
	f.Add(contents(f, "testdata/fleet.yaml"))
	for _, text := range ordinaryForms(f) {
		f.Add(text)
	}
	for text := range wrongFiles() {
		f.Add(text)
	}
	// A made-up path must not reach the disk.
	load := func(string) (string, error) { return "machine: {}\n", nil }

	f.Fuzz(func(t *testing.T, raw string) {
		text, err := readText(strings.NewReader(raw), maxFile)
		if err != nil {
			return
		}
		file, err := parse("fleet.yaml", text, load)
		if err != nil {
			problem, placed := errors.AsType[*Error](err)
			require.True(t, placed, err)
			require.Equal(t, "fleet.yaml", problem.File)

			return
		}
		again, err := parse("again.yaml", written(t, file), load)
		require.NoError(t, err)
		require.Equal(t, written(t, file), written(t, again))
	})
}
