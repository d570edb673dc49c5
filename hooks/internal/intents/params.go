package intents

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"talos-manager/collections"
	"talos-manager/collections/intent"
)

const maxHostname = 253

var (
	hostnamePattern  = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$`)
	schematicPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
	versionPattern   = regexp.MustCompile(`^v?\d+\.\d+\.\d+(-[0-9A-Za-z.-]{1,40})?$`)
)

// embedded takes the names of embedded types out of a field's path, since JSON has none.
var embedded = strings.NewReplacer("NewNode.", "", "Rollout.", "", "Timeouts.", "")

// order is what a request's params come to.
type order struct {
	// params are stored.
	params any
	// joining are the machines that it brings into the cluster.
	joining []intent.NewMember
	// patch is for the intent's machine alone.
	patch string
}

// strictly refuses a parameter that the kind does not have, since a mistyped one would be silently without effect.
func strictly[T any](params []byte) (T, error) {
	var value T
	decoder := json.NewDecoder(bytes.NewReader(params))
	decoder.DisallowUnknownFields()

	err := decoder.Decode(&value)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return value, errors.New("params must be a JSON object")
		}
		return value, fmt.Errorf("%s cannot be a JSON %s", embedded.Replace(mismatch.Field), mismatch.Value)
	}
	if err != nil {
		return value, errors.New(strings.Replace(err.Error(), "json: unknown field", "this kind of intent has no parameter", 1))
	}
	return value, nil
}

// readParams reads a kind's own params, and the codes that any kind may accept.
func readParams(k kind, params []byte, machineID string) (order, error) {
	accept, own, err := intent.SplitParams(params)
	if err != nil {
		return order{}, err
	}
	for _, code := range accept {
		if !code.Acceptable() {
			return order{}, fmt.Errorf("accept names %.60q, but only these can be accepted: %q", code, intent.AcceptableCodes())
		}
	}

	ordered, err := k.read(own, machineID)
	if err != nil || len(accept) == 0 {
		return ordered, err
	}

	var fields map[string]any
	encoded, _ := json.Marshal(ordered.params) // it was decoded from JSON
	if err := json.Unmarshal(encoded, &fields); err != nil {
		return order{}, err
	}
	fields[intent.AcceptParam] = slices.Compact(slices.Sorted(slices.Values(accept)))
	ordered.params = fields
	return ordered, nil
}

func readPlain[T any](params []byte, _ string) (order, error) {
	value, err := strictly[T](params)
	return order{params: value}, err
}

func readAddNode(params []byte, machineID string) (order, error) {
	given, err := strictly[struct {
		intent.NewNode
		Patch string `json:"patch"`
	}](params)
	if err != nil {
		return order{}, err
	}
	joining := []intent.NewMember{{Machine: machineID, NewNode: given.NewNode}}
	return order{params: given.NewNode, joining: joining, patch: given.Patch}, checkNewNode(given.NewNode)
}

func checkNewNode(node intent.NewNode) error {
	switch {
	case node.Role != collections.ControlPlane && node.Role != collections.Worker:
		return badParam("role", "must be %q or %q", collections.ControlPlane, collections.Worker)
	case !blankOr(hostnamePattern, node.Hostname) || len(node.Hostname) > maxHostname:
		return badParam("hostname", "must be a DNS name of lower-case letters, digits and hyphens, not %.60q", node.Hostname)
	case !blankOr(schematicPattern, node.Schematic):
		return badParam("schematic", notASchematic)
	case len(node.Like) > maxHostname:
		return badParam("like", "must be the id, hostname or address of a member")
	default:
		return inParam("install_disk", intent.CheckInstallDisk(node.InstallDisk))
	}
}

func blankOr(pattern *regexp.Regexp, text string) bool {
	return text == "" || pattern.MatchString(text)
}

func checkRemoval(given intent.RemoveNodeParams) error {
	return checkTimeout("drain_timeout", given.DrainTimeout)
}

func readCreateCluster(params []byte, _ string) (order, error) {
	given, err := strictly[intent.CreateClusterParams](params)
	if err != nil {
		return order{}, err
	}
	if given.KubernetesEndpoint, err = collections.KubernetesURL(given.KubernetesEndpoint); err != nil {
		return order{}, inParam("kubernetes_endpoint", err)
	}
	if !blankOr(versionPattern, given.KubernetesVersion) {
		return order{}, badParam("kubernetes_version", "must be a version, such as 1.34.3, not %.60q", given.KubernetesVersion)
	}
	if !blankOr(versionPattern, given.TalosVersion) {
		return order{}, badParam("talos_version", "must be a version, such as v1.13.9, not %.60q", given.TalosVersion)
	}
	return order{params: given, joining: given.Machines}, checkFounders(given.Machines)
}

func checkFounders(members []intent.NewMember) error {
	machines, hostnames := map[string]bool{}, map[string]bool{}
	for i, member := range members {
		err := checkNewNode(member.NewNode)
		switch {
		case member.Like != "":
			err = errors.New("a new cluster has no member to be like")
		case machines[member.Machine]:
			err = errors.New("it is listed twice")
		case member.Hostname != "" && hostnames[member.Hostname]:
			err = inParam("hostname", fmt.Errorf("another has the hostname %q too", member.Hostname))
		}
		if err != nil {
			return fmt.Errorf("machine %d: %w", i+1, forMachine(member.Machine, err))
		}
		machines[member.Machine], hostnames[member.Hostname] = true, true
	}
	if !slices.ContainsFunc(members, func(member intent.NewMember) bool { return member.Role == collections.ControlPlane }) {
		return errors.New("machines must list at least one control plane")
	}
	return nil
}
