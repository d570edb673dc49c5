package machineconfig

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const sealPrefix = "sealed0secret0"

var (
	placeholder  = regexp.MustCompile(`\$\{secret:([A-Za-z0-9_][A-Za-z0-9_.-]{0,127})\}`)
	sealedSecret = regexp.MustCompile(sealPrefix + `((?:[0-9a-f]{2})+)x`)
)

// FillSecrets replaces each `${secret:NAME}` in a patch's values. A secret is
// always text within the one value, whatever it holds. NAME is a plain file name.
func FillSecrets(body string, lookup func(name string) (string, error)) (string, error) {
	if !strings.Contains(body, "${secret") {
		return body, nil
	}

	docs, err := parseSealed(body)
	if err != nil {
		return "", err
	}

	for _, doc := range docs {
		doc.source = ""

		for _, value := range values(doc.root) {
			if err := fill(value, lookup); err != nil {
				return "", err
			}
		}
	}

	filled, err := docs.bytes()

	return string(filled), err
}

func fill(value *yaml.Node, lookup func(name string) (string, error)) error {
	var pairs []string

	for _, match := range sealedSecret.FindAllStringSubmatch(value.Value, -1) {
		name, _ := hex.DecodeString(match[1]) // the pattern admits only hex

		secret, err := lookup(string(name))
		if err != nil {
			return fmt.Errorf("secret %s: %w", name, err)
		}

		if !utf8.ValidString(secret) {
			return fmt.Errorf("secret %s is not UTF-8 text: store it as base64", name)
		}

		pairs = append(pairs, match[0], secret)
	}

	if len(pairs) > 0 {
		*value = *scalar(strings.NewReplacer(pairs...).Replace(value.Value))
		value.Style = yaml.DoubleQuotedStyle
	}

	return nil
}

// parseSealed turns placeholders into plain words first, since their braces would end a YAML flow collection.
func parseSealed(body string) (documents, error) {
	guard, err := patchLimits.Open(body)
	if err != nil {
		return nil, err
	}

	if strings.Count(body, "${secret:")+strings.Count(body, sealPrefix) > maxSecrets {
		return nil, errTooManySecrets
	}

	written := map[string]bool{}

	docs, err := parsePatch(guard, placeholder.ReplaceAllStringFunc(body, func(match string) string {
		sealed := sealPrefix + hex.EncodeToString([]byte(match[len("${secret:"):len(match)-1])) + "x"
		written[sealed] = true

		return sealed
	}))
	if err != nil {
		return nil, err
	}

	for _, doc := range docs {
		if err := checkPlaceholders(doc.root, written); err != nil {
			return nil, err
		}
	}

	return docs, nil
}

func checkPlaceholders(node *yaml.Node, written map[string]bool) error {
	// A sealed word that came from no placeholder could spell any name.
	forged := func(sealed string) bool { return !written[sealed] }

	if strings.Contains(node.Value, "${secret:") || slices.ContainsFunc(sealedSecret.FindAllString(node.Value, -1), forged) {
		return fmt.Errorf("line %d: write ${secret:NAME}, where NAME has only letters, digits, '_', '-' and '.', and does not begin with '.' or '-'", node.Line)
	}

	for key, value := range fields(node) {
		structural := slices.Contains([]string{"apiVersion", "kind", directive}, key)

		if sealedSecret.MatchString(key) || structural && sealedSecret.MatchString(value.Value) {
			return fmt.Errorf("line %d: a secret can only be a value, and not that of kind, apiVersion or $patch", value.Line)
		}
	}

	for _, child := range node.Content {
		if err := checkPlaceholders(child, written); err != nil {
			return err
		}
	}

	return nil
}
