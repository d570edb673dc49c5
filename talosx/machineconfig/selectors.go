package machineconfig

import (
	"github.com/ryanuber/go-glob"
	"github.com/siderolabs/protoenc"
	blockpb "github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/block"
	networkpb "github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/network"
	"github.com/siderolabs/talos/pkg/machinery/cel"
	"github.com/siderolabs/talos/pkg/machinery/cel/celenv"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"go.yaml.in/yaml/v3"
)

// SelectsLink follows Talos's rule for the deviceSelector of a v1alpha1 interface. selector gives the text
// of each of its fields, or "" for one that is not set. link is Talos's protobuf message, as in a talosops.Makeup.
func SelectsLink(selector func(field string) string, link []byte) bool {
	var spec network.LinkStatusSpec
	if protoenc.Unmarshal(link, &spec) != nil {
		return false
	}

	asked := false

	for field, actual := range map[string]string{
		"hardwareAddr": spec.HardwareAddr.String(), "permanentAddr": spec.PermanentAddr.String(),
		"pciID": spec.PCIID, "driver": spec.Driver, "busPath": spec.BusPath,
	} {
		wanted := selector(field)
		if wanted != "" && !glob.Glob(wanted, actual) {
			return false
		}

		asked = asked || wanted != ""
	}

	if wanted := selector("physical"); wanted != "" {
		var physical bool

		return yaml.Unmarshal([]byte(wanted), &physical) == nil && physical == spec.Physical()
	}

	return asked
}

// LinkMatcher compiles the selector of a link alias, for links as in a talosops.Makeup.
// A link on which it cannot be evaluated does not match.
func LinkMatcher(match string) (func(link []byte) bool, error) {
	expression, err := cel.ParseBooleanExpression(match, celenv.LinkLocator())
	if err != nil {
		return nil, err
	}

	return func(link []byte) bool {
		spec := &networkpb.LinkStatusSpec{}
		if spec.UnmarshalVT(link) != nil {
			return false
		}

		matches, err := expression.EvalBool(celenv.LinkLocator(), map[string]any{"link": spec})

		return err == nil && matches
	}, nil
}

// DiskMatcher compiles the disk selector of a volume, for disks as in a talosops.Makeup.
func DiskMatcher(match string) (func(disk []byte, holdsTalos bool) (bool, error), error) {
	expression, err := cel.ParseBooleanExpression(match, celenv.DiskLocator())
	if err != nil {
		return nil, err
	}

	return diskMatcherOf(expression), nil
}

func diskMatcherOf(expression cel.Expression) func(disk []byte, holdsTalos bool) (bool, error) {
	return func(disk []byte, holdsTalos bool) (bool, error) {
		spec := &blockpb.DiskSpec{}
		if err := spec.UnmarshalVT(disk); err != nil {
			return false, err
		}

		return expression.EvalBool(celenv.DiskLocator(), map[string]any{"disk": spec, "system_disk": holdsTalos})
	}
}
