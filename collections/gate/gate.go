// Package gate checks and evaluates the safeguards that a cluster's owner writes: health gates in CEL,
// and the Job that runs after each node. The server uses it to refuse bad ones, and runners to evaluate them.
//
// A gate may read Secrets, so messages name objects and never quote their content.
package gate

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"talos-manager/collections/intent"
)

const (
	objectVariable, itemsVariable = "object", "items"

	// The limits that Kubernetes sets for one validation rule, and for all those of a request.
	maxCostOfOne, maxCostOfAll = 1_000_000, 10_000_000
)

var apiVersionPattern = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]*/[a-z][a-z0-9-]*|v1)$`)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable(objectVariable, cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable(itemsVariable, cel.ListType(cel.MapType(cel.StringType, cel.DynType))),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), cel.ParserExpressionSizeLimit(maxExpression),
		cel.ParserRecursionLimit(maxParserDepth),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
	)
})

// Gate is a compiled gate. It is safe for concurrent use.
type Gate struct {
	given     intent.Gate
	program   cel.Program
	perObject bool
}

// Compile checks every field of a gate. The error names the gate.
func Compile(given intent.Gate) (*Gate, error) {
	if strings.TrimSpace(given.Name) == "" {
		return nil, errors.New("a gate needs a name")
	}
	if err := checkLengths(given); err != nil {
		return nil, fmt.Errorf("gate %.60q: %w", given.Name, err)
	}
	gate := &Gate{given: given}
	err := checkResource(given)
	if err == nil {
		err = gate.compile()
	}
	if err != nil {
		return nil, fmt.Errorf("gate %q: %w", given.Name, err)
	}

	return gate, nil
}

func checkResource(given intent.Gate) error {
	switch {
	case !apiVersionPattern.MatchString(given.APIVersion):
		return fmt.Errorf("api_version %q is neither v1 nor a group and version such as longhorn.io/v1beta2", given.APIVersion)
	case len(validation.IsDNS1035Label(given.Resource)) > 0:
		return fmt.Errorf("resource %q is not a plural name in lower case, such as volumes", given.Resource)
	case given.Namespace != "" && len(validation.IsDNS1123Label(given.Namespace)) > 0:
		return fmt.Errorf("namespace %q is not the name of a namespace", given.Namespace)
	}
	if _, err := labels.Parse(given.LabelSelector); err != nil {
		return fmt.Errorf("label_selector: %w", err)
	}

	return nil
}

func (g *Gate) compile() error {
	if strings.TrimSpace(g.given.Expression) == "" {
		return errors.New("the expression is missing")
	}
	env, err := environment()
	if err != nil {
		return err
	}
	parsed, issues := env.Parse(g.given.Expression)
	if len(issues.Errors()) > 0 {
		return firstIssue(issues)
	}
	if err := checkShape(parsed.NativeRep()); err != nil {
		return err
	}
	flattenTypes(parsed.NativeRep())
	checked, issues := env.Check(parsed)
	if len(issues.Errors()) > 0 {
		return firstIssue(issues)
	}
	if result := checked.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return fmt.Errorf("the expression must be true or false, and is of type %s", result)
	}

	free := map[string]bool{}
	collectFree(checked.NativeRep().Expr(), nil, free)
	if !free[objectVariable] && !free[itemsVariable] {
		return errors.New("the expression uses neither object nor items, so it checks nothing")
	}
	g.perObject = free[objectVariable]
	g.program, err = env.Program(checked, cel.CostLimit(maxCostOfOne), cel.CostTracking(nestedCost{}))

	return err
}

func firstIssue(issues *cel.Issues) error {
	first := slices.MinFunc(issues.Errors(), func(a, b *cel.Error) int {
		return cmp.Or(cmp.Compare(a.Location.Line(), b.Location.Line()), cmp.Compare(a.Location.Column(), b.Location.Column()))
	})
	if first.Location.Line() < 1 { // the parser gave up on the whole
		return fmt.Errorf("the expression cannot be read; it may nest at most %d deep: %s", maxParserDepth, first.Message)
	}

	return fmt.Errorf("the expression is wrong at line %d, column %d: %s", first.Location.Line(), max(first.Location.Column(), 0)+1, first.Message)
}
