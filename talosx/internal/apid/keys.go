package apid

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"
	"time"
)

const maintenanceName = "maintenance-service.talos.dev"

// Keys are what a client needs for mutual TLS with one cluster.
type Keys struct {
	// CA signed the client certificate, and so identifies the cluster.
	CA *x509.Certificate
	// Trusted holds CA and, during a rotation, the other authorities that nodes may use.
	Trusted []*x509.Certificate
	Client  tls.Certificate
}

// IsMaintenance reports whether leaf is that of a node with no config.
func IsMaintenance(leaf *x509.Certificate) bool { return leaf.Subject.CommonName == maintenanceName }

// IssuedByTalos reports whether leaf claims to come from some Talos cluster's CA.
func IssuedByTalos(leaf *x509.Certificate) bool {
	return slices.Contains(leaf.Issuer.Organization, "talos")
}

// CheckIssuer returns nil if one of authorities signed leaf, and otherwise says what the host is instead.
func CheckIssuer(address string, leaf *x509.Certificate, authorities ...*x509.Certificate) error {
	for _, authority := range authorities {
		if leaf.CheckSignatureFrom(authority) == nil {
			return nil
		}
	}
	switch {
	case IsMaintenance(leaf):
		return Errorf(InMaintenance, nil, "%s is in maintenance mode and belongs to no cluster", address)
	case IssuedByTalos(leaf):
		return Errorf(WrongCA, nil, "%s belongs to another cluster: its certificate is not from this talosconfig's CA", address)
	default:
		return Errorf(NotTalos, nil, "%s is not a Talos API: it has some other service's certificate", address)
	}
}

// Date formats a certificate's date for a message.
func Date(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

func (k *Keys) tlsConfig(host string) *tls.Config {
	roots := x509.NewCertPool()
	for _, authority := range k.Trusted {
		roots.AddCert(authority)
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		NextProtos: []string{"h2"},
		ServerName: host,
		RootCAs:    roots,
		// Always offered, so that a node says what is wrong with it rather than that it is missing.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &k.Client, nil },
	}
}

// explain names the cause when either side rejected the other's certificate. Other errors pass unchanged.
func (k *Keys) explain(address string, err error) error {
	if rejected, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return k.explainNodeCertificate(address, rejected)
	}
	// The type of a TLS alert is not exported, so only its text tells them apart.
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		switch text := alert.Err.Error(); {
		case strings.Contains(text, "expired certificate"):
			return k.explainClientDates(address, alert)
		case strings.Contains(text, "certificate"):
			return Errorf(WrongCA, alert, "%s does not accept this talosconfig's certificate (%s)", address, text)
		}
	}
	return err
}

// explainNodeCertificate looks at the issuer first: Go checks it last, but it is the deeper cause.
func (k *Keys) explainNodeCertificate(address string, err *tls.CertificateVerificationError) error {
	leaf := err.UnverifiedCertificates[0]
	if issuerErr := CheckIssuer(address, leaf, k.Trusted...); issuerErr != nil {
		return issuerErr
	}
	_, wrongName := errors.AsType[x509.HostnameError](err)

	switch now := time.Now(); {
	case now.After(leaf.NotAfter):
		return Errorf(Expired, err, "the certificate of %s expired on %s: check its clock", address, Date(leaf.NotAfter))
	case now.Before(leaf.NotBefore):
		return Errorf(NotYetValid, err, "the certificate of %s is not valid until %s: check its clock and this machine's",
			address, Date(leaf.NotBefore))
	case wrongName:
		return Errorf(WrongAddress, err,
			"%s belongs to this cluster, but its certificate does not name that address: use the node's own, or add this one to machine.certSANs",
			address)
	default:
		return Errorf(Other, err, "the certificate of %s is not valid: %v", address, err.Err)
	}
}

// explainClientDates picks the nearer end of the validity, since TLS has one alert for both
// and the node's clock may differ from ours.
func (k *Keys) explainClientDates(address string, err error) error {
	leaf := k.Client.Leaf
	if time.Since(leaf.NotBefore) < time.Until(leaf.NotAfter) {
		return Errorf(NotYetValid, err, "%s rejects the talosconfig's certificate, valid from %s, as too new: check the node's clock",
			address, Date(leaf.NotBefore))
	}
	return Errorf(Expired, err, "%s rejects the talosconfig's certificate, valid until %s, as expired", address, Date(leaf.NotAfter))
}
