// Package textfile reads text in the encodings that editors, shells and spreadsheets save.
package textfile

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// ErrNotText is returned for binary data.
var ErrNotText = errors.New("the file is not text")

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Decode returns raw as UTF-8 with "\n" line ends and no byte-order mark.
// It reads UTF-8, UTF-16 with or without a mark, UTF-32 with one, and otherwise Windows-1252.
func Decode(raw []byte) (string, error) {
	decoded, err := encodingOf(raw).NewDecoder().Bytes(raw)
	if err != nil || bytes.IndexByte(decoded, 0) >= 0 {
		return "", ErrNotText
	}
	return lineEnds.Replace(strings.TrimLeft(string(decoded), "\ufeff")), nil
}

func encodingOf(raw []byte) encoding.Encoding {
	starts := func(mark string) bool { return bytes.HasPrefix(raw, []byte(mark)) }
	// Without a mark, UTF-16 shows by the zero half of its first character.
	wide := len(raw) >= 2 && len(raw)%2 == 0

	switch {
	case starts("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case starts("\xff\xfe"), wide && raw[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case starts("\xfe\xff"), wide && raw[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case starts("\xef\xbb\xbf"), utf8.Valid(raw):
		return unicode.UTF8
	default:
		return charmap.Windows1252
	}
}
