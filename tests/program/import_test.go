//go:build unix

package program_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/binary"
)

func (s shell) save(name, content string) {
	s.t.Helper()
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
}

// pipeImport imports content from standard input, and returns the summary.
func (s shell) pipeImport(content string) string {
	s.t.Helper()
	cmd := command(s.t, s.dir, s.line("import", "-")...)
	cmd.Stdin = strings.NewReader(content)
	process, err := binary.Start(cmd)
	require.NoError(s.t, err)
	s.t.Cleanup(process.Kill)
	require.Equal(s.t, 0, process.Wait(), process.Stderr())
	return process.Stderr()
}

func TestImportPreviewsAndThenWritesASpreadsheet(t *testing.T) {
	t.Parallel()
	s := startServer(t, t.TempDir()).setUp().shell()
	stockRacks(s.client)
	// Windows-1252, which must reach the server byte for byte.
	sheet := "IP address;Host;Room\r\n127.20.2.7;new-7;K\xf6ln\r\n127.20.2.1;db-1;Bonn\r\n"
	s.save("sheet.csv", sheet)
	s.save("bad.csv", sheet+"127.20.2.999;broken;\r\n")
	s.save("huge.csv", strings.Repeat("\n", 20<<20+1))
	before := s.records("machines")

	preview := succeed(t, s.dir, s.line("import", "sheet.csv", "--dry-run")...)
	assert.Contains(t, preview.Stdout(), "IP address (address), Host (hostname), Room (label ")
	assert.Regexp(t, `\n2 +create\w* +127.20.2.7 +new-7 +Örebro`, preview.Stdout())
	assert.Contains(t, preview.Stderr(), "Would create 1 machine, update 1 and leave 0 unchanged")
	assert.Contains(t, s.output("import", "sheet.csv", "--dry-run", "-o", "yaml"), "created: 1")

	refused := start(t, s.dir, s.line("import", "bad.csv", "--dry-run")...)
	assert.Equal(t, 1, refused.Wait())
	assert.Regexp(t, `\n4 +.*127.20.2.999`, refused.Stdout())
	s.fails("127.20.2.999", "import", "bad.csv")
	s.fails("127.20.2.7", "import", "sheet.csv", "--network", "north")
	s.fails(`network "west" not found`, "import", "sheet.csv", "--network", "west")
	s.fails("larger than 20 MiB", "import", "huge.csv")
	s.fails("missing.csv", "import", "missing.csv")
	s.fails("does not accept the token", "import", "sheet.csv", "--token", "tm_wrong")
	require.Equal(t, before, s.records("machines"))

	assert.Equal(t, "Created 1 machine, updated 1 and left 0 unchanged.\n", s.pipeImport(sheet))
	assert.Equal(t, []string{"new-7"}, column(s.records("machines", "--label", "room=Köln"), "hostname"))
	assert.Equal(t, "Created 0 machines, updated 0 and left 2 unchanged.\n", s.pipeImport(sheet))
}

func TestExportedMachinesAreThoseThatGetListsAndImportUnchanged(t *testing.T) {
	t.Parallel()
	s := startServer(t, t.TempDir()).setUp().shell()
	stockRacks(s.client)
	s.create("networks", record{"name": "large", "cidr": "127.21.0.0/16"})
	const machines = 520 // more than a listing's page, and than an import's report
	sheet := "address\n"
	for i := range machines {
		sheet += fmt.Sprintf("127.21.%d.%d\n", i/200, i%200+1)
	}
	assert.Contains(t, s.pipeImport(sheet), "Not listed: 20 more changes.")

	assert.Equal(t, strings.Fields(sheet)[1:], column(s.records("machines", "--network", "large"), "address"))
	assert.Contains(t, s.pipeImport(s.output("export", "--machines")), "updated 0 and left 524 unchanged")
	for _, format := range []string{"csv", "json"} {
		exported := s.output("export", "--machines", "--label", "rack", "--site", "oslo", "-o", format)
		assert.Contains(t, exported, "web-9")
		assert.Equal(t, "Created 0 machines, updated 0 and left 2 unchanged.\n", s.pipeImport(exported))
	}
	s.fails("csv or json", "export", "--machines", "-o", "yaml")
}
