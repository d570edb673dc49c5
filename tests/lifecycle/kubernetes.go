package lifecycle

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"sigs.k8s.io/yaml"
)

const kubernetesPort = 6443

// apiServer is one control plane's, at its own address.
type apiServer struct {
	name    string
	address netip.AddrPort
}

// kubernetes is the suite's own client. It shares no code with the product, whose work it judges.
type kubernetes struct {
	client  *http.Client
	servers []apiServer
}

func newKubernetes(kubeconfig []byte, servers []apiServer, timeout time.Duration) (*kubernetes, error) {
	var config struct {
		Clusters []struct {
			Cluster struct {
				CA []byte `json:"certificate-authority-data"`
			}
		}
		Users []struct {
			User struct {
				Certificate []byte `json:"client-certificate-data"`
				Key         []byte `json:"client-key-data"`
			}
		}
	}
	if err := yaml.Unmarshal(kubeconfig, &config); err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	roots := x509.NewCertPool()
	if len(config.Clusters) != 1 || len(config.Users) != 1 || !roots.AppendCertsFromPEM(config.Clusters[0].Cluster.CA) {
		return nil, errors.New("the kubeconfig must have one user, and one cluster with its CA")
	}
	certificate, err := tls.X509KeyPair(config.Users[0].User.Certificate, config.Users[0].User.Key)
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig's user: %w", err)
	}
	// Every API server's certificate has this name, whatever its addresses.
	secure := &tls.Config{ServerName: "kubernetes", RootCAs: roots, Certificates: []tls.Certificate{certificate}}
	return &kubernetes{client: &http.Client{Timeout: timeout, Transport: &http.Transport{TLSClientConfig: secure}}, servers: servers}, nil
}

func (k *kubernetes) get(ctx context.Context, server apiServer, path string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+server.address.String()+path, nil)
	if err != nil {
		return err
	}
	return exchange(k.client, request, into)
}

// node is what a kubelet reports of its machine.
type node struct {
	BootID, OSImage, KubeletVersion string
	Ready, Cordoned                 bool
}

// nodes lists the Nodes by name, from the first API server that answers.
func (k *kubernetes) nodes(ctx context.Context) (map[string]node, error) {
	var list struct {
		Items []struct {
			Metadata struct{ Name string }
			Spec     struct{ Unschedulable bool }
			Status   struct {
				NodeInfo   node
				Conditions []struct{ Type, Status string }
			}
		}
	}
	var err error
	for _, server := range k.servers {
		if err = k.get(ctx, server, "/api/v1/nodes", &list); err == nil {
			break
		}
	}
	nodes := map[string]node{}
	for _, item := range list.Items {
		found := item.Status.NodeInfo
		found.Cordoned = item.Spec.Unschedulable
		for _, condition := range item.Status.Conditions {
			found.Ready = found.Ready || (condition.Type == "Ready" && condition.Status == "True")
		}
		nodes[item.Metadata.Name] = found
	}
	return nodes, err
}
