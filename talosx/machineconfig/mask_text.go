package machineconfig

import (
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const pemStart = "-----BEGIN "

var (
	secretShape = regexp.MustCompile(`(?i)` + pemStart + `|://[^/\s]+@|(key|token|secret|passw|passphrase|auth|sig)[\w.-]*=[^=\s]|\bbearer\s+\S`)

	// reference is a name that says where a credential is, or what it is like.
	reference = regexp.MustCompile(`(?i)(file|path|dir|name|namespace|ref|ttl|seconds|type|topologyKey)$`)
	// setting is a name and what follows it: `name = value`, `"name": "value"`, `--name value`.
	setting   = regexp.MustCompile(`([\w.-]+)["']?\s*(=\s*|:\s+|:\s*["'])["']?([^\s"',]*)`)
	flagName  = regexp.MustCompile(`^--?[\w.-]+$`)
	labelName = regexp.MustCompile(`^(k8s|[A-Za-z./_-])+$`)

	// These are looked for in a patch's text, line by line.
	spacedSecret = regexp.MustCompile(`(?i)\b(password|passwd|passphrase|requirepass|secret|token)[ \t]+[^\s=:]|^\s*MONITOR\s|\s(-u|--user)[ =]\S+:\S`)
	secretKind   = regexp.MustCompile(`\bkind["']?\s*:\s*["']?Secret\b`)
	openSetting  = regexp.MustCompile(`([\w.-]+)["']?\s*[:=]\s*([|>][-+\d]*|[\[{\\]|"""|''')?\s*$`)
	lastWord     = regexp.MustCompile(`(name["']?:\s*["']?)?([\w.-]+)["',\s\\]*$`)
	namedValue   = regexp.MustCompile(`name["']?:\s*["']?([\w.-]+)["']?\s*,`)
	imageDigest  = regexp.MustCompile(`sha(256|512):[0-9a-f]+`)
	longWord     = regexp.MustCompile(`[A-Za-z0-9]{16,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	encodedWord  = regexp.MustCompile(`[A-Za-z0-9+/_-]{24,}`)
)

func namesCredential(name string) bool {
	name = strings.TrimLeft(name, "-")

	// A field has to end in -pass or -pwd, and here the bare word counts too.
	return (credentialField.MatchString(name) || credentialField.MatchString("-"+name)) && !reference.MatchString(name)
}

func isCredentialFlag(word string) bool { return flagName.MatchString(word) && namesCredential(word) }

// spellsSecret reports whether text has the shape of a secret, or gives a value to a name that means one.
func spellsSecret(text string) bool {
	for _, match := range setting.FindAllStringSubmatch(text, -1) {
		name, value := match[1], match[3]

		// A bare "key" is a toleration's or a selector's.
		plain := value == "" || value == "true" || value == "false" || name == "key" && labelName.MatchString(value)
		if namesCredential(name) && !plain {
			return true
		}
	}

	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\"',[]", r) })
	for i := 1; i < len(words); i++ {
		if isCredentialFlag(words[i-1]) && !strings.HasPrefix(words[i], "--") {
			return true
		}
	}

	return secretShape.MatchString(text)
}

// searched has, by hash, what hasSecret found in long texts. A manifest takes a second, and a plan asks many times for each node.
var searched sync.Map

func hasSecret(text string) bool {
	const long = 64 << 10

	search := func() bool { return spellsSecret(text) || strings.Contains(decoded(text), pemStart) }
	if len(text) < long {
		return search()
	}

	found, _ := searched.LoadOrStore(sha256.Sum256([]byte(text)), new(verdict))
	v := found.(*verdict)
	v.once.Do(func() { v.secret = search() })

	return v.secret
}

type verdict struct {
	once   sync.Once
	secret bool
}

// looksRandom reports whether text has a word that a machine made up.
func looksRandom(text string) bool {
	text = imageDigest.ReplaceAllString(text, "")
	has := func(word string, from, to rune) bool {
		return strings.ContainsFunc(word, func(r rune) bool { return from <= r && r <= to })
	}

	return slices.ContainsFunc(longWord.FindAllString(text, -1), func(word string) bool { return has(word, '0', '9') }) ||
		slices.ContainsFunc(encodedWord.FindAllString(text, -1), func(word string) bool {
			return has(word, '0', '9') && has(word, 'a', 'z') && has(word, 'A', 'Z')
		})
}

// harmlessLines returns the lines of a patch's value that have no sign of a secret, in them or around them.
// A patch should hold none, but more people may read a plan than a patch.
func harmlessLines(value string) (lines []string) {
	start := 0

	for _, end := range append(documentStarts(value), len(value)) {
		manifest := strings.TrimPrefix(value[start:end], "---")
		start = end

		if secretKind.MatchString(manifest) {
			lines = append(lines, "kind: Secret")

			continue
		}

		var context lineContext

		for line := range strings.SplitSeq(manifest, "\n") {
			// Most of a deep manifest is indentation, and one space of it tells as much.
			indent := len(line) - len(strings.TrimLeft(line, " "))
			bare := sealedSecret.ReplaceAllString(line[max(indent-1, 0):], "")

			if !context.hides(line) && !spellsSecret(bare) && !spacedSecret.MatchString(bare) && !looksRandom(bare) {
				lines = append(lines, line)
			}
		}
	}

	return append(lines, "---")
}

// lineContext follows the secrets that begin on one line and go on below it.
type lineContext struct {
	// closer ends a PEM block or a long string.
	closer string
	// next hides the next line, nested those indented by more than indent, and listed the list items at indent.
	next, nested, listed bool
	indent               int
}

func (c *lineContext) hides(line string) bool {
	indent := len(line) - len(strings.TrimLeft(line, " \t"))
	hidden := c.closer != "" || c.next

	switch {
	case strings.TrimSpace(line) == "":
		return false
	case c.closer != "":
		if strings.Contains(line, c.closer) {
			c.closer = ""
		}

		return true
	case strings.Contains(line, pemStart) && !strings.Contains(line, "-----END "):
		c.closer = "-----END "

		return true
	case c.nested && (indent > c.indent || indent == c.indent && c.listed && strings.HasPrefix(line[indent:], "- ")):
		c.next = false

		return true
	}

	c.next, c.nested, c.listed, c.indent = false, hidden, false, indent

	if match := openSetting.FindStringSubmatch(line[indent:]); match != nil && namesCredential(match[1]) {
		c.nested, c.listed = true, !strings.HasPrefix(line[indent:], "- ")

		if match[2] == `"""` || match[2] == "'''" {
			c.closer = match[2]
		}
	} else if match := lastWord.FindStringSubmatch(line[indent:]); match != nil {
		c.next = isCredentialFlag(match[2]) || match[1] != "" && isVariable(match[2]) && namesCredential(match[2])
	}

	named := namedValue.FindStringSubmatch(line)

	return hidden || named != nil && namesCredential(named[1])
}

// isVariable tells the name of an environment variable from that of a Kubernetes object.
func isVariable(name string) bool { return !strings.ContainsAny(name, ".-") }
