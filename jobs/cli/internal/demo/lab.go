package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"talos-manager/talosx/talossim"
)

const (
	labFile = "lab.json"
	// labHeader tells a lab's talosconfig from a real one, which must never be overwritten.
	labHeader = "# Simulated clusters of talos-manager lab. The next lab here replaces this file.\n"

	violationPoll = 100 * time.Millisecond
)

// Lab is a simulated fleet that listens on its own addresses. Its exported
// fields are the content of lab.json.
type Lab struct {
	Networks     []netip.Prefix `json:"networks"`
	Clusters     []string       `json:"clusters"`
	AllowTargets netip.Prefix   `json:"allow_targets"`

	cfg   LabConfig
	fleet *talossim.Fleet
	claim claim
	// stopLogging logs the last violations.
	stopLogging func()
}

// StartLab boots the fleet that a valid cfg describes, and writes its files.
func StartLab(ctx context.Context, cfg LabConfig) (*Lab, error) {
	l := &Lab{cfg: cfg, Clusters: []string{}}
	if err := l.clearFiles(); err != nil {
		return nil, err
	}
	if err := l.claimAddresses(); err != nil {
		return nil, err
	}
	l.fleet = talossim.New(talossim.Config{Listen: true, Pace: cfg.Pace, Latency: cfg.Latency})
	l.stopLogging = logViolations(slog.Default(), l.fleet)
	if err := l.boot(ctx); err != nil {
		l.Close()
		return nil, explainListenError(err)
	}
	return l, nil
}

// explainListenError reports only the first node that could not listen, since there may be thousands, and adds the remedy.
func explainListenError(err error) error {
	first, ok := errors.AsType[*net.OpError](err)
	switch {
	case ok && errors.Is(first, syscall.EMFILE):
		return fmt.Errorf("%w; raise `ulimit -n` or start a smaller lab", first)
	case ok && errors.Is(first, syscall.EADDRINUSE):
		return fmt.Errorf("%w; choose other addresses with --block", first)
	}
	return err
}

// TalosconfigPath is the file that has a context for each cluster.
func (l *Lab) TalosconfigPath() string { return filepath.Join(l.cfg.Dir, talosconfigFile) }

// SummaryPath is the path of lab.json.
func (l *Lab) SummaryPath() string { return filepath.Join(l.cfg.Dir, labFile) }

// Close removes lab.json, stops the fleet, logs its outages and frees its addresses.
func (l *Lab) Close() {
	_ = os.Remove(l.SummaryPath()) // It may not be written yet.
	l.fleet.Close()
	l.stopLogging()
	logOutcome(slog.Default(), l.fleet)
	l.claim.release()
}

// logOutcome is silent about a cluster that nothing disturbed, of which there may be thousands.
func logOutcome(log *slog.Logger, fleet *talossim.Fleet) {
	for _, cluster := range fleet.Clusters() {
		if cluster.MostDown() > 0 || !cluster.QuorumHeld() {
			log.Info("the lab has ended", "cluster", cluster.Name(), "quorum_held", cluster.QuorumHeld(), "most_down", cluster.MostDown())
		}
	}
}

// logViolations logs each harmful call that the simulator detects, as it happens, to show which change caused it.
func logViolations(log *slog.Logger, fleet *talossim.Fleet) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for logged, last := 0, false; !last; {
			select {
			case <-stopping:
				last = true
			case <-time.After(violationPoll):
			}
			for _, violation := range fleet.Violations()[logged:] {
				log.Warn(violation)
				logged++
			}
		}
	}()
	return sync.OnceFunc(func() {
		close(stopping)
		<-stopped
	})
}

// clearFiles removes the lab.json of a lab that crashed, which a script would mistake for this one's.
func (l *Lab) clearFiles() error {
	existing, err := os.ReadFile(l.TalosconfigPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err == nil && !bytes.HasPrefix(existing, []byte(labHeader)) {
		return fmt.Errorf("%s is not from a lab and would be overwritten; give another --dir", l.TalosconfigPath())
	}
	if err := os.Remove(l.SummaryPath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (l *Lab) claimAddresses() (err error) {
	if l.cfg.Block.IsValid() {
		// Small blocks may share a unit. If they do overlap, a node fails to listen.
		l.AllowTargets = l.cfg.Block.Masked()
		l.claim, _, err = claimBlock(l.AllowTargets)
	} else {
		l.AllowTargets, l.claim, err = claimFreeBlock(l.cfg.blockBits())
	}
	if err == nil {
		l.Networks, _ = layOut(l.AllowTargets.Addr(), l.cfg.hosts())
	}
	return err
}

func (l *Lab) boot(ctx context.Context) error {
	var clusters []*talossim.Cluster
	for i, network := range l.Networks[:l.cfg.Clusters] {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		nodes := l.cfg.members(offset(network.Addr(), firstHost))
		cluster, err := l.fleet.AddCluster(talossim.ClusterSpec{
			Name:          fmt.Sprintf("lab-%d", i+1),
			TalosVersion:  l.cfg.TalosVersion,
			ControlPlanes: nodes[:l.cfg.controlPlanes()],
			Workers:       nodes[l.cfg.controlPlanes():],
		})
		if err != nil {
			return fmt.Errorf("start a cluster in %s: %w", network, err)
		}
		clusters = append(clusters, cluster)
		l.Clusters = append(l.Clusters, cluster.Name())
	}
	if err := l.bootBlank(ctx); err != nil {
		return err
	}
	if err := l.writeTalosconfig(clusters); err != nil {
		return err
	}
	return writeSummary(l.SummaryPath(), l)
}

func (l *Lab) bootBlank(ctx context.Context) error {
	network := l.Networks[len(l.Networks)-1]
	for _, spec := range nodesFrom(offset(network.Addr(), firstHost), l.cfg.Blank) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		spec.Version = l.cfg.TalosVersion
		spec.Disks = oneDisk()
		if _, err := l.fleet.AddNode(spec); err != nil {
			return fmt.Errorf("start a blank machine: %w", err)
		}
	}
	return nil
}

func (l *Lab) writeTalosconfig(clusters []*talossim.Cluster) (err error) {
	content := []byte("contexts: {}\n")
	if len(clusters) > 0 {
		if content, err = talossim.Talosconfig(clusters...); err != nil {
			return err
		}
	}
	return os.WriteFile(l.TalosconfigPath(), append([]byte(labHeader), content...), 0o600)
}
