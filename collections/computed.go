package collections

// Fields that API responses and events carry but that are not stored: the
// caller's level of access to a record, and to a machine's cluster.
const (
	FieldAccess        = "access"
	FieldClusterAccess = "cluster_access"
)
