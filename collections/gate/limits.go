package gate

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/parser"

	"talos-manager/collections/intent"
)

// CEL's cost limit covers only evaluation. These keep the compiling of a cluster's gates short.
const (
	maxGates, maxExpressions = 32, 16_384

	maxName, maxSelector, maxExpression = 253, 4096, 4096

	maxParserDepth = 32
	// maxTerms counts names, values and operators. A macro, such as all or map, adds about ten.
	maxTerms, maxMacros = 400, 16
	// maxJoined is how many lists + could join into one, if each macro multiplied the result of the last.
	// CEL goes through all of them for each element that it reads, and charges nothing for that.
	maxJoined = 2000
	// maxPatterns is the size of an expression's regular expressions, with their repeats written out.
	maxPatterns = 10_000
	// foldedRange is what a range beyond ASCII counts where case may be ignored: each of its letters is looked up.
	foldedRange = 4000
)

var wideRange = regexp.MustCompile(`-(\\x\{|[^\x00-\x7f])|\\[pP]`)

// CheckList checks the limits on a cluster's gates taken together. Call it before compiling them.
func CheckList(gates []intent.Gate) error {
	length := 0
	for _, given := range gates {
		length += utf8.RuneCountInString(given.Expression)
	}
	switch {
	case len(gates) > maxGates:
		return fmt.Errorf("a cluster has at most %d gates", maxGates)
	case length > maxExpressions:
		return fmt.Errorf("a cluster's gates have at most %d characters of expressions together", maxExpressions)
	default:
		return nil
	}
}

func checkLengths(given intent.Gate) error {
	for _, field := range []struct {
		name, text string
		limit      int
	}{
		{"name", given.Name, maxName},
		{"api_version", given.APIVersion, maxName},
		{"resource", given.Resource, maxName},
		{"namespace", given.Namespace, maxName},
		{"label_selector", given.LabelSelector, maxSelector},
		{"expression", given.Expression, maxExpression},
	} {
		if utf8.RuneCountInString(field.text) > field.limit {
			return fmt.Errorf("the %s is longer than %d characters", field.name, field.limit)
		}
	}

	return nil
}

// checkShape looks at an expression that is parsed and whose types are not yet checked.
func checkShape(parsed *ast.AST) error {
	var terms, macros, additions, patterns int
	ast.PostOrderVisit(parsed.Expr(), ast.NewExprVisitor(func(expr ast.Expr) {
		terms++
		switch {
		case expr.Kind() == ast.ComprehensionKind:
			macros++
		case isAddition(expr):
			additions++
		case expr.Kind() == ast.CallKind && expr.AsCall().FunctionName() == overloads.Matches:
			for _, argument := range expr.AsCall().Args() {
				if argument.Kind() == ast.LiteralKind && patterns <= maxPatterns {
					pattern, _ := argument.AsLiteral().Value().(string)
					patterns += patternSize(pattern)
				}
			}
		}
	}))

	switch {
	case macros > maxMacros:
		return fmt.Errorf("the expression has more than %d macros, such as all, exists, filter and map", maxMacros)
	case terms > maxTerms:
		return fmt.Errorf("the expression has more than %d names, values and operators; split it into several gates", maxTerms)
	case math.Pow(1+float64(additions)/float64(macros+1), float64(macros+1)) > maxJoined:
		return errors.New("the expression has too many + for its number of macros; split it into several gates")
	case patterns > maxPatterns:
		return errors.New("the regular expressions are too large once their repeats and ranges are written out")
	default:
		return nil
	}
}

// isAddition reports whether expr is a +, other than the one with which a macro gathers its result.
func isAddition(expr ast.Expr) bool {
	return expr.Kind() == ast.CallKind && expr.AsCall().FunctionName() == operators.Add &&
		!slices.Contains([]string{parser.AccumulatorName, parser.HiddenAccumulatorName}, expr.AsCall().Args()[0].AsIdent())
}

func patternSize(pattern string) (size int) {
	if strings.Contains(strings.ReplaceAll(pattern, "(?:", ""), "(?") {
		size = foldedRange * len(wideRange.FindAllStringIndex(pattern, -1))
	}
	if size > maxPatterns {
		return size
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return size + len(pattern) // the type check says what is wrong
	}

	return size + writtenOut(parsed)
}

// writtenOut cannot overflow: the parser refuses repeats that multiply to more than 1,000.
func writtenOut(pattern *syntax.Regexp) int {
	size := max(1, len(pattern.Rune)/2)
	for _, part := range pattern.Sub {
		size += writtenOut(part)
	}

	return size * max(1, pattern.Min, pattern.Max)
}
