package logtail_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"talos-manager/talosx/internal/logtail"
)

func TestLinesArePlainWhereverTheChunksEnd(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string][]string{
		"":                                   {},
		"a\nb\nc\n\nd":                       {"c", "", "d"},
		"\x1b[1;38;5;9mé\x1b[0m\tx\r\n":      {"é\tx"},
		"\x1b]0;title\aone\x1b(B\x1b[2J\n":   {"one"},
		"\x1b]8;;target\x1b\\link\x1b[3":     {"link"},
		"a\x00\b\u202e\u009bb\xffc\n":        {"ab\ufffdc"},
		strings.Repeat("€", 3000) + "\nnext": {strings.Repeat("€", 2730) + "…", "next"},
	} {
		for _, size := range []int{1, 2, 7, 1 << 20} {
			tail := logtail.New(3)
			for chunk := range slices.Chunk([]byte(raw), size) {
				tail.Add(chunk)
			}
			assert.Equal(t, want, tail.Lines(), "%.40q in chunks of %d", raw, size)
		}
	}
}
