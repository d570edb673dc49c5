package talosops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	configpb "github.com/siderolabs/talos/pkg/machinery/api/resource/config"
	configres "github.com/siderolabs/talos/pkg/machinery/resources/config"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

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
	// Saved is what the node has written to its disk since it booted, and nil if it has written nothing or does not tell.
	Saved []byte
	// Trial means that Running came in try mode and was not saved. Staged is then nil.
	Trial bool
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

	configs := Configs{Running: running.yaml, Saved: saved.yaml}
	switch {
	case saved.yaml == nil && running.version%2 == 0:
		// A boot sets the first version. With nothing saved since, only trials and their reverts have added to it.
		configs.Trial, err = c.runsMinorAtLeast(ctx, 10)
		return configs, err
	case saved.yaml == nil, bytes.Equal(saved.yaml, running.yaml):
	case running.updated.After(saved.updated):
		configs.Trial = true
	default:
		configs.Staged = saved.yaml
	}
	return configs, nil
}

type configResource struct {
	yaml    []byte
	version uint64
	updated time.Time
}

func (c *Client) readConfig(ctx context.Context, id string) (configResource, error) {
	resource, err := apid.Raw(ctx, c.conn, configres.NamespaceName, configres.MachineConfigType, id)
	if err != nil {
		return configResource{}, err
	}
	var spec configpb.MachineConfigSpec
	version, err := strconv.ParseUint(resource.GetMetadata().GetVersion(), 10, 64)
	if err != nil || spec.UnmarshalVT(resource.GetSpec().GetProtoSpec()) != nil || len(spec.GetYamlMarshalled()) == 0 {
		return configResource{}, apid.Errorf(apid.Other, nil, "%s sent a malformed config", c.conn)
	}
	return configResource{yaml: spec.GetYamlMarshalled(), version: version, updated: resource.GetMetadata().GetUpdated().AsTime()}, nil
}

// Apply replaces the node's whole config. It returns before any install or reboot that follows.
func (c *Client) Apply(ctx context.Context, config []byte, mode Mode) error {
	// To Talos the zero mode means "reboot", so nothing is left to a default.
	wireMode, known := applyModes[mode]
	if !known {
		return fmt.Errorf("talosops: unknown mode %q", mode)
	}
	return c.apply(ctx, &machineapi.ApplyConfigurationRequest{Data: config, Mode: wireMode})
}

// Try puts a config into effect without saving it. After timeout the node goes back to the one that it ran,
// unless Apply comes first. A second trial meanwhile would make the first one's config the one to go back to.
func (c *Client) Try(ctx context.Context, config []byte, timeout time.Duration) error {
	return c.apply(ctx, &machineapi.ApplyConfigurationRequest{
		Data: config, Mode: machineapi.ApplyConfigurationRequest_TRY, TryModeTimeout: durationpb.New(timeout),
	})
}

func (c *Client) apply(ctx context.Context, request *machineapi.ApplyConfigurationRequest) error {
	err := change(ctx, c.conn, applyConfiguration, request)
	if refusedForReboot(err) {
		return fmt.Errorf("%s: %w", c.conn, ErrNeedsReboot)
	}
	return err
}

func refusedForReboot(err error) bool {
	return status.Code(err) == codes.InvalidArgument && says(err, needsReboot)
}

// DryRun has the node validate a config, and tells whether applying it needs a reboot.
func (c *Client) DryRun(ctx context.Context, config []byte) (Reboot, error) {
	// In any other mode even a dry run cancels the revert of a trial.
	mode := machineapi.ApplyConfigurationRequest_TRY
	if c.conn.Anonymous() {
		mode = applyModes[Auto]
	}

	reply, err := ask(ctx, c.conn, applyConfiguration, &machineapi.ApplyConfigurationRequest{Data: config, Mode: mode, DryRun: true})
	switch {
	case refusedForReboot(err):
		return RebootYes, nil
	case err != nil:
		return "", err
	case len(reply.GetMessages()) != 1:
		return "", apid.Errorf(apid.Other, nil, "%s gave no result for the dry run", c.conn)
	case c.conn.Anonymous():
		return RebootUnknown, nil
	}

	silent, err := c.runsMinorAtLeast(ctx, 14)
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
