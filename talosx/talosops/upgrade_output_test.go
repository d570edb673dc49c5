package talosops

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheInstallersPiecesBecomeLines(t *testing.T) {
	t.Parallel()

	var lines []string
	output := installerOutput{say: func(line string) { lines = append(lines, line) }}
	for _, piece := range []string{
		"2026/08/21 15:20:00 all pre-flight checks successful\n2026/08/21 15:20:01 writing /boot/gr", "ub/grub.cfg to disk\n\n2026/08",
		"/21 15:20:02 installation of v1.13.9 complete",
	} {
		output.add(piece)
	}
	output.endLine()

	assert.Equal(t, []string{"all pre-flight checks successful", "writing /boot/grub/grub.cfg to disk", "installation of v1.13.9 complete"}, lines)
}
