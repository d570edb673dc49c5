package kubeops_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"talos-manager/kubex/kubeops"
	"talos-manager/kubex/kubesim"
)

func repair(namespace string) kubeops.Job {
	return kubeops.Job{Name: "repair", Node: "worker-1", Timeout: time.Minute, Manifest: `
apiVersion: batch/v1
kind: Job
metadata: {generateName: ignored-, namespace: ` + namespace + `}
spec:
  ttlSecondsAfterFinished: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: registry.example/repair, env: [{name: MODE, value: full}, {name: TALOS_MANAGER_NODE, value: stale}]}
`}
}

// aJobRunsUntilItSucceeds is the suite's only test of Jobs, because the simulator ends all of them together.
func aJobRunsUntilItSucceeds(t *testing.T, s *site) {
	stored := func() (job batchv1.Job) {
		s.get("/apis/batch/v1/namespaces/"+s.name+"/jobs/repair", &job)

		return job
	}
	endingWith := func(failure string) kubeops.Job {
		run := repair(s.name)
		run.Progress = func(message string) {
			if !strings.HasSuffix(message, "is complete") {
				s.endJob(t, s.name, "repair", failure)
			}
		}

		return run
	}

	impatient := repair(s.name)
	impatient.Timeout = 50 * time.Millisecond
	require.ErrorContains(t, s.client.RunJob(t.Context(), impatient), "has not finished after 50ms, and was left running; it has no pod")
	first := stored()
	assert.Equal(t, []corev1.EnvVar{{Name: "TALOS_MANAGER_NODE", Value: "worker-1"}, {Name: "MODE", Value: "full"}}, first.Spec.Template.Spec.Containers[0].Env)
	assert.EqualValues(t, 3600, *first.Spec.TTLSecondsAfterFinished)

	err := s.client.RunJob(t.Context(), endingWith("too many tries"))
	require.EqualError(t, err, "the Job "+s.name+"/repair failed: too many tries (BackoffLimitExceeded); pod "+
		s.name+"/repair-0 has the container main, which exited with code 1 (Error)")
	assert.Equal(t, first.UID, stored().UID, "a running Job is joined")

	require.NoError(t, s.client.RunJob(t.Context(), endingWith("")))
	second := stored()
	assert.NotEqual(t, first.UID, second.UID, "a failed Job is replaced")

	require.NoError(t, s.client.RunJob(t.Context(), repair(s.name)))
	assert.Equal(t, second, stored(), "a complete Job does not run again")
}

func TestAnyTextNamesAJob(t *testing.T) {
	t.Parallel()

	api := kubesim.New("v1.34.3")
	s := newSite(t, simulated(t, api, api), "one")
	api.HoldJobs(false)

	long := strings.Repeat("Node.example/", 9)
	for _, name := range []string{long + "1", long + "2", long + "1", "é"} {
		run := repair("one")
		run.Name = name
		require.NoError(t, s.client.RunJob(t.Context(), run))
	}
	require.Len(t, api.Writes(), 3)
	for _, write := range api.Writes() {
		assert.Regexp(t, `^create Job one/[a-z][a-z0-9-]{0,61}[a-z0-9]$`, write)
	}
}

func TestAJobOutlastsLostReplies(t *testing.T) {
	t.Parallel()

	var reads atomic.Int32
	api := kubesim.New("v1.34.3")
	s := intercepted(t, api, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			api.ServeHTTP(w, r)
			panic(http.ErrAbortHandler)
		}
		away := reads.Add(1) == 3 // the first read of the wait
		if away {
			w.WriteHeader(http.StatusBadGateway)
		}

		return away
	})
	api.HoldJobs(false)

	require.ErrorContains(t, s.client.RunJob(t.Context(), repair("one")), "start the Job one/repair")
	require.NoError(t, s.client.RunJob(t.Context(), repair("one")))
	assert.Equal(t, []string{"create Job one/repair"}, api.Writes())
}

func TestADeletedJobIsNoSuccess(t *testing.T) {
	t.Parallel()

	api, run := kubesim.New("v1.34.3"), repair("one")
	run.Progress = func(string) { api.DeleteObject("batch/v1", "jobs", "one", "repair") }

	assert.ErrorContains(t, newSite(t, simulated(t, api, api), "one").client.RunJob(t.Context(), run), "was deleted before its result was seen")
}
