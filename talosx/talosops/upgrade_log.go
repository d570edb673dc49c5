package talosops

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"

	"talos-manager/talosx"
	"talos-manager/talosx/internal/apid"
)

// No API tells what was installed since a boot, so the log must. Talos writes these as text in 1.13, and with JSON fields in 1.14.
var (
	startedLine   = regexp.MustCompile(`starting upgrade(?:: installer_image=|\s+\{.*"installer_image": ?")([^\s",]+)`)
	resultLine    = regexp.MustCompile(`upgrade (?:completed|completed successfully|failed)(?:: exit_code=|\s+\{.*"exit_code": ?)(-?\d+)`)
	progressLine  = regexp.MustCompile(`upgrade progress\s+\{`)
	switchingLine = regexp.MustCompile(`updating EFI variables|writing \S*grub\.cfg to disk`)
)

const (
	// firstLine is machined's first in each boot.
	firstLine = "machined logger initialized"
	// A service's log holds about 1 MiB, colour codes included, so one that is shorter than this has lost nothing.
	shortLogBytes = 512 << 10
)

// Installs is what a node's logs show of the Install calls of this boot, whoever made them.
type Installs struct {
	// Written are those that made another entry the one to boot, oldest first.
	// Each takes the entry that is not the default, so a second overwrites the running one.
	Written []Written
	// Running means that an installer is at work. It outlives its caller.
	Running bool
	// Unfinished means that the last one has no result. Unless it is Running, it is about to start or never will.
	Unfinished bool
	// Complete means that the logs reach back to the boot.
	Complete bool

	// lastFailed means that the last one ended with an error.
	lastFailed bool
}

// Written is an install that changed what the node boots next.
type Written struct {
	// image is empty if the log has lost the name.
	image string
	// failed means that the installer failed after it had switched the entry.
	failed bool
}

// Is reports whether this is a good install of the image that a pull has pinned, from any registry.
func (w Written) Is(pinned string) bool {
	_, digest, _ := strings.Cut(pinned, "@")

	return !w.failed && (w.image == pinned || digest != "" && strings.HasSuffix(w.image, "@"+digest))
}

func (w Written) String() string {
	name := w.image
	if name == "" {
		name = "an image whose name its log has lost"
	}
	if w.failed {
		name += " (whose installer then failed)"
	}
	return name
}

// Installs reads what has been installed since the node booted. Before Talos 1.13 that is nothing, since an upgrade ends the boot.
func (c *Client) Installs(ctx context.Context) (Installs, error) {
	if separately, err := c.InstallsSeparately(ctx); err != nil || !separately {
		return Installs{Complete: err == nil}, err
	}

	// Before the log: Talos logs the result first, and then drops this.
	_, err := apid.Spec(ctx, c.conn, runtime.NamespaceName, runtime.ServicePIDType, "installer")
	if err != nil && !apid.IsNotFound(err) && talosx.FailureOf(err) != talosx.Unsupported {
		return Installs{}, fmt.Errorf("look for a running installer: %w", err)
	}
	running := err == nil

	installs, err := c.loggedInstalls(ctx)
	installs.Running = running
	return installs, err
}

func (c *Client) loggedInstalls(ctx context.Context) (Installs, error) {
	lines, err := c.wholeLog(ctx, "machined")
	if err != nil {
		return Installs{}, err
	}

	installs := installsIn(lines)
	if installs.Complete || len(lines) < talosx.MaxLogLines && len(strings.Join(lines, "\n")) < shortLogBytes {
		installs.Complete = true
		return installs, nil
	}

	// Every API call adds to machined's log, so it rolls over. Talos 1.13 alone copies these lines to the kernel's, which lasts longer.
	if newer, err := c.runsMinorAtLeast(ctx, 14); err != nil || newer {
		return installs, err
	}
	if lines, err = c.wholeLog(ctx, talosx.KernelLog); err != nil {
		return Installs{}, err
	}

	copied := installsIn(lines)
	if len(copied.Written) >= len(installs.Written) && !slices.ContainsFunc(installs.Written, func(w Written) bool { return w.failed }) {
		installs.Written = copied.Written
	}
	installs.Complete = copied.Complete
	return installs, nil
}

func (c *Client) wholeLog(ctx context.Context, service string) ([]string, error) {
	log, err := c.Reader().Logs(ctx, talosx.LogRequest{Service: service, Lines: talosx.MaxLogLines})
	if err == nil && log.Truncated {
		return nil, apid.Errorf(apid.Other, nil, "the %s log of %s broke off", service, c.conn)
	}
	return log.Lines, err
}

func installsIn(lines []string) (installs Installs) {
	var (
		image    string
		switched bool
	)
	for _, line := range lines {
		if progressLine.MatchString(line) { // the installer's own words
			switched = switched || switchingLine.MatchString(line)
			continue
		}
		if match := startedLine.FindStringSubmatch(line); match != nil {
			image, switched, installs.Unfinished, installs.lastFailed = match[1], false, true, false
		} else if match := resultLine.FindStringSubmatch(line); match != nil {
			if installs.lastFailed = match[1] != "0"; switched || !installs.lastFailed {
				installs.Written = append(installs.Written, Written{image: image, failed: installs.lastFailed})
			}
			image, switched, installs.Unfinished = "", false, false
		}
		installs.Complete = installs.Complete || strings.Contains(line, firstLine)
	}
	return installs
}

// Installed reports whether the last Install of this boot was of image, and succeeded.
func (c *Client) Installed(ctx context.Context, image string) (bool, error) {
	installs, err := c.Installs(ctx)
	if err != nil || installs.Unfinished || installs.lastFailed || len(installs.Written) == 0 {
		return false, err
	}
	return installs.Written[len(installs.Written)-1].Is(image), nil
}
