package tokens

import (
	"context"
	"sync"
	"time"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/security"
	"github.com/pocketbase/pocketbase/tools/subscriptions"

	"talos-manager/collections"
)

// connectionKey is where a realtime client keeps its connection.
const connectionKey = "talosConnection"

// connection ties a realtime stream to the token that it last presented.
// PocketBase alone checks a token when subscribing, and never again.
type connection struct {
	end context.CancelFunc

	mu      sync.Mutex
	holder  *core.Record // nil for a guest
	token   *core.Record // nil for a session
	session string       // empty for an API token
	expiry  *time.Timer
}

func bindConnections(app core.App) {
	app.OnRealtimeConnectRequest().BindFunc(trackConnection)
	app.OnRealtimeSubscribeRequest().BindFunc(func(e *core.RealtimeSubscribeRequestEvent) error {
		if c := connectionOf(e.Client); c != nil {
			c.setToken(e.RequestEvent)
		}
		return e.Next()
	})
	// An ended connection may still pick a waiting message before it notices.
	app.OnRealtimeMessageSend().BindFunc(func(e *core.RealtimeMessageEvent) error {
		if err := e.Request.Context().Err(); err != nil {
			return err
		}
		return e.Next()
	})

	recheck := func(holderField string) func(*core.RecordEvent) error {
		return func(e *core.RecordEvent) error {
			recheckConnections(app, e.Record.GetString(holderField))
			return e.Next()
		}
	}
	app.OnRecordAfterUpdateSuccess(collections.Users, core.CollectionNameSuperusers).BindFunc(recheck(collections.FieldID))
	app.OnRecordAfterDeleteSuccess(collections.Users, core.CollectionNameSuperusers).BindFunc(recheck(collections.FieldID))
	app.OnRecordAfterDeleteSuccess(collections.APITokens).BindFunc(recheck(collections.FieldUser))
}

func recheckConnections(app core.App, holderID string) {
	for _, client := range app.SubscriptionsBroker().Clients() {
		if c := connectionOf(client); c != nil {
			c.recheck(app, holderID)
		}
	}
}

func connectionOf(client subscriptions.Client) *connection {
	c, _ := client.Get(connectionKey).(*connection)
	return c
}

func trackConnection(e *core.RealtimeConnectRequestEvent) error {
	ctx, end := context.WithCancel(e.Request.Context())
	defer end()
	e.Request = e.Request.WithContext(ctx)

	c := &connection{end: end, expiry: time.AfterFunc(e.MaxTimeout, end)}
	defer c.expiry.Stop()
	e.Client.Set(connectionKey, c)
	c.setToken(e.RequestEvent)
	return e.Next()
}

// setToken makes the request's token, if it has one, the connection's.
func (c *connection) setToken(e *core.RequestEvent) {
	if e.Auth == nil {
		return
	}
	c.mu.Lock()
	c.holder, c.token, c.session = e.Auth, apiToken(e), sessionOf(e)
	if expires := expiryOf(e); !expires.IsZero() {
		c.expiry.Reset(time.Until(expires))
	}
	c.mu.Unlock()

	// The token may have been revoked since the request was let in.
	c.recheck(e.App, e.Auth.Id)
}

func expiryOf(e *core.RequestEvent) time.Time {
	if token := apiToken(e); token != nil {
		return token.GetDateTime(collections.FieldExpires).Time()
	}
	claims, _ := security.ParseUnverifiedJWT(presentedToken(e)) // verified when the request was let in
	if expires, _ := claims.GetExpirationTime(); expires != nil {
		return expires.Time
	}
	return time.Time{}
}

// recheck ends the connection if it is that user's and its token is no longer valid, or
// cannot be checked. A client with a valid token reconnects.
func (c *connection) recheck(app core.App, userID string) {
	c.mu.Lock()
	holder, token, session := c.holder, c.token, c.session
	c.mu.Unlock()
	if holder == nil || holder.Id != userID {
		return
	}
	current, err := app.FindRecordById(holder.Collection(), holder.Id)
	if err == nil && token != nil {
		_, err = app.FindRecordById(collections.APITokens, token.Id)
	}
	var ended bool
	if err == nil {
		ended, err = hasEnded(app, session)
	}
	// When the user's token key changes, PocketBase treats the connection as a guest's, even if it uses an API token.
	if err != nil || ended || collections.IsDisabled(current) || current.TokenKey() != holder.TokenKey() {
		c.end()
	}
}
