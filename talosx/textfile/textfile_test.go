package textfile_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx/textfile"
)

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	t.Parallel()
	for name, raw := range map[string]string{
		"UTF-8":                "é\n",
		"UTF-8 with a mark":    "\xef\xbb\xbfé\r\n",
		"UTF-16LE":             "\xff\xfe\xe9\x00\r\x00\n\x00",
		"UTF-16BE":             "\xfe\xff\x00\xe9\x00\n",
		"UTF-16LE, no mark":    "\xe9\x00\n\x00",
		"UTF-16BE, no mark":    "\x00\xe9\x00\n",
		"UTF-32LE":             "\xff\xfe\x00\x00\xe9\x00\x00\x00\n\x00\x00\x00",
		"UTF-32BE":             "\x00\x00\xfe\xff\x00\x00\x00\xe9\x00\x00\x00\n",
		"Windows-1252, old CR": "\xe9\r",
	} {
		text, err := textfile.Decode([]byte(raw))
		require.NoError(t, err, name)
		assert.Equal(t, "é\n", text, name)
		assert.Regexp(t, "^"+textfile.EncodingName([]byte(raw))+`(LE|BE)?\b`, name)
	}
}

func TestALateAccentDecidesTheEncoding(t *testing.T) {
	t.Parallel()
	ascii := strings.Repeat("192.0.2.1,spare\n", 5000)
	for name, accented := range map[string]string{"UTF-8": "é€", "Windows-1252": "\xe9\x80"} {
		raw := []byte(ascii + accented)
		text, err := textfile.Decode(raw)
		require.NoError(t, err, name)
		assert.Equal(t, "é€", strings.TrimPrefix(text, ascii), name)
		assert.Equal(t, name, textfile.EncodingName(raw))
	}
}

func TestBinaryDataIsRefused(t *testing.T) {
	t.Parallel()
	_, err := textfile.Decode([]byte("PK\x03\x04\x14\x00\x00\x00"))
	require.ErrorIs(t, err, textfile.ErrNotText)
}
