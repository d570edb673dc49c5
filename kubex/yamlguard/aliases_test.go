package yamlguard

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func TestResolveAgreesWithTheLibrary(t *testing.T) {
	t.Parallel()
	limits := Limits{Bytes: 1000, Expanded: 10_000, Marks: 100, Values: 100, Entries: 10, Depth: 10, Documents: 1}

	for _, text := range []string{
		"{a: &a [1], b: *a}",
		"{a: &a key, *a : value}",
		"{a: &a {x: 1, y: 1}, b: {<<: *a, y: 2}}",
		"{a: &a {x: 1}, b: {<<: [*a, {x: 2, y: 2}]}}",
		"{a: &a {x: 1}, b: &b {<<: *a, y: 2}, c: {z: 3, <<: *b}}",
		"{'<<': {x: 1}}",
	} {
		guard, err := limits.Open(text)
		require.NoError(t, err)

		var want, got any
		require.NoError(t, yaml.Unmarshal([]byte(text), &want))
		for root, err := range guard.Documents(text) {
			require.NoError(t, err)
			Resolve(root)
			require.NoError(t, root.Decode(&got))
			assertResolved(t, root, text)
		}
		assert.Equal(t, want, got, text)
	}
}

func assertResolved(t *testing.T, node *yaml.Node, text string) {
	t.Helper()
	assert.NotEqual(t, yaml.AliasNode, node.Kind, text)
	assert.NotEqual(t, "!!merge", node.Tag, text)
	for _, child := range node.Content {
		assertResolved(t, child, text)
	}
}
