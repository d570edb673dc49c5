// Package demo builds the simulated fleets behind the demo and lab commands, in their process.
// It is the only part of the program that imports a simulator.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/pocketbase/pocketbase/core"

	"talos-manager/jobs"
	"talos-manager/talosx/talossim"
)

// Notice is the banner of the demo's pages.
const Notice = "This is a demo. Every machine is simulated, and nothing is kept."

// pace is the length of one phase of a boot: slow enough to watch, and quick enough to wait for.
const pace = 2 * time.Second

// Demo is a running simulated fleet, and the directory of the server that manages it.
type Demo struct {
	dir          string
	password     string
	fleet        *talossim.Fleet
	talosconfigs map[string][]byte // by cluster name

	stopRunner context.CancelFunc
	running    sync.WaitGroup
}

// Summary is the content of demo.json.
type Summary struct {
	URL      string `json:"url"`
	Password string `json:"password"`
	Users    Users  `json:"users"`
	Spare    Spare  `json:"spare"`
}

// Spare is the network and the cluster that are left for the newcomer to add.
type Spare struct {
	CIDR        netip.Prefix `json:"cidr"`
	Talosconfig string       `json:"talosconfig"` // a path
	Context     string       `json:"context"`
}

// Start takes over dir, which must be empty or an earlier demo's, and boots the fleet.
func Start(dir string) (*Demo, error) {
	if err := resetDir(dir); err != nil {
		return nil, err
	}
	d := &Demo{
		dir:          dir,
		password:     strings.ToLower(rand.Text()[:16]),
		fleet:        talossim.New(talossim.Config{Pace: pace}),
		stopRunner:   func() {},
		talosconfigs: map[string][]byte{},
	}
	for _, place := range append([]location{spare}, preloaded...) {
		talosconfig, err := place.boot(d.fleet)
		if err != nil {
			d.Close()
			return nil, err
		}
		d.talosconfigs[place.cluster] = talosconfig
	}
	return d, nil
}

// DataDir is where the demo's server keeps its database.
func (d *Demo) DataDir() string { return filepath.Join(d.dir, dataDir) }

// Jobs confines a server to the simulator. Its key is not saved, since the
// simulated clusters end with the process. Cron is off, so that a newcomer's own
// scan is the one that finds the machines.
func (d *Demo) Jobs() jobs.Config {
	return jobs.Config{
		Dial:         d.fleet.Dial,
		Lookup:       d.fleet.Lookup,
		AllowTargets: []netip.Prefix{loopback},
		ScanCron:     "off",
		SyncCron:     "off",
		Key:          rand.Text() + rand.Text(),
	}
}

// DisableMail keeps app from sending mail, as it would for a password reset.
func DisableMail(app core.App) {
	app.OnMailerSend().BindFunc(func(*core.MailerEvent) error { return errors.New("the demo sends no mail") })
}

// Publish writes the spare cluster's talosconfig, and then demo.json.
func (d *Demo) Publish(url string) (Summary, error) {
	summary := Summary{
		URL:      url,
		Password: d.password,
		Users:    users,
		Spare:    Spare{CIDR: spare.prefix, Talosconfig: filepath.Join(d.dir, talosconfigFile), Context: spare.cluster},
	}
	if err := os.WriteFile(summary.Spare.Talosconfig, d.talosconfigs[spare.cluster], 0o600); err != nil {
		return Summary{}, err
	}
	return summary, writeSummary(filepath.Join(d.dir, summaryFile), summary)
}

// Close stops the runner and the fleet, and removes demo.json.
func (d *Demo) Close() {
	_ = os.Remove(filepath.Join(d.dir, summaryFile)) // It may not be written yet.
	d.stopRunner()
	d.running.Wait()
	d.fleet.Close()
}
