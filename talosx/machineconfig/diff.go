package machineconfig

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/textdiff"
	"go.yaml.in/yaml/v3"
)

var standIn = regexp.MustCompile(`masked0value0(\d+)(new)?x`)

// Digest identifies what config means: comments, quoting and the order of keys and documents do not count.
func Digest(config []byte) string {
	docs, err := parse(string(config))
	if err != nil {
		sum := sha256.Sum256(config)

		return hex.EncodeToString(sum[:])
	}

	return docs.digest()
}

func (docs documents) digest() string {
	sum := sha256.New()

	for _, doc := range docs.sorted() {
		sum.Write([]byte(meaning(doc.root)))
	}

	return hex.EncodeToString(sum.Sum(nil))
}

func (docs documents) sorted() documents {
	order := func(doc *document) string { return strings.TrimPrefix(doc.id(), mainKind) }

	return slices.SortedStableFunc(slices.Values(docs), func(a, b *document) int { return strings.Compare(order(a), order(b)) })
}

// Diff returns a unified diff of two configs, or "" if they mean the same. It masks
// what is secret by its place or shape, and every value that holds one of secrets.
func Diff(before, after []byte, secrets ...string) (string, error) {
	var sides [2]documents

	for i, config := range [][]byte{before, after} {
		docs, err := parse(string(config))
		if err != nil {
			return "", fmt.Errorf("the machine config: %w", err)
		}

		for _, doc := range docs.sorted() {
			sides[i] = append(sides[i], &document{root: canonical(doc.root)})
		}
	}

	conceal(sides[0], sides[1], secrets)

	var texts [2]string

	for i, docs := range sides {
		source, err := docs.bytes()
		if err != nil {
			return "", err
		}

		texts[i] = string(source)
	}

	diff, err := textdiff.DiffWithCustomPaths(texts[0], texts[1], "before", "after")
	if err != nil {
		return "", fmt.Errorf("comparing the configs: %w", err)
	}

	return standIn.ReplaceAllStringFunc(diff, func(word string) string {
		if strings.HasSuffix(word, "newx") {
			return mask + " (new value)"
		}

		return mask
	}), nil
}

// conceal gives each secret a numbered stand-in, so that the diff sees a change and shows nothing derived from the value.
func conceal(before, after documents, given []string) {
	hidden := secretValues(before, after, given)
	words := map[string]string{}

	var replace func(node *yaml.Node, suffix string)

	replace = func(node *yaml.Node, suffix string) {
		for i, child := range node.Content {
			isKey := node.Kind == yaml.MappingNode && i%2 == 0

			if hidden[child] || isKey && slices.Contains(given, child.Value) {
				value := child.Tag + child.Value
				if words[value] == "" {
					words[value] = fmt.Sprintf("masked0value0%d%sx", len(words), suffix)
				}

				*child = *scalar(words[value])
			}

			replace(child, suffix)
		}
	}

	for _, doc := range before {
		replace(doc.root, "")
	}

	for _, doc := range after {
		replace(doc.root, "new")
	}
}

func secretValues(before, after documents, given []string) map[*yaml.Node]bool {
	// A secret that also stands in a harmless place is still one.
	known := slices.DeleteFunc(slices.Concat(before.secrets(), after.secrets()), func(secret string) bool { return len(secret) < shortestOther })
	known = append(known, given...)

	hidden, secretPlaces, shown := map[*yaml.Node]bool{}, map[string]bool{}, map[string]bool{}

	for _, doc := range after {
		for path, value := range values(doc.root) {
			place := doc.kind() + "." + strings.Join(path, ".")

			if hidden[value] = isSecret(path, value) || holdsAny(value.Value, known); hidden[value] {
				secretPlaces[place] = true
			} else {
				shown[place+"="+value.Value] = true
			}
		}
	}

	for _, doc := range before {
		for path, value := range values(doc.root) {
			place := doc.kind() + "." + strings.Join(path, ".")

			// What a secret replaces is likely its earlier value, which nobody names any more.
			rotated := secretPlaces[place] && !shown[place+"="+value.Value]
			hidden[value] = rotated || isSecret(path, value) || holdsAny(value.Value, known)
		}
	}

	return hidden
}
