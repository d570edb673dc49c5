package talossim

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"io"
	"time"
)

// Foreign is a kind of program other than Talos that listens on port 50000.
type Foreign string

// The foreign programs.
const (
	// ForeignTLS is a web server with a certificate of its own.
	ForeignTLS Foreign = "tls"
	// ForeignMutualTLS also demands a client certificate, as a provisioned node does.
	ForeignMutualTLS Foreign = "mutual-tls"
	// ForeignBanner greets in plain text, as an SSH server does.
	ForeignBanner Foreign = "banner"
	// ForeignMute accepts connections and says nothing.
	ForeignMute Foreign = "mute"
)

// AddForeign puts a program that is not Talos on port 50000 of a vacant address.
func (f *Fleet) AddForeign(address string, kind Foreign) error {
	addr, err := parseAddress(address)
	if err != nil {
		return err
	}
	if kind != ForeignTLS && kind != ForeignMutualTLS && kind != ForeignBanner && kind != ForeignMute {
		return fmt.Errorf("unknown kind of foreign listener %q", kind)
	}

	return f.change(func() error {
		if err := f.checkVacant(addr); err != nil {
			return err
		}
		f.foreign[addr] = kind
		f.touch(addr)

		return nil
	})
}

// RemoveForeign undoes AddForeign.
func (f *Fleet) RemoveForeign(address string) error {
	addr, err := parseAddress(address)
	if err != nil {
		return err
	}

	return f.change(func() error {
		if _, ok := f.foreign[addr]; !ok {
			return fmt.Errorf("no foreign listener at %s", addr)
		}
		delete(f.foreign, addr)
		f.touch(addr)

		return nil
	})
}

func serveForeign(c *conn) {
	switch c.foreign {
	case ForeignBanner:
		_, _ = io.WriteString(c, "SSH-2.0-OpenSSH_9.9\r\n")
	case ForeignTLS, ForeignMutualTLS:
		serveForeignTLS(c)
	case ForeignMute:
	}
	serveMute(c)
}

func serveForeignTLS(c *conn) {
	cfg := &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			name := pkix.Name{CommonName: "printer.example", Organization: []string{"Example Devices"}}

			return throwawayAuthority(name).issue(&x509.Certificate{
				Subject: name, NotBefore: time.Now(), NotAfter: time.Now().Add(year),
			})
		},
	}
	if c.foreign == ForeignMutualTLS {
		cfg.ClientAuth = tls.RequireAnyClientCert
	}
	_, _ = io.WriteString(tls.Server(c, cfg), "HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n")
}

// serveMute holds a connection open, in silence, until the client gives up.
func serveMute(c *conn) {
	_, _ = io.Copy(io.Discard, c)
	_ = c.Close()
}
