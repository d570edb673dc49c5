package talossim_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"io"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"talos-manager/talosx/talossim"
)

func TestCertificatesTellTheModesApart(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{CertSANs: []string{"talos.example", "127.9.9.9"}})

	maintenance := l.certificate(blank)
	assert.Equal(t, "CN=maintenance-service.talos.dev", maintenance.Subject.String())
	assert.Empty(t, maintenance.Issuer.String())
	assert.Empty(t, maintenance.DNSNames)
	assert.Equal(t, []string{"127.0.0.1", blank, "::1"}, l.ipSANs(blank))

	provisioned := l.certificate(cp1)
	assert.Equal(t, "CN=lab-cp-1", provisioned.Subject.String())
	assert.Equal(t, "O=talos", provisioned.Issuer.String())
	assert.Equal(t, []string{"lab-cp-1", "talos.example"}, provisioned.DNSNames)
	assert.Equal(t, []string{"127.0.0.1", cp1, "127.9.9.9"}, l.ipSANs(cp1))

	for _, cert := range []*x509.Certificate{maintenance, provisioned} {
		assert.Equal(t, 24*time.Hour, cert.NotAfter.Sub(cert.NotBefore))
		assert.Equal(t, x509.Ed25519, cert.PublicKeyAlgorithm)
		assert.Equal(t, x509.PureEd25519, cert.SignatureAlgorithm)
		assert.Equal(t, x509.KeyUsageDigitalSignature, cert.KeyUsage)
		assert.Equal(t, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, cert.ExtKeyUsage)
		assert.False(t, cert.BasicConstraintsValid)
		assert.Empty(t, cert.SubjectKeyId)
		assert.NotEmpty(t, cert.AuthorityKeyId)
	}
}

func TestAuthorityKeyIDBelongsToTheClusterOrTheBoot(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	member, unconfigured := l.certificate(cp1), l.certificate(blank)
	assert.Equal(t, member.Raw, l.certificate(cp1).Raw)
	assert.Equal(t, member.AuthorityKeyId, l.certificate(worker1).AuthorityKeyId)

	l.cp1.Reboot()
	l.blank.Reboot()
	assert.NotEqual(t, member.Raw, l.certificate(cp1).Raw)
	assert.Equal(t, member.AuthorityKeyId, l.certificate(cp1).AuthorityKeyId)
	assert.NotEqual(t, unconfigured.AuthorityKeyId, l.certificate(blank).AuthorityKeyId)
}

func TestCertificatesKeepAddressesUntilAReboot(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{TalosVersion: "v1.12.11", VIP: vip})
	require.NoError(t, l.cluster.MoveVIP(l.cp2))
	require.NoError(t, l.cp1.Move(vacant))
	assert.Equal(t, []string{vip, cp1, vacant}, l.ipSANs(vacant), "127.0.0.1 came with 1.13")

	l.cp1.Reboot()
	assert.Equal(t, []string{vacant}, l.ipSANs(vacant))
}

func TestOnlyProvisionedNodesAskForACertificate(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	var acceptable []string
	cfg := unverified()
	cfg.GetClientCertificate = func(info *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		for _, name := range info.AcceptableCAs {
			acceptable = append(acceptable, hex.EncodeToString(name))
		}

		return &tls.Certificate{}, nil
	}

	secured, err := l.handshake(blank+":50000", cfg)
	require.NoError(t, err)
	assert.Equal(t, "h2", secured.ConnectionState().NegotiatedProtocol)
	require.NoError(t, errOf(secured.Read(make([]byte, 9))), "the settings frame comes unprompted")
	assert.Empty(t, acceptable)

	secured, err = l.handshake(cp1+":50000", cfg)
	require.NoError(t, err)
	require.EqualError(t, errOf(secured.Read(make([]byte, 9))), "remote error: tls: certificate required")
	assert.Equal(t, []string{"3010310e300c060355040a130574616c6f73"}, acceptable)
}

func TestTheHandshakeNeedsTLS13ButNoProtocolName(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	old := unverified()
	old.MaxVersion = tls.VersionTLS12
	require.EqualError(t, errOf(l.handshake(blank+":50000", old)), "remote error: tls: protocol version not supported")

	web := unverified()
	web.NextProtos = []string{"http/1.1"}
	secured, err := l.handshake(blank+":50000", web)
	require.NoError(t, err)
	assert.Empty(t, secured.ConnectionState().NegotiatedProtocol)
}

func TestBadCredentialsAreUnavailable(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	other := l.addCluster(talossim.ClusterSpec{Name: "other"})
	expired := talossim.TalosconfigSpec{NotAfter: time.Now().Add(-time.Hour)}

	for want, err := range map[string]error{
		"remote error: tls: certificate required": errOf(l.insecure(cp1).Version(t.Context())),
		"remote error: tls: expired certificate":  errOf(l.using(l.cluster, expired, cp1).Version(t.Context())),
		"x509: Ed25519 verification failure":      errOf(l.using(other, talossim.TalosconfigSpec{}, cp1).Version(t.Context())),
	} {
		assert.Equal(t, codes.Unavailable, status.Code(err))
		assert.ErrorContains(t, err, want)
	}
}

func TestARejectionCanResetTheConnection(t *testing.T) {
	t.Parallel()
	l := newLab(t, talossim.ClusterSpec{})
	l.cp1.SetFault(talossim.Fault{ResetAfterAlert: true})
	secured, err := l.handshake(cp1+":50000", unverified())
	require.NoError(t, err)
	require.ErrorIs(t, errOf(io.Copy(io.Discard, secured.NetConn())), syscall.ECONNRESET)
}

func TestForeignListenersAreNotTalos(t *testing.T) {
	t.Parallel()
	l := emptyLab(t, talossim.Config{})
	require.NoError(t, l.AddForeign(cp1, talossim.ForeignTLS))
	require.NoError(t, l.AddForeign(cp2, talossim.ForeignBanner))
	require.NoError(t, l.AddForeign(blank, talossim.ForeignMute))

	assert.Equal(t, "printer.example", l.certificate(cp1).Subject.CommonName)
	require.ErrorContains(t, errOf(l.handshake(cp2+":50000", unverified())), "does not look like a TLS handshake")
	assert.Equal(t, codes.DeadlineExceeded, status.Code(errOf(l.insecure(blank).Version(briefly(t)))))

	require.NoError(t, l.RemoveForeign(cp1))
	require.ErrorContains(t, errOf(l.Dial(t.Context(), "tcp", cp1+":50000")), "no route to host")
}
