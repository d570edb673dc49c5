package jobs

import (
	"context"

	"talos-manager/jobs/internal/clustersync"
	"talos-manager/talosx"
)

// Contact is what a cluster tells at first contact.
type Contact struct {
	TalosVersion       string
	KubernetesEndpoint string
}

// Contact tries a credential on all endpoints at once, and returns what the
// first control plane to answer says. talosx.FailureOf explains its error.
func (s *Service) Contact(ctx context.Context, credential *talosx.Credential, endpoints []string) (Contact, error) {
	var contact Contact

	err := clustersync.WithEndpoint(ctx, s.options, credential, endpoints, func(client *talosx.Client, node *talosx.Node) error {
		contact.TalosVersion = node.Version
		// Without it the field stays blank until the first sync.
		contact.KubernetesEndpoint, _ = client.KubernetesEndpoint(ctx)

		return nil
	})

	return contact, err
}
