package permissions_test

import (
	"cmp"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/tests/internal/harness"
)

type (
	// target gives the id for a request's path. One that a request uses up is made anew each time.
	target func(*world, *person) string
	// payload gives a request's body.
	payload func(*world, *person) fields
)

// row is one request, and who may make it.
type row struct {
	// route is "METHOD /path?query", with {id} where the target goes.
	route string
	// about tells rows of one route apart.
	about string
	on    target
	body  payload
	// as gives the caller of a request that uses up its token.
	as func(*world, *person) *harness.User

	// sees and may are who knows of the target (everyone, if nil), and who succeeds.
	sees, may need
	// The refusals for guests, for those who do not see the target, and for the rest.
	// They default to a custom route's: 401, 404 and 403.
	guest, unseen, refused int
	// public routes treat a guest like anyone else, and anyToken ones also overlook a stale token.
	public, anyToken bool
	// throttled routes are asked by fewer people, since failures from one address are limited.
	throttled bool
}

// succeeds stands for any 2xx status.
const succeeds = http.StatusOK

func (r row) want(p *person) int {
	switch {
	case p.disabled && !r.anyToken:
		return http.StatusUnauthorized
	case (p.guest || p.disabled) && !r.public:
		return cmp.Or(r.guest, http.StatusUnauthorized)
	case r.sees != nil && !r.sees(p):
		return cmp.Or(r.unseen, http.StatusNotFound)
	case !r.may(p):
		return cmp.Or(r.refused, http.StatusForbidden)
	default:
		return succeeds
	}
}

func (r row) check(t *testing.T, w *world, p *person) {
	t.Helper()

	method, path, _ := strings.Cut(r.route, " ")
	path = strings.TrimSuffix(path, "{path...}")
	if r.on != nil {
		path = strings.Replace(path, "{id}", r.on(w, p), 1)
	}
	var body any
	if r.body != nil {
		body = r.body(w, p)
	}
	caller := p.User
	if r.as != nil {
		caller = r.as(w, p)
	}
	response := caller.Do(method, path, body)
	status := response.Status
	if status < http.StatusMultipleChoices {
		r.checkDescribed(t, body, status, response.Body)
		status = succeeds
	}
	assert.Equal(t, r.want(p), status, "%s: %.300s", p.name, response.Body)
}

func (r row) named(about string) row {
	r.about = about

	return r
}

// refusing sets the status for those who may see or edit the record, but not do this to it.
func (r row) refusing(sees need, status int) row {
	r.sees, r.unseen, r.refused = sees, r.refused, status

	return r
}

func create(collection string, may need, body payload) row {
	return row{
		route: "POST " + harness.Records(collection), body: body, may: may,
		guest: http.StatusBadRequest, refused: http.StatusBadRequest,
	}
}

func update(collection string, may need, on target, body payload) row {
	return row{
		route: "PATCH " + harness.Records(collection, "{id}"), on: on, body: body, may: may,
		guest: http.StatusNotFound, refused: http.StatusNotFound,
	}
}

func remove(collection string, may need, on target) row {
	return row{
		route: "DELETE " + harness.Records(collection, "{id}"), on: on, may: may,
		guest: http.StatusNotFound, refused: http.StatusNotFound,
	}
}

// closed gives the rows of verbs that no user has on a collection.
func closed(collection string, methods ...string) []row {
	rows := make([]row, len(methods))
	for i, method := range methods {
		rows[i] = row{route: method + " " + harness.Records(collection), body: send(fields{}), may: nobody, public: true}
		if method != http.MethodPost {
			rows[i].route += "/{id}"
			rows[i].on = firstOf(collection)
		}
	}

	return rows
}

func readOnly(collection string) []row {
	return closed(collection, http.MethodPost, http.MethodPatch, http.MethodDelete)
}

func send(body fields) payload { return func(*world, *person) fields { return body } }

// change sets a text field to a value that it never had.
func change(field string) payload {
	return func(w *world, _ *person) fields { return fields{field: w.name()} }
}
