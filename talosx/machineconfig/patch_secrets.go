package machineconfig

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"talos-manager/kubex/yamlguard"
)

const (
	// placeholderWord stands for ${secret:NAME}, whose braces would end a flow collection.
	placeholderWord = "FILLED0LATER"
	secretVariable  = `[A-Z0-9_]*(AUTH_?KEY|TOKEN|PASSWORD|SECRET|SECRET_(ACCESS_)?KEY)`
)

// These match what is certainly a secret, because SecretIn's callers refuse the patch. Those in mask.go match
// what may be one, such as a public key or a toleration's key. A test checks that they hide all that these find.
var (
	secretField = regexp.MustCompile(`^(machine\.token|cluster\.(token|secret|\w+EncryptionSecret))$` +
		`|(^|\.)((ca|aggregatorCA|serviceAccount|clientIdentity)\.key|auth|identityToken|password|passphrase|privateKey|presharedKey)$` +
		`|^machine\.env\.` + secretVariable + `$`)
	secretText = regexp.MustCompile(`PRIVATE KEY-----\s*\S+|://[^/\s:@]+:[^/\s@]+@|jointoken=[^&\s]+|(?m:^)` + secretVariable + `=\S+`)
	// filledLater matches a placeholder, or a shell variable in a script.
	filledLater = regexp.MustCompile(placeholderWord + `|[=:]"?\$`)

	// userNamed are the mappings whose keys the user chooses, so that a key such as "auth" says nothing.
	userNamed = []string{"nodeLabels", "nodeAnnotations", "nodeTaints", "labels", "annotations"}
)

// SecretIn returns the first field of a patch that holds a secret itself instead of `${secret:NAME}`, or "" if there is none.
// It catches mistakes and cannot recognise every secret. It does not report a patch that cannot be read: CheckPatch does.
func SecretIn(patch string) string {
	guard, err := configLimits.Open(patch)
	if err != nil {
		return ""
	}

	return secretSearch{guard: guard}.inText(placeholder.ReplaceAllString(patch, placeholderWord))
}

// secretSearch holds a patch and the manifests within it to one set of limits.
type secretSearch struct {
	guard *yamlguard.Guard
	// inManifest is set within a Kubernetes manifest that is a text value of the patch.
	inManifest bool
}

func (s secretSearch) inText(source string) string {
	if _, err := configLimits.Open(source); err != nil {
		return ""
	}

	for root, err := range s.guard.Documents(source) {
		if err != nil {
			break
		}

		if found := s.inNode(root, nil); found != "" {
			return found
		}
	}

	return ""
}

// inNode reads the tree as written, without yamlguard.Resolve: a merged value that is overridden is still in the text.
func (s secretSearch) inNode(node *yaml.Node, path []string) string {
	node = cmp.Or(node.Alias, node)

	if node.Kind == yaml.ScalarNode && s.isSecret(node, strings.Join(path, ".")) {
		return strings.Join(path, ".")
	}

	if isFilledSecret(node) {
		return strings.Join(append(path, "data"), ".")
	}

	for i, child := range node.Content {
		childPath := path

		if node.Kind == yaml.MappingNode {
			key := cmp.Or(node.Content[i&^1].Alias, node.Content[i&^1]).Value
			if i%2 == 0 || slices.Contains(userNamed, key) {
				continue
			}

			if key != "<<" {
				childPath = append(slices.Clip(path), key)
			}
		}

		if found := s.inNode(child, childPath); found != "" {
			return found
		}
	}

	return ""
}

func (s secretSearch) isSecret(value *yaml.Node, path string) bool {
	spelledOut := func(match string) bool { return !filledLater.MatchString(match) }

	switch {
	case !s.inManifest && isLiteral(value) && secretField.MatchString(path) && value.ShortTag() != "!!bool":
		return true
	case strings.Contains(decoded(value.Value), "PRIVATE KEY-----"), slices.ContainsFunc(secretText.FindAllString(value.Value, -1), spelledOut):
		return true
	default:
		return !s.inManifest && strings.Contains(value.Value, "Secret") && secretSearch{s.guard, true}.inText(value.Value) != ""
	}
}

// isFilledSecret reports whether node is a Kubernetes Secret with data and no placeholder.
// One that has a placeholder may well have a user name beside it.
func isFilledSecret(node *yaml.Node) bool {
	if kind := field(node, "kind"); kind == nil || cmp.Or(kind.Alias, kind).Value != "Secret" {
		return false
	}

	filled := false

	for _, key := range []string{"data", "stringData"} {
		data := cmp.Or(field(node, key), mapping())

		for _, value := range fields(cmp.Or(data.Alias, data)) {
			if value = cmp.Or(value.Alias, value); strings.Contains(value.Value, placeholderWord) {
				return false
			}

			filled = filled || isLiteral(value)
		}
	}

	return filled
}

func isLiteral(value *yaml.Node) bool {
	return !isNull(value) && value.Value != "" && !strings.Contains(value.Value, placeholderWord)
}
