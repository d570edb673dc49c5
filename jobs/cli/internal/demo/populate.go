package demo

import (
	"context"
	"fmt"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/jobs"
)

// Users are the demo's sign-ins, one for each role.
type Users struct {
	Admin  string `json:"admin"`
	Member string `json:"member"`
	Viewer string `json:"viewer"`
}

var users = Users{Admin: "admin@example.com", Member: "member@example.com", Viewer: "viewer@example.com"}

type fields = map[string]any

// seeder fills an empty app. After its first error it does nothing more.
type seeder struct {
	app core.App
	err error
}

// Populate does what the demo's users would have done by now: it adds them,
// their networks and their clusters, and runs real scans and syncs.
func (d *Demo) Populate(ctx context.Context, app core.App, service *jobs.Service) error {
	s := &seeder{app: app}
	ids := map[string]string{
		collections.RoleAdmin:  s.addUser(users.Admin, "Demo admin", collections.RoleAdmin, d.password),
		collections.RoleMember: s.addUser(users.Member, "Demo member", collections.RoleMember, d.password),
		collections.RoleViewer: s.addUser(users.Viewer, "Demo viewer", collections.RoleViewer, d.password),
	}
	team := s.add(collections.Teams, fields{
		collections.FieldName:    "On call",
		collections.FieldOwner:   ids[collections.RoleAdmin],
		collections.FieldMembers: []string{ids[collections.RoleMember], ids[collections.RoleViewer]},
	})

	for _, place := range preloaded {
		owner := ids[place.owner]
		network := s.add(collections.Networks, fields{
			collections.FieldName:        place.network,
			collections.FieldCIDR:        place.prefix.String(),
			collections.FieldDescription: place.description,
			collections.FieldOwner:       owner,
		})
		s.run(ctx, service.Scan, network, owner)
		cluster := s.add(collections.Clusters, fields{
			collections.FieldName:        place.cluster,
			collections.FieldDescription: place.purpose,
			collections.FieldTalosconfig: string(d.talosconfigs[place.cluster]),
			collections.FieldOwner:       owner,
		})
		s.run(ctx, service.Sync, cluster, owner)
		if place.shared {
			s.share(collections.FieldNetwork, network, team)
			s.share(collections.FieldCluster, cluster, team)
		}
	}
	if s.err != nil {
		return fmt.Errorf("fill the demo: %w", s.err)
	}
	return nil
}

func (s *seeder) addUser(email, name, role, password string) string {
	return s.add(collections.Users, fields{
		core.FieldNameEmail:    email,
		core.FieldNamePassword: password,
		core.FieldNameVerified: true,
		collections.FieldName:  name,
		collections.FieldRole:  role,
	})
}

func (s *seeder) share(field, id, team string) {
	s.add(collections.Shares, fields{field: id, collections.FieldTeam: team, collections.FieldLevel: collections.LevelViewer})
}

// add saves a new record through the app's hooks, and returns its id.
func (s *seeder) add(collection string, values fields) string {
	if s.err != nil {
		return ""
	}
	schema, err := s.app.FindCachedCollectionByNameOrId(collection)
	if err != nil {
		s.err = err
		return ""
	}
	record := core.NewRecord(schema)
	record.Load(values)
	if err := s.app.Save(record); err != nil {
		s.err = fmt.Errorf("add to %s: %w", collection, err)
	}
	return record.Id
}

// run starts a scan or a sync, and waits for it to succeed.
func (s *seeder) run(ctx context.Context, start func(targetID, userID string) (*jobs.Run, error), targetID, userID string) {
	if s.err != nil {
		return
	}
	var run *jobs.Run
	if run, s.err = start(targetID, userID); s.err != nil {
		return
	}
	if s.err = run.Wait(ctx); s.err != nil {
		return
	}
	var record *collections.Run
	if record, s.err = collections.FindRun(s.app, run.ID()); s.err == nil && record.State() != collections.RunDone {
		s.err = fmt.Errorf("a %s failed: %s", record.Kind(), record.GetString(collections.FieldError))
	}
}
