package talosx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"google.golang.org/grpc"

	"talos-manager/talosx/internal/apid"
	"talos-manager/talosx/internal/logtail"
)

// What a LogRequest can ask for.
const (
	KernelLog       = "kernel"
	DefaultLogLines = 200
	MaxLogLines     = 5000
)

// maxLogBytes bounds what is read of one stream.
const maxLogBytes = 8 << 20

// ErrNoSuchLog is found by errors.Is when the node has no such service, or the service has not run yet.
var ErrNoSuchLog = errors.New("no such log")

// LogRequest names the end of a log.
type LogRequest struct {
	// Service is a service's id, or KernelLog.
	Service string
	// Lines is at most MaxLogLines. 0 means DefaultLogLines.
	Lines int
}

// Log is the end of a log.
type Log struct {
	// Lines are plain text, oldest first: valid UTF-8 without colour or other control codes, tabs aside.
	// A line of more than 8 KiB is cut there, and ends in "…".
	Lines []string `json:"lines"`
	// Truncated means that the stream broke off, stalled or grew too large, and so the newest lines are missing.
	Truncated bool `json:"truncated"`
}

// Logs reads the end of a log. It needs os:reader. A stream that ends badly before any text is an error.
func (c *Client) Logs(ctx context.Context, request LogRequest) (Log, error) {
	if err := request.check(); err != nil {
		return Log{}, err
	}
	return readLog(ctx, c.conn(), request)
}

// MaintenanceLogs is Logs for a node in maintenance mode, with no credentials.
// It is Unsupported before Talos 1.13, and Denied on a node that has a config.
func MaintenanceLogs(ctx context.Context, opts Options, address netip.AddrPort, request LogRequest) (Log, error) {
	if err := request.check(); err != nil {
		return Log{}, err
	}
	var log Log
	host, err := probe(ctx, opts, address, func(ctx context.Context, conn *apid.Conn, _ *Host) (err error) {
		log, err = readLog(ctx, conn, request)
		return err
	})
	switch {
	case FailureOf(err) == Unsupported:
		return Log{}, apid.Errorf(apid.Unsupported, err, "%s serves no logs in maintenance mode: that takes Talos 1.13 or later", address)
	case err != nil:
		return Log{}, err
	case host.Mode != Maintenance:
		return Log{}, apid.Errorf(apid.Denied, nil, "%s is not in maintenance mode, so its logs need its cluster's credential", address)
	default:
		return log, nil
	}
}

func (r LogRequest) check() error {
	if r.Service == "" || r.Service != apid.Clean(r.Service) {
		return apid.Errorf(apid.Other, ErrNoSuchLog, "%q is not the name of a service", apid.Clean(r.Service))
	}
	if r.Lines < 0 || r.Lines > MaxLogLines {
		return fmt.Errorf("cannot read %d lines of a log: ask for 1 to %d", r.Lines, MaxLogLines)
	}
	return nil
}

func readLog(ctx context.Context, conn *apid.Conn, request LogRequest) (Log, error) {
	request.Lines = cmp.Or(request.Lines, DefaultLogLines)
	tail := logtail.New(request.Lines)
	complete, err := apid.Call(ctx, conn, func(ctx context.Context, channel grpc.ClientConnInterface) (bool, error) {
		stream, err := request.open(ctx, machineapi.NewMachineServiceClient(channel))
		if err != nil {
			return false, err
		}
		return request.drain(stream.Recv, tail)
	})

	lines := tail.Lines()
	switch {
	case err == nil, len(lines) > 0 && !errors.Is(err, context.Canceled):
		return Log{Lines: lines, Truncated: !complete}, nil
	case strings.HasSuffix(err.Error(), "was not registered"):
		return Log{}, apid.Errorf(apid.Other, ErrNoSuchLog, "%s has no log of %q: there is no such service, or it has not run yet", conn, request.Service)
	default:
		return Log{}, err
	}
}

func (r LogRequest) open(ctx context.Context, client machineapi.MachineServiceClient) (grpc.ServerStreamingClient[common.Data], error) {
	if r.Service == KernelLog {
		// This call has no tail: it sends all that the kernel has kept.
		return client.Dmesg(ctx, &machineapi.DmesgRequest{})
	}
	return client.Logs(ctx, &machineapi.LogsRequest{
		Namespace: constants.SystemContainerdNamespace, Driver: common.ContainerDriver_CONTAINERD, Id: r.Service, TailLines: int32(r.Lines),
	})
}

// drain reports whether it reached the stream's proper end. Machinery's reader takes a timeout for that too.
func (r LogRequest) drain(receive func() (*common.Data, error), tail *logtail.Tail) (bool, error) {
	for size := 0; size <= maxLogBytes; {
		chunk, err := receive()
		if errors.Is(err, io.EOF) {
			return true, nil
		}
		if err != nil {
			return false, err
		}
		size += chunk.SizeVT() + 1 // so that empty messages count too

		switch failure := chunk.GetMetadata().GetError(); {
		case failure == "":
			tail.Add(chunk.GetBytes())
		case r.Service == KernelLog:
			// Talos reports a record that it cannot parse in this way, and carries on.
			tail.Add([]byte("(unreadable record: " + apid.CleanMessage(failure) + ")\n"))
		default:
			return false, errors.New(failure)
		}
	}
	return false, nil
}
