package output

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATableShowsControlCharactersAsText(t *testing.T) {
	t.Parallel()
	var out strings.Builder

	require.NoError(t, Table{Header: []string{"A", "B"}, Rows: [][]string{{"x\x1b[2J\n\ty", ""}}}.Print(&out))

	assert.Equal(t, "A          B\nx?[2J??y   -\n", out.String())
}
