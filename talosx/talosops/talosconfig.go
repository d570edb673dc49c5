package talosops

import (
	"context"
	"errors"
	"time"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/protobuf/types/known/durationpb"

	"talos-manager/talosx/internal/apid"
)

// NewTalosconfig has a control plane issue a talosconfig with a new key, for roles such as os:reader.
// It names no endpoints. Talos cannot revoke it, nor the one that it replaces.
func (c *Client) NewTalosconfig(ctx context.Context, roles []string, ttl time.Duration) ([]byte, error) {
	if len(roles) == 0 || ttl <= 0 {
		return nil, errors.New("talosops: a talosconfig needs a role and a lifetime")
	}
	reply, err := ask(ctx, c.conn, machineapi.MachineServiceClient.GenerateClientConfiguration,
		&machineapi.GenerateClientConfigurationRequest{Roles: roles, CrtTtl: durationpb.New(ttl)})
	if err != nil {
		return nil, err
	}
	if len(reply.GetMessages()) != 1 || len(reply.GetMessages()[0].GetTalosconfig()) == 0 {
		return nil, apid.Errorf(apid.Other, nil, "%s sent no talosconfig", c.conn)
	}
	return reply.GetMessages()[0].GetTalosconfig(), nil
}
