//go:build linux && integration

package program_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	// longRunning matches the commands that the reader leaves running in a terminal of their own.
	longRunning = regexp.MustCompile(`\Atalos-manager (demo|lab|serve)\b.*\n\z`)
	// progressLine is printed only to a pipe. A terminal gets a bar, which is erased.
	progressLine = regexp.MustCompile(`(?m)^(Scanning|Syncing) .*: \d+ of \d+\n`)
)

// varying lists what may differ between the page and a real run, as a pattern for each.
var varying = []struct{ page, actual string }{
	{`/home/you`, `/\S+?`},
	{`127\.0\.0\.1:8090`, `127\.0\.0\.1:\d+`},
	{`127\.64\.`, `127\.\d+\.`},                  // the lab takes the first free block
	{`\b[a-z0-9]{15,16}\b`, `\b[a-z0-9]{15,16}`}, // record ids and the demo's password
	{`\b[A-Z2-7]{26}\b`, `[A-Z2-7]{26}`},         // the setup token
}

// step is a block of commands on the page, with the output that the page shows for it.
type step struct{ commands, output string }

func readSteps(t *testing.T, page string) (steps []step) {
	t.Helper()
	for _, block := range codeBlock.FindAllStringSubmatch(read(t, page), -1) {
		if block[1] == "sh" {
			steps = append(steps, step{commands: block[2]})
			continue
		}
		require.True(t, block[1] == "text" && len(steps) > 0 && steps[len(steps)-1].output == "",
			"this block is neither commands nor their output, so nothing would check it:\n%s", block[0])
		steps[len(steps)-1].output = block[2]
	}
	return steps
}

// substitutions maps the ids and addresses on the page to the real ones, which a reader would type instead.
type substitutions map[string]string

func (s substitutions) apply(commands string) string {
	var pairs []string
	for shown, actual := range s {
		pairs = append(pairs, shown, actual)
	}
	return strings.NewReplacer(pairs...).Replace(commands)
}

// match reports whether actual is the output that the page shows, and notes the values that differ.
// A line of "…" stands for one or more lines, and the width of columns is ignored.
func (s substitutions) match(shown, actual string) bool {
	var alternatives []string
	for _, v := range varying {
		alternatives = append(alternatives, "("+v.page+")")
	}
	literal := strings.NewReplacer("…\n", `(?:.*\n)+`).Replace
	shown = squeeze(shown)

	pattern, end := `\A`, 0
	var values []string
	for _, at := range regexp.MustCompile(strings.Join(alternatives, "|")).FindAllStringSubmatchIndex(shown, -1) {
		for i, v := range varying {
			if at[2*i+2] >= 0 {
				pattern += literal(regexp.QuoteMeta(shown[end:at[0]])) + "(" + v.actual + ")"
			}
		}
		values, end = append(values, shown[at[0]:at[1]]), at[1]
	}
	pattern += literal(regexp.QuoteMeta(shown[end:])) + `\z`

	found := regexp.MustCompile(pattern).FindStringSubmatch(squeeze(progressLine.ReplaceAllString(actual, "")))
	if found == nil {
		return false
	}
	for i, value := range values {
		s[value] = found[i+1]
	}
	return true
}

func squeeze(text string) string { return regexp.MustCompile(` +`).ReplaceAllString(text, " ") }

// startShell runs a script in home/tour. Variables carry over to the next script, as in one terminal.
func startShell(t *testing.T, home, script string) *binary.Process {
	t.Helper()
	cmd := exec.Command("bash", "-c", "exec 2>&1; set -aeo pipefail; . ~/variables\n"+script+"\nexport -p > ~/variables")
	cmd.Dir = filepath.Join(home, "tour")
	cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + filepath.Dir(string(program(t))) + ":" + os.Getenv("PATH")}
	process, err := binary.Start(cmd)
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	return process
}

// It needs bash, curl and jq.
func TestIntegrationGettingStartedWorksAsWritten(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, "tour"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(home, "variables"), nil, 0o600))
	steps := readSteps(t, "../../docs/getting-started.md")
	require.NotEmpty(t, steps)

	actual := substitutions{}
	for _, step := range steps {
		commands := actual.apply(step.commands)
		var process *binary.Process
		if name := longRunning.FindStringSubmatch(commands); name == nil {
			process = startShell(t, home, commands)
			require.Equal(t, 0, process.Wait(), "%s\n%s", commands, process.Stdout())
		} else {
			if name[1] != "lab" {
				commands = strings.TrimSpace(commands) + " --http 127.0.0.1:0"
			}
			process = startShell(t, home, "exec "+commands)
			_, err := process.AwaitOutput(`(Press Ctrl-C to stop\.|serving at \S+)\n`)
			require.NoError(t, err, commands)
			if name[1] == "demo" {
				require.Equal(t, 0, process.Stop())
			}
		}
		require.True(t, actual.match(step.output, process.Stdout()),
			"%s\nThe page shows:\n%s\nIt printed:\n%s", commands, step.output, process.Stdout())
	}
}

func TestIntegrationGettingStartedIsComparedStrictly(t *testing.T) {
	t.Parallel()
	const actual = "Requested abcdefghij12345 at 127.65.1.2\nnodes   3 new\nDone.\n"
	for shown, want := range map[string]bool{
		"Requested y9xidawjb8hfstz at 127.64.1.2\nnodes 3 new\nDone.\n": true,
		"Requested y9xidawjb8hfstz at 127.64.1.3\n…\n":                  false,
		"…\nnodes 3 new\n…\n":                                           true,
		"…\nnodes 4 new\n…\n":                                           false,
		"…\nnodes 3 new\n":                                              false,
		"…\nDone.\nMore.\n":                                             false,
		"…\nDone.\n…\n":                                                 false,
		"":                                                              false,
	} {
		assert.Equal(t, want, substitutions{}.match(shown, actual), shown)
	}
}
