package talosconfig

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"talos-manager/talosx/internal/apid"
)

// maxAuthorities bounds the signatures checked for one context. A CA rotation needs two.
const maxAuthorities = 16

var (
	errOmni = errors.New("this talosconfig signs in through Omni and has no client certificate of its own: " +
		"a talosconfig with a direct certificate is needed")
	errBasic      = errors.New("this talosconfig signs in to a proxy with a password: one with a direct client certificate is needed")
	errEmpty      = errors.New("the context is empty: it has no CA, certificate or key")
	errWrongKey   = errors.New("the talosconfig's key is damaged, or does not belong to its certificate")
	errWrongChain = errors.New("the talosconfig's certificate was not issued by its CA")
)

// Keys are a context's checked keys, with the PEM that they were read from.
type Keys struct {
	apid.Keys
	ca, crt, key []byte
}

// Keys checks that the context signs in by certificate, and that its CA, certificate and key belong together.
func (c *Context) Keys() (*Keys, error) {
	switch {
	case c != nil && c.Auth["siderov1"] != nil:
		return nil, errOmni
	case c != nil && c.Auth["basic"] != nil:
		return nil, errBasic
	case c == nil || c.CA+c.Crt+c.Key == "":
		return nil, errEmpty
	}

	var (
		keys  Keys
		chain []*x509.Certificate
		err   error
	)
	if keys.ca, keys.Trusted, err = readCertificates("CA (ca)", c.CA); err != nil {
		return nil, err
	}
	if keys.crt, chain, err = readCertificates("certificate (crt)", c.Crt); err != nil {
		return nil, err
	}
	if keys.key, err = readPEM("key", c.Key); err != nil {
		return nil, err
	}
	if keys.Client, err = tls.X509KeyPair(keys.crt, keys.key); err != nil {
		return nil, errWrongKey
	}
	keys.Client.Leaf = chain[0]

	issuer := slices.IndexFunc(keys.Trusted, func(ca *x509.Certificate) bool { return chain[0].CheckSignatureFrom(ca) == nil })
	if issuer < 0 {
		return nil, errWrongChain
	}
	keys.CA = keys.Trusted[issuer]
	return &keys, nil
}

// Marshal returns a talosconfig with these keys as its only context.
func (k *Keys) Marshal(name string, endpoints, nodes []string) []byte {
	encode := base64.StdEncoding.EncodeToString
	// Encoding fails only on types that YAML cannot hold, and these are all strings.
	raw, _ := yaml.Marshal(File{Current: name, Contexts: map[string]*Context{
		name: {Endpoints: endpoints, Nodes: nodes, CA: encode(k.ca), Crt: encode(k.crt), Key: encode(k.key)},
	}})
	return raw
}

// readPEM accepts base64 of PEM, as talosctl writes it, or the PEM itself.
func readPEM(field, value string) ([]byte, error) {
	if strings.TrimSpace(value) == "" {
		return nil, fmt.Errorf("the talosconfig has no %s", field)
	}
	raw := []byte(value)
	if !isPEM(value) {
		raw, _ = decodeBase64(value)
	}
	if block, _ := pem.Decode(raw); block == nil {
		return nil, damaged(field)
	}
	return raw, nil
}

func readCertificates(field, value string) ([]byte, []*x509.Certificate, error) {
	raw, err := readPEM(field, value)
	if err != nil {
		return nil, nil, err
	}
	var certificates []*x509.Certificate
	for block, rest := pem.Decode(raw); block != nil; block, rest = pem.Decode(rest) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil || block.Type != "CERTIFICATE" || len(certificates) == maxAuthorities {
			return nil, nil, damaged(field)
		}
		certificates = append(certificates, certificate)
	}
	return raw, certificates, nil
}

func damaged(field string) error {
	return fmt.Errorf("the talosconfig's %s is damaged: check that it was copied whole", field)
}
