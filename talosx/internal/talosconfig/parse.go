// Package talosconfig reads talosconfig files. Machinery's own reader is not used:
// it panics on some files, quotes others in its errors, and touches the home directory.
//
// Every error here is a fixed sentence, because any part of the input may be a secret.
package talosconfig

import (
	"errors"

	"go.yaml.in/yaml/v3"

	"talos-manager/kubex/yamlguard"
	"talos-manager/talosx/textfile"
)

const (
	maxSize = 1 << 20
	// maxNodes bounds a file with its aliases expanded. A context takes about fifteen.
	maxNodes = 20_000
	// maxLayers allows for a base64 file, quoted, that a browser encodes once more.
	maxLayers = 3
)

var limits = yamlguard.Limits{
	Bytes: 2 * maxSize, Expanded: 2 * maxSize, Marks: 5 * maxNodes, Values: maxNodes, Entries: maxNodes, Depth: 100, Documents: maxNodes,
}

var (
	errTooLarge   = errors.New("the file is over 1 MiB, far too large for a talosconfig")
	errBinary     = errors.New("this is not a talosconfig: it is binary data, not text")
	errBlank      = errors.New("the file is blank")
	errSyntax     = errors.New("this is not a talosconfig: it is not valid YAML or JSON; check that it was copied whole")
	errExpands    = errors.New("this is not a talosconfig: it has too many entries, or YAML aliases that expand without bound")
	errNoContexts = errors.New("the talosconfig has no contexts")
	errShape      = errors.New("the talosconfig is damaged: a key appears twice, or a value is of the wrong kind")
	errUnknown    = errors.New("this is not a talosconfig: it has no contexts")
)

// File is a talosconfig with at least one context.
type File struct {
	Current string `yaml:"context"`
	// Contexts may hold nil, for a name with nothing under it.
	Contexts map[string]*Context `yaml:"contexts"`
}

// Context is one cluster's entry, unchecked.
type Context struct {
	Target    stringList     `yaml:"target,omitempty"` // what endpoints were once called
	Endpoints stringList     `yaml:"endpoints"`
	Nodes     stringList     `yaml:"nodes,omitempty"`
	CA        string         `yaml:"ca"`
	Crt       string         `yaml:"crt"`
	Key       string         `yaml:"key"`
	Auth      map[string]any `yaml:"auth,omitempty"`
	ProxyURL  string         `yaml:"proxy-url,omitempty"`
}

// stringList also accepts a single value where a list belongs.
type stringList []string

func (l *stringList) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = stringList{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

// Parse reads raw in any of the forms in which people have a talosconfig.
func Parse(raw []byte) (*File, error) {
	if len(raw) > maxSize {
		return nil, errTooLarge
	}
	text, err := textfile.Decode(raw)
	if err != nil {
		return nil, errBinary
	}
	for range maxLayers {
		inner, ok := unwrap(text)
		if !ok {
			break
		}
		if text, err = textfile.Decode(inner); err != nil {
			return nil, errBinary
		}
	}
	return parseText(text)
}

// parseText tries each reading of a paste, and reports the first error that tells more than "not YAML".
func parseText(text string) (*File, error) {
	if isPEM(text) {
		return nil, errPEM
	}
	var failure error
	for _, reading := range readings(text) {
		file, err := parseYAML(reading)
		if err == nil || errors.Is(err, errExpands) {
			return file, err
		}
		if failure == nil || errors.Is(failure, errSyntax) && !errors.Is(err, errBlank) && !errors.Is(err, errUnknown) {
			failure = err
		}
	}
	return nil, failure
}

// parseYAML returns the first document that is a talosconfig, or says what the documents are instead.
func parseYAML(text string) (*File, error) {
	guard, err := limits.Open(text)
	if err != nil {
		return nil, errExpands
	}
	failure := errBlank
	for root, err := range guard.Documents(text) {
		if errors.Is(err, yamlguard.ErrLimit) {
			return nil, errExpands
		} else if err != nil {
			return nil, errSyntax
		}
		file, err := decodeDocument(root)
		if !errors.Is(err, errUnknown) {
			return file, err
		}
		failure = err
	}
	return nil, failure
}

func decodeDocument(root *yaml.Node) (*File, error) {
	if err := identify(root); err != nil {
		return nil, err
	}
	var file File
	if yamlguard.RepeatedKey(root) != nil || root.Decode(&file) != nil {
		return nil, errShape
	}
	if len(file.Contexts) == 0 {
		return nil, errNoContexts
	}
	return &file, nil
}
