package talosops

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	configpb "github.com/siderolabs/talos/pkg/machinery/api/resource/config"
	configres "github.com/siderolabs/talos/pkg/machinery/resources/config"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"talos-manager/talosx/internal/apid"
)

// ErrNeedsReboot is why a node refused a config in mode NoReboot. Talos 1.14 never refuses for this reason.
var ErrNeedsReboot = errors.New("the change cannot be applied without a reboot")

// needsReboot is how a node words that refusal.
const needsReboot = "can't be applied in immediate mode"

// Mode says when a config takes effect.
type Mode string

// The modes of Apply.
const (
	// Auto reboots the node if the change needs it. It is the mode for a node in maintenance.
	Auto Mode = "auto"
	// NoReboot applies the config now, or fails with ErrNeedsReboot.
	NoReboot Mode = "no-reboot"
	// Staged saves the config for the next boot.
	Staged Mode = "staged"
)

var applyModes = map[Mode]machineapi.ApplyConfigurationRequest_Mode{
	Auto:     machineapi.ApplyConfigurationRequest_AUTO,
	NoReboot: machineapi.ApplyConfigurationRequest_NO_REBOOT,
	Staged:   machineapi.ApplyConfigurationRequest_STAGED,
}

// Reboot is whether a change of config needs a reboot.
type Reboot string

// The answers of DryRun.
const (
	RebootYes Reboot = "yes"
	RebootNo  Reboot = "no"
	// RebootUnknown is the answer from Talos 1.14 on, and in maintenance mode, where nodes always say no.
	RebootUnknown Reboot = "unknown"
)

// Configs are a node's machine configs as YAML, secrets included.
type Configs struct {
	Running []byte
	// Staged is what the next boot will use, and nil if that is Running. Talos 1.8 and 1.9 never tell it.
	Staged []byte
}

// Config reads the node's configs without decoding them, so documents of any version come through.
func (c *Client) Config(ctx context.Context) (Configs, error) {
	running, err := c.readConfig(ctx, configres.ActiveID)
	if err != nil {
		return Configs{}, fmt.Errorf("read the running config: %w", err)
	}
	saved, err := c.readConfig(ctx, configres.PersistentID)
	if err != nil && !apid.IsNotFound(err) {
		return Configs{}, fmt.Errorf("read the staged config: %w", err)
	}
	if bytes.Equal(saved, running) {
		saved = nil
	}
	return Configs{Running: running, Staged: saved}, nil
}

func (c *Client) readConfig(ctx context.Context, id string) ([]byte, error) {
	encoded, err := apid.Spec(ctx, c.conn, configres.NamespaceName, configres.MachineConfigType, id)
	if err != nil {
		return nil, err
	}
	var spec configpb.MachineConfigSpec
	if spec.UnmarshalVT(encoded) != nil || len(spec.GetYamlMarshalled()) == 0 {
		return nil, apid.Errorf(apid.Other, nil, "%s sent a malformed config", c.conn)
	}
	return spec.GetYamlMarshalled(), nil
}

// Apply replaces the node's whole config. It returns before any install or reboot that follows.
func (c *Client) Apply(ctx context.Context, config []byte, mode Mode) error {
	// To Talos the zero mode means "reboot", so nothing is left to a default.
	wireMode, known := applyModes[mode]
	if !known {
		return fmt.Errorf("talosops: unknown mode %q", mode)
	}
	err := change(ctx, c.conn, applyConfiguration, &machineapi.ApplyConfigurationRequest{Data: config, Mode: wireMode})
	if status.Code(err) == codes.InvalidArgument && says(err, needsReboot) {
		return fmt.Errorf("%s: %w", c.conn, ErrNeedsReboot)
	}
	return err
}

// DryRun has the node validate a config, and tells whether applying it needs a reboot.
func (c *Client) DryRun(ctx context.Context, config []byte) (Reboot, error) {
	reply, err := ask(ctx, c.conn, applyConfiguration, &machineapi.ApplyConfigurationRequest{Data: config, Mode: applyModes[Auto], DryRun: true})
	switch {
	case err != nil:
		return "", err
	case len(reply.GetMessages()) != 1:
		return "", apid.Errorf(apid.Other, nil, "%s gave no result for the dry run", c.conn)
	case c.conn.Anonymous():
		return RebootUnknown, nil
	case reply.GetMessages()[0].GetMode() != applyModes[NoReboot]:
		return RebootYes, nil
	}

	silent, err := c.runsAtLeast(ctx, "v1.14")
	switch {
	case err != nil:
		return "", err
	case silent:
		return RebootUnknown, nil
	default:
		return RebootNo, nil
	}
}

// applyConfiguration replaces the node's error before anything can wrap it.
func applyConfiguration(
	client machineapi.MachineServiceClient, ctx context.Context, //nolint:revive // The order is that of a method expression.
	request *machineapi.ApplyConfigurationRequest, options ...grpc.CallOption,
) (*machineapi.ApplyConfigurationResponse, error) {
	reply, err := client.ApplyConfiguration(ctx, request, options...)
	switch answer := status.Convert(err); {
	case err == nil, answer.Code() == codes.Unavailable: // the connection's words, not the node's
		return reply, err
	case says(err, needsReboot):
		return nil, status.Error(answer.Code(), needsReboot)
	default:
		return nil, status.Error(answer.Code(), redact(answer.Message(), request.GetData()))
	}
}
