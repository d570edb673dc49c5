package kubeops_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/kubex/kubeops"
	"talos-manager/kubex/kubesim"
)

const ownerAnnotation = "talos-manager/cordoned-by"

// suite holds for the simulator and for a real API server alike.
var suite = map[string]func(*testing.T, *site){
	"only-its-owner-lifts-a-cordon":        onlyItsOwnerLiftsACordon,
	"an-earlier-cordon-is-kept":            anEarlierCordonIsKept,
	"a-missing-node-is-no-error":           aMissingNodeIsNoError,
	"the-forecast-names-blockers":          theForecastNamesBlockers,
	"a-drain-evicts-what-can-move":         aDrainEvictsWhatCanMove,
	"a-budget-blocks-a-drain":              aBudgetBlocksADrain,
	"a-drain-goes-on-when-a-budget-allows": aDrainGoesOnWhenABudgetAllows,
	"several-budgets-fail-a-drain":         severalBudgetsFailADrain,
	"bare-pods-need-permission":            barePodsNeedPermission,
	"any-cordon-can-be-lifted":             anyCordonCanBeLifted,
	"custom-resources-are-listed":          customResourcesAreListed,
	"built-in-resources-are-listed":        builtInResourcesAreListed,
	"a-misspelt-list-is-not-empty":         aMisspeltListIsNotEmpty,
	"bootstrap-keeps-the-inventory":        bootstrapKeepsTheInventory,
	"apply-reports-what-changed":           applyReportsWhatChanged,
	"deprecated-apis-are-reported":         deprecatedAPIsAreReported,
	"a-job-runs-until-it-succeeds":         aJobRunsUntilItSucceeds,
}

func runSuite(t *testing.T, b backend) {
	t.Helper()

	for name, test := range suite {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t, b, name))
		})
	}
}

func TestAgainstTheSimulator(t *testing.T) {
	t.Parallel()

	api := kubesim.New("v1.34.3")
	runSuite(t, simulated(t, api, api))
}

func onlyItsOwnerLiftsACordon(t *testing.T, s *site) {
	require.NoError(t, s.client.Cordon(t.Context(), s.name, "first"))
	cordoned := s.node()
	assert.True(t, cordoned.Spec.Unschedulable)
	assert.Equal(t, "first", cordoned.Annotations[ownerAnnotation])

	require.NoError(t, s.client.Cordon(t.Context(), s.name, "first"))
	require.NoError(t, s.client.Cordon(t.Context(), s.name, "second"))
	require.NoError(t, s.client.Uncordon(t.Context(), s.name, "second"))
	assert.Equal(t, cordoned.ResourceVersion, s.node().ResourceVersion)

	require.NoError(t, s.client.Uncordon(t.Context(), s.name, "first"))
	assert.False(t, s.node().Spec.Unschedulable)
	assert.NotContains(t, s.node().Annotations, ownerAnnotation)
}

func anEarlierCordonIsKept(t *testing.T, s *site) {
	s.name += "-by-hand"
	s.putNode(t, kubesim.Node{Name: s.name, Ready: true, Cordoned: true})

	require.NoError(t, s.client.Cordon(t.Context(), s.name, "ours"))
	require.NoError(t, s.client.Uncordon(t.Context(), s.name, "ours"))
	require.ErrorContains(t, s.client.Uncordon(t.Context(), s.name, ""), "needs an owner")
	assert.True(t, s.node().Spec.Unschedulable)
	assert.Empty(t, s.node().Annotations)
}

func anyCordonCanBeLifted(t *testing.T, s *site) {
	check := func(wantOwner string, wantCordoned bool) {
		t.Helper()
		owner, cordoned, err := s.client.CordonOwner(t.Context(), s.name)
		require.NoError(t, err)
		assert.Equal(t, wantOwner, owner)
		assert.Equal(t, wantCordoned, cordoned)
	}
	require.NoError(t, s.client.Cordon(t.Context(), s.name, "first"))
	check("first", true)
	require.NoError(t, s.client.LiftCordon(t.Context(), s.name))
	check("", false)
	assert.Empty(t, s.node().Annotations)

	s.name += "-by-hand"
	s.putNode(t, kubesim.Node{Name: s.name, Ready: true, Cordoned: true})
	check("", true)
	require.NoError(t, s.client.LiftCordon(t.Context(), s.name))
	check("", false)
}

func aMissingNodeIsNoError(t *testing.T, s *site) {
	s.pod("bare", "", "")
	require.NoError(t, s.client.DeleteNode(t.Context(), s.name))
	code, _ := s.Do(t, http.MethodGet, "/api/v1/nodes/"+s.name, nil)
	require.Equal(t, http.StatusNotFound, code)

	assert.NoError(t, s.client.DeleteNode(t.Context(), s.name))
	assert.NoError(t, s.client.Cordon(t.Context(), s.name, "ours"))
	assert.NoError(t, s.client.Uncordon(t.Context(), s.name, "ours"))
	assert.NoError(t, s.client.Drain(t.Context(), s.name, kubeops.DrainOptions{}))
	blockers, err := s.client.Forecast(t.Context(), s.name)
	assert.NoError(t, err)
	assert.Empty(t, blockers)
}

// addHarmlessPods adds pods that block no drain, of which "agent" and "static" stay.
func addHarmlessPods(s *site) {
	s.pod("web", "ReplicaSet", "")
	s.budget("web", "web", 1)
	s.pod("finished", "", "Succeeded")
	s.pod("pending", "ReplicaSet", "Pending")
	s.pod("agent", "DaemonSet", "")
	s.pod("static", "Mirror", "")
	for _, app := range []string{"finished", "pending", "agent", "static"} {
		s.budget(app, app, 0)
	}
}

func theForecastNamesBlockers(t *testing.T, s *site) {
	addHarmlessPods(s)
	s.pod("bare", "", "")
	s.pod("db", "StatefulSet", "")
	s.budget("primary", "db", 0)
	s.pod("twice", "ReplicaSet", "")
	s.budget("one", "twice", 1)
	s.budget("two", "twice", 1)
	s.putPod(t, kubesim.Pod{Namespace: s.name, Name: "bare-elsewhere", Node: "another"})
	before := s.pods()

	blockers, err := s.client.Forecast(t.Context(), s.name)
	require.NoError(t, err)

	var got []string
	for _, blocker := range blockers {
		got = append(got, strings.ReplaceAll(blocker.Budget+"|"+blocker.String(), s.name, "ns"))
	}
	assert.Equal(t, []string{
		"|pod ns/bare is a bare pod: it has no controller, so nothing would recreate it",
		"ns/primary|pod ns/db is under the disruption budget ns/primary, which allows no disruption",
		"ns/one, ns/two|pod ns/twice is under several disruption budgets (ns/one, ns/two), and Kubernetes evicts no such pod",
	}, got)
	assert.Equal(t, before, s.pods())
}

func aDrainEvictsWhatCanMove(t *testing.T, s *site) {
	addHarmlessPods(s)

	var progress []string
	require.NoError(t, s.client.Drain(t.Context(), s.name, kubeops.DrainOptions{
		Timeout: time.Minute, Progress: func(message string) { progress = append(progress, message) },
	}))
	assert.Equal(t, []string{"agent", "static"}, s.pods())
	assert.Contains(t, progress, "Evicted "+s.name+"/web")
	assert.NoError(t, s.client.Drain(t.Context(), s.name, kubeops.DrainOptions{}), "a second drain")
}

func aBudgetBlocksADrain(t *testing.T, s *site) {
	s.pod("db", "StatefulSet", "")
	s.budget("primary", "db", 0)

	err := s.client.Drain(t.Context(), s.name, kubeops.DrainOptions{Timeout: 500 * time.Millisecond, EvictBarePods: true})
	require.ErrorContains(t, err, "not finished after 500ms")
	assert.ErrorContains(t, err, "pod "+s.name+"/db is under the disruption budget "+s.name+"/primary")
	assert.Equal(t, []string{"db"}, s.pods())
}

func aDrainGoesOnWhenABudgetAllows(t *testing.T, s *site) {
	s.pod("db", "StatefulSet", "")
	s.budget("primary", "db", 0)

	require.NoError(t, s.client.Drain(t.Context(), s.name, kubeops.DrainOptions{Timeout: time.Minute, Progress: func(message string) {
		if strings.HasPrefix(message, "Waiting: pod "+s.name+"/db") {
			s.budget("primary", "db", 1)
		}
	}}))
	assert.Empty(t, s.pods())
}

func severalBudgetsFailADrain(t *testing.T, s *site) {
	s.pod("twice", "ReplicaSet", "")
	s.budget("one", "twice", 1)
	s.budget("two", "twice", 1)

	err := s.client.Drain(t.Context(), s.name, kubeops.DrainOptions{Timeout: time.Minute})
	require.ErrorContains(t, err, "more than one PodDisruptionBudget")
	assert.ErrorContains(t, err, s.name+"/one, "+s.name+"/two")
	assert.Equal(t, []string{"twice"}, s.pods())
}

func barePodsNeedPermission(t *testing.T, s *site) {
	s.pod("bare", "", "")
	s.pod("web", "ReplicaSet", "")

	require.ErrorContains(t, s.client.Drain(t.Context(), s.name, kubeops.DrainOptions{}), "pod "+s.name+"/bare is a bare pod")
	assert.Equal(t, []string{"bare", "web"}, s.pods())

	require.NoError(t, s.client.Drain(t.Context(), s.name, kubeops.DrainOptions{Timeout: time.Minute, EvictBarePods: true}))
	assert.Empty(t, s.pods())
}
