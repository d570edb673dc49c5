package listing

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// padding matches the zeros that people add to make addresses sort in a spreadsheet: 192.000.002.010.
var padding = regexp.MustCompile(`(^|\.)0+(\d)`)

// ParsedAddress is an address as someone wrote it, or else a range of addresses.
type ParsedAddress struct {
	Address netip.Addr
	// Port is 0 unless one was given.
	Port  int
	Range netip.Prefix
}

// ParseAddress reads an address, which may be padded, in brackets, or come with a mask or a port.
// It returns the zero value for any other text.
func ParseAddress(text string) ParsedAddress {
	text = padding.ReplaceAllString(text, "$1$2")
	if address, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil && address.Zone() == "" {
		return ParsedAddress{Address: address.Unmap()}
	}
	if endpoint, err := netip.ParseAddrPort(text); err == nil && endpoint.Addr().Zone() == "" {
		return ParsedAddress{Address: endpoint.Addr().Unmap(), Port: int(endpoint.Port())}
	}
	switch prefix, err := netip.ParsePrefix(text); {
	case err != nil:
		return ParsedAddress{}
	case prefix == prefix.Masked() && prefix.Bits() < prefix.Addr().BitLen()-1:
		return ParsedAddress{Range: prefix}
	default:
		return ParsedAddress{Address: prefix.Addr().Unmap()}
	}
}

// parseSearchedAddress also takes the address out of a URL.
func parseSearchedAddress(text string) ParsedAddress {
	if link, err := url.Parse(text); err == nil && link.Host != "" {
		text = link.Host
	}
	return ParseAddress(text)
}

// hexPattern matches a MAC or a UUID as tools write them, or a part of one that is too long to be a word or an address.
var hexPattern = regexp.MustCompile(`(?i)^\{?(` + strings.Join([]string{
	`[0-9a-f]{2}([-:][0-9a-f]{2})+([-:][0-9a-f]?)?`,
	`[0-9a-f]{2}([ .][0-9a-f]{2}){5}`,
	`[0-9a-f]{4,}([-.: ][0-9a-f]{4,})+`,
	`[0-9a-f]{6,}`,
}, "|") + `)\}?$`)

// hexSeparators may stand between the digits of a MAC or a UUID.
const hexSeparators = ":-. "

// hexDigits returns the bare digits of a MAC or a UUID, or "" for any other text.
func hexDigits(text string) string {
	if !hexPattern.MatchString(text) {
		return ""
	}
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(hexSeparators+"{}", r) {
			return -1
		}
		return r
	}, text)
}

// pattern is text to look for in any case: its pieces in order, with anything between them.
// An empty piece at either end leaves that end open.
type pattern []string

func whole(text string) pattern { return pattern{text} }

// containing lets "xeon 4314" find "Intel(R) Xeon(R) Silver 4314".
func containing(text string) pattern {
	return slices.Concat(pattern{""}, strings.Fields(text), pattern{""})
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// matches is the condition that an SQL expression fits the pattern.
func (q *query) matches(sql string, p pattern) string {
	hasCase := func(r rune) bool { return unicode.ToLower(r) != unicode.ToUpper(r) }
	pieces := make([]string, len(p))
	if !strings.ContainsFunc(strings.Join(p, ""), func(r rune) bool { return r > unicode.MaxASCII && hasCase(r) }) {
		for i, piece := range p {
			pieces[i] = likeEscaper.Replace(piece)
		}
		return sql + " LIKE " + q.bind(strings.Join(pieces, "%")) + ` ESCAPE '\'`
	}
	// LIKE ignores the case of ASCII letters only.
	for i, piece := range p {
		for _, r := range piece {
			if hasCase(r) || strings.ContainsRune("*?[", r) {
				pieces[i] += "[" + string([]rune{r, unicode.ToLower(r), unicode.ToUpper(r)}) + "]"
			} else {
				pieces[i] += string(r)
			}
		}
	}
	return sql + " GLOB " + q.bind(strings.Join(pieces, "*"))
}
