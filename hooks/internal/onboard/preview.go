package onboard

import (
	"time"

	"github.com/pocketbase/pocketbase/tools/types"

	"talos-manager/talosx"
)

// Preview describes a talosconfig, so that a person can choose among its contexts.
type Preview struct {
	Current  string    `json:"current"`
	Contexts []Context `json:"contexts"`
}

// Context describes one context of a talosconfig, without its secrets.
type Context struct {
	Name           string         `json:"name"`
	Endpoints      []string       `json:"endpoints"`
	Nodes          []string       `json:"nodes"`
	CAFingerprint  string         `json:"ca_fingerprint"`
	Role           string         `json:"role"`
	Expires        types.DateTime `json:"expires"`
	Problem        string         `json:"problem"` // empty if the context is usable
	Notice         string         `json:"notice"`
	NeedsEndpoints bool           `json:"needs_endpoints"`
}

// Inspect reads a talosconfig. It stores nothing and dials nothing.
func Inspect(file []byte) (Preview, error) {
	config, err := talosx.ParseTalosconfig(file)
	if err != nil {
		return Preview{}, invalidTalosconfig(err)
	}
	preview := Preview{Current: config.Current()}
	for _, name := range config.Contexts() {
		preview.Contexts = append(preview.Contexts, inspectContext(config, name))
	}
	return preview, nil
}

func inspectContext(config *talosx.Talosconfig, name string) Context {
	context := Context{Name: name, Endpoints: []string{}, Nodes: []string{}}
	credential, err := config.Credential(name)
	if err != nil {
		context.Problem = err.Error()
		return context
	}
	if err := credential.ValidAt(time.Now()); err != nil {
		context.Problem = err.Error()
	}
	// Addresses that cannot be used are left out, and asked for.
	endpoints, _ := fileEndpoints(credential)
	nodes, _ := fileNodes(credential)
	context.Endpoints = append(context.Endpoints, endpoints...)
	context.Nodes = append(context.Nodes, nodes...)
	context.NeedsEndpoints = len(endpoints) == 0
	context.Role, context.Notice, context.CAFingerprint = role(credential), credential.Notice, credential.CAFingerprint()
	context.Expires, _ = types.ParseDateTime(credential.NotAfter) // a time always parses
	return context
}
