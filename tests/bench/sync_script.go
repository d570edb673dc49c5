//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// syncScript reads with talosctl and kubectl what a sync reads.
type syncScript struct {
	labCluster
	home string
}

// run names that many nodes in each talosctl command.
func (s syncScript) run(ctx context.Context, perCommand int) error {
	// A lab's first host is a control plane.
	network, err := netip.ParsePrefix(s.Networks[0])
	if err != nil {
		return err
	}
	first := network.Addr().Next().Next().String()
	all, controlPlanes, err := s.members(ctx, first)
	if err != nil {
		return err
	}

	commands, ctx := errgroup.WithContext(ctx)
	commands.SetLimit(talosctlAtOnce)
	start := func(nodes []string, args ...string) {
		for some := range slices.Chunk(nodes, perCommand) {
			commands.Go(func() error { return errorOf(s.talosctl(ctx, some, args...)) })
		}
	}
	commands.Go(func() error { return s.readKubernetes(ctx, first) })
	for _, query := range memberQueries {
		// talosctl takes the lack of a saved config for a failure, so the script is spared this one.
		if query != savedConfigQuery {
			start(all, query.talosctlArgs()...)
		}
	}
	start(all, "version")
	start(all, "services")
	start(controlPlanes, "etcd", "members")
	start(controlPlanes, "etcd", "status")
	start(controlPlanes, "etcd", "alarm", "list")
	return commands.Wait()
}

func (q resourceQuery) talosctlArgs() []string {
	args := []string{"get", "--namespace", q.namespace, "-o", "json", q.kind}
	if q.id != "" {
		args = append(args, q.id)
	}
	return args
}

func (s syncScript) members(ctx context.Context, controlPlane string) (all, controlPlanes []string, err error) {
	output, err := s.talosctl(ctx, []string{controlPlane}, discoveryQuery.talosctlArgs()...)
	if err != nil {
		return nil, nil, err
	}
	for documents := json.NewDecoder(strings.NewReader(output)); documents.More(); {
		var member struct {
			Spec struct {
				Addresses   [1]string
				MachineType string
			}
		}
		if err := documents.Decode(&member); err != nil {
			return nil, nil, err
		}
		all = append(all, member.Spec.Addresses[0])
		if member.Spec.MachineType == "controlplane" {
			controlPlanes = append(controlPlanes, member.Spec.Addresses[0])
		}
	}
	if len(all) != s.nodes {
		return nil, nil, fmt.Errorf("talosctl lists %d of %d nodes", len(all), s.nodes)
	}
	return all, controlPlanes, nil
}

func (s syncScript) readKubernetes(ctx context.Context, controlPlane string) error {
	kubeconfig := filepath.Join(s.home, "kubeconfig")
	if _, err := s.talosctl(ctx, []string{controlPlane}, "kubeconfig", "--force", "--merge=false", kubeconfig); err != nil {
		return err
	}
	for _, path := range kubernetesPaths {
		if _, err := s.command(ctx, "kubectl", "--kubeconfig", kubeconfig, "get", "--raw", path); err != nil {
			return err
		}
	}
	return nil
}

func (s syncScript) talosctl(ctx context.Context, nodes []string, args ...string) (string, error) {
	return s.command(ctx, "talosctl", append([]string{"--talosconfig", s.Talosconfig, "--nodes", strings.Join(nodes, ",")}, args...)...)
}

func (s syncScript) command(ctx context.Context, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	// Keeps the tool away from the user's own configuration and proxy.
	cmd.Env = []string{"HOME=" + s.home}
	output, err := stdout(cmd)
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return output, nil
}
