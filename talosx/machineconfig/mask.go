package machineconfig

import (
	"encoding/base64"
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

var (
	credentialField = regexp.MustCompile(`(?i)keys?$|key[-_]?(data|id)|token|secret|passw|passphrase|credentials?$|^(auth|authorization|psk)$|[-_](pass|pwd)$`)
	contentField    = regexp.MustCompile(`(?i)^(env|environment|variables|contents?|manifest|data|stringData)$|headers$`)
	secretShape     = regexp.MustCompile(`(?i)-----BEGIN |://[^/\s]+@|(key|token|secret|passw|passphrase|auth|sig)[\w.-]*=[^=\s]`)
)

// Secrets returns the secret values in config, the longest first, leaving out those too short to search a text for.
func Secrets(config []byte) []string {
	docs, _ := parse(string(config)) // what cannot be read is never shown either

	return docs.secrets()
}

func (docs documents) secrets() []string {
	var found []string

	for _, doc := range docs {
		for path, value := range values(doc.root) {
			if !isSecret(path, value) {
				continue
			}

			shortest := shortestOther
			if credentialField.MatchString(path[len(path)-1]) {
				shortest = shortestCredential
			}

			_, assigned, _ := strings.Cut(value.Value, "=")

			for _, secret := range []string{value.Value, assigned} {
				if len(secret) >= shortest {
					found = append(found, secret)
				}
			}
		}
	}

	slices.Sort(found)
	slices.SortStableFunc(found, func(a, b string) int { return len(b) - len(a) })

	return slices.Compact(found)
}

// isSecret judges by a value's place and shape, in any document.
func isSecret(path []string, value *yaml.Node) bool {
	if isNull(value) || value.Value == "" {
		return false
	}

	for i, name := range path {
		// The key slots of an encrypted disk are settings, apart from their passphrase.
		slots := name == "keys" && i < len(path)-1 && slices.Contains([]string{"slot", "lockToState", "tpm", "kms"}, path[i+1])

		if contentField.MatchString(name) || credentialField.MatchString(name) && !slots && value.ShortTag() != "!!bool" {
			return true
		}
	}

	return secretShape.MatchString(value.Value) || strings.Contains(decoded(value.Value), "-----BEGIN ")
}

// decoded is as much of value as reads as base64.
func decoded(value string) string {
	raw, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(value), ""))

	return string(raw)
}

// holdsAny also finds a secret that was encoded as base64, or indented anew.
func holdsAny(value string, secrets []string) bool {
	flat := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	plain, raw := flat(value), flat(decoded(value))

	return slices.ContainsFunc(secrets, func(secret string) bool {
		secret = flat(secret)

		return secret != "" && (strings.Contains(plain, secret) || len(secret) >= shortestCredential && strings.Contains(raw, secret))
	})
}
