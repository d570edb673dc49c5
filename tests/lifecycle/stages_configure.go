package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// Each round of a stage adds one to these, so that it has something to change.
const (
	firstEventTTL = 61
	firstPort     = 10999
)

func (s *suite) changeFlag(ctx context.Context) error {
	watchedThroughout := s.current.Intent == ""
	if err := s.configure(ctx, patch{Name: "flag", Role: controlPlane, Body: fmt.Sprintf(flagPatch, firstEventTTL+s.current.Round)}); err != nil {
		return err
	}
	if !watchedThroughout {
		return nil
	}
	// This shows that the flag took effect, and that the watcher is quick enough to see a server down.
	return s.until(ctx, func() error {
		for _, server := range s.kubernetes.servers {
			if !s.watcher.wentDown(server.name) {
				return fmt.Errorf("the API server of %s was not seen to restart for its new flag", server.name)
			}
		}
		return nil
	})
}

func (s *suite) changeFirewall(ctx context.Context) error {
	if err := s.configure(ctx, patch{Name: "firewall", Body: fmt.Sprintf(firewallPatch, firstPort+s.current.Round, s.network)}); err != nil {
		return err
	}
	done, err := s.intent(ctx)
	if err != nil {
		return err
	}
	for _, node := range done.Plan.Nodes {
		if !slices.ContainsFunc(done.Plan.Steps, func(p step) bool { return p.Machine == node.Machine && p.Args["mode"] == "try" }) {
			return fmt.Errorf("the plan did not try the firewall rule on %s before it kept it", s.hostname(node.Machine))
		}
	}
	return nil
}

// configure saves a patch and applies it, which must restart no machine.
func (s *suite) configure(ctx context.Context, change patch) error {
	if err := errors.Join(s.noteBoots(ctx), s.setPatches(ctx, change.Name, change)); err != nil {
		return err
	}
	if err := s.carryOut(ctx, "apply_config", "", object{}); err != nil {
		return err
	}
	if done, err := s.intent(ctx); err != nil {
		return err
	} else if len(done.Plan.Nodes) == 0 && s.current.Attempts == 1 {
		return errors.New("the plan changed no node")
	}
	return s.awaitBoots(ctx)
}

func (s *suite) reboot(ctx context.Context) error {
	if err := s.noteBoots(ctx); err != nil {
		return err
	}
	only, restarting := "", s.progress.Machines
	if s.rebootOne {
		only, restarting = restarting[0], restarting[:1]
	}
	if err := s.carryOut(ctx, "reboot", only, object{}); err != nil {
		return err
	}
	if err := s.awaitBoots(ctx, restarting...); err != nil {
		return err
	}
	return s.requireConfigsKept(ctx)
}

// requireConfigsKept finds a config that was only tried, which lasts neither its timeout nor a reboot.
func (s *suite) requireConfigsKept(ctx context.Context) error {
	id, err := s.server.create(ctx, "intents", object{"kind": "apply_config", "cluster": s.progress.ClusterID})
	if err != nil {
		return err
	}
	var plan struct {
		Diffs []struct{ Machine, Text string }
	}
	runner, err := s.start("runner", slices.Concat([]string{"run", id, "--dry-run", "-o", "json", "--secrets-dir", s.secretsDir()}, s.dialFlags())...)
	if err == nil {
		if err = awaitSuccess(ctx, runner); err == nil {
			err = json.Unmarshal([]byte(runner.Stdout()), &plan)
		}
	}
	if len(plan.Diffs) > 0 {
		err = fmt.Errorf("%s lacks some of its patches:\n%s", s.hostname(plan.Diffs[0].Machine), plan.Diffs[0].Text)
	}
	return errors.Join(err, s.server.call(context.WithoutCancel(ctx), http.MethodPost, "/api/talos/intents/"+id+"/cancel", object{}, nil))
}

// noteBoots remembers the nodes' boot ids from before the stage's first attempt.
func (s *suite) noteBoots(ctx context.Context) error {
	if s.current.Boots != nil {
		return nil
	}
	boots := map[string]string{}
	err := s.awaitNodes(ctx, s.progress.Machines, func(id string, n node) error {
		boots[id] = n.BootID
		return nil
	})
	if err == nil {
		s.current.Boots = boots
	}
	return err
}

// awaitBoots waits until these machines, and no others, have restarted since noteBoots.
func (s *suite) awaitBoots(ctx context.Context, restarted ...string) error {
	return s.awaitNodes(ctx, s.progress.Machines, func(id string, n node) error {
		switch did, should := n.BootID != s.current.Boots[id], slices.Contains(restarted, id); {
		case did && !should:
			return errors.New("it has restarted, and should not have")
		case should && !did:
			return errors.New("it has not restarted")
		}
		return nil
	})
}
