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
	// fallbackFor is the field that takes this label's value when its own column is empty.
	fallbackFor string
}

// spellings lists each field's headers as headerKey gives them. Of several columns for one field,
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

// fallbackHeaders maps a header key to the field that it fills when the field's own column is empty.
// NetBox exports a device's preferred address, and then one of each family.
var fallbackHeaders = map[string]string{
	"ipv4address": collections.FieldAddress, "ipv4": collections.FieldAddress, "primaryipv4": collections.FieldAddress, "primaryip4": collections.FieldAddress,
	"ipv6address": collections.FieldAddress, "ipv6": collections.FieldAddress, "primaryipv6": collections.FieldAddress, "primaryip6": collections.FieldAddress,
	"dnsname": collections.FieldHostname,
}

// readOnlyColumns are the columns of exports and API records that an import ignores.
var readOnlyColumns = []string{
	collections.FieldSite, collections.FieldCluster, collections.FieldRole, collections.FieldStatus, collections.FieldLifecycle,
	collections.FieldTalosVersion, collections.FieldManufacturer, collections.FieldProduct, collections.FieldMACs,
	collections.FieldAddresses, collections.FieldOverlayAddresses, collections.FieldCPUThreads, collections.FieldMemorySize,
	collections.FieldDiskSize, collections.FieldFirstSeen, collections.FieldLastSeen, collections.FieldLastProbed,
	collections.FieldDuplicateUUID, collections.FieldIssuerKeyID, collections.FieldCommonName, collections.FieldCreated,
	collections.FieldUpdated, collections.FieldAccess, collections.FieldClusterAccess, collections.FieldOutOfRange,
	collections.FieldSerialMismatch, collections.FieldSearchRank, "collectionId", "collectionName", "expand",
}

// headerKey reduces a header to its letters and digits, in lower case.
func headerKey(header string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, header)
}

// fieldOf returns the field that a header names, if any, and the position of its spelling.
func fieldOf(header string) (field string, rank int) {
	key := headerKey(header)
	for field, keys := range spellings {
		if rank := slices.Index(keys, key); rank >= 0 {
			return field, rank
		}
	}
	return "", 0
}

// isExport reports whether the headers are those of an export. In any other sheet, ID, Role or Status is a label.
func isExport(headers []string) bool {
	count := 0
	for _, field := range []string{collections.FieldID, collections.FieldLifecycle, collections.FieldTalosVersion, collections.FieldLastSeen} {
		if slices.ContainsFunc(headers, func(header string) bool { return headerKey(header) == headerKey(field) }) {
			count++
		}
	}
	return count >= 3
}

func columnOf(header string, exported bool) Column {
	key := headerKey(header)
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
	case exported && key == headerKey(moreLabels):
		return Column{Header: header, Field: moreLabels}
	case exported && slices.ContainsFunc(readOnlyColumns, func(name string) bool { return headerKey(name) == key }):
		return Column{Header: header, Ignored: true}
	default:
		return labelColumn(header)
	}
}

func labelColumn(header string) Column {
	return Column{Header: header, Label: strings.ToLower(strings.Join(strings.Fields(header), " ")), fallbackFor: fallbackHeaders[headerKey(header)]}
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
		case text == "" && allCells(rows, i, func(cell string) bool { return i == 0 && isNumberAtLeast(0, cell) }):
			columns[i] = Column{Ignored: true} // empty, or the rows' numbers
		case text == "":
			columns[i] = Column{Label: fmt.Sprintf("column %d", i+1)}
		case !exported && headerKey(text) == collections.FieldPort && !allCells(rows, i, func(cell string) bool { return isNumberAtLeast(1024, cell) }):
			columns[i] = labelColumn(text) // a switch port, not the Talos API's
		default:
			columns[i] = columnOf(text, exported)
		}
	}
	if err := resolveDuplicates(columns); err != nil {
		return nil, fmt.Errorf("Row %d: %w", header.number, err)
	}
	return columns, nil
}

// resolveDuplicates keeps the best column for each field and turns the others into labels.
// Two columns of the same name are an error.
func resolveDuplicates(columns []Column) error {
	chosen := map[string]int{}
	for i, column := range columns {
		if column.Field == "" {
			continue
		}
		other, taken := chosen[column.Field]
		if !taken {
			chosen[column.Field] = i
			continue
		}
		_, rank := fieldOf(column.Header)
		switch _, otherRank := fieldOf(columns[other].Header); {
		case rank == otherRank:
			return duplicateColumnError(columns, other, i)
		case rank < otherRank:
			chosen[column.Field], columns[other] = i, labelColumn(columns[other].Header)
		default:
			columns[i] = labelColumn(column.Header)
		}
	}
	labels := map[string]int{}
	for i, column := range columns {
		if first, taken := labels[column.Label]; taken && column.Label != "" {
			return duplicateColumnError(columns, first, i)
		}
		labels[column.Label] = i
	}
	return nil
}

func duplicateColumnError(columns []Column, first, second int) error {
	return fmt.Errorf("columns %d (%.60q) and %d (%.60q) have the same name. Rename or remove one.",
		first+1, columns[first].Header, second+1, columns[second].Header)
}

// allCells reports whether every value in a column passes the test.
func allCells(rows []row, column int, test func(string) bool) bool {
	return !slices.ContainsFunc(rows, func(r row) bool {
		return column < len(r.cells) && r.cells[column] != "" && !test(r.cells[column])
	})
}

func isNumberAtLeast(least int, cell string) bool {
	number, ok := wholeNumber(cell)
	return ok && number >= least
}
