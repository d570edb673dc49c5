package talossim

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
)

const (
	logChunkSize = 1024
	// logLength is more than a client's usual tail of 200, so that cutting it is put to the test.
	logLength = 300

	// copiedToKernel keys the lines of machined that the kernel's log has too.
	copiedToKernel = "machined/kernel"
	firstLogLine   = "machined logger initialized"
	serviceLogTime = "2006/01/02 15:04:05.000000"
	zapTime        = "2006-01-02T15:04:05.000Z"
	levelInfo      = "\x1b[34mINFO\x1b[0m"
	levelWarn      = "\x1b[33mWARN\x1b[0m"
)

// AppendLog adds lines, exactly as given, to the log of a service or of the "kernel", until the next boot.
func (n *Node) AppendLog(service string, lines ...string) {
	n.edit(func() { n.appendLog(service, lines...) })
}

func (n *Node) appendLog(service string, lines ...string) {
	if n.extraLog == nil {
		n.extraLog = map[string][]string{}
	}
	for _, line := range lines {
		n.extraLog[service] = append(n.extraLog[service], line+"\n")
	}
}

// logMachined writes as machined's plain logger does: to its own log, and to the kernel's.
func (n *Node) logMachined(message string) {
	n.appendLog("machined", time.Now().UTC().Format(serviceLogTime)+" [talos] "+message)
	n.appendLog(copiedToKernel, message)
}

func (n *Node) logIDs() []string {
	ids := []string{"controller-runtime", "dns-resolve-cache", "early-startup", "kernel"}
	for _, s := range n.services() {
		if s.running {
			ids = append(ids, s.id)
		}
	}

	return ids
}

func (machineService) LogsContainers(ctx context.Context, _ *emptypb.Empty) (*machine.LogsContainersResponse, error) {
	return &machine.LogsContainersResponse{Messages: []*machine.LogsContainer{{Ids: answer(ctx, (*Node).logIDs)}}}, nil
}

func (machineService) Logs(req *machine.LogsRequest, stream grpc.ServerStreamingServer[common.Data]) error {
	switch req.GetNamespace() {
	case "":
		return status.Error(codes.InvalidArgument, "namespace can't be empty")
	case constants.SystemContainerdNamespace:
	default:
		return fmt.Errorf("container %q not found", req.GetId())
	}
	lines := answer(stream.Context(), func(n *Node) []string { return n.log(req.GetId()) })
	if lines == nil {
		return fmt.Errorf("log %q was not registered", req.GetId())
	}
	if tail := int(req.GetTailLines()); tail >= 0 && tail < len(lines) {
		lines = lines[len(lines)-tail:]
	}

	return sendLog(stream, slices.Collect(slices.Chunk([]byte(strings.Join(lines, "")), logChunkSize)), req.GetFollow())
}

func (machineService) Dmesg(req *machine.DmesgRequest, stream grpc.ServerStreamingServer[common.Data]) error {
	var records [][]byte
	if !req.GetTail() { // which means: skip all that is there
		for _, record := range answer(stream.Context(), (*Node).kernelLog) {
			records = append(records, []byte(record))
		}
	}

	return sendLog(stream, records, req.GetFollow())
}

func sendLog(stream grpc.ServerStreamingServer[common.Data], messages [][]byte, follow bool) error {
	ctx := stream.Context()
	left := cmp.Or(answer(ctx, func(n *Node) int { return max(n.fault.BreakLogsAfter, 0) }), math.MaxInt)
	for _, message := range messages {
		if err := stream.Send(&common.Data{Bytes: message[:min(len(message), left)]}); err != nil {
			return err
		}
		if left -= len(message); left < 0 {
			return status.Error(codes.Unavailable, "error reading from server: EOF")
		}
	}
	if !follow {
		return nil
	}
	<-ctx.Done()

	return status.FromContextError(ctx.Err()).Err()
}

// logTime spreads a log's lines over the moments before the node came up.
func (n *Node) logTime(line int) time.Time {
	return n.bootedAt.Add(time.Duration(line-logLength) * 37 * time.Millisecond).UTC()
}

// log is nil for a service that has not run.
func (n *Node) log(id string) []string {
	if !slices.Contains(n.logIDs(), id) {
		return nil
	}
	if id == "kernel" {
		return n.kernelLog()
	}
	lines := make([]string, logLength)
	for i := range lines {
		lines[i] = n.logLine(id, i) + "\n"
	}
	if slices.Contains(n.fault.UnhealthyServices, id) {
		lines = append(lines, "health check failed: "+healthFailure+"\n")
	}

	return append(lines, n.extraLog[id]...)
}

// logLine has each service's own format: with colour codes, as JSON, or without any time.
func (n *Node) logLine(id string, i int) string {
	at := n.logTime(i)
	if id == "machined" && i == 0 {
		return at.Format(serviceLogTime) + " [talos] " + firstLogLine
	}
	switch id {
	case "controller-runtime", "dns-resolve-cache":
		return fmt.Sprintf("%s \x1b[34mINFO\x1b[0m reconciled {\"component\": %q, \"pass\": %d}", at.Format(zapTime), id, i)
	case "etcd", "containerd", "cri":
		return fmt.Sprintf(`{"level":"info","ts":%q,"msg":"finished scheduled compaction","revision":%d}`, at.Format(zapTime), 1000+i)
	case "kubelet":
		return fmt.Sprintf(`{"ts":%d,"caller":"kubelet/kubelet.go:2541","msg":"SyncLoop (PLEG)","node":%q,"event":%d}`, at.UnixMilli(), n.nodename(), i)
	case "udevd":
		return fmt.Sprintf("%s: Device processed (SEQNUM=%d, ACTION=change)", n.hardware.disks[0].Name, 1000+i)
	default:
		return fmt.Sprintf("%s [talos] service[%s](Running): health check %d successful", at.Format(serviceLogTime), id, i)
	}
}

// kernelLog has one entry for each record. A record may hold several lines.
func (n *Node) kernelLog() []string {
	var records []string
	add := func(facility, priority, format string, args ...any) {
		at := n.logTime(len(records)).Format(time.RFC3339Nano)
		records = append(records, fmt.Sprintf("%s: %7s: [%s]: %s\n", facility, priority, at, fmt.Sprintf(format, args...)))
	}
	add("kern", "notice", "Linux version %s (@buildkitsandbox) #1 SMP", n.release.kernel())
	add("kern", "info", "Command line: %s", n.cmdline())
	add("kern", "info", "smp: Brought up 1 node, %d CPUs", n.hardware.threads)
	for i := 0; len(records) < logLength-10; i++ {
		add("kern", "info", "pci 0000:%02x:%02x.0: enabling device (0000 -> 0002)\n SUBSYSTEM=pci", i/32, i%32)
	}
	add("kern", "info", "%s: Link is Up", n.cardName(0))
	add("user", "warning", "[talos] [initramfs] booting Talos %s", n.release.tag)
	add("user", "warning", "[talos] %s", firstLogLine)
	if n.cluster == nil {
		add("user", "warning", "[talos] entering maintenance service")
	} else {
		add("user", "warning", "[talos] boot sequence: done")
	}
	for _, line := range n.extraLog[copiedToKernel] {
		add("user", "warning", "[talos] %s", strings.TrimSuffix(line, "\n"))
	}
	for _, line := range n.extraLog["kernel"] {
		add("kern", "info", "%s", strings.TrimSuffix(line, "\n"))
	}

	return records
}
