//go:build linux

package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	clientconfig "github.com/siderolabs/talos/pkg/machinery/client/config"
	_ "modernc.org/sqlite" // the server's own driver

	"talos-manager/tests/internal/binary"
)

// A fleet grows by clusters. Each brings a network, a user and this much.
const (
	nodesPerCluster  = 20
	sharesPerCluster = 10
	// minClusters gives each share of a network or cluster a user of its own.
	minClusters = 20

	// never is a schedule that only the benchmark fires.
	never   = "0 0 30 2 *"
	scanJob = "scan-networks"
	syncJob = "sync-clusters"
)

// fleet is a server that knows a lab's networks and clusters, and shares them among its users.
type fleet struct {
	*server
	lab       *binary.Lab
	superuser client
	// users[0] has a share of everything; the others have about eight each.
	users []string
}

func (b bench) startFleet(ctx context.Context, clusters int) (_ *fleet, err error) {
	if clusters < minClusters {
		return nil, fmt.Errorf("a fleet has at least %d clusters", minClusters)
	}
	fmt.Printf("\n%d machines, %d clusters, as many networks and users, %d shares\n", clusters*nodesPerCluster, clusters, clusters*sharesPerCluster)
	f := &fleet{}
	if f.lab, err = b.startLab("--clusters", strconv.Itoa(clusters), "--nodes", strconv.Itoa(nodesPerCluster)); err != nil {
		return nil, err
	}
	if f.server, err = b.startServer(ctx, f.lab.AllowTargets, "--scan-cron", never, "--sync-cron", never); err != nil {
		f.lab.Stop()
		return nil, err
	}
	if _, err := timed("set up", func() error { return f.populate(ctx, b.program) }); err != nil {
		f.stop()
		return nil, err
	}
	return f, nil
}

func (f *fleet) stop() {
	f.Stop()
	f.lab.Stop()
}

func (f *fleet) populate(ctx context.Context, program binary.Program) (err error) {
	if output, err := program.Command(f.dir, "superuser", "upsert", adminEmail, password).CombinedOutput(); err != nil {
		return fmt.Errorf("create a superuser: %w: %s", err, output)
	}
	if f.superuser, err = f.signIn(ctx, "_superusers", adminEmail, password); err != nil {
		return err
	}
	if err := f.addUsers(ctx); err != nil {
		return err
	}
	talosconfig, err := clientconfig.Open(f.lab.Talosconfig)
	if err != nil {
		return err
	}
	for i, name := range f.lab.Clusters {
		own, err := (&clientconfig.Config{Context: name, Contexts: map[string]*clientconfig.Context{name: talosconfig.Contexts[name]}}).Bytes()
		if err != nil {
			return err
		}
		if err := errors.Join(
			f.addShared(ctx, "network", record{"name": name, "cidr": f.lab.Networks[i]}, 2*i),
			f.addShared(ctx, "cluster", record{"name": name, "talosconfig": string(own)}, 2*i+1),
		); err != nil {
			return err
		}
	}
	return nil
}

// addUsers writes to the database, since hashing a password for each would take half a minute.
func (f *fleet) addUsers(ctx context.Context) error {
	for i := range f.lab.Clusters {
		f.users = append(f.users, fmt.Sprintf("user%011d", i))
	}
	return f.execSQL(ctx, `
		WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?)
		INSERT INTO users (id, name, email, password, tokenKey, role, created, updated)
		SELECT format('user%011d', i), 'User ' || i, 'user' || i || '@example.com', password, hex(randomblob(25)), 'member', created, updated
		FROM n, (SELECT * FROM users LIMIT 1)`, len(f.users))
}

// addShared creates the nth network or cluster, and shares it with the first user and four others.
func (f *fleet) addShared(ctx context.Context, kind string, fields record, n int) error {
	id, err := f.create(ctx, kind+"s", fields)
	others := f.users[1:]
	for i := 0; err == nil && i < sharesPerCluster/2; i++ {
		user := f.users[0]
		if i > 0 {
			user = others[(4*n+i)%len(others)]
		}
		_, err = f.create(ctx, "shares", record{kind: id, "user": user, "level": []string{"viewer", "editor"}[i%2]})
	}
	return err
}

func (f *fleet) execSQL(ctx context.Context, statement string, args ...any) error {
	db, err := sql.Open("sqlite", filepath.Join(f.dir, "pb_data", "data.db")+"?_pragma=busy_timeout(10000)")
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, statement, args...)
	return errors.Join(err, db.Close())
}

// as returns a user's client.
func (f *fleet) as(ctx context.Context, user string) (client, error) {
	var session struct{ Token string }
	err := f.superuser.post(ctx, "/api/collections/users/impersonate/"+user, nil, &session)
	return client{url: f.url, token: session.Token}, err
}

// fire triggers jobs of the schedule together, and waits until each has run on every target without failure.
func (f *fleet) fire(ctx context.Context, jobs ...string) error {
	const ended = "state = 'done' || state = 'failed'"
	before, err := f.superuser.count(ctx, "runs", ended)
	for _, job := range jobs {
		err = errors.Join(err, f.superuser.post(ctx, "/api/crons/"+job, nil, nil))
	}
	for now := before; err == nil && now < before+len(jobs)*len(f.lab.Clusters); {
		time.Sleep(100 * time.Millisecond)
		now, err = f.superuser.count(ctx, "runs", ended)
	}
	if err != nil {
		return err
	}
	var failed struct{ Items []struct{ Error string } }
	if err := f.get(ctx, "/api/collections/runs/records?perPage=1&filter=state%3D'failed'", &failed); err != nil || len(failed.Items) == 0 {
		return err
	}
	return fmt.Errorf("a run failed: %s", failed.Items[0].Error)
}

// checkWhole requires that every node has one record, in its network and Ready.
func (f *fleet) checkWhole(ctx context.Context) error {
	want := len(f.lab.Clusters) * nodesPerCluster
	for _, filter := range []string{"", "status = 'ready' && lifecycle = 'provisioned' && network != ''"} {
		got, err := f.count(ctx, "machines", filter)
		if err != nil {
			return err
		}
		if got != want {
			return fmt.Errorf("%d machines match %q, and the lab has %d", got, filter, want)
		}
	}
	return nil
}
