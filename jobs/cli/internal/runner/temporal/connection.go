package temporal

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"go.temporal.io/sdk/client"
)

// Connection says how to reach Temporal. Any of the fields after TLS implies it.
type Connection struct {
	// Address is the host and port of the frontend.
	Address   string
	Namespace string

	TLS bool
	// CAFile replaces the system's roots.
	CAFile string
	// CertFile and KeyFile are read for each connection, so they may be renewed in place.
	CertFile, KeyFile string
	ServerName        string
	// APIKeyFile is read for each call, and wins over APIKey.
	APIKeyFile string
	APIKey     string
}

// Check validates the settings and their files. It does not connect.
func (c Connection) Check() error {
	_, err := c.options()

	return err
}

func (c Connection) dial(ctx context.Context, identity string, warn func(error)) (client.Client, error) {
	options, err := c.options()
	if err != nil {
		return nil, err
	}

	options.Identity, options.Logger = identity, sdkLog{warn}

	connected, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, c.explain(err)
	}

	return connected, nil
}

func (c Connection) explain(err error) error { return fmt.Errorf("Temporal at %s: %w", c.Address, err) }

func (c Connection) options() (client.Options, error) {
	options := client.Options{HostPort: c.Address, Namespace: c.Namespace}

	if host, port, err := net.SplitHostPort(c.Address); err != nil || host == "" || port == "" || strings.Contains(c.Address, "/") {
		return options, fmt.Errorf("Temporal's address %q is not HOST:PORT", c.Address)
	}

	if c.APIKeyFile != "" || c.APIKey != "" {
		if _, err := c.apiKey(); err != nil {
			return options, err
		}

		options.Credentials = client.NewAPIKeyDynamicCredentials(func(context.Context) (string, error) { return c.apiKey() })
	}

	var err error
	if c.TLS || cmp.Or(c.CAFile, c.CertFile, c.KeyFile, c.ServerName, c.APIKeyFile, c.APIKey) != "" {
		options.ConnectionOptions.TLS, err = c.tlsConfig()
	}

	return options, err
}

func (c Connection) apiKey() (string, error) {
	key := c.APIKey

	if c.APIKeyFile != "" {
		raw, err := os.ReadFile(c.APIKeyFile)
		if err != nil {
			return "", fmt.Errorf("Temporal's API key: %w", err)
		}

		key = string(raw)
	}

	words := strings.Fields(key)
	if len(words) != 1 {
		return "", errors.New("Temporal's API key is empty, or more than one word")
	}

	return words[0], nil
}

func (c Connection) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{ServerName: c.ServerName, MinVersion: tls.VersionTLS12}

	if c.CAFile != "" {
		raw, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("Temporal's CA: %w", err)
		}

		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(raw) {
			return nil, fmt.Errorf("Temporal's CA: %s holds no PEM certificate", c.CAFile)
		}
	}

	if c.CertFile == "" && c.KeyFile == "" {
		return config, nil
	}

	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return c.certificate() }
	_, err := c.certificate()

	return config, err
}

func (c Connection) certificate() (*tls.Certificate, error) {
	if c.CertFile == "" || c.KeyFile == "" {
		return nil, errors.New("a client certificate for Temporal needs both the certificate and its key")
	}

	pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("the client certificate for Temporal: %w", err)
	}

	return &pair, nil
}

// sdkLog passes on the SDK's warnings and errors, and drops the rest.
type sdkLog struct{ warn func(error) }

func (sdkLog) Debug(string, ...any) {}

func (sdkLog) Info(string, ...any) {}

func (l sdkLog) Warn(message string, pairs ...any) { l.Error(message, pairs...) }

func (l sdkLog) Error(message string, pairs ...any) {
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i] == "WorkflowID" || pairs[i] == "Error" {
			message += fmt.Sprintf(" %s=%v", pairs[i], pairs[i+1])
		}
	}

	l.warn(errors.New("Temporal: " + message))
}
