package intent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// AcceptParam is the one parameter that every kind of intent has: a list of codes.
const AcceptParam = "accept"

// Params are a kind's own parameters, which leaves out AcceptParam.
type Params interface {
	// Validate refuses what is wrong for any cluster. Whether this cluster can take it is for the plan to say.
	Validate() error
}

// NewParams returns a pointer to empty params of the kind's type, or nil for an unknown kind.
func (k Kind) NewParams() Params {
	if !k.Known() {
		return nil
	}

	return reflect.New(reflect.TypeOf(kinds[k].params)).Interface().(Params)
}

// ParseParams decodes and validates the params of a request. It returns a pointer
// to the kind's params type, and the accepted codes, sorted and without repeats.
func (k Kind) ParseParams(params []byte) (Params, []Code, error) {
	own := k.NewParams()
	if own == nil {
		return nil, nil, fmt.Errorf("kind must be one of %q, not %.60q", Kinds(), k)
	}

	accept, _, err := SplitParams(params)
	if err != nil {
		return nil, nil, err
	}

	for _, code := range accept {
		if !code.Acceptable() {
			return nil, nil, fmt.Errorf("accept names %.60q, but only these can be accepted: %q", code, acceptable)
		}
	}

	if err := DecodeParams(params, own); err != nil {
		return nil, nil, err
	}

	slices.Sort(accept)

	return own, slices.Compact(accept), own.Validate()
}

// DecodeParams reads a kind's own params into a pointer to their type, and does not validate them.
// It refuses a parameter that the type lacks, since a mistyped one would silently have no effect.
func DecodeParams(params []byte, into any) error {
	_, own, err := SplitParams(params)
	if err != nil || len(own) == 0 {
		return err
	}

	return DecodeStrict(own, into, "parameter")
}

// DecodeStrict decodes a JSON object that a person wrote, such as params or a gate, and refuses unknown keys.
// Its errors speak of JSON and not of Go, and call a key by keyNoun.
func DecodeStrict(object []byte, into any, keyNoun string) error {
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.DisallowUnknownFields()

	err := decoder.Decode(into)

	switch mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err); {
	case err == nil:
		return nil
	case !isMismatch:
		return fmt.Errorf("%.200s", strings.Replace(err.Error(), "json: unknown field", "there is no "+keyNoun, 1))
	case mismatch.Field == "":
		return fmt.Errorf("expected a JSON object, not a JSON %s", mismatch.Value)
	default:
		return fmt.Errorf("%s cannot be a JSON %s", jsonPath(mismatch.Field), mismatch.Value)
	}
}

// jsonPath drops the names of embedded Go types, which are capitalised, from a decoder's path to a field.
func jsonPath(path string) string {
	isType := func(name string) bool { return strings.IndexFunc(name, unicode.IsUpper) == 0 }

	return strings.Join(slices.DeleteFunc(strings.Split(path, "."), isType), ".")
}

// SplitParams separates the codes that params accept from the kind's own parameters.
// Params that are not a JSON object come back as they are, for DecodeParams to refuse.
func SplitParams(params []byte) (accept []Code, own []byte, err error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(params, &fields) != nil || fields[AcceptParam] == nil {
		return nil, params, nil
	}

	if err := json.Unmarshal(fields[AcceptParam], &accept); err != nil {
		return nil, nil, errors.New(`accept must be a list of codes, such as ["cluster_unwell"]`)
	}

	delete(fields, AcceptParam)
	own, err = json.Marshal(fields)

	return accept, own, err
}

// ParamError says which parameter is invalid, so that a form can show the problem at its field.
type ParamError struct {
	Param string
	// Machine is set where the params have a part for each machine.
	Machine string
	// Problem completes the parameter's name or a field's label, as in "must be a version".
	Problem string

	// subject starts the message. It is empty if Problem is a whole sentence.
	subject string
}

func (e *ParamError) Error() string { return strings.TrimSpace(e.subject + " " + e.Problem) }

// Sentence is the problem as a form shows it beside the field, as in "this must be a version".
func (e *ParamError) Sentence() string {
	if e.subject == "" {
		return e.Problem
	}

	return "this " + e.Problem
}

func invalid(param, format string, args ...any) *ParamError {
	return &ParamError{Param: param, subject: param, Problem: fmt.Sprintf(format, args...)}
}
