package talossim

import (
	"cmp"
	"context"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"strings"
	"time"

	siderox509 "github.com/siderolabs/crypto/x509"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	clientconfig "github.com/siderolabs/talos/pkg/machinery/client/config"
	"github.com/siderolabs/talos/pkg/machinery/role"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// TalosconfigSpec describes a client credential. The zero value is an administrator's, valid for a
// year, with every control plane as an endpoint.
type TalosconfigSpec struct {
	// Roles are names such as "os:reader".
	Roles []string
	// NotAfter defaults to a year from now, and NotBefore to now or, if that is later, a day before NotAfter.
	NotBefore, NotAfter time.Time
	// Endpoints are written as given. An empty slice that is not nil leaves the file without any.
	Endpoints, Nodes []string
}

// Talosconfig mints a talosconfig with one context, named after the cluster.
func (c *Cluster) Talosconfig(spec TalosconfigSpec) ([]byte, error) {
	cfg, err := c.talosconfig(spec)
	if err != nil {
		return nil, err
	}

	return cfg.Bytes()
}

// Talosconfig mints an administrator's talosconfig with a context for each cluster. The first is current.
func Talosconfig(clusters ...*Cluster) ([]byte, error) {
	if len(clusters) == 0 {
		return nil, errors.New("a talosconfig needs at least one cluster")
	}
	all := &clientconfig.Config{Context: clusters[0].name, Contexts: map[string]*clientconfig.Context{}}
	for _, c := range clusters {
		if all.Contexts[c.name] != nil {
			return nil, fmt.Errorf("two clusters are named %q", c.name)
		}
		cfg, err := c.talosconfig(TalosconfigSpec{})
		if err != nil {
			return nil, err
		}
		all.Contexts[c.name] = cfg.Contexts[c.name]
	}

	return all.Bytes()
}

func (c *Cluster) talosconfig(spec TalosconfigSpec) (*clientconfig.Config, error) {
	if len(spec.Roles) == 0 {
		spec.Roles = []string{string(role.Admin)}
	}
	now := time.Now()
	notBefore, notAfter := cmp.Or(spec.NotBefore, now), cmp.Or(spec.NotAfter, now.Add(year))
	if spec.NotBefore.IsZero() && notAfter.Before(now) {
		notBefore = notAfter.Add(-24 * time.Hour)
	}
	if spec.Endpoints == nil {
		spec.Endpoints = read(c.fleet, c.talosEndpoints)
	}

	crt, key, err := c.pki.talos.issueClient(pkix.Name{Organization: spec.Roles}, notBefore, notAfter)
	if err != nil {
		return nil, err
	}
	cfg := clientconfig.NewConfig(c.name, spec.Endpoints, c.pki.talos.pem.Crt, &siderox509.PEMEncodedCertificateAndKey{Crt: crt, Key: key})
	cfg.Contexts[c.name].Nodes = spec.Nodes

	return cfg, nil
}

func (c *Cluster) talosEndpoints() (endpoints []string) {
	for _, n := range c.controlPlanes {
		endpoint := n.addresses[0].String()
		if n.port != apiPort {
			endpoint = fmt.Sprintf("%s:%d", endpoint, n.port)
		}
		endpoints = append(endpoints, endpoint)
	}

	return endpoints
}

// GenerateClientConfiguration names no endpoints. It changes nothing on the node, and so is no mutation.
func (machineService) GenerateClientConfiguration(
	ctx context.Context, req *machine.GenerateClientConfigurationRequest,
) (*machine.GenerateClientConfigurationResponse, error) {
	c, err := controlPlaneOf(ctx, "generate client configuration")
	ttl := req.GetCrtTtl().AsDuration()
	switch {
	case err != nil && answer(ctx, func(n *Node) bool { return n.release.minor < minorUnifiedAPI }):
		return nil, status.Error(codes.FailedPrecondition, "client configuration (talosconfig) can't be generated on worker nodes")
	case err != nil:
		return nil, err
	case ttl <= 0:
		return nil, status.Error(codes.InvalidArgument, "crt_ttl should be positive")
	}

	parsed, _ := role.Parse(req.GetRoles())
	roles, name, now := parsed.Strings(), c.name, time.Now()
	if len(roles) == 1 {
		name = strings.TrimPrefix(roles[0], role.Prefix) + "@" + name
	}
	ca := c.pki.talos.pem.Crt
	crt, key, err := c.pki.talos.issueClient(pkix.Name{Organization: roles}, now, now.Add(ttl))
	if err != nil {
		return nil, err
	}
	raw, err := clientconfig.NewConfig(name, nil, ca, &siderox509.PEMEncodedCertificateAndKey{Crt: crt, Key: key}).Bytes()

	return &machine.GenerateClientConfigurationResponse{
		Messages: []*machine.GenerateClientConfiguration{{Ca: ca, Crt: crt, Key: key, Talosconfig: raw}},
	}, err
}
