package talosconfig

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"
)

const whereItIs = ": use the file that talosctl uses, usually ~/.talos/config"

var (
	errKubeconfig    = errors.New("this is a kubeconfig, not a talosconfig" + whereItIs)
	errMachineConfig = errors.New("this is a Talos machine config, not a talosconfig" + whereItIs)
	errSecrets       = errors.New("this is a Talos secrets bundle, not a talosconfig: " +
		"make one from it with `talosctl gen config --with-secrets`")
	errManifest = errors.New("this is a Kubernetes manifest, not a talosconfig" + whereItIs)
	errPEM      = errors.New("this is a PEM certificate or key, not a talosconfig" + whereItIs)
	errSOPS     = errors.New("this file is encrypted with SOPS: decrypt it first")
	errOmniKey  = errors.New("this is an Omni service account key, not a talosconfig with its own client certificate")
)

// identify returns nil for what is shaped like a talosconfig, and otherwise names the file that people mistake for one.
func identify(root *yaml.Node) error {
	if root.Kind != yaml.MappingNode {
		return errUnknown
	}
	fields := map[string]*yaml.Node{}
	for pair := range slices.Chunk(root.Content, 2) {
		fields[pair[0].Value] = pair[1]
	}
	has := func(key string) bool { return fields[key] != nil }

	switch {
	case has("sops"):
		return errSOPS
	case has("current-context"), has("clusters") && has("users"), has("kind") && fields["kind"].Value == "Config":
		return errKubeconfig
	case has("context"), has("contexts"):
		return nil
	case has("certs"), has("trustdinfo"):
		return errSecrets
	case has("machine"), has("cluster"), has("apiVersion") && fields["apiVersion"].Value == "v1alpha1":
		return errMachineConfig
	case has("apiVersion") && has("kind"):
		return errManifest
	case has("pgp_key"):
		return errOmniKey
	default:
		return errUnknown
	}
}
