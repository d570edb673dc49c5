package collections

import "github.com/pocketbase/pocketbase/core"

// Flags of machines, which follow from their other fields.
const (
	// FieldOutOfRange is true if the address or port is not its network's, so that no scan checks it.
	FieldOutOfRange = "out_of_range"
	// FieldSerialMismatch is true if the machine reports another serial than the imported one.
	FieldSerialMismatch = "serial_mismatch"
)

// FieldFormerCAs is hidden. For each CA that a cluster had before, it keeps what was recorded under that CA.
const FieldFormerCAs = "former_cas"

// KeyPostedBy is the key of the user who posted a remote run, on each record that the run saves. It is not stored.
const KeyPostedBy = "@postedBy"

// CanEditMachine reports whether user may edit a machine of that network and cluster, either of
// which may be nil. A member is edited only through its cluster.
func CanEditMachine(user, network, cluster *core.Record) bool {
	if cluster != nil {
		return CanEdit(user, cluster)
	}

	return IsAdmin(user) || CanEdit(user, network)
}
