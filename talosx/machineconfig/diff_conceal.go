package machineconfig

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var standIn = regexp.MustCompile(`masked0value0(\d+)(new)?x`)

// clearText is what patches hold in the clear, by place. No other part of a hidden value is ever shown.
type clearText struct {
	lines  map[[2]string]bool
	frames map[string][]frame
}

// frame is what a patch's line has before and after its secrets.
type frame struct{ before, after string }

func clearTextOf(patches []string) clearText {
	found := clearText{lines: map[[2]string]bool{}, frames: map[string][]frame{}}

	for _, body := range patches {
		docs, _ := parseSealed(body) // what cannot be read shows nothing

		for value := range docs.rated() {
			if value.secrecy == wholeSecret {
				continue
			}

			for _, line := range harmlessLines(value.Value) {
				parts := sealedSecret.Split(line, -1)

				if len(parts) <= 1 {
					found.lines[[2]string{value.place, line}] = true
				} else if f := (frame{parts[0], parts[len(parts)-1]}); strings.TrimSpace(f.before+f.after) != "" {
					found.frames[value.place] = append(found.frames[value.place], f)
				}
			}
		}
	}

	return found
}

// frameOf finds the patch's line that line was made from, with today's secret or an earlier one.
func (c clearText) frameOf(place, line string) (frame, bool) {
	for _, f := range c.frames[place] {
		if len(line) > len(f.before)+len(f.after) && strings.HasPrefix(line, f.before) && strings.HasSuffix(line, f.after) {
			return f, true
		}
	}

	return frame{}, false
}

// concealer gives each secret a numbered stand-in, so that the diff sees a change and shows nothing derived from the value.
type concealer struct {
	clearText
	known secretSet
	words map[string]string
	// suffix marks the stand-ins of values that the first config lacks.
	suffix string
}

func conceal(before, after documents, shown clearText, given []string) {
	// A secret that also stands in a harmless place is still one.
	known := slices.DeleteFunc(slices.Concat(before.credentials(), after.credentials()), func(secret string) bool { return len(secret) < shortestOther })
	c := &concealer{clearText: shown, known: newSecretSet(append(known, given...)), words: map[string]string{}}

	for side, hidden := range c.hiddenValues(before, after) {
		if side > 0 {
			c.suffix = "new"
		}

		for _, value := range hidden {
			*value.Node = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: c.masked(value)}
		}

		for _, doc := range []documents{before, after}[side] {
			c.maskKeys(doc.root, given)
		}
	}
}

func (c *concealer) hiddenValues(before, after documents) (hidden [2][]ratedValue) {
	secretPlaces, shown := map[string]bool{}, map[[2]string]bool{}

	for value := range after.rated() {
		if c.hides(value) {
			hidden[1], secretPlaces[value.place] = append(hidden[1], value), true
		} else {
			shown[[2]string{value.place, value.Value}] = true
		}
	}

	for value := range before.rated() {
		// What a secret replaces is likely its earlier value, which nobody names any more.
		rotated := secretPlaces[value.place] && !shown[[2]string{value.place, value.Value}]

		if rotated || c.hides(value) {
			hidden[0] = append(hidden[0], value)
		}
	}

	return hidden
}

func (c *concealer) hides(value ratedValue) bool {
	_, filled := c.frameOf(value.place, value.Value)

	return filled || value.secrecy != harmless || c.known.occursIn(value.Value)
}

// masked keeps the lines of value that are in the clear, and has one stand-in for each run of the others.
func (c *concealer) masked(value ratedValue) string {
	if value.secrecy == wholeSecret {
		return c.standInFor(value.Tag + value.Value)
	}

	var lines, run []string

	endRun := func() {
		if len(run) > 0 {
			lines, run = append(lines, c.standInFor(strings.Join(run, "\n"))), nil
		}
	}

	body, ending := strings.CutSuffix(value.Value, "\n")
	readable := false

	for line := range strings.SplitSeq(body, "\n") {
		if shown, ok := c.show(value.place, line); ok {
			endRun()

			lines, readable = append(lines, shown), true
		} else {
			run = append(run, line)
		}
	}

	if !readable {
		return c.standInFor(value.Tag + value.Value)
	}

	endRun()

	if ending {
		lines = append(lines, "")
	}

	return strings.Join(lines, "\n")
}

func (c *concealer) show(place, line string) (string, bool) {
	if c.lines[[2]string{place, line}] && !c.known.occursIn(line) {
		return line, true
	}

	if f, found := c.frameOf(place, line); found && !c.known.occursIn(f.before+" "+f.after) {
		return f.before + c.standInFor(line) + f.after, true
	}

	return "", false
}

func (c *concealer) maskKeys(node *yaml.Node, given []string) {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && slices.Contains(given, child.Value) {
			*child = *scalar(c.standInFor(child.Value))
		}

		c.maskKeys(child, given)
	}
}

func (c *concealer) standInFor(secret string) string {
	if c.words[secret] == "" {
		c.words[secret] = fmt.Sprintf("masked0value0%d%sx", len(c.words), c.suffix)
	}

	return c.words[secret]
}
