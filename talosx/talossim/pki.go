package talossim

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	siderox509 "github.com/siderolabs/crypto/x509"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	"github.com/siderolabs/talos/pkg/machinery/constants"
)

const (
	year                = 365 * 24 * time.Hour
	serverValidity      = 24 * time.Hour
	serverReissuedAfter = serverValidity / 2
)

// authority signs certificates.
type authority struct {
	cert *x509.Certificate
	key  crypto.Signer
	pem  *siderox509.PEMEncodedCertificateAndKey
	pool *x509.CertPool
}

func newAuthority(ca *siderox509.CertificateAuthority, err error) (*authority, error) {
	if err != nil {
		return nil, fmt.Errorf("making a certificate authority: %w", err)
	}
	pair, err := tls.X509KeyPair(ca.CrtPEM, ca.KeyPEM)
	if err != nil {
		return nil, fmt.Errorf("loading a certificate authority: %w", err)
	}
	key, ok := pair.PrivateKey.(crypto.Signer)
	if !ok {
		return nil, fmt.Errorf("a key of type %T cannot sign", pair.PrivateKey)
	}
	pool := x509.NewCertPool()
	pool.AddCert(pair.Leaf)

	return &authority{cert: pair.Leaf, key: key, pem: siderox509.NewCertificateAndKeyFromCertificateAuthority(ca), pool: pool}, nil
}

// throwawayAuthority has no certificate of its own, since nobody will ever be shown it.
func throwawayAuthority(name pkix.Name) *authority {
	return &authority{
		cert: &x509.Certificate{Subject: name, SubjectKeyId: randomBytes(20)},
		key:  ed25519.NewKeyFromSeed(randomBytes(ed25519.SeedSize)),
	}
}

// issue signs template, with a new key of the authority's own kind.
func (a *authority) issue(template *x509.Certificate) (*tls.Certificate, error) {
	var (
		key crypto.Signer
		err error
	)
	if _, ok := a.key.(*ecdsa.PrivateKey); ok {
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	} else {
		_, key, err = ed25519.GenerateKey(rand.Reader)
	}
	if err != nil {
		return nil, fmt.Errorf("making a key: %w", err)
	}
	template.KeyUsage = x509.KeyUsageDigitalSignature
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key)
	if err != nil {
		return nil, fmt.Errorf("signing a certificate: %w", err)
	}

	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, nil
}

// issueClient encodes the key as Talos does, whose PEM labels are not the usual ones.
func (a *authority) issueClient(subject pkix.Name, notBefore, notAfter time.Time) (certPEM, keyPEM []byte, err error) {
	cert, err := a.issue(&x509.Certificate{
		Subject: subject, NotBefore: notBefore, NotAfter: notAfter, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil {
		return nil, nil, err
	}
	block := &pem.Block{Type: siderox509.PEMTypeEd25519Private}
	if key, ok := cert.PrivateKey.(*ecdsa.PrivateKey); ok {
		block.Type = siderox509.PEMTypeECPrivate
		block.Bytes, err = x509.MarshalECPrivateKey(key)
	} else {
		block.Bytes, err = x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	}

	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]}), pem.EncodeToMemory(block), err
}

// clusterPKI holds a cluster's secrets. Only the Talos authority is made at once.
type clusterPKI struct {
	id         string
	talos      *authority
	kubernetes func() (*authority, error)
	bundle     func() (*secrets.Bundle, error)
}

func newClusterPKI(spec ClusterSpec) (*clusterPKI, error) {
	// The cluster is old enough for a client certificate to have expired.
	founded := time.Now().Add(-2 * year)
	ca, err := &siderox509.CertificateAuthority{CrtPEM: spec.CACertificate, KeyPEM: spec.CAKey}, error(nil)
	if spec.CACertificate == nil {
		ca, err = secrets.NewTalosCA(founded)
	}
	talos, err := newAuthority(ca, err)
	if err != nil {
		return nil, err
	}
	p := &clusterPKI{id: base64.URLEncoding.EncodeToString(randomBytes(constants.DefaultClusterIDSize)), talos: talos}
	p.kubernetes = sync.OnceValues(func() (*authority, error) {
		return newAuthority(secrets.NewKubernetesCA(founded, config.TalosVersionCurrent))
	})
	p.bundle = sync.OnceValues(func() (*secrets.Bundle, error) {
		kubernetes, err := p.kubernetes()
		if err != nil {
			return nil, err
		}
		// This contract differs only in an ECDSA service account key. An RSA one takes seconds.
		bundle, err := secrets.NewBundle(secrets.NewClock(), config.TalosVersion1_6)
		if err != nil {
			return nil, fmt.Errorf("making a secrets bundle: %w", err)
		}
		bundle.Cluster.ID, bundle.Certs.OS, bundle.Certs.K8s = p.id, talos.pem, kubernetes.pem

		return bundle, nil
	})

	return p, nil
}

// adoptPKI uses secrets that were made elsewhere.
func adoptPKI(bundle *secrets.Bundle) (*clusterPKI, error) {
	load := func(ca *siderox509.PEMEncodedCertificateAndKey) (*authority, error) {
		if ca == nil {
			return nil, errors.New("a certificate authority is missing")
		}

		return newAuthority(&siderox509.CertificateAuthority{CrtPEM: ca.Crt, KeyPEM: ca.Key}, nil)
	}
	talos, err := load(bundle.Certs.OS)

	return &clusterPKI{
		id: bundle.Cluster.ID, talos: talos,
		kubernetes: sync.OnceValues(func() (*authority, error) { return load(bundle.Certs.K8s) }),
		bundle:     func() (*secrets.Bundle, error) { return bundle, nil },
	}, err
}

// subject is what a server certificate says. It is reissued when this changes.
type subject struct {
	boot       int
	ahead      time.Duration
	commonName string
	names      []string // DNS names and IP addresses
}

// subject of the node's Talos API certificate.
func (n *Node) subject() subject {
	s := subject{boot: n.boots, ahead: n.fault.CertificateAhead, commonName: n.hostname, names: []string{n.shortName(), n.hostname}}
	if n.authority() == nil || n.release.minor >= minorUnifiedAPI {
		s.names = append(s.names, "127.0.0.1")
	}
	for _, prefix := range n.everHeld {
		s.names = append(s.names, prefix.Addr().String())
	}
	if n.authority() == nil {
		s.commonName = constants.MaintenanceServiceCommonName
		s.names = append(s.names, "::1")
	} else {
		s.names = append(s.names, n.authority().certSANs...)
		if n.config != nil {
			s.names = append(s.names, n.config.Machine().Security().CertSANs()...)
		}
	}

	return s
}

func (s subject) template() *x509.Certificate {
	now := time.Now().Add(s.ahead)
	cert := &x509.Certificate{
		Subject: pkix.Name{CommonName: s.commonName}, NotBefore: now, NotAfter: now.Add(serverValidity),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for i, name := range s.names {
		if name == "" || slices.Contains(s.names[:i], name) {
			continue
		}
		if addr, err := netip.ParseAddr(name); err == nil {
			cert.IPAddresses = append(cert.IPAddresses, net.IP(addr.AsSlice()))
		} else {
			cert.DNSNames = append(cert.DNSNames, name)
		}
	}

	return cert
}

// certificateCache issues a node's certificate at the first handshake that needs it.
type certificateCache struct {
	mu      sync.Mutex
	subject subject
	issued  time.Time
	cert    *tls.Certificate
	ca      *authority
}

// get has ca sign the certificate. A nil ca means maintenance mode's, which is new at each boot.
func (c *certificateCache) get(s subject, ca *authority) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()

	sameBoot := c.cert != nil && c.subject.boot == s.boot
	if sameBoot && c.subject.ahead == s.ahead && slices.Equal(c.subject.names, s.names) && time.Since(c.issued) < serverReissuedAfter {
		return c.cert, nil
	}
	switch {
	case ca != nil:
		c.ca = ca
	case !sameBoot:
		c.ca = throwawayAuthority(pkix.Name{})
	}
	cert, err := c.ca.issue(s.template())
	c.cert, c.subject, c.issued = cert, s, time.Now()

	return cert, err
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // documented never to fail

	return b
}
