//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"talos-manager/tests/internal/binary"
)

const (
	adminEmail = "admin@example.com"
	password   = "a long bench password"
)

// startLab starts a lab in a directory of its own. The caller stops it.
func (b bench) startLab(flags ...string) (*binary.Lab, error) {
	dir, err := os.MkdirTemp(b.dir, "lab-")
	if err != nil {
		return nil, err
	}
	lab, err := b.program.StartLab(dir, flags...)
	if err != nil {
		return nil, err
	}
	if block, err := netip.ParsePrefix(lab.AllowTargets); err != nil || !block.Addr().IsLoopback() {
		lab.Stop()
		return nil, fmt.Errorf("the lab's block %s is not on loopback", lab.AllowTargets)
	}
	return lab, nil
}

// server is a running `serve`, and its administrator's client.
type server struct {
	*binary.Process
	client
	dir      string // its working directory, which holds pb_data
	profiles string
}

// startServer serves an empty data directory. It dials only allowTargets, and
// only when asked. The caller stops it.
func (b bench) startServer(ctx context.Context, allowTargets string, flags ...string) (*server, error) {
	dir, err := os.MkdirTemp(b.dir, "server-")
	if err != nil {
		return nil, err
	}
	return b.startServerIn(ctx, dir, allowTargets, flags...)
}

// startServerIn is startServer on dir/pb_data, which an earlier server may have left.
func (b bench) startServerIn(ctx context.Context, dir, allowTargets string, flags ...string) (*server, error) {
	args := []string{"serve", "--http", "127.0.0.1:0", "--scan-cron", "off", "--sync-cron", "off", "--allow-targets", allowTargets}
	process, err := binary.Start(b.program.Command(dir, append(args, flags...)...))
	if err != nil {
		return nil, err
	}
	s := &server{Process: process, dir: dir, profiles: b.profiles}
	if err := s.setUp(ctx); err != nil {
		s.Kill()
		return nil, err
	}
	return s, nil
}

func (s *server) setUp(ctx context.Context) (err error) {
	if s.url, err = s.AwaitOutput(`serving at (\S+)\n`); err != nil {
		return err
	}
	var info struct {
		NeedsSetup bool `json:"needs_setup"`
	}
	if err := s.get(ctx, "/api/talos/info", &info); err != nil {
		return err
	}
	if info.NeedsSetup {
		token, err := s.AwaitOutput(`/setup#(\S+)\s`)
		if err != nil {
			return err
		}
		setup := record{"token": token, "email": adminEmail, "password": password, "name": "Admin"}
		if err := s.post(ctx, "/api/talos/setup", setup, nil); err != nil {
			return err
		}
	}
	s.client, err = s.signIn(ctx, "users", adminEmail, password)
	return err
}

// profiled runs step. With -profile, it keeps the server's profiles of that time
// as NAME.cpu.pprof and NAME.heap.pprof; finishing them takes a moment, so time inside step.
func (s *server) profiled(name string, step func() error) error {
	if s.profiles == "" {
		return step()
	}
	if err := errors.Join(os.MkdirAll(s.profiles, 0o750), s.Signal(syscall.SIGUSR1)); err != nil {
		return err
	}
	if err := s.awaitFile("cpu.pprof"); err != nil {
		return err
	}
	failure := step()
	if err := errors.Join(s.Signal(syscall.SIGUSR2), s.awaitFile("heap.pprof")); err != nil {
		return errors.Join(failure, err)
	}
	for _, file := range []string{"cpu.pprof", "heap.pprof"} {
		written := filepath.Join(s.dir, file)
		data, err := os.ReadFile(written)
		failure = errors.Join(failure, err, os.Remove(written), os.WriteFile(filepath.Join(s.profiles, name+"."+file), data, 0o600))
	}
	return failure
}

func (s *server) awaitFile(name string) error {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(s.dir, name)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("the server wrote no %s: is it built with -tags profile?", name)
}
