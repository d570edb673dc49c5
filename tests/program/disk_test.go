//go:build linux

package program_test

import (
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"talos-manager/tests/internal/binary"
	"talos-manager/tests/internal/datadir"
)

const diskMessage = "disk is full or failing"

// A limit on the size of files needs no mount. SQLite sees an I/O error where a disk would say that it is full.
func TestAFullDiskLosesNothingAndIsReported(t *testing.T) {
	t.Parallel()
	p := newPlant(t, t.TempDir())
	limit := func(bytes uint64) {
		require.NoError(t, unix.Prlimit(p.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}

	p.outlastFullDisk(func() { limit(0) }, func() { limit(unix.RLIM_INFINITY) })
}

// outlastFullDisk fills the disk in the middle of a scan and a sync, and frees it without a restart.
func (p *plant) outlastFullDisk(fill, free func()) {
	t := p.t
	p.requireCaughtUp()
	machines := p.user.list("machines")

	p.stir()
	release := p.holdNodes()
	var runs []string
	for _, path := range []string{p.scanPath(), p.syncPath()} {
		runs = append(runs, p.user.post("/api/talos/"+path, nil).text("id"))
	}
	fill()
	saved := p.writeUntilRefused()
	release()

	for _, path := range []string{p.scanPath(), p.syncPath()} {
		for range 2 { // the first call may join the run; the second cannot start one
			status, answer := p.user.request(http.MethodPost, "/api/talos/"+path+"?wait=true", nil)
			assert.Equal(t, http.StatusInsufficientStorage, status, "%s", answer)
			assert.Contains(t, string(answer), diskMessage)
		}
	}
	assert.Equal(t, machines, p.admin().list("machines"), "signing in and reading go on")
	assert.Equal(t, []string{saved}, column(p.user.list("networks"), "description"))

	free()
	for deadline := time.Now().Add(binary.Patience); slices.Contains(column(p.user.list("runs"), "state"), "running"); time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "a run never ended")
	}
	for _, id := range runs {
		assert.Contains(t, p.user.get("/api/collections/runs/records/"+id).text("error"), diskMessage)
	}
	p.requireCaughtUp()
	require.Equal(t, 0, p.Stop(), p.Stderr())
	datadir.Inspect(t, p.dataDir(), func(db datadir.Database) {
		db.RequireSound()
		assert.Equal(t, []string{saved}, db.Column("SELECT description FROM networks"))
	})
}

// writeUntilRefused uses up the room that is left inside the files, and returns the last text that was saved.
func (p *plant) writeUntilRefused() (saved string) {
	for i := 0; ; i++ {
		require.Less(p.t, i, 1000, "the disk never filled")
		status, answer := p.describeNetwork(strconv.Itoa(i))
		if status != http.StatusOK {
			require.Equal(p.t, http.StatusInsufficientStorage, status, "%s", answer)
			require.Contains(p.t, string(answer), diskMessage)
			return saved
		}
		saved = strconv.Itoa(i)
	}
}
