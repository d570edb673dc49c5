package access

import (
	"slices"
	"sync"
	"time"

	"github.com/pocketbase/pocketbase/apis"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/subscriptions"

	"talos-manager/collections"
	"talos-manager/hooks/internal/savehook"
)

const (
	// accessTopic tells a client to read everything again. PocketBase sends no event when a record
	// becomes visible or invisible to a user, and a large import sends none for its records.
	accessTopic = "access"
	// announceDelay turns a burst of changes, such as a transfer, into one message.
	announceDelay = 25 * time.Millisecond
)

// announcer tells open realtime connections that their user's access changed.
type announcer struct {
	app     core.App
	pending sync.Map // the ids of clients to which a message is on its way
}

func bindAnnouncements(app core.App) {
	a := &announcer{app: app}
	owned := []string{collections.Networks, collections.Clusters, collections.Teams}

	app.OnRecordAfterCreateSuccess(collections.Shares).BindFunc(a.notify(a.sharedWith))
	app.OnRecordAfterUpdateSuccess(collections.Shares).BindFunc(a.notify(a.sharedWith))
	app.OnRecordAfterDeleteSuccess(collections.Shares).BindFunc(a.notify(a.sharedWith))
	app.OnRecordAfterUpdateSuccess(owned...).BindFunc(a.notify(addedOrRemoved(collections.FieldOwner)))
	app.OnRecordAfterUpdateSuccess(collections.Teams).BindFunc(a.notify(addedOrRemoved(collections.FieldMembers)))
	app.OnRecordAfterUpdateSuccess(collections.Clusters).BindFunc(a.notify(addedOrRemoved(collections.FieldOperators)))
	app.OnRecordAfterDeleteSuccess(collections.Teams).BindFunc(a.notify(namedIn(collections.FieldMembers)))
	app.OnRecordAfterDeleteSuccess(collections.APITokens).BindFunc(a.notify(namedIn(collections.FieldUser)))
	app.OnRecordAfterUpdateSuccess(collections.Users).BindFunc(a.notify(func(user *core.Record) []string {
		if !savehook.Changed(user, collections.FieldRole) {
			return nil
		}
		return []string{user.Id}
	}))
}

// affected returns the ids of the users whose access a written record changed.
type affected func(record *core.Record) []string

func namedIn(field string) affected {
	return func(record *core.Record) []string { return record.GetStringSlice(field) }
}

func addedOrRemoved(field string) affected {
	return func(record *core.Record) []string {
		was, is := record.Original().GetStringSlice(field), record.GetStringSlice(field)
		return slices.DeleteFunc(slices.Concat(was, is), func(id string) bool {
			return slices.Contains(was, id) && slices.Contains(is, id)
		})
	}
}

func (a *announcer) sharedWith(share *core.Record) []string {
	var users []string
	for _, version := range []*core.Record{share.Original(), share} {
		ids, err := grantees(a.app, version)
		if err != nil {
			a.app.Logger().Warn("Could not tell a team of a changed share", "share", share.Id, "error", err)
		}
		users = append(users, ids...)
	}
	return users
}

func (a *announcer) notify(who affected) func(*core.RecordEvent) error {
	return func(e *core.RecordEvent) error {
		if users := who(e.Record); len(users) > 0 {
			a.sendTo(func(user *core.Record) bool { return slices.Contains(users, user.Id) })
		}
		return e.Next()
	}
}

func (a *announcer) sendTo(concerned func(user *core.Record) bool) {
	for _, client := range a.app.SubscriptionsBroker().Clients() {
		if user, _ := client.Get(apis.RealtimeClientAuthKey).(*core.Record); user != nil && concerned(user) {
			a.send(client)
		}
	}
}

func (a *announcer) send(client subscriptions.Client) {
	if _, queued := a.pending.LoadOrStore(client.Id(), nil); queued {
		return
	}
	time.AfterFunc(announceDelay, func() {
		a.pending.Delete(client.Id())
		for topic := range client.Subscriptions(accessTopic + "?") {
			client.Send(subscriptions.Message{Name: topic, Data: []byte("{}")})
		}
	})
}
