package gate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/google/cel-go/interpreter"
)

const maxNamed = 5

var errTooCostly = errors.New("the expression takes too much work; simplify it, or narrow the gate with a namespace or a label selector")

// Check returns nil if the gate holds for the listed resources. Otherwise the error names the gate and says what it saw.
// An expression that cannot be evaluated does not hold. One about each object holds for an empty list.
func (g *Gate) Check(items []map[string]any) error {
	check := g.checkList
	if g.perObject {
		check = g.checkEach
	}
	if err := check(items); err != nil {
		return fmt.Errorf("gate %q does not hold: %w", g.given.Name, err)
	}

	return nil
}

func (g *Gate) checkList(items []map[string]any) error {
	holds, _, err := g.evaluate(map[string]any{itemsVariable: items})
	switch {
	case err != nil || holds:
		return err
	case len(items) == 0:
		return fmt.Errorf("found no %s", g.given.Resource)
	}
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = nameOf(item)
	}

	return fmt.Errorf("it is false for the list of %d %s: %s", len(items), g.given.Resource, firstFew(names))
}

func (g *Gate) checkEach(items []map[string]any) error {
	var failing []string
	var spent uint64
	for _, item := range items {
		holds, cost, err := g.evaluate(map[string]any{objectVariable: item, itemsVariable: items})
		spent += cost
		switch {
		case spent > maxCostOfAll, errors.Is(err, errTooCostly):
			return errTooCostly
		case err != nil:
			failing = append(failing, fmt.Sprintf("%s (%s)", nameOf(item), err))
		case !holds:
			failing = append(failing, nameOf(item))
		}
	}
	if len(failing) == 0 {
		return nil
	}

	return fmt.Errorf("it fails for %d of %d %s: %s", len(failing), len(items), g.given.Resource, firstFew(failing))
}

func (g *Gate) evaluate(variables map[string]any) (holds bool, cost uint64, err error) {
	result, details, err := g.program.Eval(variables)
	if actual := details.ActualCost(); actual != nil {
		cost = *actual
	}
	if err != nil {
		return false, cost, g.withoutContent(err)
	}
	holds, isBool := result.Value().(bool)
	if !isBool {
		return false, cost, errors.New("the expression gives neither true nor false")
	}

	return holds, cost, nil
}

// withoutContent replaces CEL's error, which may quote a value.
func (g *Gate) withoutContent(err error) error {
	key, missing := strings.CutPrefix(err.Error(), "no such key: ")
	switch {
	case errors.As(err, new(interpreter.EvalCancelledError)):
		return errTooCostly
	case missing && strings.Contains(g.given.Expression, key):
		return fmt.Errorf("the field %s is missing; test for it with has()", key)
	case missing:
		return errors.New("a key is missing")
	default:
		return errors.New("the expression cannot be evaluated: a value has another type, form or size than it expects")
	}
}

func nameOf(item map[string]any) string {
	metadata, _ := item["metadata"].(map[string]any)
	name, _ := metadata["name"].(string)
	if namespace, _ := metadata["namespace"].(string); namespace != "" {
		return namespace + "/" + name
	}

	return name
}

func firstFew(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}

	return strings.Join(names, ", ")
}
