package intents

import (
	"errors"
	"fmt"
	"strings"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
)

// paramError says which of a request's params is at fault, so that a form can show it at its field.
type paramError struct {
	param string
	// machine is set where the params have a part for each.
	machine string
	// The problem, such as "must be a version", completes the subject, or a field's label.
	subject, problem string
}

func (e *paramError) Error() string { return strings.TrimSpace(e.subject + " " + e.problem) }

func badParam(param, format string, args ...any) *paramError {
	return &paramError{param: param, subject: param, problem: fmt.Sprintf(format, args...)}
}

// inParam blames param for another package's error, if there is one.
func inParam(param string, err error) error {
	if err == nil {
		return nil
	}
	if problem, named := strings.CutPrefix(err.Error(), param+" "); named {
		return badParam(param, "%s", problem)
	}
	return &paramError{param: param, problem: err.Error()}
}

// inEntry turns what is wrong with a value into what is wrong with a list that holds it.
func inEntry(err error) error {
	if fault, ok := errors.AsType[*paramError](err); ok {
		fault.subject = "each entry of " + fault.param
	}
	return err
}

// forMachine says whose part of the params err is about.
func forMachine(id string, err error) error {
	if fault, ok := errors.AsType[*paramError](err); ok {
		fault.machine = id
	}
	return err
}

// refuseParams is the 400 for params that cannot be used.
func refuseParams(kind string, err error) error {
	details := map[string]any{"problem": err.Error()}
	if fault, ok := errors.AsType[*paramError](err); ok {
		details = map[string]any{"param": fault.param, "problem": fault.problem}
		if fault.machine != "" {
			details["machine"] = fault.machine
		}
	}
	return apierr.InvalidPart(collections.FieldParams, fmt.Sprintf("The params of %s cannot be used: %s.", kind, err), details)
}
