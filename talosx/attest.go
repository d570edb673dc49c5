package talosx

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1" //nolint:gosec // certificates name their keys by it
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"talos-manager/talosx/internal/apid"
)

// Attestation shows that someone holds a credential of a CA, without giving it away. It holds no secret.
type Attestation struct {
	// CA and Certificate are DER.
	CA          []byte `json:"ca"`
	Certificate []byte `json:"certificate"`
	Signature   []byte `json:"signature"`
}

// Authority is the CA of an attestation.
type Authority struct {
	// Fingerprint and KeyID are as Credential.CAFingerprint and Credential.CAKeyID.
	Fingerprint, KeyID string
	// KeyIDDerived means that KeyID is a hash of the CA's public key, and so is not borrowed from another CA.
	KeyIDDerived bool
}

// Attest signs a subject with the credential's key. The result is good for that subject alone.
func (c *Credential) Attest(subject string) (Attestation, error) {
	if !c.hasKeys() {
		return Attestation{}, errNoCredential
	}
	keys := c.keys()
	signer, ok := keys.Client.PrivateKey.(crypto.Signer)
	if !ok {
		return Attestation{}, errors.New("the talosconfig's key cannot sign")
	}
	_, hash := signatureScheme(keys.Client.Leaf)
	signature, err := crypto.SignMessage(signer, rand.Reader, attested(subject), hash)
	if err != nil {
		return Attestation{}, fmt.Errorf("sign with the talosconfig's key: %w", err)
	}
	return Attestation{CA: keys.CA.Raw, Certificate: keys.Client.Leaf.Raw, Signature: signature}, nil
}

// Verify returns the CA if the subject was signed by the holder of one of its unexpired certificates.
func (a Attestation) Verify(subject string, now time.Time) (Authority, error) {
	ca, caErr := x509.ParseCertificate(a.CA)
	leaf, leafErr := x509.ParseCertificate(a.Certificate)
	if caErr != nil || leafErr != nil {
		return Authority{}, errors.New("its certificates are missing or damaged")
	}
	algorithm, _ := signatureScheme(leaf)

	switch {
	case leaf.CheckSignatureFrom(ca) != nil:
		return Authority{}, errors.New("its certificate was not issued by its CA")
	case len(leaf.ExtKeyUsage) > 0 && !slices.Contains(leaf.ExtKeyUsage, x509.ExtKeyUsageClientAuth):
		return Authority{}, errors.New("its certificate is not a client's")
	case leaf.CheckSignature(algorithm, attested(subject), a.Signature) != nil:
		return Authority{}, errors.New("its signature is wrong")
	case now.After(leaf.NotAfter):
		return Authority{}, fmt.Errorf("its certificate expired on %s", apid.Date(leaf.NotAfter))
	}
	return Authority{
		Fingerprint: apid.Fingerprint(ca.RawSubjectPublicKeyInfo), KeyID: hex.EncodeToString(ca.SubjectKeyId), KeyIDDerived: derivesKeyID(ca),
	}, nil
}

// attested is prefixed, so that the signature is of no use in a TLS handshake.
func attested(subject string) []byte { return []byte("talosx attestation\x00" + subject) }

func signatureScheme(leaf *x509.Certificate) (x509.SignatureAlgorithm, crypto.Hash) {
	switch leaf.PublicKey.(type) {
	case ed25519.PublicKey:
		return x509.PureEd25519, 0
	case *ecdsa.PublicKey:
		return x509.ECDSAWithSHA256, crypto.SHA256
	case *rsa.PublicKey:
		return x509.SHA256WithRSA, crypto.SHA256
	default:
		return x509.UnknownSignatureAlgorithm, 0
	}
}

// derivesKeyID knows both ways in which Go has made key ids: SHA-1, and from 1.25 SHA-256 cut to the same length.
// Recent Talos versions give their CAs a random id instead.
func derivesKeyID(ca *x509.Certificate) bool {
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Key       asn1.BitString
	}
	if _, err := asn1.Unmarshal(ca.RawSubjectPublicKeyInfo, &info); err != nil {
		return false
	}
	older, newer := sha1.Sum(info.Key.Bytes), sha256.Sum256(info.Key.Bytes) //nolint:gosec // see the import
	return slices.Equal(ca.SubjectKeyId, older[:]) || slices.Equal(ca.SubjectKeyId, newer[:len(older)])
}
