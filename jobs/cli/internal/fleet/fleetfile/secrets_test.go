package fleetfile

import (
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
