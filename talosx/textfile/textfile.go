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
	_, enc := detect(raw)
	decoded, err := enc.NewDecoder().Bytes(raw)
	if err != nil || bytes.IndexByte(decoded, 0) >= 0 {
		return "", ErrNotText
	}
	return lineEnds.Replace(strings.TrimLeft(string(decoded), "\ufeff")), nil
}

// EncodingName names the encoding in which Decode reads raw: UTF-8, UTF-16, UTF-32 or Windows-1252.
func EncodingName(raw []byte) string {
	name, _ := detect(raw)
	return name
}

// detect looks at all of raw. The x/text decoders go by a byte-order mark alone, and x/net's by the
// first 1,024 bytes, so each garbles some file whose first accent comes late.
func detect(raw []byte) (string, encoding.Encoding) {
	starts := func(mark string) bool { return bytes.HasPrefix(raw, []byte(mark)) }
	// UTF-16 without a mark is recognised by the zero byte in its first character.
	wide := len(raw) >= 2 && len(raw)%2 == 0

	switch {
	case starts("\xff\xfe\x00\x00"):
		return "UTF-32", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case starts("\x00\x00\xfe\xff"):
		return "UTF-32", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case starts("\xff\xfe"), wide && raw[1] == 0:
		return "UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case starts("\xfe\xff"), wide && raw[0] == 0:
		return "UTF-16", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case starts("\xef\xbb\xbf"), utf8.Valid(raw):
		return "UTF-8", unicode.UTF8
	default:
		return "Windows-1252", charmap.Windows1252
	}
}
