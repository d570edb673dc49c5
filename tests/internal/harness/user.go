package harness

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"testing"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
)

// Password is every account's.
const Password = "correct horse battery"

// Fields is the body of a request that writes a record.
type Fields = map[string]any

// User makes requests as one account. Do returns any answer; the other methods fail the test
// unless the server accepts.
type User struct {
	ID, Email, Token string

	h *Harness
}

// NewUser adds an account with a role.
func (h *Harness) NewUser(role string) *User {
	h.t.Helper()

	return h.newAccount(collections.Users, Fields{collections.FieldRole: role})
}

// SignIn acts as an account that exists already, in that auth collection.
func (h *Harness) SignIn(collection, email string) *User {
	h.t.Helper()

	var session struct {
		Token  string
		Record struct{ ID string }
	}
	h.Guest().Do(http.MethodPost, "/api/collections/"+collection+"/auth-with-password", Fields{"identity": email, "password": Password}).Into(&session)

	return &User{ID: session.Record.ID, Email: email, Token: session.Token, h: h}
}

// Guest is someone who has not signed in.
func (h *Harness) Guest() *User { return &User{h: h} }

func (h *Harness) newAccount(collection string, fields Fields) *User {
	h.t.Helper()

	accounts, err := h.App.FindCachedCollectionByNameOrId(collection)
	require.NoError(h.t, err)
	account := core.NewRecord(accounts)
	account.Load(fields)
	account.SetEmail(core.GenerateDefaultRandomId() + "@example.com")
	account.SetPassword(Password)
	require.NoError(h.t, h.App.Save(account))
	token, err := account.NewAuthToken()
	require.NoError(h.t, err)

	return &User{ID: account.Id, Email: account.Email(), Token: token, h: h}
}

// Response is the server's answer.
type Response struct {
	Status int
	Body   string

	t       testing.TB
	request string
}

// Into requires success, and decodes the body into target unless that is nil.
func (r Response) Into(target any) {
	r.t.Helper()

	require.Less(r.t, r.Status, http.StatusMultipleChoices, "%s: %s", r.request, r.Body)
	if target != nil {
		require.NoError(r.t, json.Unmarshal([]byte(r.Body), target), "%s: %s", r.request, r.Body)
	}
}

// Do sends a request, with body as JSON unless it is nil.
func (u *User) Do(method, path string, body any) Response {
	t := u.h.t
	t.Helper()

	var encoded bytes.Buffer
	if body != nil {
		require.NoError(t, json.NewEncoder(&encoded).Encode(body))
	}
	request, err := http.NewRequest(method, u.h.URL+path, &encoded)
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", u.Token)
	response, err := u.h.client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)

	return Response{Status: response.StatusCode, Body: string(answer), t: t, request: method + " " + path}
}

// Records is the path of a collection's records, or with an id, of one of them.
func Records(collection string, id ...string) string {
	path := "/api/collections/" + collection + "/records"
	for _, part := range id {
		path += "/" + part
	}

	return path
}

// Create adds a record and returns its id.
func (u *User) Create(collection string, fields Fields) string {
	u.h.t.Helper()

	var record struct{ ID string }
	u.Do(http.MethodPost, Records(collection), fields).Into(&record)

	return record.ID
}

// Update changes a record.
func (u *User) Update(collection, id string, fields Fields) {
	u.h.t.Helper()
	u.Do(http.MethodPatch, Records(collection, id), fields).Into(nil)
}

// Delete removes a record.
func (u *User) Delete(collection, id string) {
	u.h.t.Helper()
	u.Do(http.MethodDelete, Records(collection, id), nil).Into(nil)
}

// Get reads one record into a type of the caller's choice.
func Get[T any](u *User, collection, id string) T {
	u.h.t.Helper()

	var record T
	u.Do(http.MethodGet, Records(collection, id), nil).Into(&record)

	return record
}

// List reads every record that the user may see, oldest first.
func List[T any](u *User, collection string) []T {
	u.h.t.Helper()

	// The total is no guide: it is counted apart from the page, while jobs may be writing.
	const perPage = 1000

	var page struct{ Items []T }
	query := url.Values{"perPage": {strconv.Itoa(perPage)}, "sort": {"@rowid"}, "skipTotal": {"1"}}
	u.Do(http.MethodGet, Records(collection)+"?"+query.Encode(), nil).Into(&page)
	require.Less(u.h.t, len(page.Items), perPage, "more than one page")

	return page.Items
}
