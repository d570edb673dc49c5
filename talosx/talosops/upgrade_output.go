package talosops

import (
	"regexp"
	"strings"

	"talos-manager/talosx/internal/apid"
)

// maxOpenLine bounds a line that never ends.
const maxOpenLine = 4 << 10

var datePrefix = regexp.MustCompile(`^\d{4}/\d\d/\d\d \d\d:\d\d:\d\d(\.\d+)? `)

// installerOutput makes lines of what a node sends, which is cut wherever its buffer was full.
type installerOutput struct {
	say        func(string)
	open, last string
}

func (o *installerOutput) add(piece string) {
	for part := range strings.Lines(piece) {
		if o.open += part; strings.HasSuffix(part, "\n") || len(o.open) > maxOpenLine {
			o.endLine()
		}
	}
}

func (o *installerOutput) endLine() {
	line := apid.CleanMessage(datePrefix.ReplaceAllString(o.open, ""))
	if o.open = ""; line != "" {
		o.last = line
		o.say(line)
	}
}
