package clustersync

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"talos-manager/jobs/internal/inventory"
	"talos-manager/jobs/internal/observation"
	"talos-manager/kubex"
	"talos-manager/talosx"
)

const kubernetesPort = "6443"

var errTooManyMembers = fmt.Errorf("the cluster lists more than %d members, which is more than Kubernetes supports", maxMembers)

// kubernetesAccess lives for one sync. The credential is never stored or logged.
type kubernetesAccess struct {
	credential *kubex.Credential
	tried      string // the server that was asked first
}

// readLists starts reading the member lists of a node that has just answered, and
// reports whether it did. The caller holds the lock.
func (o *observer) readLists(client *talosx.Client, node *talosx.Node, snapshot *talosx.Snapshot) bool {
	// Discovery may show a node only those of its own role, so one worker is asked too.
	controlPlane := node.Role == talosx.ControlPlane
	if !controlPlane && o.sawWorker || controlPlane && len(o.controlPlanes) == maxControlPlanes {
		return false
	}

	o.tasks.Go(func() {
		members, err := client.Members(o.ctx)
		addToListing(o, &o.seen.Discovery, members, err, discoveryEntry)
	})

	if !controlPlane {
		o.sawWorker = true

		return true
	}

	o.tasks.Go(func() {
		members, err := o.etcdMembers(client, snapshot.Etcd)
		addToListing(o, &o.seen.Etcd, members, err, etcdEntry)
	})

	o.controlPlaneClients[node] = client

	if o.controlPlanes = append(o.controlPlanes, node); len(o.controlPlanes) == 1 {
		o.tasks.Go(func() { o.openKubernetes(client) })
	}

	return true
}

// etcdMembers prefers the snapshot's list, because a call to an etcd that is not running would hang.
func (o *observer) etcdMembers(client *talosx.Client, section talosx.Section[talosx.Etcd]) ([]talosx.EtcdMember, error) {
	switch {
	case section.Error != "":
		return nil, errors.New(section.Error)
	case section.Data != nil && len(section.Data.Members) > 0:
		return section.Data.Members, nil
	default:
		return client.EtcdMembers(o.ctx)
	}
}

// addToListing merges one node's list into the listing, and asks the members that are new to it.
func addToListing[T any](o *observer, listing *Listing[T], items []T, err error, entryOf func(T) entry) {
	o.mu.Lock()
	defer o.mu.Unlock()

	if len(items) > maxMembers || errors.Is(err, talosx.ErrTooManyMembers) || errors.Is(err, kubex.ErrTooManyNodes) {
		o.cancel(errTooManyMembers)

		return
	}

	if err != nil {
		if !listing.Read {
			listing.Error = cmp.Or(listing.Error, observation.Line(err.Error()))
		}

		return
	}

	merged, added := mergeLists(listing.Items, items, entryOf)
	if len(merged) > maxMembers {
		o.cancel(errTooManyMembers)

		return
	}

	listing.Read, listing.Items, listing.Error = true, merged, ""

	if o.skipListed {
		return
	}

	for _, member := range added {
		if len(member.names) > 0 {
			o.listed[shortNames(member.names)[0]] = true
		}

		o.tasks.Go(func() { o.askMember(member) })
	}
}

// mergeLists returns each member of two lists once, in a fixed order, and those that only the second has.
func mergeLists[T any](known, more []T, entryOf func(T) entry) (merged []T, added []entry) {
	byKey := make(map[string]T, len(known))

	for i, item := range slices.Concat(known, more) {
		member := entryOf(item)
		key := strings.Join(slices.Concat(member.names, inventory.AddressTexts(member.addresses)), " ")

		if _, listed := byKey[key]; listed {
			continue
		}

		if byKey[key] = item; i >= len(known) {
			added = append(added, member)
		}
	}

	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		merged = append(merged, byKey[key])
	}

	return merged, added
}

func (o *observer) openKubernetes(client *talosx.Client) {
	credential, err := o.fetchKubernetesCredential(client)
	if err != nil {
		// An empty endpoint is filled by a later sync.
		endpoint, _ := client.KubernetesEndpoint(o.ctx)

		o.mu.Lock()
		defer o.mu.Unlock()

		o.seen.KubernetesEndpoint = endpoint
		o.seen.KubernetesDenied = talosx.FailureOf(err) == talosx.Denied
		o.seen.Kubernetes.Error = err.Error()

		return
	}

	server := cmp.Or(o.KubernetesEndpoint, credential.Server)

	o.mu.Lock()
	o.seen.KubernetesEndpoint = credential.Server
	o.kubernetes = kubernetesAccess{credential: credential, tried: server}
	o.mu.Unlock()

	o.readKubernetes(server)
}

func (o *observer) fetchKubernetesCredential(client *talosx.Client) (*kubex.Credential, error) {
	kubeconfig, err := client.Kubeconfig(o.ctx)
	if err != nil {
		return nil, err
	}
	defer clear(kubeconfig)

	return kubex.ParseCredential(kubeconfig)
}

// retryKubernetes tries all the control planes at once when the cluster's
// own endpoint failed. No task may be running.
func (o *observer) retryKubernetes() {
	if o.seen.Kubernetes.Read {
		return
	}

	if o.kubernetes.credential == nil {
		o.seen.Kubernetes.Error = cmp.Or(o.seen.Kubernetes.Error, "no control plane answered")

		return
	}

	var servers []string

	for _, node := range o.controlPlanes {
		address := o.ownAddress(node)
		if server := "https://" + net.JoinHostPort(address.String(), kubernetesPort); address.IsValid() && server != o.kubernetes.tried {
			servers = append(servers, server)
		}
	}

	for _, server := range servers {
		o.tasks.Go(func() { o.readKubernetes(server) })
	}
}

func (o *observer) readKubernetes(server string) {
	client, err := kubex.Connect(kubex.Options{Dial: o.Options.Dial, Timeout: o.Options.CallTimeout}, o.kubernetes.credential, server)
	if err != nil {
		addToListing(o, &o.seen.Kubernetes, nil, err, kubernetesEntry)

		return
	}
	defer client.Close()

	nodes, err := client.Nodes(o.ctx)
	observation.Tidy(&nodes)
	addToListing(o, &o.seen.Kubernetes, nodes, err, kubernetesEntry)

	if err != nil {
		return
	}

	// If this fails, the cluster keeps the version from its last sync.
	if version, err := client.Version(o.ctx); err == nil {
		o.mu.Lock()
		defer o.mu.Unlock()

		o.seen.KubernetesVersion = observation.Line(version)
	}
}
