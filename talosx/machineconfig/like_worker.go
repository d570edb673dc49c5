package machineconfig

import (
	"errors"
	"fmt"
	"slices"

	"github.com/siderolabs/crypto/x509"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	"go.yaml.in/yaml/v3"
)

var (
	// sharedClusterPaths are all of a control plane's cluster section that a worker reads, but for its secrets and endpoint.
	sharedClusterPaths = []string{"cluster.acceptedCAs", "cluster.discovery", "cluster.externalCloudProvider.enabled", "cluster.network", "cluster.proxy.disabled"}
	// roleFields are those of the machine section that are about the role. A worker takes over all the others.
	roleFields = []string{"type", "token", "ca", "certSANs", "controlPlane", "pods", "nodeLabels", "nodeAnnotations", "nodeTaints"}
)

// becomeWorker replaces a control plane's documents with those of a generated worker that is set up as it is.
func (c *copier) becomeWorker(node Node) error {
	source := c.docs

	bundle, err := source.workerBundle()
	if err != nil {
		return err
	}

	if c.docs, err = generateDocuments(bundle, text(source.main(), "cluster.clusterName"), text(source.main(), "cluster.controlPlane.endpoint"), node); err != nil {
		return err
	}

	c.takeMain(source.main())
	c.keepWorkerFiles(source.main())
	c.tellOfRoleFields(source.main())

	if text(c.docs.main(), stablePath) == "true" {
		c.docs.drop(func(doc *document) bool { return doc.kind() == hostnameKind })
	}

	for _, doc := range source {
		if !slices.Contains(append([]string{mainKind, hostnameKind}, vipKinds...), doc.kind()) {
			c.docs = append(c.docs, doc)
		}
	}

	// Only control planes can hold a VIP.
	for _, link := range c.docs.links() {
		remove(link, "vip")
	}

	return nil
}

func (docs documents) workerBundle() (*secrets.Bundle, error) {
	for _, doc := range docs {
		if _, err := load(doc.root); errors.Is(err, errUnknownKind) {
			return nil, fmt.Errorf("%w, so there is no telling whether a worker needs it: add the first worker with talosctl", err)
		}
	}

	main := docs.main()

	for _, path := range []string{"machine.token", "machine.ca.crt", "cluster.token", "cluster.ca.crt"} {
		if text(main, path) == "" {
			return nil, fmt.Errorf("the control plane's config has no %s", path)
		}
	}

	certificate := func(path string) *x509.PEMEncodedCertificateAndKey {
		return &x509.PEMEncodedCertificateAndKey{Crt: []byte(decoded(text(main, path)))}
	}

	return &secrets.Bundle{
		Cluster:    &secrets.Cluster{ID: text(main, "cluster.id"), Secret: text(main, "cluster.secret")},
		Secrets:    &secrets.Secrets{BootstrapToken: text(main, "cluster.token")},
		TrustdInfo: &secrets.TrustdInfo{Token: text(main, "machine.token")},
		Certs:      &secrets.Certs{OS: certificate("machine.ca.crt"), K8s: certificate("cluster.ca.crt")},
	}, nil
}

func (c *copier) takeMain(source *yaml.Node) {
	main, paths := c.docs.main(), slices.Clone(sharedClusterPaths)

	for _, machine := range []*yaml.Node{get(main, "machine"), get(source, "machine")} {
		for name := range fields(machine) {
			if !slices.Contains(roleFields, name) {
				paths = append(paths, "machine."+name)
			}
		}
	}

	for _, path := range paths {
		if value := get(source, path); value != nil {
			set(main, path, value)
		} else {
			remove(main, path)
		}
	}

	// Talos allows this on control planes only.
	remove(main, "machine.features.kubernetesTalosAPIAccess")
}

// keepWorkerFiles keeps the files under /etc that the control plane's own pods do not mount. Any other may hold their keys.
func (c *copier) keepWorkerFiles(source *yaml.Node) {
	var mounted []*yaml.Node
	for _, component := range []string{"apiServer", "controllerManager", "scheduler"} {
		mounted = append(mounted, items(source, "cluster."+component+".extraVolumes")...)
	}

	removeItems(c.docs.main(), "machine.files", func(file *yaml.Node) bool {
		switch path := text(file, "path"); {
		case slices.ContainsFunc(mounted, func(volume *yaml.Node) bool { return isBelow(path, text(volume, "hostPath")) }):
			return true
		case isBelow(path, "/etc"):
			return false
		default:
			c.lackItem(place{kind: mainKind, path: []string{"machine", "files"}}, file, "may be meant for control planes alone")

			return true
		}
	})
}

func (c *copier) tellOfRoleFields(source *yaml.Node) {
	for _, path := range append([]string{"machine.pods"}, labelPaths...) {
		custom := len(items(source, path)) > 0
		for key := range fields(get(source, path)) {
			// Talos gives this one to every control plane.
			custom = custom || key != "node.kubernetes.io/exclude-from-external-load-balancers"
		}

		if custom {
			c.gaps = append(c.gaps, gap{
				Gap:    Gap{Area: SettingArea, Settled: true, Message: path + " is taken to be for control planes, and is left out. A patch for workers can set it."},
				filled: func(_, final documents) bool { return get(final.main(), path) != nil },
			})
		}
	}
}
