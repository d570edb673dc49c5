package sheet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"talos-manager/collections"
)

// jsonStart matches a list of objects, or a page of the records API. A title in brackets does not.
var jsonStart = regexp.MustCompile(`^\s*(\[\s*[{\]]|\{\s*")`)

func looksLikeJSON(text string) bool { return jsonStart.MatchString(text) }

func invalidJSON(err error) error {
	return fmt.Errorf("The file is not a JSON list of machines, as an export is: %w.", err)
}

// readJSON reads a list of machines. Each object counts as a row, numbered from 1.
func readJSON(text string) (*Sheet, error) {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		var page struct{ Items json.RawMessage }
		if err := json.Unmarshal([]byte(text), &page); err != nil {
			return nil, invalidJSON(err)
		}
		text = string(page.Items)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if start, _ := decoder.Token(); start != json.Delim('[') {
		return nil, invalidJSON(errors.New("put them between [ and ]"))
	}

	sheet := &Sheet{exported: true}
	columns := map[string]Column{}
	for number := 1; decoder.More(); number++ {
		if number > maxRows {
			return nil, errTooManyRows
		}
		var object map[string]any
		if err := decoder.Decode(&object); err != nil {
			return nil, invalidJSON(fmt.Errorf("machine %d: %w", number, err))
		}
		e := entry{row: number}
		err := e.fillFromJSON(columns, object)
		sheet.add(e, err)
	}
	if _, err := decoder.Token(); err != nil {
		return nil, invalidJSON(errors.New("the list is cut short"))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, invalidJSON(errors.New("something follows the list"))
	}
	for _, key := range slices.Sorted(maps.Keys(columns)) {
		sheet.columns = append(sheet.columns, columns[key])
	}
	return sheet, nil
}

// fillFromJSON reads one object, and adds any new key to columns.
func (e *entry) fillFromJSON(columns map[string]Column, object map[string]any) error {
	if labels, ok := object[collections.FieldLabels].(map[string]any); ok {
		delete(object, collections.FieldLabels)
		for name, value := range labels {
			object[labelHeader(name)] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if object[key] == nil {
			continue
		}
		column, known := columns[key]
		if !known {
			column = columnOf(key, true)
			columns[key] = column
		}
		switch value := object[key].(type) {
		case string, json.Number, bool:
			if err := e.set(column, clean(fmt.Sprint(value))); err != nil {
				return err
			}
		default:
			if !column.Ignored {
				return fmt.Errorf("The value of %.60q must be text.", key)
			}
		}
	}
	return nil
}
