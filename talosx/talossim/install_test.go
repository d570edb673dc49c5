package talossim_test

import (
	"bytes"
	"crypto/tls"
	"net/http"
	"strings"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	machinetype "github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"

	"talos-manager/talosx/talossim"
)

func named(hostname string) string { return "machine: {network: {hostname: " + hostname + "}}" }

func TestABlankNodeInstallsItsImageAndJoins(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	image := "machine: {install: {image: 'factory.talos.dev/metal-installer/" + strings.Repeat("ab", 32) + ":v1.12.11'}}"
	static := "machine: {network: {interfaces: [{interface: eth0, addresses: [" + vacant + "/24]}]}}"
	assert.Equal(t, noReboot, l.apply(l.blank, auto, l.generate(l.bundle(), machinetype.TypeWorker, named("new"), image, static)).Mode)
	l.eventually("Ready", func() bool { return l.readiness()["new"] })
	assert.Equal(t, "v1.12.11", l.blank.Version())
	assert.Equal(t, []string{vacant}, l.members(cp1)["new"])
	assert.Len(t, l.ids(l.admin(vacant), "runtime", "ExtensionStatuses.runtime"), 1)
	assert.Equal(t, "v1.34.1", l.cluster.Kubernetes().Nodes()[4].KubeletVersion)
	assert.Zero(t, l.cluster.MostDown())

	l.blank.Reset()
	assert.Equal(t, blank, l.blank.Address(), "the static address is lost")
	require.NoError(t, l.blank.MoveOnConfigure(vacant))
	l.apply(l.blank, auto, l.generate(l.bundle(), machinetype.TypeWorker, named("again")))
	l.eventually("Ready", func() bool { return l.readiness()["again"] })
	assert.Equal(t, "v1.12.11", l.blank.Version(), "an installed node ignores the image")
	assert.Equal(t, vacant, l.blank.Address())
}

func TestAMissingDiskSendsTheNodeBackToMaintenance(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	before := l.certificate(blank).AuthorityKeyId
	l.apply(l.blank, auto, l.generate(l.bundle(), machinetype.TypeWorker, "machine: {install: {disk: /dev/sdz}}"))
	l.eventually("rebooted", func() bool {
		raw, err := l.Dial(t.Context(), "tcp", blank+":50000")
		if err != nil {
			return false
		}
		defer raw.Close()
		secured := tls.Client(raw, unverified())

		return secured.HandshakeContext(t.Context()) == nil && !bytes.Equal(before, secured.ConnectionState().PeerCertificates[0].AuthorityKeyId)
	})
	assert.Nil(t, l.blank.MachineConfig())
	assert.Empty(t, l.ids(l.insecure(blank), "runtime", "SystemDisks.block"))
}

func TestANewControlPlaneIsALearnerFirst(t *testing.T) {
	t.Parallel()
	l := newTrio(t, "")
	l.cluster.SetKubernetesDown(true) // holds it up between joining and promotion
	l.apply(l.blank, auto, l.generate(l.bundle(), machinetype.TypeControlPlane, named("new")))
	l.eventually("a learner", func() bool { return l.etcdMembers(cp1)["new"].GetIsLearner() })
	assert.Equal(t, "booting", l.stage(blank))

	l.cluster.SetKubernetesDown(false)
	l.eventually("a voter", func() bool { return !l.etcdMembers(cp1)["new"].GetIsLearner() })
	assert.True(t, l.readiness()["new"])
	assert.Empty(t, l.Violations())
}

func TestNewSecretsFoundACluster(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, talossim.Config{})
	plane, worker := l.addNode(talossim.NodeSpec{Address: cp1, Disks: oneDisk}), l.addNode(talossim.NodeSpec{Address: worker1, Disks: oneDisk})
	bundle, err := secrets.NewBundle(secrets.NewClock(), config.TalosVersion1_6)
	require.NoError(t, err)
	l.apply(worker, auto, l.generate(bundle, machinetype.TypeWorker, named("w")))
	l.eventually("installed", func() bool { return worker.MachineConfig() != nil })
	assert.False(t, l.answers(worker1+":50000"), "nobody can sign its certificate")

	l.apply(plane, auto, l.generate(bundle, machinetype.TypeControlPlane, named("c"), "cluster: {network: {cni: {name: none}}}"))
	l.eventually("both are members", func() bool { return worker.Cluster() != nil })
	require.Equal(t, []*talossim.Cluster{plane.Cluster()}, l.Clusters())
	l.cluster = plane.Cluster()
	assert.Equal(t, "booting", l.stage(cp1))
	assert.False(t, l.answers(cp1+":6443"))

	c := l.admin(cp1)
	l.eventually("bootstrapped", func() bool { return c.Bootstrap(t.Context(), &machine.BootstrapRequest{}) == nil })
	assertStatus(t, c.Bootstrap(t.Context(), &machine.BootstrapRequest{}), codes.AlreadyExists, "etcd data directory is not empty")
	l.eventually("registered", func() bool { return len(l.readiness()) == 2 })
	assert.Equal(t, map[string]bool{"c": false, "w": false}, l.readiness())
	l.cluster.InstallCNI()
	assert.Equal(t, map[string]bool{"c": true, "w": true}, l.readiness())

	kubeconfig, err := c.Kubeconfig(t.Context())
	require.NoError(t, err)
	cfg, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	require.NoError(t, err)
	assert.Equal(t, bundle.Certs.K8s.Crt, cfg.CAData)
	cfg.Dial, cfg.Proxy = l.Dial, http.ProxyURL(nil)
	version, err := discovery.NewDiscoveryClientForConfigOrDie(cfg).ServerVersion()
	require.NoError(t, err)
	assert.Equal(t, "v1.34.1", version.GitVersion)
	assert.Empty(t, l.Violations())
}
