package sheet

import (
	"bytes"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const plain = "address,hostname,serial,rack\n192.0.2.10,köln-1,007,a1\n"

func encoded(as encoding.Encoding, text string) string {
	raw, _ := as.NewEncoder().String(text)
	return raw
}

// forms all say the same of one machine, in the row given.
var forms = map[string]struct {
	text string
	row  int
}{
	"plain":           {plain, 2},
	"byte-order mark": {"\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), 2},
	"old Mac":         {strings.ReplaceAll(plain, "\n", "\r"), 2},
	"Windows-1252":    {encoded(charmap.Windows1252, plain), 2},
	"Unicode text":    {encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), strings.ReplaceAll(plain, ",", "\t")), 2},
	"semicolons":      {"IP address;Host;Serial No.;RACK\n192.0.2.10;köln-1;007;a1", 2},
	"late accent":     {encoded(charmap.Windows1252, strings.Replace(plain, "\n", strings.Repeat("\n", 5000), 1)), 5001},
	"sep line":        {"sep=;\nIP;Name;S/N;Rack\n192.0.2.10;köln-1;007;a1", 2},
	"titles":          {"Hosts, all sites;;;\nName;Berlin\n\n;;;\nIP;Host;Serial;Rack\n\n192.0.2.10;köln-1;007;a1\n;;;\n", 7},
	"quotes, spaces":  {"\"IP\" , \"Host Name\", Serial #,Rack,,\n 192.0.2.10\u00a0, \"köln-1\" ,=\"007\",a1,,\n", 2},
	"row numbers":     {",ip,host,serial,rack\n0,192.0.2.10,köln-1,007,a1\n", 2},
	"padded, masked":  {"ip,host,serial,rack\n# first rack\n192.000.002.010/24,köln-1,007,a1\nip,host,serial,rack\n", 3},
}

func TestEverySavedFormReadsAlike(t *testing.T) {
	t.Parallel()
	for name, form := range forms {
		sheet, err := Read([]byte(form.text))
		require.NoError(t, err, name)
		assert.Empty(t, sheet.problems, name)
		assert.Equal(t, []entry{{
			row: form.row, address: netip.MustParseAddr("192.0.2.10"), hostname: "köln-1", serial: "007",
			labels: []label{{name: "rack", value: "a1"}},
		}}, sheet.entries, name)
	}
}

func TestColumnsAreToldApart(t *testing.T) {
	t.Parallel()
	sheet, err := Read([]byte("ID,Address,IP,Port,Role,Name,Host,label:Notes\n7,1 High St,192.0.2.10:50001,12,db,Big one,n1,19\" rack\n"))
	require.NoError(t, err)
	assert.Equal(t, []entry{{
		row: 2, address: netip.MustParseAddr("192.0.2.10"), port: 50001, hostname: "n1",
		labels: []label{
			{"id", "7", false},
			{"address", "1 High St", false},
			{"port", "12", false},
			{"role", "db", false},
			{"name", "Big one", false},
			{"Notes", `19" rack`, true},
		},
	}}, sheet.entries)

	sheet, err = Read([]byte("Host;Port\n192.0.2.10;50.001\n"))
	require.NoError(t, err)
	assert.Equal(t, []entry{{row: 2, address: netip.MustParseAddr("192.0.2.10"), port: 50001}}, sheet.entries)
}

func TestQuotesThatPeopleTypeStayText(t *testing.T) {
	t.Parallel()
	sheet, err := Read([]byte("ip,notes,rack\n192.0.2.1,\"big\" box,a1\n192.0.2.2,\"two\nlines\" ,19\" rack\n"))
	require.NoError(t, err)
	assert.Equal(t, []entry{
		{row: 2, address: netip.MustParseAddr("192.0.2.1"), notes: `"big" box`, labels: []label{{name: "rack", value: "a1"}}},
		{row: 3, address: netip.MustParseAddr("192.0.2.2"), notes: "two\nlines", labels: []label{{name: "rack", value: `19" rack`}}},
	}, sheet.entries)
}

var refusals = map[string]string{
	"PK\x03\x04\x14\x00":                       "Save the sheet as CSV",
	"\xd0\xcf\x11\xe0\xa1\xb1":                 "workbook",
	"\x1f\x8b\x08\x00\x00":                     "not text",
	"\ufeff\r\n<?xml version=\"1.0\"?>":        "workbook",
	" \r\n":                                    "empty",
	"192.0.2.10,host\n":                        "No header",
	"ip,IP\n":                                  `Row 1: columns 1 ("ip") and 2 ("IP") have the same name`,
	"ip,Rack,rack\n":                           "same name",
	"ip,notes\n192.0.2.1,\"a\n192.0.2.2,b":     "Row 2: a cell opens a quote",
	"ip,notes\n192.0.2.1,\"a\n192.0.2.2,\"b\"": "Row 2: a cell opens a quote",
	`[{"address": "192.0.2.1"}`:                "cut short",
	`{"address": "192.0.2.1"}`:                 "between [ and ]",
}

func TestARefusalNamesItsCause(t *testing.T) {
	t.Parallel()
	for text, want := range refusals {
		_, err := Read([]byte(text))
		assert.ErrorContains(t, err, want, "%q", text)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	_, err := Read([]byte("host\n" + strings.Repeat("a\n", maxRows+1)))
	require.ErrorIs(t, err, errTooManyRows)
	_, err = Read(make([]byte, MaxSize+1))
	require.ErrorIs(t, err, ErrTooLarge)

	sheet, err := Read([]byte("serial\n" + strings.Repeat("a\n\n", maxRows)))
	require.NoError(t, err)
	assert.Len(t, sheet.entries, maxRows, "empty rows do not count")
}

func TestBadRowsAreNumberedAsASpreadsheetShowsThem(t *testing.T) {
	t.Parallel()
	sheet, err := Read([]byte("ip,notes\n192.0.2.1,\"two\nlines\"\n\n192.0.2.256,\n192168001001,\n192.0.2.0/24,\n,stray\n192.0.2.2,a,b\n"))
	require.NoError(t, err)
	want := []string{"not one IP address", "is a number", "is a network", "has no IP address", "beyond the header"}
	require.Len(t, sheet.problems, len(want))
	for i, problem := range sheet.problems {
		assert.Equal(t, 4+i, problem.Row)
		assert.Contains(t, problem.Message, want[i])
	}
}

func TestFormulasStayText(t *testing.T) {
	t.Parallel()
	for text, cell := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@A1": "'@A1", "'=1": "''=1", "a;=1": "a;'=1", `="7"`: `'="7"`,
		"a-b": "a-b", "'tis": "'tis",
	} {
		assert.Equal(t, cell, escapeCell(text))
		assert.Equal(t, text, unescapeCell(cell))
	}
	assert.Equal(t, "'=1", escapeCell("\t\r =1"))
}

func FuzzRead(f *testing.F) {
	for _, form := range forms {
		f.Add([]byte(form.text))
	}
	for text := range refusals {
		f.Add([]byte(text))
	}
	f.Add([]byte(`[{"address": "::1", "port": 1, "labels": {"a": "b"}}, null]`))

	f.Fuzz(func(t *testing.T, raw []byte) {
		sheet, err := Read(raw)
		if err != nil {
			return
		}
		last := 0
		for _, e := range sheet.entries {
			require.Greater(t, e.row, last)
			last = e.row
			require.True(t, e.address.IsValid() || e.id+e.hostname+e.serial+e.uuid != "", "a row that names nothing")
			require.LessOrEqual(t, e.port, 65535)
			for _, l := range e.labels {
				require.NotEmpty(t, strings.TrimSpace(l.name))
			}
		}
	})
}

func FuzzAnExportImportsUnchanged(f *testing.F) {
	f.Add("plain", "rack", "a1")
	f.Add("=cmd|' /C calc'!A0", "-x", `="7"`)
	f.Add(" two\r\nlines, \"quoted\";@a\x00", " IP ", "'+1")
	f.Add("#", `"Notes"`, "\t-")
	f.Add("a\r\r\nb", "a\rb", "")

	f.Fuzz(func(t *testing.T, notes, name, value string) {
		// The API takes no other text, and no label without a name.
		notes, name, value = strings.ToValidUTF8(notes, "?"), strings.ToValidUTF8(name, "?"), strings.ToValidUTF8(value, "?")
		if strings.TrimSpace(name) == "" {
			return
		}
		m := &machine{ID: "m1", Address: "192.0.2.1", Lifecycle: "unknown", Hostname: value, Notes: notes, Labels: map[string]string{name: value}}
		export := &Export{machines: []*machine{m}}
		var asCSV, asJSON bytes.Buffer
		require.NoError(t, export.WriteCSV(&asCSV))
		require.NoError(t, export.WriteJSON(&asJSON))

		for _, file := range [][]byte{asCSV.Bytes(), asJSON.Bytes()} {
			sheet, err := Read(file)
			require.NoError(t, err)
			require.Len(t, sheet.entries, 1)
			require.Equal(t, clean(notes), sheet.entries[0].notes)
			require.Empty(t, newEdit(sheet.entries[0], m, sheet.exported).changes)
		}
	})
}
