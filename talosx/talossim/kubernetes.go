package talossim

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"

	"talos-manager/kubex/kubesim"
)

const unauthorized = `{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure",` +
	`"message":"Unauthorized","reason":"Unauthorized","code":401}`

const kubeconfigFormat = `apiVersion: v1
kind: Config
clusters:
- name: %[1]q
  cluster:
    server: %[3]s
    certificate-authority-data: %[4]s
users:
- name: %[2]q
  user:
    client-certificate-data: %[5]s
    client-key-data: %[6]s
contexts:
- context:
    cluster: %[1]q
    namespace: default
    user: %[2]q
  name: %[2]q
current-context: %[2]q
`

const (
	pacesUnlabelled = 3

	// The checks that fail while an API server starts, and while it cannot use etcd.
	startingCheck = "poststarthook/rbac/bootstrap-roles"
	etcdCheck     = "etcd"
)

type connKey struct{}

func (f *Fleet) newKubernetesServer() *http.Server {
	return &http.Server{
		Handler:           http.HandlerFunc(f.serveKubernetes),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0), // failed handshakes are what tests are after
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			if secured, ok := c.(*tls.Conn); ok {
				c = secured.NetConn()
			}

			return context.WithValue(ctx, connKey{}, c)
		},
	}
}

func (f *Fleet) serveKubernetes(w http.ResponseWriter, r *http.Request) {
	f.count(f.kubeCalls, r.Method+" "+r.URL.Path)
	c, ok := r.Context().Value(connKey{}).(*conn)
	if !ok || len(r.TLS.VerifiedChains) == 0 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.WriteString(w, unauthorized)

		return
	}
	if err := c.node.stall(r.Context(), kubernetesPort); err != nil {
		w.WriteHeader(http.StatusServiceUnavailable)

		return
	}
	if reply, ok := c.node.garbled(r.URL.Path); ok {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply)

		return
	}
	if c.answerWithoutObjects(w, r) {
		return
	}
	read(f, func() *kubesim.API { return c.node.apiServer(c.cluster, r.URL.Path) }).ServeHTTP(w, r)
}

// answerWithoutObjects reports whether it dealt with a request to an API server that is not ready. Without
// quorum, one that needs etcd waits for as long as the client does.
func (c *conn) answerWithoutObjects(w http.ResponseWriter, r *http.Request) bool {
	n := c.node
	switch r.URL.Path {
	case "/version", "/metrics":
		return false
	case "/readyz":
		failed := read(c.fleet, n.failedReadinessCheck)
		if failed != "" {
			http.Error(w, "[+]ping ok\n[+]log ok\n[-]"+failed+" failed: reason withheld\nreadyz check failed", http.StatusInternalServerError)
		}

		return failed != ""
	default:
		if c.fleet.await(r.Context(), n.servesKubernetes) != nil {
			panic(http.ErrAbortHandler)
		}

		return false
	}
}

func (n *Node) failedReadinessCheck() string {
	switch {
	case !n.servesKubernetes():
		return etcdCheck
	case !n.apiServerReady():
		return startingCheck
	default:
		return ""
	}
}

// apiServer tells the version of the node's own pod, which the others need not share.
func (n *Node) apiServer(c *Cluster, path string) *kubesim.API {
	switch {
	case n.cluster != c:
		return c.etcd.api
	case path == "/version" && n.config != nil && n.pods[k8s.APIServerID] != nil:
		return kubesim.New(imageVersion(n.pods[k8s.APIServerID].image))
	default:
		return n.kubernetes()
	}
}

// kubernetes is the cluster's, unless the node's etcd has forked.
func (n *Node) kubernetes() *kubesim.API { return cmp.Or(n.etcd, n.cluster.etcd).api }

// secureKubernetes wraps c in the TLS of its node's API server.
func secureKubernetes(c *conn) net.Conn {
	return tls.Server(c, &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		ca, err := c.cluster.pki.kubernetes()
		if err != nil {
			return nil, err
		}
		s := read(c.fleet, c.node.subject)
		s.commonName = "kube-apiserver"
		s.names = append(s.names, read(c.fleet, func() string { return c.cluster.endpoint.Hostname() }), "localhost", "127.0.0.1",
			"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local")
		cert, err := c.node.kubernetesCerts.get(s, ca)
		if err != nil {
			return nil, err
		}

		return &tls.Config{
			MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}, Certificates: []tls.Certificate{*cert},
			ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: ca.pool,
		}, nil
	}})
}

// Kubeconfig mints an administrator's kubeconfig, the same as the Talos API hands out.
func (c *Cluster) Kubeconfig() ([]byte, error) {
	ca, err := c.pki.kubernetes()
	if err != nil {
		return nil, err
	}
	now := time.Now()
	crt, key, err := ca.issueClient(pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}}, now, now.Add(year))
	if err != nil {
		return nil, err
	}
	encode := base64.StdEncoding.EncodeToString

	return fmt.Appendf(nil, kubeconfigFormat, c.name, "admin@"+c.name, c.KubernetesEndpoint(), encode(ca.pem.Crt), encode(crt), encode(key)), nil
}

func (c *Cluster) kubeconfigArchive() ([]byte, error) {
	kubeconfig, err := c.Kubeconfig()
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	if err := files.WriteHeader(&tar.Header{Name: "kubeconfig", Mode: 0o600, Size: int64(len(kubeconfig)), ModTime: time.Now()}); err != nil {
		return nil, err
	}
	_, err = files.Write(kubeconfig)
	err = errors.Join(err, files.Close(), zipped.Close())

	return archive.Bytes(), err
}

func (n *Node) inKubernetes() bool { return n.registered }

func (n *Node) canRegister() bool {
	return n.alive() && !n.kubeletDown && n.cluster.admitsKubelet(n.config) && slices.ContainsFunc(n.cluster.controlPlanes, (*Node).servesKubernetes)
}

func (n *Node) kubeletReady() bool {
	return n.registered && !n.notReady && !n.nameTaken && !n.kubeletDown && !n.cluster.noCNI
}

// joinKubernetes leaves a new control plane's Node without its label for a while: the kubelet may not set it, so Talos does.
func (n *Node) joinKubernetes() {
	n.startKubelet()
	if n.role != ControlPlane || n.nameTaken {
		return
	}
	label := func(set bool) {
		n.kubernetes().UpdateNode(n.nodename(), func(node *kubesim.Node) { node.ControlPlane = set })
	}
	if n.boots == n.joinedAtBoot {
		label(false)
	}
	n.meanwhile(n.thisBoot(), step{paces: pacesUnlabelled, when: func() bool { return !n.fault.Unlabelled }, do: func() { label(true) }})
}

// startKubelet takes over a Node of its name, with any cordon but that of Talos, or else makes one.
func (n *Node) startKubelet() {
	if n.registered = true; n.nameTaken {
		return
	}
	n.kubernetes().UpdateNode(n.nodename(), liftTalosCordon)
	if !n.kubernetes().UpdateNode(n.nodename(), n.report) {
		n.register()
	} else if n.config != nil && n.boots == n.joinedAtBoot {
		n.kubernetes().UpdateNode(n.nodename(), func(node *kubesim.Node) { n.config.describe(node, nil) })
	}
}

// register makes the node's Kubernetes Node afresh.
func (n *Node) register() {
	c := n.cluster
	n.registered = true
	node := kubesim.Node{
		Name: n.nodename(), KubeletVersion: c.kubernetesVersion, ControlPlane: n.role == ControlPlane,
		Labels:       map[string]string{"kubernetes.io/hostname": n.nodename(), "kubernetes.io/os": "linux", "kubernetes.io/arch": n.hardware.arch},
		Architecture: n.hardware.arch, Since: time.Now(),
		// Talos keeps a little of each for itself.
		CPUMillis: int64(n.hardware.threads)*1000 - 50, Memory: int64(n.hardware.usableKiB())<<10 - 612*mebibyte,
		Conditions: []kubesim.Condition{{Type: "NetworkUnavailable", Status: "False", Reason: "FlannelIsUp", Message: "Flannel is running on this node"}},
	}
	if node.ControlPlane {
		node.Taints = []kubesim.Taint{{Key: "node-role.kubernetes.io/control-plane", Effect: "NoSchedule"}}
	}
	if c.noCNI {
		node.Conditions = nil
	}
	if n.config != nil {
		n.config.describe(&node, nil)
	}
	n.report(&node)
	n.kubernetes().PutNode(node)
	n.createManifests()
}

// publish leaves alone what a test or a client did to the Node: a cordon, labels, deleting it.
func (n *Node) publish() {
	if n.nameTaken {
		return
	}
	// A machine that is gone for good may have a successor of the same name.
	n.kubernetes().UpdateNode(n.nodename(), func(node *kubesim.Node) {
		if !n.unplugged || node.BootID == n.bootID() {
			n.report(node)
		}
	})
}

func (n *Node) report(node *kubesim.Node) {
	if ready := n.alive() && n.kubeletReady(); ready != node.Ready {
		node.Ready, node.Since = ready, time.Now()
	}
	if (n.alive() && n.registered) || node.BootID == "" {
		node.UUID, node.BootID, node.TalosVersion = n.hardware.uuid, n.bootID(), n.release.tag
		node.KernelVersion, node.ContainerRuntime = n.release.kernel(), "containerd://"+n.release.containerd()
		node.Addresses = []netip.Addr{n.addresses[0]}
	}
}

func (n *Node) abandonKubernetesNode() {
	if n.nameTaken {
		return
	}
	n.kubernetes().UpdateNode(n.nodename(), func(node *kubesim.Node) { node.Ready = false })
}

// EditKubernetesNode changes the node's Kubernetes Node, such as its taints, conditions or labels,
// and reports whether there is one.
func (n *Node) EditKubernetesNode(change func(*kubesim.Node)) bool {
	c := n.Cluster()

	return c != nil && c.etcd.api.UpdateNode(n.KubernetesName(), change)
}

// SetKubeletVersion changes the version, like "v1.33.1", that the node's kubelet reports. It reports whether one runs.
func (n *Node) SetKubeletVersion(version string) bool {
	return n.EditKubernetesNode(func(node *kubesim.Node) { node.KubeletVersion = version })
}
