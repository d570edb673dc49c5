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

	// otherWords are what people write for a key or a value, and no spelling mistake.
	otherWords = map[string][]string{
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

func (r *reader) unknownKey(key *yaml.Node, known []string, entry Place) {
	if entry.path == "" && (key.Value == "$schema" || strings.HasPrefix(key.Value, "x-")) {
		return
	}

	message := "unknown key; the keys here are " + strings.Join(known, ", ")
	if slices.Contains(secretKeys, bare(key.Value)) {
		message = "a fleet file holds no secrets: give a cluster its talosconfig on its page, and write ${secret:NAME} in patches"
	} else if meant := nearest(key.Value, known); meant != "" {
		r.misspelt[entry.path] = true
		message = "unknown key; did you mean " + meant + "?"
	}
	r.failAt(key, entry.at(shown(key.Value)), message)
}

// choose puts a value into the spelling of the choice that it names, whatever its case and hyphens.
func (r *reader) choose(at Place, value *string, choices ...string) {
	if *value == "" {
		return
	}
	if slices.Contains(choices, bare(*value)) {
		*value = bare(*value)
	} else if meant := nearest(*value, choices); meant != "" {
		r.fail(at, "cannot be %.60q; did you mean %s?", *value, meant)
	} else {
		r.fail(at, "must be %s, not %.60q", strings.Join(choices, " or "), *value)
	}
}

// nearest is the known word that was probably meant, if any.
func nearest(word string, known []string) string {
	if word = bare(word); len(word) > longestKey {
		return ""
	}
	best, least := "", min(len(word)/2, 3)+1
	for _, candidate := range known {
		if slices.Contains(otherWords[candidate], word) {
			return candidate
		}
		if distance := levenshtein.ComputeDistance(word, bare(candidate)); distance < least {
			best, least = candidate, distance
		}
	}

	return best
}

func bare(word string) string { return separators.Replace(strings.ToLower(word)) }

// shown keeps a key short, and makes its invisible characters visible.
func shown(key string) string {
	if runes := []rune(key); len(runes) > longestKey {
		key = string(runes[:longestKey]) + "…"
	}
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return strconv.Quote(key)
	}

	return key
}
