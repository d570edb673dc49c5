package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v2"
)

// format is the value of the -o flag.
type format string

const (
	formatTable format = "table"
	formatJSON  format = "json"
	formatYAML  format = "yaml"
)

func addFormatFlag(cmd *cobra.Command, f *format) {
	*f = formatTable
	cmd.Flags().VarP(f, "output", "o", "output format")
}

func (f *format) Set(value string) error {
	switch format(value) {
	case formatTable, formatJSON, formatYAML:
		*f = format(value)
	case "text":
		*f = formatTable
	default:
		return errors.New("choose table, json or yaml")
	}
	return nil
}

func (f *format) String() string { return string(*f) }

func (*format) Type() string { return "table|json|yaml" }

// printer is a result as people read it.
type printer interface{ print(w io.Writer) error }

// print writes a result: the document as JSON or YAML, or the text.
func (f *format) print(w io.Writer, document any, text printer) error {
	switch *f {
	case formatJSON:
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(document)
	case formatYAML:
		encoded, err := asYAML(document)
		if err == nil {
			_, err = w.Write(encoded)
		}
		return err
	default:
		return text.print(w)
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

type table struct {
	header []string
	rows   [][]string
}

func (t table) print(w io.Writer) error {
	if len(t.rows) == 0 {
		return nil
	}
	var text strings.Builder
	for _, row := range append([][]string{t.header}, t.rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(printable(cell), "-")
		}
		text.WriteString(strings.Join(cells, "\t") + "\n")
	}
	aligned := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	if _, err := io.WriteString(aligned, text.String()); err != nil {
		return err
	}
	return aligned.Flush()
}

// printable keeps what a node says of itself from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}

func join[T fmt.Stringer](values []T, separator string) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = value.String()
	}
	return strings.Join(texts, separator)
}

// count spells a number of things whose plural ends in s.
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
