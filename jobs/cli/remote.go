package cli

import (
	"io"
	"sync"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/cmdline"
)

const (
	serverFlag   = cmdline.ServerFlag
	defaultRetry = client.DefaultRetry
)

var (
	newRemoteClient = client.FromFlags
	usageError      = cmdline.UsageError
	noArguments     = cmdline.NoArguments
	refuseFlags     = cmdline.RefuseFlags
)

func addRemoteFlags(cmd *cobra.Command, cfg *client.Config) { cfg.AddFlags(cmd) }

// lockedWriter lets goroutines share a writer.
type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}
