package httpguard

import (
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"
	"github.com/pocketbase/pocketbase/tools/router"
)

const (
	unreadable = "The request's body cannot be read. It must be a JSON object, well formed and not nested thousands deep."
	signIn     = "Sign in, or send an API token, to do this."
	forbidden  = "Your account may not do this."
	unexpected = "The server could not do this because of an internal error. An admin finds it under Logs in the dashboard."
)

// generic maps PocketBase's catch-all messages to their replacements. They have no codes, so the text is the key.
var generic = map[string]func(failure) string{
	"Failed to create record.": failure.explainWrite,
	"Failed to update record.": failure.explainWrite,
	"Failed to delete record. Make sure that the record is not part of a required relation reference.": failure.explainWrite,

	"An error occurred while validating the submitted data.": failure.explainAny,
	"Something went wrong while processing your request.":    failure.explainAny,
	"Failed to authenticate.":                                failure.explainSignIn,
	"The requested resource wasn't found.":                   failure.explainNotFound,
	"Missing collection context.":                            fixed("There is no collection of that name."),

	"Failed to read the submitted data.":                  fixed(unreadable),
	"An error occurred while loading the submitted data.": fixed(unreadable),
	"Request entity too large.":                           fixed("The request is larger than the server takes."),

	"The request requires valid record authorization token.":       fixed(signIn),
	"Missing or invalid authentication.":                           fixed(signIn),
	"You are not allowed to perform this request.":                 fixed(forbidden),
	"The authorized record is not allowed to perform this action.": fixed(forbidden),
}

func fixed(message string) func(failure) string { return func(failure) string { return message } }

// ExplainErrors replaces PocketBase's generic messages with ones that name the cause. Statuses and codes stay.
func ExplainErrors(app core.App) {
	app.OnServe().BindFunc(func(e *core.ServeEvent) error {
		e.Router.Bind(&hook.Handler[*core.RequestEvent]{
			Priority: apis.DefaultPanicRecoverMiddlewarePriority - 1,
			Func: func(e *core.RequestEvent) error {
				err := e.Next()
				if err == nil || e.Written() {
					return err
				}
				return explain(e, err)
			},
		})
		return e.Next()
	})
}

// failure is a request with the error that it is about to be answered with.
type failure struct {
	*core.RequestEvent
	reply *router.ApiError
}

func explain(e *core.RequestEvent, err error) error {
	reply := *router.ToApiError(err) // a copy, since some errors are shared between requests
	f := failure{RequestEvent: e, reply: &reply}

	reply.Data = maps.Clone(reply.Data)
	reworded := false
	for field, value := range reply.Data {
		item, _ := value.(map[string]any)
		if message := f.explainField(field, item); message != "" {
			item = maps.Clone(item)
			item["message"], reply.Data[field], reworded = message, item, true
		}
	}
	if better, isGeneric := generic[reply.Message]; isGeneric {
		reply.Message, reworded = better(f), true
	}
	if !reworded {
		return err
	}
	return &reply
}

// explainField returns a better message for a field's error, or "" to keep it.
func (f failure) explainField(field string, item map[string]any) string {
	message, _ := item["message"].(string)
	switch {
	case item["code"] == "validation_missing_rel_records":
		return "What was chosen does not exist, or has been deleted."
	case !strings.HasPrefix(message, "Invalid value"):
		return ""
	}
	if collection := f.collection(); collection != nil {
		if choice, ok := collection.Fields.GetByName(field).(*core.SelectField); ok {
			return "The " + field + " must be one of " + strings.Join(choice.Values, ", ") + "."
		}
	}
	return "The " + field + " is not of the form or length that the server takes."
}

// problems lists what is wrong with the fields, for clients that show only the message.
func (f failure) problems() string {
	var problems []string
	for _, field := range slices.Sorted(maps.Keys(f.reply.Data)) {
		item, _ := f.reply.Data[field].(map[string]any)
		if message, ok := item["message"].(string); ok {
			problems = append(problems, field+": "+message)
		}
	}
	return strings.Join(problems, " ")
}

func (f failure) explainWrite() string {
	creating, outcome := f.Request.Method == http.MethodPost, "saved"
	if f.Request.Method == http.MethodDelete {
		outcome = "deleted"
	}
	switch problems := f.problems(); {
	case problems != "":
		return "The " + f.noun() + " was not " + outcome + ". " + problems
	case creating && errors.Is(f.reply, sql.ErrNoRows): // the create rule matched nothing
		return f.explainCreateRule()
	case outcome == "deleted":
		return "The " + f.noun() + " was not deleted: another record may still need it. An admin finds the cause under Logs in the dashboard."
	default:
		return unexpected
	}
}

func (f failure) explainAny() string {
	cause, _ := f.reply.RawData().(error)
	_, malformed := errors.AsType[*json.SyntaxError](cause)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](cause)
	query := f.Request.URL.Query()

	switch problems := f.problems(); {
	case problems != "":
		return problems
	case f.reply.Status != http.StatusBadRequest:
		return unexpected
	case f.Request.ContentLength != 0 &&
		(malformed || mistyped || errors.Is(cause, io.ErrUnexpectedEOF) || errors.Is(cause, router.ErrUnsupportedContentType)):
		return unreadable
	case f.Request.Method == http.MethodGet && f.collection() != nil && len(query) > 0:
		return "This list cannot be read. Check that its filter, sort and page are well formed, and name only fields of " + f.collection().Name + "."
	default:
		return unexpected
	}
}

func (f failure) explainSignIn() string {
	if strings.HasSuffix(f.Request.URL.Path, "/auth-with-password") {
		return "The email or the password is wrong."
	}
	return "Signing in did not work. An admin finds the cause under Logs in the dashboard."
}
