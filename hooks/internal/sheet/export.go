package sheet

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/collections"
)

// Export is a list of machines, ready to be written.
type Export struct{ machines []*machine }

// Select finds the machines that the list route would give the caller for the same parameters.
// Given sites, it keeps those whose network or cluster the caller sees at one of them.
func Select(app core.App, request *core.RequestInfo, params url.Values) (*Export, error) {
	visible, err := loadView(app, request, params)
	if err != nil {
		return nil, err
	}
	if sites := params[collections.FieldSite]; len(sites) > 0 {
		atSite := func(record *core.Record) bool {
			return record != nil && slices.Contains(sites, record.GetString(collections.FieldSite))
		}
		visible.machines = filter(visible.machines, func(m *machine) bool {
			return atSite(visible.networks[m.NetworkID]) || atSite(visible.clusters[m.ClusterID])
		})
	}
	return &Export{machines: visible.machines}, nil
}

var exportColumns = []struct {
	header string
	value  func(*machine) string
}{
	{collections.FieldID, func(m *machine) string { return m.ID }},
	{collections.FieldAddress, func(m *machine) string { return m.Address }},
	{collections.FieldPort, func(m *machine) string { return formatCount(int64(m.Port)) }},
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
	{collections.FieldCPUThreads, func(m *machine) string { return formatCount(m.CPUThreads) }},
	{collections.FieldMemorySize, func(m *machine) string { return formatCount(m.MemorySize) }},
	{collections.FieldDiskSize, func(m *machine) string { return formatCount(m.DiskSize) }},
	{collections.FieldFirstSeen, func(m *machine) string { return m.FirstSeen }},
	{collections.FieldLastSeen, func(m *machine) string { return m.LastSeen }},
	{collections.FieldNotes, func(m *machine) string { return m.Notes }},
}

// formatCount leaves zero, which means unknown, empty.
func formatCount(number int64) string {
	if number == 0 {
		return ""
	}
	return strconv.FormatInt(number, 10)
}

// maxLabelColumns keeps a CSV file small when machines have many different labels.
const maxLabelColumns = 100

// labelColumns names the labels that get a column: all, or else those that the most machines have.
func (e *Export) labelColumns() (names []string, more bool) {
	uses := map[string]int{}
	for _, m := range e.machines {
		for name := range m.Labels {
			uses[name]++
		}
	}
	names = slices.Sorted(maps.Keys(uses))
	if len(names) <= maxLabelColumns {
		return names, false
	}
	names = filter(names, func(name string) bool { return uses[name] > 1 && uses[name]*100 >= len(e.machines) })
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(uses[b], uses[a]) })
	return slices.Sorted(slices.Values(names[:min(len(names), maxLabelColumns)])), true
}

// labelsWithoutColumn returns, as a JSON object, the machine's labels that have no column.
func labelsWithoutColumn(m *machine, columns []string) string {
	others := maps.Clone(m.Labels)
	for _, name := range columns {
		delete(others, name)
	}
	if len(others) == 0 {
		return ""
	}
	object, _ := json.Marshal(others) // strings always encode
	return string(object)
}

// WriteCSV writes a column for each field and each common label, and one for all other labels.
func (e *Export) WriteCSV(w io.Writer) error {
	labels, more := e.labelColumns()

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
		cells = append(cells, escapeCell(labelHeader(name)))
	}
	if more {
		cells = append(cells, moreLabels)
	}
	if err := out.Write(cells); err != nil {
		return err
	}
	for _, m := range e.machines {
		cells = cells[:0]
		for _, column := range exportColumns {
			cells = append(cells, escapeCell(column.value(m)))
		}
		for _, name := range labels {
			cells = append(cells, escapeCell(m.Labels[name]))
		}
		if more {
			cells = append(cells, escapeCell(labelsWithoutColumn(m, labels)))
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
