package talosops

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The complaints are worded as in pkg/machinery/labels/validate.go of Talos v1.13.9.
func TestAComplaintNamesTheFieldInPlaceOfItsValue(t *testing.T) {
	t.Parallel()
	const config = `machine:
  nodeLabels: {rack: 'hunter2 "b"', example.com/bad name: node}
  nodeTaints: {gpu: "yes:hunter2"}
`
	for complaint, want := range map[string]string{
		`label value "hunter2 \"b\"" is invalid`: `label value "***" (machine.nodeLabels.rack) is invalid`,
		`invalid taint effect: "hunter2"`:        `invalid taint effect: "***" (machine.nodeTaints.gpu)`,
		`name "bad name" is invalid`:             `name "bad name" is invalid`,
	} {
		assert.Equal(t, want, redact(complaint, []byte(config)))
	}
}
