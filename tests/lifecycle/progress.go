package lifecycle

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"
)

const progressFile = "progress.json"

// progress is what a later run needs to continue. The rest is in the server's data.
type progress struct {
	// Network and Wipe are the consent that the run began with.
	Network, Wipe string
	Password      string

	NetworkID, ClusterID string
	// Machines are the ids of the control planes, and last the worker's.
	Machines []string
	// OldVersion is the Talos that the cluster was created with.
	OldVersion string
	// Interrupted is the machine during whose install the runner was killed.
	Interrupted string

	Stages map[string]*result
}

// result is how far one stage has come.
type result struct {
	Done, Skipped bool
	Attempts      int
	Took          time.Duration
	// Round counts how often the stage began anew after an outage.
	Round  int
	Intent string
	// Boots are the nodes' boot ids before the stage.
	Boots map[string]string
	// LeastReady is nil until the stage has been watched.
	LeastReady *int
}

func (r *result) hadOutage() bool { return r.LeastReady != nil && *r.LeastReady == 0 }

// loadProgress reads the progress of an earlier run, or begins anew in an empty folder.
func loadProgress(s settings) (*progress, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	p := &progress{Network: s.network.String(), Wipe: s.wipe, Password: rand.Text(), Stages: map[string]*result{}}
	raw, err := os.ReadFile(filepath.Join(s.dir, progressFile))
	if errors.Is(err, fs.ErrNotExist) {
		if entries, err := os.ReadDir(s.dir); err != nil {
			return nil, err
		} else if len(entries) > 0 {
			return nil, fmt.Errorf("%s is neither empty nor the work folder of an earlier run", s.dir)
		}
		return p, p.save(s.dir)
	} else if err != nil {
		return nil, err
	}

	if err := json.Unmarshal(raw, p); err != nil {
		return nil, fmt.Errorf("read %s in %s: %w", progressFile, s.dir, err)
	}
	if len(p.Machines) == 0 && p.Network == s.network.String() {
		p.Wipe = s.wipe // The scan refused, and this may be the answer.
	}
	switch {
	case p.Network != s.network.String() || p.Wipe != s.wipe:
		return nil, fmt.Errorf("the run in %s began with the network %s and the consent %s: give the same, or another folder", s.dir, p.Network, p.Wipe)
	case p.ended():
		return nil, fmt.Errorf("the run in %s has ended: give another folder", s.dir)
	}
	return p, nil
}

func (p *progress) save(dir string) error {
	raw, err := json.MarshalIndent(p, "", "  ")
	if err != nil {
		return err
	}
	path := filepath.Join(dir, progressFile)
	if err := os.WriteFile(path+".new", raw, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (p *progress) of(stage string) *result {
	if p.Stages[stage] == nil {
		p.Stages[stage] = &result{}
	}
	return p.Stages[stage]
}

func (p *progress) ended() bool { return p.of(stages[len(stages)-1].name).Done }

// outages fails a run that went on after an outage, in a stage that could not be repeated.
func (p *progress) outages() error {
	var errs []error
	for _, stage := range stages {
		if p.of(stage.name).hadOutage() {
			errs = append(errs, fmt.Errorf("%s: %w", stage.name, errOutage))
		}
	}
	return errors.Join(errs...)
}

func (p *progress) table() string {
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, "STAGE\tRESULT\tTIME\tATTEMPTS\tLEAST API SERVERS READY")
	for _, stage := range stages {
		r := p.of(stage.name)
		outcome, least := "failed", "-"
		switch {
		case r.hadOutage():
			outcome = "outage"
		case r.Done:
			outcome = "passed"
		case r.Skipped:
			outcome = "skipped"
		case r.Attempts == 0:
			outcome = "not run"
		}
		if r.LeastReady != nil {
			least = fmt.Sprintf("%d of %d", *r.LeastReady, controlPlanes)
		}
		_, _ = fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%s\n", stage.name, outcome, r.Took.Round(100*time.Millisecond), r.Attempts, least)
	}
	_ = w.Flush() // It writes to memory.
	return table.String()
}
