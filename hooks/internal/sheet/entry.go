package sheet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"talos-manager/collections"
	"talos-manager/hooks/internal/listing"
)

// entry is what one row says of a machine.
type entry struct {
	row                               int
	id, hostname, serial, uuid, notes string
	address                           netip.Addr
	port                              int
	// network and site choose between networks that hold the same address.
	network, site string
	labels        []label
	// others are the addresses in further columns. A dual-stack machine has one of each family.
	others []otherAddress
}

type otherAddress struct {
	address netip.Addr
	// label keeps the row's first address if this one is used instead.
	label label
}

type label struct {
	name, value string
	exact       bool
}

func (e *entry) fill(columns []Column, cells []string) error {
	if len(cells) > len(columns) {
		return fmt.Errorf("The cell %.60q is beyond the header's last column. Name its column, or put quotes around a cell that holds the delimiter.",
			cells[len(cells)-1])
	}
	for i, cell := range cells {
		if err := e.set(columns[i], cell); err != nil {
			return err
		}
	}
	e.applyFallbacks(columns, cells)
	return nil
}

// applyFallbacks fills an empty address or hostname from the fallback columns.
func (e *entry) applyFallbacks(columns []Column, cells []string) {
	var first label
	for i, cell := range cells {
		if columns[i].Field == collections.FieldAddress {
			first = label{name: labelColumn(columns[i].Header).Label, value: cell}
		}
	}
	for i, cell := range cells {
		switch columns[i].fallbackFor {
		case collections.FieldHostname:
			e.hostname = cmp.Or(e.hostname, cell)
		case collections.FieldAddress:
			switch address, _, err := parseAddress(cell); {
			case err != nil:
			case !e.address.IsValid():
				e.address = address
			case address.Is4() != e.address.Is4():
				e.others = append(e.others, otherAddress{address: address, label: first})
			}
		}
	}
}

// withAddress returns the row with one of its other addresses in place of the first.
func (e entry) withAddress(other otherAddress) entry {
	e.address = other.address
	if other.label.value != "" {
		e.labels = append(slices.Clone(e.labels), other.label)
	}
	return e
}

func (e *entry) setLabels(object string) error {
	var labels map[string]string
	if json.Unmarshal([]byte(object), &labels) != nil {
		return fmt.Errorf(`The cell %.60q of the column %s is not an object of strings, such as {"rack": "a1"}.`, object, moreLabels)
	}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if value := clean(labels[name]); value != "" {
			e.labels = append(e.labels, label{name: name, value: value, exact: true})
		}
	}
	return nil
}

func (e *entry) set(column Column, value string) error {
	if value == "" {
		return nil
	}
	switch {
	case column.exact:
	case strings.EqualFold(column.Header, collections.FieldNetwork):
		e.network = value
	case strings.EqualFold(column.Header, collections.FieldSite):
		e.site = value
	}
	if column.Label != "" {
		e.labels = append(e.labels, label{name: column.Label, value: value, exact: column.exact})
	}

	switch column.Field {
	case collections.FieldID:
		e.id = value
	case collections.FieldHostname:
		e.hostname = value
	case collections.FieldSerial:
		e.serial = value
	case collections.FieldUUID:
		e.uuid = value
	case moreLabels:
		return e.setLabels(value)
	case collections.FieldNotes:
		e.notes = value
	case collections.FieldAddress:
		address, port, err := parseAddress(value)
		if err != nil {
			return err
		}
		e.address = address
		return e.setPort(port)
	case collections.FieldPort:
		port, ok := wholeNumber(value)
		if !ok || port > 65535 {
			return fmt.Errorf("%.60q is not a port: give a number from 1 to 65535.", value)
		}
		return e.setPort(port)
	}
	return nil
}

func (e *entry) setPort(port int) error {
	if port != 0 && e.port != 0 && port != e.port {
		return fmt.Errorf("The row gives two ports, %d and %d.", e.port, port)
	}
	e.port = cmp.Or(port, e.port)
	return nil
}

// checkIdentifiable checks that the row has something to find a machine by.
func (e *entry) checkIdentifiable() error {
	if !e.address.IsValid() && e.id == "" {
		// A column called Host holds addresses as often as names.
		if address, port, err := parseAddress(e.hostname); err == nil {
			e.address, e.hostname = address, ""
			return e.setPort(port)
		}
		if e.hostname == "" && e.serial == "" && e.uuid == "" {
			return errors.New("The row has no IP address, hostname, serial or UUID.")
		}
	}
	return nil
}

// formattedNumber is 50000 as spreadsheets also save it: 50,000 or 50 000 or 50000.0.
var formattedNumber = regexp.MustCompile(`^(\d{1,2})[,.' \x{a0}\x{202f}’](\d{3})(?:[.,]00?)?$|^(\d+)(?:[.,]00?)?$`)

func wholeNumber(text string) (int, bool) {
	parts := formattedNumber.FindStringSubmatch(text)
	if parts == nil {
		return 0, false
	}
	number, err := strconv.Atoi(strings.Join(parts[1:], ""))
	return number, err == nil
}

func isAddress(text string) bool {
	_, _, err := parseAddress(text)
	return err == nil
}

// parseAddress reads an address, which may come with a mask or a port. The port is otherwise 0.
func parseAddress(cell string) (netip.Addr, int, error) {
	switch parsed := listing.ParseAddress(strings.TrimPrefix(cell, "'")); {
	case parsed.Address.IsValid():
		return parsed.Address, parsed.Port, nil
	case parsed.Range.IsValid():
		return netip.Addr{}, 0, fmt.Errorf("%s is a network, not a machine's address.", parsed.Range)
	}
	if _, err := strconv.ParseFloat(strings.ReplaceAll(cell, ",", ""), 64); err == nil {
		return netip.Addr{}, 0, fmt.Errorf("%.60q is a number, not an IP address. If the spreadsheet changed it, format the column as text and type it again.", cell)
	}
	return netip.Addr{}, 0, fmt.Errorf("%.60q is not one IP address.", cell)
}
