package intent_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/intent"
)

func TestEveryKindHasACompleteRow(t *testing.T) {
	t.Parallel()

	file, err := parser.ParseFile(token.NewFileSet(), "kinds.go", nil, 0)
	require.NoError(t, err)

	var declared []intent.Kind

	for node := range ast.Preorder(file) {
		if constant, ok := node.(*ast.ValueSpec); ok {
			if kindType, ok := constant.Type.(*ast.Ident); ok && kindType.Name == "Kind" {
				declared = append(declared, intent.Kind(strings.Trim(constant.Values[0].(*ast.BasicLit).Value, `"`)))
			}
		}
	}

	assert.ElementsMatch(t, declared, intent.Kinds())

	for _, kind := range declared {
		assert.NotNil(t, kind.NewParams(), kind)
		assert.NotContains(t, kind.Words(), "_")
	}
}

func TestWhichIntentsAreRepairs(t *testing.T) {
	t.Parallel()

	for _, tc := range []struct {
		kind            intent.Kind
		machine, params string
		want            bool
	}{
		{intent.Rollback, "m1", `{}`, true},
		{intent.Uncordon, "", `{}`, true},
		{intent.Reboot, "m1", `{}`, true},
		{intent.Reboot, "", `{}`, false},
		{intent.RemoveNode, "m1", `{"dead": true, "accept": ["cluster_unwell"]}`, true},
		{intent.RemoveNode, "m1", `{}`, false},
		{intent.ApplyConfig, "m1", `{}`, false},
		{"explode", "m1", `{}`, false},
	} {
		assert.Equal(t, tc.want, tc.kind.IsRepair(tc.machine, []byte(tc.params)), "%+v", tc)
	}
}

func TestTheRolloutOrder(t *testing.T) {
	t.Parallel()

	order := []intent.RolloutKey{
		{Role: "controlplane", Fitness: -1, Leader: true},
		{Role: "controlplane"},
		{Role: "controlplane", Last: true},
		{Role: "controlplane", Leader: true},
		{Role: "worker", Fitness: -1, Last: true},
		{Role: "worker"},
		{Role: "worker", Last: true},
	}

	for i, earlier := range order {
		assert.Zero(t, earlier.Compare(order[i]))

		for _, later := range order[i+1:] {
			assert.Negative(t, earlier.Compare(later), "%+v goes before %+v", earlier, later)
			assert.Positive(t, later.Compare(earlier), "%+v goes after %+v", later, earlier)
		}
	}
}
