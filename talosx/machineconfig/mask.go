package machineconfig

import (
	"encoding/base64"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	mask = "******"

	// Concealing a value as short as "1" or "true" would garble every message.
	shortestCredential = 4
	shortestOther      = 8
)

// These say what may be a secret, and is hidden. What certainly is one, and is refused, is in patch_secrets.go.
var (
	credentialField = regexp.MustCompile(`(?i)keys?$|key[-_]?(data|id)|token|secret|passw|passphrase|credentials?$|^(auth|authorization|psk)$|[-_](pass|pwd)$`)
	credentialGroup = regexp.MustCompile(`(?i)^(data|stringData)$|headers$`)
	contentField    = regexp.MustCompile(`(?i)^(env|environment|variables|contents?|manifest)$`)
)

// secrecy is how well a value is hidden.
type secrecy int

const (
	harmless secrecy = iota
	// mayHoldSecret is a file or an environment value. It is hidden where it stands, and equal text elsewhere is not.
	mayHoldSecret
	// holdsSecret has the shape of one in it. It is hidden wherever it stands.
	holdsSecret
	// wholeSecret is named as one, so not even a part of it is shown.
	wholeSecret
)

// ratedValue is a scalar with its place: the document's kind and the keys that lead to it.
type ratedValue struct {
	*yaml.Node
	place   string
	secrecy secrecy
}

// Secrets returns the secret values in config, the longest first, leaving out those too short to search a text for.
func Secrets(config []byte) []string {
	docs, _ := parse(string(config)) // what cannot be read is never shown either

	return docs.secrets()
}

// secrets adds to the credentials each file and environment value, unless the config shows the same text openly.
func (docs documents) secrets() []string {
	var open, found []string

	for value := range docs.rated() {
		if value.secrecy == harmless {
			open = append(open, value.Value)
		} else if value.secrecy == mayHoldSecret && len(value.Value) >= shortestOther {
			found = append(found, value.Value)
		}
	}

	found = slices.DeleteFunc(found, func(secret string) bool {
		return slices.ContainsFunc(open, func(value string) bool { return strings.Contains(value, secret) })
	})
	found = append(found, docs.credentials()...)

	slices.Sort(found)
	slices.SortStableFunc(found, func(a, b string) int { return len(b) - len(a) })

	return slices.Compact(found)
}

func (docs documents) credentials() (found []string) {
	for value := range docs.rated() {
		if value.secrecy < holdsSecret {
			continue
		}

		shortest := shortestOther
		if credentialField.MatchString(value.place[strings.LastIndex(value.place, ".")+1:]) {
			shortest = shortestCredential
		}

		_, assigned, _ := strings.Cut(value.Value, "=")

		for _, secret := range []string{value.Value, assigned} {
			if len(secret) >= shortest {
				found = append(found, secret)
			}
		}
	}

	return found
}

// rated yields every value of every document.
func (docs documents) rated() iter.Seq[ratedValue] {
	return func(yield func(ratedValue) bool) {
		for _, doc := range docs {
			announced := map[*yaml.Node]bool{}
			findAnnounced(doc.root, announced)

			for path, node := range values(doc.root) {
				value := ratedValue{node, doc.kind() + "." + strings.Join(path, "."), secrecyOf(path, node)}
				if announced[node] && node.Value != "" {
					value.secrecy = wholeSecret
				}

				if !yield(value) {
					return
				}
			}
		}
	}
}

// findAnnounced finds the secrets that a neighbour names: the word after --token, the value of API_TOKEN, the content of tls.key.
func findAnnounced(node *yaml.Node, found map[*yaml.Node]bool) {
	if namesCredential(text(node, "name")) {
		found[field(node, "value")] = true
	}

	if namesCredential(path.Base(text(node, "path") + text(node, "mountPath"))) {
		found[field(node, "content")] = true
	}

	for i, child := range node.Content {
		if node.Kind == yaml.SequenceNode && i > 0 && isCredentialFlag(node.Content[i-1].Value) && !strings.HasPrefix(child.Value, "--") {
			found[child] = true
		}

		findAnnounced(child, found)
	}
}

// secrecyOf judges by a value's place and shape, in any document.
func secrecyOf(path []string, value *yaml.Node) secrecy {
	if isNull(value) || value.Value == "" {
		return harmless
	}

	for i, name := range path {
		// The key slots of an encrypted disk are settings, apart from their passphrase.
		slots := name == "keys" && i < len(path)-1 && slices.Contains([]string{"slot", "lockToState", "tpm", "kms"}, path[i+1])

		if credentialGroup.MatchString(name) || credentialField.MatchString(name) && !slots && value.ShortTag() != "!!bool" {
			return wholeSecret
		}
	}

	switch {
	case hasSecret(value.Value):
		return holdsSecret
	case slices.ContainsFunc(path, contentField.MatchString):
		return mayHoldSecret
	default:
		return harmless
	}
}

// decoded is as much of value as reads as base64.
func decoded(value string) string {
	raw, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(value), ""))

	return string(raw)
}

// secretSet is secrets to search for, with their white space made uniform.
type secretSet []string

func newSecretSet(secrets []string) (set secretSet) {
	for _, secret := range secrets {
		if secret = flatten(secret); secret != "" {
			set = append(set, secret)
		}
	}

	return set
}

func flatten(text string) string { return strings.Join(strings.Fields(text), " ") }

// occursIn also finds a secret that was encoded as base64, or indented anew.
func (s secretSet) occursIn(value string) bool {
	plain, raw := flatten(value), flatten(decoded(value))

	return slices.ContainsFunc(s, func(secret string) bool {
		return strings.Contains(plain, secret) || len(secret) >= shortestCredential && strings.Contains(raw, secret)
	})
}
