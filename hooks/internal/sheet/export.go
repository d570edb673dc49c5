package sheet

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// Export is a list of machines, ready to be written.
type Export struct{ machines []*machine }

// Select finds the machines that the list route would give the caller for a filter and a sort.
// Given sites, it keeps those whose network or cluster the caller sees at one of them.
func Select(app core.App, request *core.RequestInfo, filter, sort string, sites []string) (*Export, error) {
	seen, err := loadView(app, request, filter, sort)
	if err != nil {
		return nil, err
	}
	if len(sites) > 0 {
		atSite := func(record *core.Record) bool {
			return record != nil && slices.Contains(sites, record.GetString(collections.FieldSite))
		}
		seen.machines = keep(seen.machines, func(m *machine) bool { return atSite(seen.networks[m.NetworkID]) || atSite(seen.clusters[m.ClusterID]) })
	}
	return &Export{machines: seen.machines}, nil
}

var exportColumns = []struct {
	header string
	value  func(*machine) string
}{
	{collections.FieldID, func(m *machine) string { return m.ID }},
	{collections.FieldAddress, func(m *machine) string { return m.Address }},
	{collections.FieldPort, func(m *machine) string { return figure(int64(m.Port)) }},
	{collections.FieldHostname, func(m *machine) string { return m.Hostname }},
	{collections.FieldNetwork, func(m *machine) string { return m.Network }},
	{collections.FieldSite, func(m *machine) string { return m.Site }},
	{collections.FieldCluster, func(m *machine) string { return m.Cluster }},
	{collections.FieldRole, func(m *machine) string { return m.Role }},
	{collections.FieldStatus, func(m *machine) string { return m.Status }},
	{collections.FieldLifecycle, func(m *machine) string { return m.Lifecycle }},
	{collections.FieldTalosVersion, func(m *machine) string { return m.TalosVersion }},
	{collections.FieldUUID, func(m *machine) string { return m.UUID }},
	{collections.FieldSerial, func(m *machine) string { return m.Serial }},
	{collections.FieldManufacturer, func(m *machine) string { return m.Manufacturer }},
	{collections.FieldProduct, func(m *machine) string { return m.Product }},
	{collections.FieldAddresses, func(m *machine) string { return strings.Join(m.Addresses, " ") }},
	{collections.FieldMACs, func(m *machine) string { return strings.Join(m.MACs, " ") }},
	{collections.FieldCPUThreads, func(m *machine) string { return figure(m.CPUThreads) }},
	{collections.FieldMemorySize, func(m *machine) string { return figure(m.MemorySize) }},
	{collections.FieldDiskSize, func(m *machine) string { return figure(m.DiskSize) }},
	{collections.FieldFirstSeen, func(m *machine) string { return m.FirstSeen }},
	{collections.FieldLastSeen, func(m *machine) string { return m.LastSeen }},
	{collections.FieldNotes, func(m *machine) string { return m.Notes }},
}

// figure leaves zero, which means unknown, empty.
func figure(number int64) string {
	if number == 0 {
		return ""
	}
	return strconv.FormatInt(number, 10)
}

// WriteCSV writes a column for each field and each label.
func (e *Export) WriteCSV(w io.Writer) error {
	used := map[string]string{}
	for _, m := range e.machines {
		maps.Copy(used, m.Labels)
	}
	labels := slices.Sorted(maps.Keys(used))

	// Without the byte-order mark, Excel takes UTF-8 for Windows-1252.
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	out.UseCRLF = true

	var cells []string
	for _, column := range exportColumns {
		cells = append(cells, column.header)
	}
	for _, name := range labels {
		cells = append(cells, cellOf(labelHeader(name)))
	}
	if err := out.Write(cells); err != nil {
		return err
	}
	for _, m := range e.machines {
		cells = cells[:0]
		for _, column := range exportColumns {
			cells = append(cells, cellOf(column.value(m)))
		}
		for _, name := range labels {
			cells = append(cells, cellOf(m.Labels[name]))
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// WriteJSON writes a list with a machine on each line.
func (e *Export) WriteJSON(w io.Writer) error {
	out := bufio.NewWriter(w) // keeps its first error for Flush
	_ = out.WriteByte('[')
	for i, m := range e.machines {
		encoded, err := json.Marshal(m)
		if err != nil {
			return err
		}
		if i > 0 {
			_ = out.WriteByte(',')
		}
		_ = out.WriteByte('\n')
		_, _ = out.Write(encoded)
	}
	_, _ = out.WriteString("\n]\n")
	return out.Flush()
}
