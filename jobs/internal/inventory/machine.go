// Package inventory holds what scans and syncs share: machines as plain values, the rules for
// identifying and matching them, and the server's Store, which writes and merges their records.
package inventory

import (
	"cmp"
	"net/netip"
	"reflect"
	"time"

	"talos-manager/collections"
	"talos-manager/talosx"
)

// Machine is a machine's record as a value, so that deciding needs no database.
type Machine struct {
	ID      string
	Created time.Time

	Place
	Facts
	Membership

	Probed  bool  // a scan has seen it, not only its cluster
	LastRun int64 // the newest run that saw it or missed it

	Site     string // of its network, else of its cluster
	Editable bool   // by the owner of what is being scanned or synced

	Imported  collections.Imported
	Annotated bool // it has notes or labels
	// ClusterEditable means that the run's user may edit the machine's cluster. That is the
	// poster of a remote run, and otherwise the owner of the network or cluster.
	ClusterEditable bool
	// NetworkHasOutsiders means that someone may edit its network who may not edit the cluster that is being synced.
	NetworkHasOutsiders bool
	// ClusterSite is the site of its cluster, which may differ from its network's.
	ClusterSite string
}

// Place is where a machine is recorded.
type Place struct {
	Network string
	Address netip.Addr
	Port    uint16
}

// AddrPort is where the Talos API is expected.
func (p Place) AddrPort() netip.AddrPort { return netip.AddrPortFrom(p.Address, p.Port) }

// Facts are what a host reported when it last answered.
type Facts struct {
	Lifecycle    collections.Lifecycle
	Hostname     string
	Hardware     Hardware
	Certificate  Certificate
	Addresses    []netip.Addr
	Overlay      []netip.Addr
	Manufacturer string
	Product      string
	TalosVersion string
	Capacity     Capacity
}

// Membership is a machine's role and status in a cluster.
type Membership struct {
	Cluster string
	Role    string
	Status  collections.MachineStatus
}

// Learn copies what node reported. Fields that it left empty keep their values.
func (f *Facts) Learn(node *talosx.Node) {
	f.Hostname = cmp.Or(node.Hostname, f.Hostname)
	f.Hardware.UUID = cmp.Or(node.UUID, f.Hardware.UUID)
	f.Hardware.Serial = cmp.Or(node.Serial, f.Hardware.Serial)
	f.Manufacturer = cmp.Or(node.Manufacturer, f.Manufacturer)
	f.Product = cmp.Or(node.Product, f.Product)
	f.TalosVersion = cmp.Or(node.Version, f.TalosVersion)

	if len(node.MACs) > 0 {
		f.Hardware.MACs = node.MACs
	}

	if len(node.Addresses) > 0 {
		f.Addresses, f.Overlay = node.Addresses, node.Overlay
	}
}

// LearnBlank records that node answered in maintenance mode.
func (f *Facts) LearnBlank(node *talosx.Node) {
	f.ForgetCertificate()
	f.Lifecycle = collections.Maintenance
	f.Learn(node)
}

// ForgetCertificate drops the certificate, and the hostname that came with it.
func (f *Facts) ForgetCertificate() {
	if f.Certificate.Known() {
		f.Certificate, f.Hostname = Certificate{}, ""
	}
}

// Label names the machine for people: by hostname, else by address.
func (m *Machine) Label() string { return cmp.Or(m.Hostname, AddressText(m.Address)) }

// Result is a line of a report about the machine.
func (m *Machine) Result(outcome collections.Outcome, detail string) collections.Result {
	return collections.Result{Outcome: outcome, Machine: m.ID, Address: AddressText(m.Address), Hostname: m.Hostname, Detail: detail}
}

// Differs reports whether saving m over other would change a field.
func (m *Machine) Differs(other *Machine) bool {
	return !reflect.DeepEqual(m.fields(), other.fields())
}

// fields holds every value that jobs write, in the form in which it is stored.
func (m *Machine) fields() map[string]any {
	return map[string]any{
		collections.FieldNetwork:          m.Network,
		collections.FieldAddress:          AddressText(m.Address),
		collections.FieldPort:             int(m.Port),
		collections.FieldLifecycle:        string(m.Lifecycle),
		collections.FieldHostname:         m.Hostname,
		collections.FieldUUID:             m.Hardware.UUID,
		collections.FieldMACs:             append([]string{}, m.Hardware.MACs...),
		collections.FieldIssuerKeyID:      m.Certificate.IssuerKeyID,
		collections.FieldCommonName:       m.Certificate.CommonName,
		collections.FieldAddresses:        AddressTexts(m.Addresses),
		collections.FieldOverlayAddresses: AddressTexts(m.Overlay),
		collections.FieldSerial:           m.Hardware.Serial,
		collections.FieldManufacturer:     m.Manufacturer,
		collections.FieldProduct:          m.Product,
		collections.FieldTalosVersion:     m.TalosVersion,
		collections.FieldCPUThreads:       m.Capacity.CPUThreads,
		collections.FieldMemorySize:       m.Capacity.MemorySize,
		collections.FieldDiskSize:         m.Capacity.DiskSize,
		collections.FieldCluster:          m.Cluster,
		collections.FieldRole:             m.Role,
		collections.FieldStatus:           string(m.Status),
	}
}

func machineOf(record *collections.Machine) *Machine {
	// A member that no list gave an address for has none.
	address, _ := netip.ParseAddr(record.GetString(collections.FieldAddress))

	labels := record.Labels()

	return &Machine{
		ID:      record.Id,
		Created: record.GetDateTime(collections.FieldCreated).Time(),
		Place: Place{
			Network: record.GetString(collections.FieldNetwork),
			Address: address,
			Port:    uint16(record.GetInt(collections.FieldPort)),
		},
		Facts: Facts{
			Lifecycle: record.Lifecycle(),
			Hostname:  record.GetString(collections.FieldHostname),
			Hardware:  Hardware{UUID: record.GetString(collections.FieldUUID), MACs: record.MACs(), Serial: record.GetString(collections.FieldSerial)},
			Certificate: Certificate{
				IssuerKeyID: record.GetString(collections.FieldIssuerKeyID),
				CommonName:  record.GetString(collections.FieldCommonName),
			},
			Addresses:    record.Addresses(),
			Overlay:      record.OverlayAddresses(),
			Manufacturer: record.GetString(collections.FieldManufacturer),
			Product:      record.GetString(collections.FieldProduct),
			TalosVersion: record.GetString(collections.FieldTalosVersion),
			Capacity: Capacity{
				CPUThreads: record.GetInt(collections.FieldCPUThreads),
				MemorySize: uint64(record.GetFloat(collections.FieldMemorySize)),
				DiskSize:   uint64(record.GetFloat(collections.FieldDiskSize)),
			},
		},
		Membership: Membership{
			Cluster: record.GetString(collections.FieldCluster),
			Role:    record.GetString(collections.FieldRole),
			Status:  record.Status(),
		},
		Probed:  !record.GetDateTime(collections.FieldLastProbed).IsZero(),
		LastRun: int64(record.GetFloat(collections.FieldLastRun)),

		Imported:  collections.ImportedOf(labels),
		Annotated: len(labels) > 0 || record.GetString(collections.FieldNotes) != "",
	}
}

// AddressText is the address as it is stored; the zero address is empty.
func AddressText(address netip.Addr) string {
	if !address.IsValid() {
		return ""
	}

	return address.String()
}

// AddressTexts is AddressText for a list. It is never nil.
func AddressTexts(addresses []netip.Addr) []string {
	texts := make([]string, len(addresses))
	for i, address := range addresses {
		texts[i] = AddressText(address)
	}

	return texts
}
