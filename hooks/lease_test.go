package hooks_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestASilentRunnerLosesItsLease(t *testing.T) {
	t.Parallel()
	d := deskOn(newAppWith(t, 200*time.Millisecond))
	id := d.approved(d.request(d.editor, "apply_config", "", nil).id())

	asked := time.Now()
	lease := d.operator.act(id, "lease", nil).ok()["lease"]
	require.Eventually(t, func() bool { return d.operator.act(id, "lease", nil).status == http.StatusOK }, time.Minute, 40*time.Millisecond)
	require.Greater(t, time.Since(asked), 200*time.Millisecond)
	d.operator.act(id, "start", object{"lease": lease, "plan": planOf("one")}).is(http.StatusConflict)
}
