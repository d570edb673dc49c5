package machineconfig

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/constants"
)

// kubernetesImages has each component's place and default repository.
var kubernetesImages = []struct{ path, repository string }{
	{"machine.kubelet.image", constants.KubeletImage},
	{"cluster.apiServer.image", constants.KubernetesAPIServerImage},
	{"cluster.controllerManager.image", constants.KubernetesControllerManagerImage},
	{"cluster.scheduler.image", constants.KubernetesSchedulerImage},
	{"cluster.proxy.image", constants.KubeProxyImage},
}

// NewDraft starts node's config from the live config of pattern, which has the same role or is a control plane.
// What is the pattern's own is left out, and what names its cards and disks is made to name those of machine.
func NewDraft(live []byte, node Node, pattern, machine Host) (*Draft, error) {
	if err := node.check(); err != nil {
		return nil, err
	}

	source, err := parseConfig(live)
	if err != nil {
		return nil, err
	}

	c := newCopier(source, pattern, machine)

	if source.role() == controlPlane && node.Role == worker {
		err = c.becomeWorker(node)
	} else if source.role() != node.Role {
		err = fmt.Errorf("the config to copy is not that of a %s", node.Role)
	}

	if err != nil {
		return nil, err
	}

	named := c.docs.find(hostnameKind, "") != nil
	c.generalize()

	if err := c.refuseUnknownMentions(); err != nil {
		return nil, err
	}

	if contract, err := node.contract(); err != nil {
		return nil, err
	} else if named && contract.MultidocNetworkConfigSupported() && c.docs.find(hostnameKind, "") == nil {
		doc := newDocument(hostnameKind)
		set(doc.root, "auto", scalar("stable"))
		c.docs = append(c.docs, doc)
	}

	config, err := c.docs.finish(node)

	return &Draft{config: config, gaps: c.gaps, machine: machine.Devices}, err
}

// refuseUnknownMentions fails if a document that cannot be edited would give a second node the same name or address.
func (c *copier) refuseUnknownMentions() error {
	for _, doc := range c.docs {
		if c.own.namedIn(doc.root) && doc.isUnknown() {
			return fmt.Errorf("%s %w, and it names the node to copy, so it can be neither copied nor edited", doc.kind(), errUnknownKind)
		}
	}

	return nil
}

// Like makes node's config from the live config of another node of the same role. It knows neither machine,
// so it leaves out what is on a particular card or disk, and gives a VIP the only link. NewDraft does better.
func Like(live []byte, node Node) ([]byte, error) {
	return copyOf(live, node, node.Role, "the config to copy is not that of a "+node.Role)
}

// FromControlPlane is Like, from the live config of a control plane. A worker
// is generated with the cluster's tokens and cluster-wide settings, and gets no CA's key.
func FromControlPlane(live []byte, node Node) ([]byte, error) {
	return copyOf(live, node, controlPlane, "the config to start from is not that of a control plane")
}

func copyOf(live []byte, node Node, role, refusal string) ([]byte, error) {
	if facts, err := Read(live); err != nil || facts.Role != role {
		return nil, cmp.Or(node.check(), err, errors.New(refusal))
	}

	draft, err := NewDraft(live, node, Host{}, Host{})
	if err != nil {
		return nil, err
	}

	config, _, err := draft.Complete(unpatched)

	return config, err
}

// finish writes in what is node's own.
func (docs documents) finish(node Node) ([]byte, error) {
	main := docs.main()
	written := []string{"machine.install.disk"}

	set(main, "machine.install.disk", scalar(node.InstallDisk))
	set(main, "machine.install.image", scalar(node.InstallImage))

	for i, image := range kubernetesImages {
		if current := text(main, image.path); i == 0 || node.Role == controlPlane || current != "" {
			set(main, image.path, scalar(retag(cmp.Or(current, image.repository), node.KubernetesVersion)))
			written = append(written, image.path)
		}
	}

	if node.Hostname != "" {
		docs.setHostname(node.Hostname)
	}

	err := docs.refuseMoved(func(part string) bool {
		return slices.ContainsFunc(written, func(path string) bool { return strings.HasPrefix(path, part+".") })
	})
	if err != nil {
		return nil, err
	}

	return docs.bytes()
}

func (docs documents) role() string {
	switch role := text(docs.main(), "machine.type"); role {
	case "init":
		return controlPlane
	case "join":
		return worker
	default:
		return role
	}
}
