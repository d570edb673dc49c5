package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"talos-manager/collections/intent"
)

// A snapshot's name is like etcd-20260102T150405.000Z-INTENT.snapshot, so names sort by age.
const (
	snapshotPrefix = "etcd-"
	snapshotTime   = "20060102T150405.000Z"
	snapshotSuffix = ".snapshot"
)

// Files that people put beside the snapshots match neither of these, and so are never deleted.
var (
	snapshotName     = regexp.MustCompile(`^etcd-\d{8}T[\d.]{10}Z-\w+\.snapshot$`)
	snapshotTempName = regexp.MustCompile(`^\.etcd-\d{8}T[\d.]{10}Z-\w+\.snapshot\.\d+$`)
)

// DefaultKeepSnapshots is how many etcd snapshots of a cluster a runner keeps unless it is told.
const DefaultKeepSnapshots = 10

var errNoSnapshotDir = errors.New("this runner has nowhere to keep an etcd snapshot: start it with --snapshot-dir or --secrets-dir")

// SnapshotStep takes an etcd snapshot and verifies its checksum.
func SnapshotStep() intent.Step {
	return AtBoundary(NewStep(ActionSnapshot, intent.Node{}, "Take an etcd snapshot and verify it"))
}

// PlanSnapshot appends SnapshotStep, and blocks the plan if this runner could not keep the snapshot.
func (e *Execution) PlanSnapshot(plan *intent.Plan) {
	if e.SnapshotDir == "" {
		plan.Block("%s", errNoSnapshotDir)
	}

	plan.Steps = append(plan.Steps, SnapshotStep())
}

func snapshot(ctx context.Context, exec *Execution, _ intent.Step, _ intent.Node) error {
	return exec.TakeSnapshot(ctx)
}

// TakeSnapshot saves one verified etcd snapshot for this intent, and only then deletes the oldest beyond KeepSnapshots.
func (e *Execution) TakeSnapshot(ctx context.Context) error {
	if e.SnapshotDir == "" {
		return errNoSnapshotDir
	}

	names, err := cleanAndListSnapshots(e.SnapshotDir)
	if err != nil {
		return err
	}

	ending := "-" + e.Intent.ID + snapshotSuffix
	name := snapshotPrefix + time.Now().UTC().Format(snapshotTime) + ending

	if i := slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, ending) }); i >= 0 {
		name = names[i]
		names = slices.Delete(names, i, i+1)
	} else if err := e.saveSnapshot(ctx, name); err != nil {
		return fmt.Errorf("no snapshot was kept: %w", err)
	}

	for _, old := range names[:max(0, len(names)+1-cmp.Or(e.KeepSnapshots, DefaultKeepSnapshots))] {
		if err := os.Remove(filepath.Join(e.SnapshotDir, old)); err != nil {
			return err
		}
	}

	e.Say(ctx, "Verified, and kept by the runner as %s", filepath.Join(e.SnapshotDir, name))

	return nil
}

func (e *Execution) saveSnapshot(ctx context.Context, name string) error {
	if filepath.Base(name) != name {
		return fmt.Errorf("%q is not a valid intent id", e.Intent.ID)
	}

	survey, err := e.Survey(ctx)
	if err != nil {
		return err
	}

	client, _, err := e.OpenControlPlane(ctx, survey, "")
	if err != nil {
		return err
	}
	defer client.Close()

	return streamDurably(e.SnapshotDir, name, func(w io.Writer) error {
		_, err := client.EtcdSnapshot(ctx, w)

		return err
	})
}

// cleanAndListSnapshots deletes what a killed runner left half written, and lists the snapshots, oldest first.
func cleanAndListSnapshots(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	var names []string

	for _, entry := range entries {
		switch name := entry.Name(); {
		case snapshotName.MatchString(name):
			names = append(names, name)
		case snapshotTempName.MatchString(name):
			if err := os.Remove(filepath.Join(folder, name)); err != nil {
				return nil, err
			}
		}
	}

	return names, nil
}
