package talosops

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"talos-manager/talosx/internal/configplace"
)

const (
	mask = "***"
	// minValue keeps values such as "1" and "on" from blotting out ordinary words.
	minValue    = 4
	unknownKeys = "unknown keys found during decoding:"
)

var (
	diffStart = regexp.MustCompile(`(?im)(config )?diff:|^--- a`)
	quoted    = regexp.MustCompile("(?s)\"(\\\\.|[^\"\\\\])*\"|`[^`]*`|\\B'[^']{2,}'\\B")
	encoded   = regexp.MustCompile(`[A-Za-z0-9+/]{32,}=*`)
	keyLine   = regexp.MustCompile(`(?m)^[ -]*([^\s:]+):`)

	// publicKeys have values that say what a document is, and are never secret.
	publicKeys = []string{"apiVersion", "kind", "type", "version"}
)

// redact reduces a node's complaint about a config to its cause. Nodes quote whole diffs, whole
// subtrees and single values, and any value may be a secret, since patches can put one anywhere.
func redact(message string, config []byte) string {
	words := vocabularyOf(config)
	if start := diffStart.FindStringIndex(message); start != nil {
		message = message[:start[0]]
	}
	message, subtree, hasSubtree := strings.Cut(message, unknownKeys)

	var out strings.Builder
	quotes := quoted.FindAllString(message, -1)
	for i, between := range quoted.Split(message, -1) {
		out.WriteString(words.maskText(between))
		if i < len(quotes) {
			out.WriteString(words.maskQuote(quotes[i]))
		}
	}
	message = out.String()

	if hasSubtree {
		message += unknownKeys + " " + strings.Join(words.keysIn(subtree), ", ")
	}
	return strings.Join(strings.Fields(message), " ")
}

// vocabulary is the text of a config, sorted into what may be shown and what may not.
type vocabulary struct {
	public  map[string]bool
	private []string // longest first, so that no value is left half masked
	places  configplace.Index
}

func (v *vocabulary) maskText(text string) string {
	for _, value := range v.private {
		text = strings.ReplaceAll(text, value, mask)
	}
	return encoded.ReplaceAllString(text, mask)
}

// maskQuote names the field in place of its value.
func (v *vocabulary) maskQuote(quote string) string {
	value, err := strconv.Unquote(quote)
	if err != nil {
		value = quote[1 : len(quote)-1]
	}
	if v.public[value] || v.places.IsName(value) {
		return quote
	}
	return `"` + mask + `"` + v.places.Note(value)
}

func vocabularyOf(config []byte) *vocabulary {
	words := &vocabulary{public: map[string]bool{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(config)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			break
		}
		words.collect(&document, "")
		for _, root := range document.Content {
			words.places.Add(root)
		}
	}
	slices.SortFunc(words.private, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	words.private = slices.DeleteFunc(words.private, func(value string) bool { return words.public[value] })
	return words
}

func (v *vocabulary) collect(node *yaml.Node, key string) {
	switch {
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			v.public[pair[0].Value] = true
			v.collect(pair[1], pair[0].Value)
		}
	case node.Kind != yaml.ScalarNode:
		for _, child := range node.Content {
			v.collect(child, key)
		}
	case slices.Contains(publicKeys, key), node.Tag == "!!bool":
		v.public[node.Value] = true
	default:
		for line := range strings.Lines(node.Value) {
			if line = strings.TrimSpace(line); len(line) >= minValue {
				v.private = append(v.private, line)
			}
		}
	}
}

// keysIn lists the config's keys that occur in a piece of YAML.
func (v *vocabulary) keysIn(subtree string) (keys []string) {
	for _, match := range keyLine.FindAllStringSubmatch(subtree, -1) {
		if v.public[match[1]] {
			keys = append(keys, match[1])
		}
	}
	return keys
}
