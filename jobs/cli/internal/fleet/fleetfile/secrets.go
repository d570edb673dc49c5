package fleetfile

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"talos-manager/kubex/yamlguard"
)

// filledLater stands for ${secret:NAME}, whose braces would end a flow collection.
const filledLater = "FILLED0LATER"

// These are narrower than what a plan's diff masks: a refusal must not hit a public key or a toleration's key.
var (
	placeholder = regexp.MustCompile(`\$\{secret:[^}\s]*\}`)

	secretField = regexp.MustCompile(`^(machine\.token|cluster\.(token|secret|\w+EncryptionSecret))$` +
		`|(^|\.)((ca|aggregatorCA|serviceAccount|clientIdentity)\.key|auth|identityToken|password|passphrase|privateKey|presharedKey)$` +
		`|^machine\.env\.` + secretVariable + `$`)
	secretText = regexp.MustCompile(`PRIVATE KEY-----\s*\S+|://[^/\s:@]+:[^/\s@]+@|jointoken=[^&\s]+|(?m:^)` + secretVariable + `=\S+`)
	// standIn is a placeholder, or a shell's variable in a script.
	standIn = regexp.MustCompile(filledLater + `|[=:]"?\$`)

	// freeText holds names of the user's choosing.
	freeText = []string{"nodeLabels", "nodeAnnotations", "nodeTaints", "labels", "annotations"}
)

const secretVariable = `[A-Z0-9_]*(AUTH_?KEY|TOKEN|PASSWORD|SECRET|SECRET_(ACCESS_)?KEY)`

// SecretIn names the first field of a patch that holds a secret itself rather than ${secret:NAME}.
// It is empty if there is none. Read refuses a patch that has one.
func SecretIn(body string) string {
	guard, err := limits.Open(body)
	if err != nil {
		return ""
	}

	return secretSearch{guard}.in(placeholder.ReplaceAllString(body, filledLater), false)
}

// secretSearch holds a patch and the manifests within it to one set of limits.
type secretSearch struct{ guard *yamlguard.Guard }

// in reads a patch or, if embedded, a Kubernetes manifest that is text within one.
func (s secretSearch) in(text string, embedded bool) string {
	if _, err := limits.Open(text); err != nil {
		return ""
	}
	docs, _ := documents(text, s.guard) // what cannot be read is refused for that
	for _, doc := range docs {
		if field := s.below(doc, "", embedded); field != "" {
			return field
		}
	}

	return ""
}

func (s secretSearch) below(node *yaml.Node, path string, embedded bool) string {
	node = resolved(node)
	if node.Kind == yaml.ScalarNode {
		if s.isSecret(node, path, embedded) {
			return path
		}

		return ""
	}
	if isFilledSecret(node) {
		return Place{path: path}.at("data").path
	}

	for i, child := range node.Content {
		below := path
		if node.Kind == yaml.MappingNode {
			key := resolved(node.Content[i&^1]).Value
			if i%2 == 0 || slices.Contains(freeText, key) {
				continue
			}
			if key != "<<" {
				below = Place{path: path}.at(shown(key)).path
			}
		}
		if field := s.below(child, below, embedded); field != "" {
			return field
		}
	}

	return ""
}

func (s secretSearch) isSecret(value *yaml.Node, path string, embedded bool) bool {
	if isLiteral(value) && secretField.MatchString(path) && value.ShortTag() != "!!bool" && !embedded {
		return true
	}
	decoded, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(value.Value), "")) // as much as reads
	if strings.Contains(string(decoded), "PRIVATE KEY-----") {
		return true
	}
	written := func(match string) bool { return !standIn.MatchString(match) }
	if slices.ContainsFunc(secretText.FindAllString(value.Value, -1), written) {
		return true
	}

	return !embedded && strings.Contains(value.Value, "Secret") && s.in(value.Value, true) != ""
}

// isFilledSecret reports whether node is a Kubernetes Secret none of whose values is left to the runner.
// One that has a placeholder may well have a user name beside it.
func isFilledSecret(node *yaml.Node) bool {
	if kind := valueOf(node, "kind"); kind == nil || kind.Value != "Secret" {
		return false
	}
	filled := false
	for _, key := range []string{"data", "stringData"} {
		data := valueOf(node, key)
		for i := 1; data != nil && i < len(data.Content); i += 2 {
			value := resolved(data.Content[i])
			if strings.Contains(value.Value, filledLater) {
				return false
			}
			filled = filled || isLiteral(value)
		}
	}

	return filled
}

func isLiteral(value *yaml.Node) bool {
	return !isNull(value) && value.Value != "" && !strings.Contains(value.Value, filledLater)
}
