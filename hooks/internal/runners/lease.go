package runners

import (
	"cmp"
	"time"
)

// LeaseTerm is how long a lease lasts without being renewed.
func (r *Roster) LeaseTerm() time.Duration { return r.term }

// NoteRenewal records that a runner has taken or renewed the cluster's lease.
func (r *Roster) NoteRenewal(clusterID, runner string) {
	r.mu.Lock()
	defer r.mu.Unlock()

	c := r.cluster(clusterID)
	c.renewed, c.holder, c.gaveUp = time.Now(), runner, false
}

// LeaseExpired reports whether a term has passed, on the monotonic clock, since the cluster's lease was
// renewed. After a restart every stored lease gets a whole term, since its runner may still be at work.
func (r *Roster) LeaseExpired(clusterID string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()

	return !within(cmp.Or(r.cluster(clusterID).renewed, r.started), r.term)
}

// AtWork reports whether a runner that has not given up renewed the cluster's lease within its term.
// It does not ask whether the lease is still held, since a worker releases it between any two steps.
func (r *Roster) AtWork(clusterID string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()

	c := r.clusters[clusterID]
	return c != nil && r.atWork(c)
}

func (r *Roster) atWork(c *cluster) bool { return !c.gaveUp && within(c.renewed, r.term) }
