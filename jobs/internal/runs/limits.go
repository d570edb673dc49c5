package runs

import (
	"syscall"

	"golang.org/x/sync/semaphore"
)

const (
	// maxProbes sets the pace where unused addresses stay silent, as each keeps a probe until it times out.
	maxProbes = 2048
	maxScans  = 256
	maxSyncs  = 64
	// socketsPerSync allows for a cluster's endpoints and its Kubernetes API.
	socketsPerSync = 8
)

// Limits bound the network work of all runs together. Waiters are served in
// turn, so a large scan slows a small one but never shuts it out.
type Limits struct {
	Probes *semaphore.Weighted
}

// NewLimits fits the limits into the process's file descriptors: half for
// probes, a quarter for syncs, and the rest for browsers and the database.
func NewLimits() Limits {
	return Limits{Probes: semaphore.NewWeighted(int64(ProbeLimit()))}
}

func syncLimit() int { return min(maxSyncs, max(1, descriptors()/4/socketsPerSync)) }

// ProbeLimit is how many addresses this process probes at once.
func ProbeLimit() int { return min(maxProbes, max(1, descriptors()/2)) }

func descriptors() int {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return 256 // the lowest common default
	}

	return int(min(limit.Cur, 1<<20))
}
