package listing

import (
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pocketbase/dbx"

	"talos-manager/collections"
	"talos-manager/hooks/internal/apierr"
)

const (
	searchParam = "search"

	maxValues = 20
	maxText   = 300
)

// applySearch keeps the machines that match every search and, of each kind, one of the parts.
func (q *query) applySearch(params url.Values) error {
	for _, name := range append([]string{searchParam}, partKinds...) {
		texts, err := searchValues(params, name)
		if err != nil {
			return err
		}
		if len(texts) == 0 {
			continue
		}
		if err := q.loadReadable(); err != nil {
			return err
		}
		if name != searchParam {
			q.requirePart(name, texts)
			continue
		}
		for _, text := range texts {
			q.search(text)
		}
	}
	return nil
}

// searchValues drops the control and invisible characters that come along with pasted text.
func searchValues(params url.Values, name string) ([]string, error) {
	var texts []string
	for _, text := range params[name] {
		if utf8.RuneCountInString(text) > maxText || len(params[name]) > maxValues {
			return nil, apierr.Refusal("The %s is too long: give up to %d values of up to %d characters.", name, maxValues, maxText)
		}
		words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf) })
		if len(words) > 0 {
			texts = append(texts, strings.Join(words, " "))
		}
	}
	return texts, nil
}

// searchConditions holds the SQL conditions of one search, by rank. A machine need meet only one of a list.
type searchConditions struct {
	identifies []string // rank 0: the text is the machine's name, address, serial or the like
	equal      []string // rank 1: the text is a whole label, product or part
	any        []string // every match, whatever its rank
}

func (q *query) search(text string) {
	var f searchConditions
	q.matchText(&f, text)
	q.matchAddress(&f, parseSearchedAddress(text))
	if digits := hexDigits(text); digits != "" {
		q.matchHex(&f, digits)
	}
	q.sql.AndWhere(dbx.NewExp(anyOf(f.any...)))
	q.ranks = append(q.ranks, fmt.Sprintf("CASE WHEN %s THEN 0 WHEN %s THEN 1 ELSE 2 END", anyOf(f.identifies...), anyOf(f.equal...)))
}

// plainRuns are the characters that JSON stores as they are.
var plainRuns = regexp.MustCompile(`[\w.-]+`)

// labelSeparator is "rack: a1" or "rack = a1".
var labelSeparator = regexp.MustCompile(` ?= ?|: `)

func (q *query) matchText(f *searchConditions, text string) {
	isID := q.column(collections.FieldID) + " = " + q.bind(text)
	f.identifies, f.any = append(f.identifies, isID), append(f.any, isID)
	for _, field := range []string{collections.FieldHostname, collections.FieldAddress, collections.FieldSerial, collections.FieldUUID} {
		f.identifies = append(f.identifies, q.matches(q.column(field), whole(text)))
		f.any = append(f.any, q.matches(q.column(field), containing(text)))
	}
	// The lists are JSON, whose own characters would match every machine.
	if !strings.ContainsAny(text, `[]", `) {
		for _, field := range []string{collections.FieldAddresses, collections.FieldMACs} {
			f.any = append(f.any, q.matches(q.column(field), containing(text)))
		}
	}
	model := q.column(collections.FieldManufacturer) + " || ' ' || " + q.column(collections.FieldProduct)
	label := labelSeparator.ReplaceAllString(text, "=")
	const pair = "label.key || '=' || label.value"
	hint, diskSerial := containing(strings.Join(plainRuns.FindAllString(text, -1), " ")), q.hasDiskSerial(text)
	// An import keeps in these labels what names a machine.
	isIdentity := fmt.Sprintf(" AND lower(label.key) IN ('%s', '%s', '%s')", collections.FieldSerial, collections.FieldUUID, collections.FieldHostname)
	f.identifies = append(f.identifies, q.hasLabel(hint, q.matches("label.value", whole(text))+isIdentity))
	f.equal = append(f.equal,
		q.hasLabel(hint, anyOf(q.matches("label.value", whole(text)), q.matches(pair, whole(label)), q.matches(pair, whole(strings.Replace(text, " ", "=", 1))))),
		q.matches(q.column(collections.FieldProduct), whole(text)),
		q.hasPart(q.matches("part.name", whole(text))), diskSerial,
	)
	inLabel := []string{q.matches(pair, containing(text))}
	if label != text {
		inLabel = append(inLabel, q.matches(pair, containing(label)))
	}
	f.any = append(f.any,
		q.matches(q.column(collections.FieldNotes), containing(text)), q.matches(model, containing(text)),
		q.hasLabel(hint, anyOf(inLabel...)), q.hasPart(q.mentionsPart(text)), diskSerial,
	)
}

func (q *query) matchAddress(f *searchConditions, parsed ParsedAddress) {
	switch {
	case parsed.Address.IsValid():
		address := parsed.Address.String()
		at := anyOf(q.column(collections.FieldAddress)+" = "+q.bind(address), q.matches(q.column(collections.FieldAddresses), containing(strconv.Quote(address))))
		f.identifies, f.any = append(f.identifies, at), append(f.any, at)
	case parsed.Range.Addr().Is4():
		f.any = append(f.any, q.within(parsed.Range))
	}
}

// within is the condition that a machine's address lies in an IPv4 range: it starts with the range's
// whole octets, and its next octet is in bounds.
func (q *query) within(prefix netip.Prefix) string {
	octets, fixed, start := prefix.Addr().As4(), prefix.Bits()/8, ""
	for _, octet := range octets[:fixed] {
		start += strconv.Itoa(int(octet)) + "."
	}
	address, low := q.column(collections.FieldAddress), int(octets[fixed])
	return fmt.Sprintf("(%s AND instr(%s, '.') AND CAST(substr(%[2]s, %d) AS INTEGER) BETWEEN %d AND %d)",
		q.matches(address, pattern{start, ""}), address, len(start)+1, low, low+255>>(prefix.Bits()%8))
}

// matchHex compares bare digits, so that any spelling finds any other, in labels and notes too.
func (q *query) matchHex(f *searchConditions, digits string) {
	// The digits in order are far cheaper to look for than separators are to remove.
	hint := containing(strings.Join(strings.Split(digits, ""), " "))
	bare := func(sql string, p pattern) string {
		stripped := sql
		for _, separator := range hexSeparators {
			stripped = fmt.Sprintf("replace(%s, '%c', '')", stripped, separator)
		}
		return "(" + q.matches(sql, hint) + " AND " + q.matches(stripped, p) + ")"
	}
	macs, uuid, within := q.column(collections.FieldMACs), q.column(collections.FieldUUID), containing(digits)
	f.identifies = append(f.identifies, bare(macs, containing(strconv.Quote(digits))), bare(uuid, whole(digits)))
	f.equal = append(f.equal, q.hasLabel(hint, bare("label.value", whole(digits))))
	f.any = append(f.any,
		bare(macs, within), bare(uuid, within), bare(q.column(collections.FieldNotes), within), q.hasLabel(hint, bare("label.value", within)),
	)
}

// hasLabel is the condition that one of a machine's labels meets a condition on label.key and label.value.
// Only labels whose JSON fits the hint are parsed.
func (q *query) hasLabel(hint pattern, condition string) string {
	labels := q.column(collections.FieldLabels)
	return fmt.Sprintf("(%s AND EXISTS (SELECT 1 FROM json_each(%s) label WHERE %s))", q.matches(labels, hint), labels, condition)
}
