package talosx

import (
	"encoding/hex"
	"errors"
	"time"

	"talos-manager/talosx/internal/apid"
	"talos-manager/talosx/internal/talosconfig"
)

// clockDrift is how far ahead the clock that issued a certificate may have been.
const clockDrift = 5 * time.Minute

var errNoCredential = errors.New("talosx: a Credential from Talosconfig.Credential is required")

// Credential is one context of a talosconfig. Printing it, or encoding it as JSON, shows no secret.
type Credential struct {
	Context string `json:"context"`
	// Endpoints and Nodes are normalised. A list with a faulty entry is left as written,
	// and NormalizeEndpoints or NormalizeNodes says what is wrong with it.
	Endpoints []string `json:"endpoints"`
	Nodes     []string `json:"nodes"`
	// Placeholder means that the file's endpoints are all loopback with no port, as older versions of talosctl wrote them.
	Placeholder bool `json:"placeholder"`
	// Roles are like "os:admin" and "os:reader".
	Roles     []string  `json:"roles"`
	NotBefore time.Time `json:"not_before"`
	NotAfter  time.Time `json:"not_after"`
	// Notice tells people of a setting in the context that is not followed. It is empty if there is none.
	Notice string `json:"notice,omitempty"`

	// A function, because fmt and its like print even unexported fields.
	keys func() *talosconfig.Keys
}

func (c *Credential) hasKeys() bool { return c != nil && c.keys != nil }

// ValidAt returns an Expired or NotYetValid error, with the dates, unless the certificate is valid at now.
// One that becomes valid within a few minutes passes, since clocks drift.
func (c *Credential) ValidAt(now time.Time) error {
	switch {
	case now.After(c.NotAfter):
		return apid.Errorf(apid.Expired, nil,
			"the talosconfig's certificate expired on %s (it was valid from %s): issue a new one",
			apid.Date(c.NotAfter), apid.Date(c.NotBefore))
	case now.Add(clockDrift).Before(c.NotBefore):
		return apid.Errorf(apid.NotYetValid, nil,
			"the talosconfig's certificate is not yet valid: it starts on %s, and here it is %s; check both clocks",
			apid.Date(c.NotBefore), apid.Date(now))
	default:
		return nil
	}
}

// Marshal returns a talosconfig that holds this context alone, private key included.
func (c *Credential) Marshal() []byte { return c.keys().Marshal(c.Context, c.Endpoints, c.Nodes) }

// CAFingerprint identifies the cluster: it is the hex SHA-256 of the public key of the CA that signed the certificate.
func (c *Credential) CAFingerprint() string {
	return apid.Fingerprint(c.keys().CA.RawSubjectPublicKeyInfo)
}

// CAKeyID is what the cluster's nodes show as Certificate.IssuerKeyID. Any CA can claim any id: VerifyHost is the proof.
func (c *Credential) CAKeyID() string { return hex.EncodeToString(c.keys().CA.SubjectKeyId) }
