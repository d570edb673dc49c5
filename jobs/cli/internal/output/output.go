// Package output is how the commands talk to the person who runs them: tables, JSON and
// YAML, progress, prompts, and text that is safe to show at a terminal.
package output

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v2"
)

// Format is the value of the -o flag.
type Format string

// The output formats.
const (
	FormatTable Format = "table"
	FormatJSON  Format = "json"
	FormatYAML  Format = "yaml"
)

// AddFlag adds -o to cmd, with the table as its default.
func (f *Format) AddFlag(cmd *cobra.Command) {
	*f = FormatTable
	cmd.Flags().VarP(f, "output", "o", "output format")
}

// Set implements pflag.Value.
func (f *Format) Set(value string) error {
	switch Format(value) {
	case FormatTable, FormatJSON, FormatYAML:
		*f = Format(value)
	case "text":
		*f = FormatTable
	default:
		return errors.New("choose table, json or yaml")
	}
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "table|json|yaml" }

// Printer writes a result for people to read.
type Printer interface{ Print(w io.Writer) error }

// Print writes a result: document as JSON or YAML, or else text.
func (f *Format) Print(w io.Writer, document any, text Printer) error {
	switch *f {
	case FormatJSON:
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(document)
	case FormatYAML:
		encoded, err := asYAML(document)
		if err == nil {
			_, err = w.Write(encoded)
		}
		return err
	default:
		return text.Print(w)
	}
}

// asYAML gives the document the keys that it has in JSON. Reading that JSON as YAML would
// fail on a control character or a long key, so it is decoded as JSON.
func asYAML(document any) ([]byte, error) {
	encoded, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	var plain any
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	if err := decoder.Decode(&plain); err != nil {
		return nil, err
	}
	return yaml.Marshal(plain)
}

// Table is a Printer of aligned columns.
type Table struct {
	Header []string
	Rows   [][]string
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Print writes nothing if there are no rows, and a dash for an empty cell.
func (t Table) Print(w io.Writer) error {
	if len(t.Rows) == 0 {
		return nil
	}
	var text strings.Builder
	for _, row := range append([][]string{t.Header}, t.Rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(Printable(cell), "-")
		}
		text.WriteString(strings.Join(cells, "\t") + "\n")
	}
	aligned := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	if _, err := io.WriteString(aligned, text.String()); err != nil {
		return err
	}
	return aligned.Flush()
}
