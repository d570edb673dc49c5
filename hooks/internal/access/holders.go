package access

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// Holder is someone with access to a network or cluster.
type Holder struct {
	User     string  `json:"user"`
	Name     string  `json:"name"`
	Email    string  `json:"email"`
	Disabled bool    `json:"disabled"`
	Service  bool    `json:"service"`
	Level    string  `json:"level"`
	Through  []Grant `json:"through"`
}

// Grant is one source of a holder's access: ownership, a role or a share.
type Grant struct {
	Kind     string `json:"kind"`
	Level    string `json:"level"`
	Share    string `json:"share"`
	Team     string `json:"team"`
	TeamName string `json:"team_name"`
}

// Holders lists who has access to a network or cluster, the highest level first.
func Holders(app core.App, resource *core.Record) ([]Holder, error) {
	grants, err := grantsByUser(app, resource)
	if err != nil {
		return nil, err
	}
	users, err := app.FindRecordsByIds(collections.Users, slices.Collect(maps.Keys(grants)))
	if err != nil {
		return nil, err
	}
	holders := make([]Holder, 0, len(users))
	for _, user := range users {
		holders = append(holders, Holder{
			User: user.Id, Name: user.GetString(collections.FieldName), Email: user.Email(),
			Disabled: collections.IsDisabled(user), Service: collections.IsService(user),
			Level: Level(user, resource), Through: grants[user.Id],
		})
	}
	slices.SortFunc(holders, func(a, b Holder) int {
		return cmp.Or(
			slices.Index(levels, b.Level)-slices.Index(levels, a.Level),
			strings.Compare(strings.ToLower(cmp.Or(a.Name, a.Email)), strings.ToLower(cmp.Or(b.Name, b.Email))),
			strings.Compare(a.User, b.User),
		)
	})
	return holders, nil
}

func grantsByUser(app core.App, resource *core.Record) (map[string][]Grant, error) {
	grants := map[string][]Grant{resource.GetString(collections.FieldOwner): {{Kind: "owner", Level: collections.LevelOwner}}}

	admins, err := app.FindAllRecords(collections.Users, dbx.HashExp{collections.FieldRole: collections.RoleAdmin})
	if err != nil {
		return nil, err
	}
	for _, admin := range admins {
		grants[admin.Id] = append(grants[admin.Id], Grant{Kind: "admin", Level: collections.LevelOwner})
	}

	for _, operator := range resource.GetStringSlice(collections.FieldOperators) {
		grants[operator] = append(grants[operator], Grant{Kind: "operator", Level: collections.LevelViewer})
	}

	shares, err := app.FindAllRecords(collections.Shares, dbx.HashExp{shareFields[resource.Collection().Name]: resource.Id})
	if err != nil {
		return nil, err
	}
	for _, share := range shares {
		grant := Grant{Kind: "share", Level: share.GetString(collections.FieldLevel), Share: share.Id}
		users := []string{share.GetString(collections.FieldUser)}
		if id := share.GetString(collections.FieldTeam); id != "" {
			team, err := app.FindRecordById(collections.Teams, id)
			if err != nil {
				return nil, err
			}
			grant.Kind, grant.Team, grant.TeamName = "team", id, team.GetString(collections.FieldName)
			users = team.GetStringSlice(collections.FieldMembers)
		}
		for _, user := range users {
			grants[user] = append(grants[user], grant)
		}
	}
	return grants, nil
}
