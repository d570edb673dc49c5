package kubex

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/url"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	maxKubeconfigBytes = 1 << 20
	maxServerURL       = 2048
)

// Credential is the part of a kubeconfig that is safe to act on. Printing or encoding it shows no secret.
type Credential struct {
	// Server is the https URL that the kubeconfig names.
	Server string

	// A function, because fmt can print what any other kind of field holds.
	tlsConfig func() *tls.Config
}

// ParseCredential reads the server and the inline CA, certificate and key of a kubeconfig's
// current or only context. The file comes from a remote cluster, so all else in it is ignored:
// commands, file paths, proxies, tokens and switches that weaken TLS. Errors quote none of it.
func ParseCredential(kubeconfig []byte) (*Credential, error) {
	cluster, user, err := loadContext(kubeconfig)
	if err != nil {
		return nil, err
	}
	if !isServerURL(cluster.Server) {
		return nil, errors.New("the kubeconfig's server is not a plain https URL")
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(cluster.CertificateAuthorityData) {
		return nil, errors.New("the kubeconfig has no inline CA certificate; file paths are not read")
	}
	if len(user.ClientCertificateData) == 0 || len(user.ClientKeyData) == 0 {
		return nil, errors.New("the kubeconfig has no inline client certificate and key; commands, tokens and file paths are not used")
	}
	pair, err := tls.X509KeyPair(user.ClientCertificateData, user.ClientKeyData)
	if err != nil {
		return nil, errors.New("the kubeconfig's client certificate and key are damaged or not a pair")
	}

	return &Credential{
		Server: cluster.Server,
		tlsConfig: func() *tls.Config {
			return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
		},
	}, nil
}

func loadContext(kubeconfig []byte) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	if len(kubeconfig) > maxKubeconfigBytes {
		return nil, nil, errors.New("the kubeconfig is larger than 1 MiB")
	}
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		// The parser's message can quote the file.
		return nil, nil, errors.New("the kubeconfig is malformed")
	}
	chosen := config.Contexts[config.CurrentContext]
	if config.CurrentContext == "" && len(config.Contexts) == 1 {
		for _, only := range config.Contexts {
			chosen = only
		}
	}
	if chosen == nil {
		return nil, nil, errors.New("the kubeconfig has no current context")
	}
	cluster, user := config.Clusters[chosen.Cluster], config.AuthInfos[chosen.AuthInfo]
	if cluster == nil || user == nil {
		return nil, nil, errors.New("the kubeconfig lacks the cluster or the user that its context names")
	}

	return cluster, user, nil
}

// isServerURL refuses a password or query too, because the URL appears in errors.
func isServerURL(server string) bool {
	u, err := url.Parse(server)

	return err == nil && len(server) <= maxServerURL && u.Scheme == "https" && u.Hostname() != "" && u.User == nil && u.RawQuery == "" && u.Fragment == ""
}
