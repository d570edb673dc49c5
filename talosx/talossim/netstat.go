package talossim

import (
	"context"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
)

// Netstat has only the sockets on which the Talos API and the API server listen. A firewall hides neither.
func (machineService) Netstat(ctx context.Context, req *machine.NetstatRequest) (*machine.NetstatResponse, error) {
	reply := &machine.Netstat{}
	ports := []uint32{apiPort}
	if answer(ctx, (*Node).apiServerListens) {
		ports = append(ports, kubernetesPort)
	}
	// Go listens on every address of both families with one IPv6 socket.
	if req.GetL4Proto().GetTcp6() && req.GetFilter() != machine.NetstatRequest_CONNECTED {
		for _, port := range ports {
			reply.Connectrecord = append(reply.Connectrecord, &machine.ConnectRecord{
				L4Proto: "tcp6", Localip: "::", Localport: port, Remoteip: "::", State: machine.ConnectRecord_LISTEN,
			})
		}
	}

	return &machine.NetstatResponse{Messages: []*machine.Netstat{reply}}, nil
}
