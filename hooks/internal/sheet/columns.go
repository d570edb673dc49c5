package sheet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"talos-manager/collections"
)

// labelPrefix marks a header as a label's exact name, even if it is spelt like a field.
const labelPrefix = "label:"

// moreLabels is an export's column for the labels that have none of their own, as a JSON object.
const moreLabels = "more_labels"

// Column says what becomes of a column: a field, a label, or nothing.
type Column struct {
	Header  string `json:"header"`
	Field   string `json:"field,omitempty"`
	Label   string `json:"label,omitempty"`
	Ignored bool   `json:"ignored,omitempty"`

	exact bool // the label's case counts
	// standIn is the field that this label's value may also serve as.
	standIn string
}

// spellings lists each field's headers as keyOf gives them. Of several columns for one field,
// the earliest spelling wins and the others are labels.
var spellings = map[string][]string{
	collections.FieldAddress: {
		"ipaddress", "ip", "ipaddr", "ipv4address", "ipv4", "ipaddresses", "ipadress", "ipadresse", "adresseip", "direcciónip",
		"nodeip", "hostip", "serverip", "machineip", "primaryip", "internalip", "privateip", "address", "addr", "ipv6address", "ipv6",
		"primaryipv4", "primaryip4", "primaryipv6", "primaryip6", "managementip", "mgmtip",
	},
	collections.FieldHostname: {
		"hostname", "host", "nodename", "servername", "machinename", "computername", "devicename", "fqdn", "name", "node", "server", "machine",
		"dnsname",
	},
	collections.FieldSerial: {"serialnumber", "serialno", "serialnr", "serialnum", "serial", "sn", "seriennummer", "servicetag"},
	collections.FieldUUID:   {"uuid", "systemuuid", "machineuuid", "smbiosuuid"},
	collections.FieldPort:   {"talosport", "apiport", "port"},
	collections.FieldNotes:  {"notes", "note", "comments", "comment", "remarks", "remark", "description"},
}

// standIns are the headers that give a field where its own column cannot, as keyOf gives them. NetBox exports a
// device's preferred address, and then one of each family.
var standIns = map[string]string{
	"ipv4address": collections.FieldAddress, "ipv4": collections.FieldAddress, "primaryipv4": collections.FieldAddress, "primaryip4": collections.FieldAddress,
	"ipv6address": collections.FieldAddress, "ipv6": collections.FieldAddress, "primaryipv6": collections.FieldAddress, "primaryip6": collections.FieldAddress,
	"dnsname": collections.FieldHostname,
}

// reported are the columns of exports and of API records that people do not write.
var reported = []string{
	collections.FieldSite, collections.FieldCluster, collections.FieldRole, collections.FieldStatus, collections.FieldLifecycle,
	collections.FieldTalosVersion, collections.FieldManufacturer, collections.FieldProduct, collections.FieldMACs,
	collections.FieldAddresses, collections.FieldOverlayAddresses, collections.FieldCPUThreads, collections.FieldMemorySize,
	collections.FieldDiskSize, collections.FieldFirstSeen, collections.FieldLastSeen, collections.FieldLastProbed,
	collections.FieldDuplicateUUID, collections.FieldIssuerKeyID, collections.FieldCommonName, collections.FieldCreated,
	collections.FieldUpdated, collections.FieldAccess, collections.FieldClusterAccess, collections.FieldOutOfRange,
	collections.FieldSerialMismatch, collections.FieldSearchRank, "collectionId", "collectionName", "expand",
}

// keyOf reduces a header to its letters and digits, in lower case.
func keyOf(header string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, header)
}

func fieldOf(header string) (field string, rank int) {
	key := keyOf(header)
	for field, keys := range spellings {
		if rank := slices.Index(keys, key); rank >= 0 {
			return field, rank
		}
	}
	return "", 0
}

// isExport tells an export from somebody's own sheet, whose ID, Role or Status is a label like any other.
func isExport(headers []string) bool {
	count := 0
	for _, field := range []string{collections.FieldID, collections.FieldLifecycle, collections.FieldTalosVersion, collections.FieldLastSeen} {
		if slices.ContainsFunc(headers, func(header string) bool { return keyOf(header) == keyOf(field) }) {
			count++
		}
	}
	return count >= 3
}

func columnOf(header string, exported bool) Column {
	key := keyOf(header)
	field, _ := fieldOf(header)
	switch {
	case strings.HasPrefix(strings.ToLower(header), labelPrefix) && clean(header[len(labelPrefix):]) != "":
		name := clean(header[len(labelPrefix):])
		if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' && strings.TrimSpace(unquoted) != "" {
			name = unquoted
		}
		return Column{Header: header, Label: name, exact: true}
	case field != "":
		return Column{Header: header, Field: field}
	case exported && (key == collections.FieldID || key == collections.FieldNetwork):
		return Column{Header: header, Field: key}
	case exported && key == keyOf(moreLabels):
		return Column{Header: header, Field: moreLabels}
	case exported && slices.ContainsFunc(reported, func(name string) bool { return keyOf(name) == key }):
		return Column{Header: header, Ignored: true}
	default:
		return labelColumn(header)
	}
}

func labelColumn(header string) Column {
	return Column{Header: header, Label: strings.ToLower(strings.Join(strings.Fields(header), " ")), standIn: standIns[keyOf(header)]}
}

// labelHeader quotes a name that a cell would not keep as it is.
func labelHeader(name string) string {
	if name != clean(name) || strings.HasPrefix(name, `"`) {
		name = strconv.Quote(name)
	}
	return labelPrefix + name
}

func columnsOf(header row, rows []row, exported bool) ([]Column, error) {
	columns := make([]Column, len(header.cells))
	for i, text := range header.cells {
		switch {
		case text == "" && allCells(rows, i, func(cell string) bool { return i == 0 && isNumberFrom(0, cell) }):
			columns[i] = Column{Ignored: true} // empty, or the rows' numbers
		case text == "":
			columns[i] = Column{Label: fmt.Sprintf("column %d", i+1)}
		case !exported && keyOf(text) == collections.FieldPort && !allCells(rows, i, func(cell string) bool { return isNumberFrom(1024, cell) }):
			columns[i] = labelColumn(text) // a switch's port
		default:
			columns[i] = columnOf(text, exported)
		}
	}
	if err := settle(columns); err != nil {
		return nil, fmt.Errorf("Row %d: %w", header.number, err)
	}
	return columns, nil
}

// settle leaves one column to each field and each label.
func settle(columns []Column) error {
	winners := map[string]int{}
	for i, column := range columns {
		if column.Field == "" {
			continue
		}
		rival, taken := winners[column.Field]
		if !taken {
			winners[column.Field] = i
			continue
		}
		_, rank := fieldOf(column.Header)
		switch _, rivalRank := fieldOf(columns[rival].Header); {
		case rank == rivalRank:
			return sameColumn(columns, rival, i)
		case rank < rivalRank:
			winners[column.Field], columns[rival] = i, labelColumn(columns[rival].Header)
		default:
			columns[i] = labelColumn(column.Header)
		}
	}
	labels := map[string]int{}
	for i, column := range columns {
		if first, taken := labels[column.Label]; taken && column.Label != "" {
			return sameColumn(columns, first, i)
		}
		labels[column.Label] = i
	}
	return nil
}

func sameColumn(columns []Column, first, second int) error {
	return fmt.Errorf("columns %d (%.60q) and %d (%.60q) have the same name. Rename or remove one.",
		first+1, columns[first].Header, second+1, columns[second].Header)
}

// allCells reports whether every value in a column passes the test.
func allCells(rows []row, column int, test func(string) bool) bool {
	return !slices.ContainsFunc(rows, func(r row) bool {
		return column < len(r.cells) && r.cells[column] != "" && !test(r.cells[column])
	})
}

func isNumberFrom(least int, cell string) bool {
	number, ok := wholeNumber(cell)
	return ok && number >= least
}
