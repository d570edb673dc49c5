// Package lifecycle takes blank Talos machines through the whole life of a cluster, by way of the built
// program alone. It does not know whether they are real. See tests/lifecycle/README.md.
package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const logFile = "lifecycle.log"

// suite is one attempt at a run. A run that fails is continued by another, in the same work folder.
type suite struct {
	settings
	log      *logger
	progress *progress
	server   server

	// These belong to the stage that is under way. The last two are nil unless it is watched.
	current    *result
	kubernetes *kubernetes
	watcher    *watcher
}

// run goes through the stages that are not yet done. It writes to out as it goes.
func run(ctx context.Context, given settings, out io.Writer) error {
	progress, err := loadProgress(given)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(given.dir, logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()

	s := &suite{settings: given, progress: progress, log: &logger{out: io.MultiWriter(file, out)}}
	s.say("The work folder is %s.", s.dir)
	if err = s.startServer(ctx); err == nil {
		err = s.runStages(ctx)
	}
	if s.server.process != nil {
		s.server.process.Stop()
	}
	s.say("%s", progress.table())
	if !progress.ended() {
		s.say("To continue, run the suite again with %sDIR=%s", variablePrefix, s.dir)
	}
	return err
}

func (s *suite) runStages(ctx context.Context) error {
	if s.progress.ClusterID != "" {
		if err := s.describeSite(ctx); err != nil {
			return err
		}
	}
	for _, stage := range stages {
		s.current = s.progress.of(stage.name)
		if s.current.Done || s.current.Skipped {
			continue
		}
		attempt := s.attempt
		if slices.Contains(s.skip, stage.name) || (stage.applies != nil && !stage.applies(s)) {
			attempt = s.leaveOut
		}
		if err := errors.Join(attempt(ctx, stage), s.save()); err != nil {
			s.say("== %s FAILED: %v", stage.name, err)
			return fmt.Errorf("%s: %w", stage.name, err)
		}
	}
	return s.progress.outages()
}

// leaveOut clears away what an earlier attempt left, which would hold up or join the later stages.
func (s *suite) leaveOut(ctx context.Context, stage stage) error {
	s.say("== %s is skipped", stage.name)
	err := errors.Join(s.reviewIntent(ctx, true), s.setPatches(ctx, stage.name))
	s.current.Skipped = err == nil
	return err
}

func (s *suite) attempt(ctx context.Context, stage stage) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.stageTimeout, fmt.Errorf("the stage outlasted %sSTAGE_TIMEOUT, %s", variablePrefix, s.stageTimeout))
	defer cancel()
	s.say("== %s", stage.name)

	r := s.current
	repeat := r.hadOutage() && stage.repeatable
	if err := s.reviewIntent(ctx, s.cancel || repeat); err != nil {
		return err
	}
	s.cancel = false
	if repeat {
		s.say("The stage had an outage, so it begins anew.")
		*r = result{Attempts: r.Attempts, Took: r.Took, Round: r.Round + 1}
	}

	r.Attempts++
	began := time.Now()
	var err error
	if stage.watched {
		err = s.underWatch(ctx, stage)
	} else {
		err = stage.run(s, ctx)
	}
	r.Took += time.Since(began)
	if r.Done = err == nil; r.Done {
		s.say("== %s passed in %s", stage.name, time.Since(began).Round(100*time.Millisecond))
	}
	return err
}

// underWatch runs a stage, and fails it if at any moment no API server is ready.
func (s *suite) underWatch(ctx context.Context, stage stage) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	defer s.kubernetes.client.CloseIdleConnections()

	if s.current.Attempts > 1 && s.current.Intent == "" {
		// A stage that begins anew does not answer for what its last attempt left.
		if err := s.awaitAPIServers(ctx); err != nil {
			return err
		}
	}

	s.watcher = watch(ctx, s.kubernetes, s.poll/2, s.log)
	err := stage.run(s, ctx)
	if err == nil && s.current.Intent != "" {
		// Talos answers at once, and stops what a change concerns only later.
		err = sleep(ctx, s.settle)
	}
	if err == nil {
		err = s.until(ctx, func() error {
			if unready := s.watcher.unready(); len(unready) > 0 {
				return fmt.Errorf("the API server of %s is not ready", strings.Join(unready, ", "))
			}
			return nil
		})
	}

	least, at := leastReady(controlPlanes, s.watcher.stop())
	if s.current.LeastReady == nil || least < *s.current.LeastReady {
		s.current.LeastReady = &least
	}
	if least == 0 {
		return errors.Join(fmt.Errorf("%w at %s", errOutage, at.Format(time.TimeOnly)), err)
	}
	return err
}

// connect finds the API servers where the control planes are now.
func (s *suite) connect(ctx context.Context) error {
	var servers []apiServer
	for _, id := range s.controlPlaneIDs() {
		m, err := get[machine](ctx, &s.server, "machines", id)
		if err != nil {
			return err
		}
		if m.Address == s.vip {
			return fmt.Errorf("the server gives the VIP as the address of %s", s.hostname(id))
		}
		servers = append(servers, apiServer{s.hostname(id), netip.AddrPortFrom(m.Address, kubernetesPort)})
	}
	kubeconfig, err := os.ReadFile(filepath.Join(s.secretsDir(), s.progress.ClusterID, "kubeconfig"))
	if err != nil {
		return err
	}
	s.kubernetes, err = newKubernetes(kubeconfig, servers, s.probeTimeout)
	return err
}

// until looks again and again until look succeeds, and says what it is waiting for.
func (s *suite) until(ctx context.Context, look func() error) error {
	deadline, said := time.Now().Add(s.lookTimeout), ""
	for {
		err := look()
		switch {
		case err == nil:
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("after %s: %w", s.lookTimeout, err)
		case err.Error() != said:
			said = err.Error()
			s.say("Waiting: %s", said)
		}
		if stopped := sleep(ctx, 5*s.poll); stopped != nil {
			return errors.Join(stopped, err)
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pause):
		return nil
	}
}

func (s *suite) say(format string, args ...any) { s.log.printf("suite", format, args...) }

func (s *suite) save() error { return s.progress.save(s.dir) }

func (s *suite) secretsDir() string { return filepath.Join(s.dir, "secrets") }
