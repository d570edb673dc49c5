package permissions_test

import (
	"slices"
	"strings"

	"github.com/pocketbase/pocketbase/core"
	"github.com/stretchr/testify/require"

	"talos-manager/tests/internal/harness"
)

// reader says whether someone who is signed in sees a record.
type reader func(sight, *core.Record) bool

// signInRecords are PocketBase's own notes on a user.
var signInRecords = []string{"_authOrigins", "_externalAuths", "_mfas", "_otps"}

// readers says who sees the records of each collection. Nil leaves it to superusers.
var readers = map[string]reader{
	"users":              anyone,
	"teams":              anyone,
	"networks":           shared,
	"clusters":           shared,
	"shares":             throughParent,
	"machines":           throughParent,
	"runs":               throughParent,
	"intents":            throughParent,
	"patches":            func(s sight, r *core.Record) bool { return s.inherited(r) >= editor },
	"snapshots":          seesSnapshot,
	"events":             seesEvent,
	"api_tokens":         func(s sight, r *core.Record) bool { return s.admin || r.GetString("user") == s.ID },
	"webhooks":           adminsAlone,
	"webhook_deliveries": adminsAlone,

	"_superusers": nil, "_authOrigins": itsUser, "_externalAuths": itsUser, "_mfas": itsUser, "_otps": itsUser,
}

func anyone(sight, *core.Record) bool { return true }

func adminsAlone(s sight, _ *core.Record) bool { return s.admin }

func itsUser(s sight, r *core.Record) bool { return r.GetString("recordRef") == s.ID }

func shared(s sight, r *core.Record) bool { return s.level(r.Id) > none }

func throughParent(s sight, r *core.Record) bool { return s.inherited(r) > none }

func seesSnapshot(s sight, r *core.Record) bool {
	if cluster := r.GetString("cluster"); cluster != "" {
		return s.level(cluster) > none
	}

	return s.seesMachine(r.GetString("machine"))
}

// seesEvent follows an event's subject.
func seesEvent(s sight, r *core.Record) bool {
	switch subject, action := r.GetString("subject"), r.GetString("action"); {
	case strings.HasPrefix(action, "token.") || action == "user.password":
		return s.admin || r.GetString("user") == s.ID
	case s.admin || subject == "users" || subject == "teams":
		return true
	case r.GetBool("cluster_only"):
		return s.level(r.GetString("cluster")) > none
	default:
		return throughParent(s, r) || s.seesMachine(r.GetString("machine"))
	}
}

// database is everything that was stored at one moment.
type database struct {
	collections []*core.Collection
	records     map[string][]*core.Record
	byID        map[string]*core.Record
}

func (w *world) load() database {
	all, err := w.App.FindAllCollections()
	require.NoError(w.t, err)
	stored := database{collections: all, records: map[string][]*core.Record{}, byID: map[string]*core.Record{}}
	for _, collection := range all {
		records, err := w.App.FindAllRecords(collection)
		require.NoError(w.t, err)
		stored.records[collection.Name] = records
		for _, record := range records {
			stored.byID[record.Id] = record
		}
	}

	return stored
}

// sight is what one caller should see of a database.
type sight struct {
	*harness.User
	database

	admin, guest, disabled bool
	// levels holds their level on each network and cluster, by id.
	levels map[string]level
}

func (w *world) sightOf(p *person, stored database) sight {
	return sight{
		User: p.User, database: stored, admin: admins(p), guest: p.guest, disabled: p.disabled,
		levels: map[string]level{w.network: p.network, w.cluster: p.cluster},
	}
}

func (s sight) level(id string) level {
	if s.admin {
		return owner
	}

	return s.levels[id]
}

func (s sight) inherited(r *core.Record) level {
	return max(s.level(r.GetString("network")), s.level(r.GetString("cluster")))
}

func (s sight) seesMachine(id string) bool { return s.byID[id] != nil && throughParent(s, s.byID[id]) }

func (s sight) sees(r *core.Record) bool {
	read := readers[r.Collection().Name]

	return !s.guest && !s.disabled && read != nil && read(s, r)
}

// visible gives the ids of the records that they see and that pass the filters.
func (s sight) visible(collection string, filters ...func(*core.Record) bool) []string {
	var ids []string
	for _, r := range s.records[collection] {
		if s.sees(r) && !slices.ContainsFunc(filters, func(passes func(*core.Record) bool) bool { return !passes(r) }) {
			ids = append(ids, r.Id)
		}
	}

	return ids
}
