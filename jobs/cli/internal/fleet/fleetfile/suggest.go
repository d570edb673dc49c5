package fleetfile

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

const longestKey = 40

var (
	separators = strings.NewReplacer("_", "", "-", "", " ", "")

	// synonyms are words that people write for a key or a value, and that are too different to pass for a typo.
	synonyms = map[string][]string{
		"members":            {"nodes", "machines", "hosts", "users"},
		"address":            {"ip", "ipaddress", "addr"},
		"hostname":           {"host", "name"},
		"serial":             {"serialnumber", "serialno", "sn"},
		"role":               {"type"},
		"level":              {"role", "access"},
		"user":               {"email"},
		"team":               {"group"},
		"cidr":               {"subnet", "range", "prefix"},
		"path":               {"file"},
		"body":               {"inline", "patch", "content"},
		"machine":            {"node"},
		"install_disk":       {"disk"},
		"talos_version":      {"talos"},
		"kubernetes_version": {"kubernetes", "k8s", "k8sversion"},
		"controlplane":       {"master", "cp"},
		"viewer":             {"read", "view"},
		"editor":             {"write", "edit"},
	}

	secretKeys = []string{"talosconfig", "kubeconfig", "secrets", "secret", "token", "password", "ca", "crt", "key"}
)

func (d *decoder) unknownKey(key *yaml.Node, known []string, entry Place) {
	if entry.path == "" && (key.Value == "$schema" || strings.HasPrefix(key.Value, "x-")) {
		return
	}

	message := "unknown key; the keys here are " + strings.Join(known, ", ")
	if slices.Contains(secretKeys, simplified(key.Value)) {
		message = "a fleet file holds no secrets: give a cluster its talosconfig on its page, and write ${secret:NAME} in patches"
	} else if meant := suggestion(key.Value, known); meant != "" {
		d.misspelt[entry.path] = true
		message = "unknown key; did you mean " + meant + "?"
	}
	d.failOnLine(key.Line, entry.at(printable(key.Value)), "%s", message)
}

// checkChoice accepts one of choices in any case and with any hyphens, and corrects its spelling. An empty value passes.
func (v validator) checkChoice(at Place, value *string, choices ...string) {
	if *value == "" {
		return
	}
	if slices.Contains(choices, simplified(*value)) {
		*value = simplified(*value)
	} else if meant := suggestion(*value, choices); meant != "" {
		v.fail(at, "cannot be %.60q; did you mean %s?", *value, meant)
	} else {
		v.fail(at, "must be %s, not %.60q", strings.Join(choices, " or "), *value)
	}
}

// suggestion returns the known word that was probably meant, or "".
func suggestion(word string, known []string) string {
	if word = simplified(word); len(word) > longestKey {
		return ""
	}
	best, least := "", min(len(word)/2, 3)+1
	for _, candidate := range known {
		if slices.Contains(synonyms[candidate], word) {
			return candidate
		}
		if distance := levenshtein.ComputeDistance(word, simplified(candidate)); distance < least {
			best, least = candidate, distance
		}
	}

	return best
}

func simplified(word string) string { return separators.Replace(strings.ToLower(word)) }

// printable keeps a key short, and makes its invisible characters visible.
func printable(key string) string {
	if runes := []rune(key); len(runes) > longestKey {
		key = string(runes[:longestKey]) + "…"
	}
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return strconv.Quote(key)
	}

	return key
}
