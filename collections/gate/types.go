package gate

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/overloads"
)

// wrappers are the functions whose result's type holds their argument's.
var wrappers = []string{"of", "ofNonZeroValue", overloads.TypeConvertType}

// flattenTypes puts dyn() around what builds a type out of others, which changes no result. CEL's checker
// writes each type out in full, and one that doubles at each step, as in .map(x, {x: x}), keeps it busy for hours.
func flattenTypes(parsed *ast.AST) {
	// The whole keeps its type, and so does a macro's result: a list where true or false belongs is still refused.
	kept := map[int64]bool{parsed.Expr().ID(): true}
	var builders []ast.Expr
	ast.PreOrderVisit(parsed.Expr(), ast.NewExprVisitor(func(expr ast.Expr) {
		if expr.Kind() == ast.ComprehensionKind {
			kept[expr.AsComprehension().AccuInit().ID()] = true
		}
		if !kept[expr.ID()] && buildsType(expr) {
			builders = append(builders, expr)
		}
	}))

	factory, id := ast.NewExprFactory(), ast.MaxID(parsed)
	for _, expr := range builders {
		id++
		inner := factory.NewUnspecifiedExpr(id)
		inner.SetKindCase(expr)
		if place, known := parsed.SourceInfo().GetOffsetRange(expr.ID()); known {
			parsed.SourceInfo().SetOffsetRange(id, place)
		}
		expr.SetKindCase(factory.NewCall(expr.ID(), overloads.TypeConvertDyn, inner))
	}
}

func buildsType(expr ast.Expr) bool {
	switch expr.Kind() {
	case ast.MapKind:
		return true
	case ast.ListKind:
		return slices.ContainsFunc(expr.AsList().Elements(), func(element ast.Expr) bool { return element.Kind() != ast.LiteralKind })
	case ast.CallKind:
		return slices.Contains(wrappers, expr.AsCall().FunctionName())
	default:
		return false
	}
}
