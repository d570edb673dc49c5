package gate

import (
	"slices"

	"github.com/google/cel-go/common/ast"
)

// collectFree adds the variables that expr takes from outside. In items.exists(object, …),
// object is the loop's own, and the expression is still about the list.
func collectFree(expr ast.Expr, bound []string, free map[string]bool) {
	switch expr.Kind() {
	case ast.IdentKind:
		if !slices.Contains(bound, expr.AsIdent()) {
			free[expr.AsIdent()] = true
		}
	case ast.ComprehensionKind:
		loop := expr.AsComprehension()
		collectFree(loop.IterRange(), bound, free)
		collectFree(loop.AccuInit(), bound, free)
		inner := slices.Concat(bound, []string{loop.IterVar(), loop.AccuVar()})
		collectFree(loop.LoopStep(), inner, free)
		collectFree(loop.Result(), inner, free)
	default:
		for _, child := range ast.NavigateExpr(ast.NewAST(expr, nil), expr).Children() {
			collectFree(child, bound, free)
		}
	}
}
