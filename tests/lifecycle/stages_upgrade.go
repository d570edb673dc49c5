package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"talos-manager/tests/internal/binary"
)

// installerBanner is the installer's first line, which the runner passes on. Only that tells that an install has begun.
// See cmd/installer/cmd/installer/install.go in Talos v1.13.9 and v1.14.0-rc.1.
const installerBanner = "running Talos installer"

func (s *suite) upgradeKubernetes(ctx context.Context) error {
	if err := s.carryOut(ctx, "upgrade_kubernetes", "", object{"version": s.kubernetesUpgradeTo}); err != nil {
		return err
	}
	if err := s.awaitNodes(ctx, s.progress.Machines, func(_ string, n node) error {
		return requireVersion("its kubelet", n.KubeletVersion, s.kubernetesUpgradeTo)
	}); err != nil {
		return err
	}
	return s.until(ctx, func() error {
		var errs []error
		for _, server := range s.kubernetes.servers {
			var version struct{ GitVersion string }
			err := s.kubernetes.get(ctx, server, "/version", &version)
			if err == nil {
				err = requireVersion("the API server of "+server.name, version.GitVersion, s.kubernetesUpgradeTo)
			}
			errs = append(errs, err)
		}
		return errors.Join(errs...)
	})
}

func (s *suite) upgrade(ctx context.Context) error {
	if s.progress.OldVersion == "" {
		if err := s.awaitNodes(ctx, s.progress.Machines, func(_ string, n node) error {
			s.progress.OldVersion = n.talosVersion()
			return nil
		}); err != nil {
			return err
		}
	}
	if err := s.request(ctx, "upgrade_talos", "", object{"version": s.upgradeTo}); err != nil {
		return err
	}
	for s.progress.Interrupted == "" {
		if err := s.interruptInstall(ctx); err != nil {
			return err
		}
	}
	if err := s.finish(ctx); err != nil {
		return err
	}
	return s.awaitNodes(ctx, s.progress.Machines, func(_ string, n node) error {
		return requireVersion("Talos", n.talosVersion(), s.upgradeTo)
	})
}

// interruptInstall runs the upgrade until a node installs, and kills the runner as a crash would.
// If the install was over by then, it notes nothing, and the next node's is another chance.
func (s *suite) interruptInstall(ctx context.Context) error {
	runner, err := s.startRunner()
	if err != nil {
		return err
	}
	if err := s.awaitInstall(ctx, runner); err != nil {
		runner.Stop()
		return err
	}
	runner.Kill()

	cutOff, err := s.intent(ctx)
	if err != nil {
		return err
	}
	if at := cutOff.running(); at.Action == "install" || at.Action == "upgrade" {
		s.progress.Interrupted = at.Machine
		s.say("Killed the runner during the install on %s.", s.hostname(at.Machine))
		return s.save()
	}
	s.say("Killed the runner, but the install was over.")
	return nil
}

func (s *suite) awaitInstall(ctx context.Context, runner *binary.Process) error {
	for !strings.Contains(runner.Stdout(), installerBanner) {
		// Before 1.13 a node installs by itself and prints nothing. It stops its API server first.
		if unready := s.watcher.unready(); len(unready) > 0 {
			now, err := s.intent(ctx)
			if at := now.running(); err != nil || (at.Action == "upgrade" && slices.Contains(unready, s.hostname(at.Machine))) {
				return err
			}
		}
		select {
		case <-runner.Exited():
			if err := awaitSuccess(ctx, runner); err != nil {
				return fmt.Errorf("the runner: %w", err)
			}
			return errors.New("the upgrade ended, and the runner could not be killed during any install")
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(s.poll / 5):
		}
	}
	return nil
}

// rollBack shows that the interrupted install was not done twice, which would have overwritten the old Talos.
func (s *suite) rollBack(ctx context.Context) error {
	if err := s.carryOut(ctx, "rollback", s.progress.Interrupted, object{}); err != nil {
		return err
	}
	return s.awaitNodes(ctx, s.progress.Machines, func(id string, n node) error {
		if id == s.progress.Interrupted {
			return requireVersion("Talos", n.talosVersion(), s.progress.OldVersion)
		}
		return requireVersion("Talos", n.talosVersion(), s.upgradeTo)
	})
}

// talosVersion reads an OS image such as "Talos (v1.13.9)".
func (n node) talosVersion() string {
	_, version, _ := strings.Cut(n.OSImage, "(")
	return strings.TrimSuffix(version, ")")
}

func requireVersion(what, got, want string) error {
	if got != want {
		return fmt.Errorf("%s is at %q, not %s", what, got, want)
	}
	return nil
}
