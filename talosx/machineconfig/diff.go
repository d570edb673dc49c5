package machineconfig

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/textdiff"
)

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
	return DiffPatched(before, after, nil, secrets...)
}

// DiffPatched is Diff, but shows the lines of files, manifests and environment values that patches hold in the clear
// and that have no sign of a secret. The patches are as stored, with `${secret:NAME}` not filled in.
func DiffPatched(before, after []byte, patches []string, secrets ...string) (string, error) {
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

	conceal(sides[0], sides[1], clearTextOf(patches), secrets)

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
