package talosx

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"talos-manager/talosx/internal/talosconfig"
)

// ErrChooseContext is returned when a file has several contexts and none was named or is current.
var ErrChooseContext = errors.New("the talosconfig has several contexts and no current one: choose one")

var errNoSuchContext = errors.New("the talosconfig has no context of that name")

// Talosconfig is a parsed talosconfig file. Printing it shows no secret.
type Talosconfig struct {
	// A function, because fmt and its like print even unexported fields.
	file func() *talosconfig.File
}

// ParseTalosconfig reads a talosconfig of up to 1 MiB as people have it: YAML or JSON, in any common encoding,
// indented or framed by a paste, or as base64. Its errors say what the file is instead, and quote none of it.
func ParseTalosconfig(raw []byte) (*Talosconfig, error) {
	file, err := talosconfig.Parse(raw)
	if err != nil {
		return nil, err
	}
	return &Talosconfig{file: func() *talosconfig.File { return file }}, nil
}

// Current returns the name of the current context, or "" if the file names none that it holds.
func (t *Talosconfig) Current() string {
	file := t.file()
	if _, ok := file.Contexts[file.Current]; !ok {
		return ""
	}
	return file.Current
}

// Contexts returns the names of all contexts, usable or not, sorted.
func (t *Talosconfig) Contexts() []string { return slices.Sorted(maps.Keys(t.file().Contexts)) }

// Credential returns the named context; "" means the current or only one, or else ErrChooseContext.
// It checks that the key is the certificate's and the certificate the CA's. For the dates, see Credential.ValidAt.
func (t *Talosconfig) Credential(context string) (*Credential, error) {
	name := cmp.Or(context, t.Current())
	if name == "" {
		names := t.Contexts()
		if len(names) != 1 {
			return nil, ErrChooseContext
		}
		name = names[0]
	}
	chosen, ok := t.file().Contexts[name]
	if !ok {
		return nil, errNoSuchContext
	}
	keys, err := chosen.Keys()
	if err != nil {
		return nil, err
	}

	leaf := keys.Client.Leaf
	return &Credential{
		Context:     name,
		Endpoints:   normalizedIfValid(NormalizeEndpoints, slices.Concat(chosen.Endpoints, chosen.Target)),
		Placeholder: arePlaceholders(slices.Concat(chosen.Endpoints, chosen.Target)),
		Nodes:       normalizedIfValid(NormalizeNodes, chosen.Nodes),
		Roles:       slices.Sorted(slices.Values(leaf.Subject.Organization)),
		NotBefore:   leaf.NotBefore,
		NotAfter:    leaf.NotAfter,
		Notice:      noticeOf(chosen),
		keys:        func() *talosconfig.Keys { return keys },
	}, nil
}

func noticeOf(context *talosconfig.Context) string {
	if context.ProxyURL == "" || context.ProxyURL == "direct" {
		return ""
	}
	return "Its proxy-url is not used: Talos Manager dials nodes directly. If it cannot, give the cluster a site and run the commands there."
}

// normalizedIfValid keeps a faulty list as it is: the keys are still good, and the caller may have better addresses.
func normalizedIfValid(normalize func([]string) ([]string, error), entries []string) []string {
	if normalized, err := normalize(entries); err == nil {
		return normalized
	}
	return slices.Clone(entries)
}

func arePlaceholders(endpoints []string) bool {
	return len(endpoints) > 0 && !slices.ContainsFunc(endpoints, func(endpoint string) bool {
		return !slices.Contains([]string{"127.0.0.1", "::1", "localhost"}, strings.ToLower(strings.Trim(endpoint, " []")))
	})
}
