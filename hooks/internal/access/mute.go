package access

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/hook"
	"github.com/pocketbase/pocketbase/tools/subscriptions"

	"talos-manager/collections"
)

const (
	// mutedTxKey is where the app's store holds the transaction that is muted. Only one transaction writes at a time.
	mutedTxKey = "talosMutedTransaction"
	// broadcastPriority is the priority of the hooks with which PocketBase sends a saved record to realtime clients.
	broadcastPriority = -99
)

// mutedSaveKey marks the context of a muted save, which PocketBase keeps for the hooks that follow the commit.
type mutedSaveKey struct{}

// AnnounceMachines sends one realtime message, once the transaction has committed, to everyone who sees
// one of the networks or clusters, given as sets of ids. Their pages then read everything again.
func AnnounceMachines(txApp core.App, networks, clusters map[string]bool) error {
	var touched []*core.Record
	for collection, ids := range map[string]map[string]bool{collections.Networks: networks, collections.Clusters: clusters} {
		records, err := txApp.FindRecordsByIds(collection, slices.Collect(maps.Keys(ids)))
		if err != nil {
			return err
		}
		touched = append(touched, records...)
	}
	a := &announcer{app: txApp}
	txApp.TxInfo().OnComplete(func(txErr error) error {
		if txErr == nil {
			a.sendTo(func(user *core.Record) bool {
				return collections.IsAdmin(user) || slices.ContainsFunc(touched, func(record *core.Record) bool { return Level(user, record) != "" })
			})
		}
		return nil
	})
	return nil
}

// MuteRealtime keeps the machines that txApp saves, and their events and webhook deliveries, from being
// sent to realtime clients until unmute is called. Each would cost a query and a message for each
// client. Every hook still runs. Call AnnounceMachines to tell the clients once instead.
func MuteRealtime(txApp core.App) (unmute func()) {
	txApp.Store().Set(mutedTxKey, txApp.TxInfo())
	return func() { txApp.Store().Remove(mutedTxKey) }
}

// appWithoutClients is an app that has no realtime clients.
type appWithoutClients struct {
	core.App
	broker *subscriptions.Broker
}

func (a appWithoutClients) SubscriptionsBroker() *subscriptions.Broker { return a.broker }

// bindMuting gives PocketBase's broadcast hook, and no other, an app without clients. PocketBase has no
// switch for it. It runs after the last record hook of a save, and before the other model hooks.
func bindMuting(app core.App) {
	muted, empty := []string{collections.Machines, collections.Events, collections.WebhookDeliveries}, subscriptions.NewBroker()

	mark := func(e *core.RecordEvent) error {
		if e.App.IsTransactional() && e.App.Store().Get(mutedTxKey) == e.App.TxInfo() {
			e.Context = context.WithValue(e.Context, mutedSaveKey{}, true)
		}
		return e.Next()
	}
	hideClients := func(e *core.RecordEvent) error {
		if e.Context.Value(mutedSaveKey{}) != nil {
			e.App = appWithoutClients{e.App, empty}
		}
		return e.Next()
	}
	showClients := func(e *core.ModelEvent) error {
		if hidden, ok := e.App.(appWithoutClients); ok {
			e.App = hidden.App
		}
		return e.Next()
	}

	app.OnRecordCreate(muted...).BindFunc(mark)
	app.OnRecordUpdate(muted...).BindFunc(mark)
	app.OnRecordAfterCreateSuccess(muted...).Bind(&hook.Handler[*core.RecordEvent]{Func: hideClients, Priority: math.MaxInt})
	app.OnRecordAfterUpdateSuccess(muted...).Bind(&hook.Handler[*core.RecordEvent]{Func: hideClients, Priority: math.MaxInt})
	app.OnModelAfterCreateSuccess(muted...).Bind(&hook.Handler[*core.ModelEvent]{Func: showClients, Priority: broadcastPriority + 1})
	app.OnModelAfterUpdateSuccess(muted...).Bind(&hook.Handler[*core.ModelEvent]{Func: showClients, Priority: broadcastPriority + 1})
}
