package access

import (
	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
)

func prepareTeam(_ core.App, team *core.Record) error {
	trim(team, collections.FieldName)
	return nil
}

func checkShare(txApp core.App, share *core.Record) error {
	grant := dbx.HashExp{}
	for _, pair := range [][2]string{
		{collections.FieldNetwork, collections.FieldCluster},
		{collections.FieldUser, collections.FieldTeam},
	} {
		first, second := share.GetString(pair[0]), share.GetString(pair[1])
		if (first == "") == (second == "") {
			return apierr.Invalid(pair[0], "A share names either a %s or a %s, and only one of them.", pair[0], pair[1])
		}
		grant[pair[0]], grant[pair[1]] = first, second
	}

	same, err := txApp.CountRecords(collections.Shares, grant, otherThan(share))
	if err != nil || same == 0 {
		return err
	}
	grantee := collections.FieldUser
	if share.GetString(grantee) == "" {
		grantee = collections.FieldTeam
	}
	return apierr.Invalid(grantee, "This is already shared with that %s: change the level of that share instead.", grantee)
}
