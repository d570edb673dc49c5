package access

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
	"talos-manager/hooks/internal/savehook"
	"talos-manager/talosx"
)

func prepareNetwork(txApp core.App, record *core.Record) error {
	trim(record, collections.FieldName)
	if err := checkNameIsFree(txApp, record); err != nil {
		return err
	}
	if err := normaliseScanRange(record); err != nil || !savehook.Changed(record, scanRange...) {
		return err
	}
	network := collections.AsNetwork(record)
	prefix, err := network.Prefix()
	if err != nil {
		return err
	}

	neighbours, err := txApp.FindAllRecords(collections.Networks, otherThan(record), dbx.HashExp{
		collections.FieldSite: network.Site(),
		collections.FieldPort: record.GetInt(collections.FieldPort),
	})
	if err != nil {
		return err
	}
	for _, neighbour := range neighbours {
		if other, err := collections.AsNetwork(neighbour).Prefix(); err == nil && other.Overlaps(prefix) {
			advice, err := adviseOnOverlap(txApp, record, neighbour, other)
			if err != nil {
				return err
			}
			return apierr.Invalid(collections.FieldCIDR, "%s overlaps %s on the same port and site. %s", prefix, Describe(neighbour, record), advice)
		}
	}
	return nil
}

func normaliseScanRange(network *core.Record) error {
	trim(network, collections.FieldSite)
	if network.GetFloat(collections.FieldPort) == 0 {
		network.Set(collections.FieldPort, talosx.DefaultPort)
	}
	prefix, err := collections.AsNetwork(network).Prefix()
	if err != nil {
		return apierr.Invalid(collections.FieldCIDR, "%s", err)
	}
	network.Set(collections.FieldCIDR, prefix.String())
	return nil
}

// adviseOnOverlap says what the caller can do about an overlap. It names the other network's owner only
// if the caller sees that network, or if it contains machines of a cluster that the caller may edit.
func adviseOnOverlap(txApp core.App, record, conflicting *core.Record, taken netip.Prefix) (string, error) {
	request := savehook.RequestOf(record)
	if request == nil || collections.CanEdit(request.Auth, conflicting) {
		return "Choose another range, or give one of them a site.", nil
	}
	var addresses []string
	err := txApp.DB().Select("m."+collections.FieldAddress).From(collections.Machines+" m").
		InnerJoin(collections.Clusters+" c", dbx.NewExp("c.id = m."+collections.FieldCluster)).
		Where(dbx.Like("c."+collections.FieldACLEdit, request.Auth.Id)).
		AndWhere(dbx.HashExp{"c." + collections.FieldSite: conflicting.GetString(collections.FieldSite)}).Column(&addresses)
	if err != nil {
		return "", err
	}
	holdsMembers := slices.ContainsFunc(addresses, func(text string) bool {
		address, _ := netip.ParseAddr(text)
		return taken.Contains(address)
	})
	if !holdsMembers && !collections.CanView(request.Auth, conflicting) {
		return "Choose another range, or ask an admin to share that network with you.", nil
	}
	owner, err := txApp.FindRecordById(collections.Users, conflicting.GetString(collections.FieldOwner))
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("It is %s, and belongs to %s. Ask them or an admin to make you its editor, or to narrow it: your clusters' machines then move to the network that you add.",
		taken, cmp.Or(owner.Email(), owner.GetString(collections.FieldName))), nil
}

func guardNetworkDeletion(txApp core.App, network *core.Record) error {
	count, err := txApp.CountRecords(collections.Machines, dbx.HashExp{collections.FieldNetwork: network.Id})
	if err != nil || count == 0 {
		return err
	}
	return apierr.Refusal("This network still has %s: delete its machines first.", countWithNoun(count, collections.Machines))
}
