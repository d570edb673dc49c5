package jobs

import (
	"context"

	"talos-manager/jobs/internal/clustersync"
	"talos-manager/talosx"
)

// Contact is what a cluster reports when its talosconfig is first tried.
type Contact struct {
	TalosVersion       string
	KubernetesEndpoint string
}

// Contact tries a credential on all endpoints at once, and returns what the
// first control plane to answer says. talosx.FailureOf explains its error.
func (s *Service) Contact(ctx context.Context, credential *talosx.Credential, endpoints []string) (Contact, error) {
	var contact Contact

	request := clustersync.Request{Options: s.options, Sockets: s.sockets, Credential: credential, Endpoints: endpoints}

	err := request.WithEndpoint(ctx, func(client *talosx.Client, node *talosx.Node) error {
		contact.TalosVersion = node.Version
		// If this fails, the field stays blank until the first sync.
		contact.KubernetesEndpoint, _ = client.KubernetesEndpoint(ctx)

		return nil
	})

	return contact, err
}
