package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"
)

const maxReplyHeaders = 64 << 10

// message is one signed request.
type message struct {
	id, url   string
	key, body []byte
}

// signature is that of the Standard Webhooks specification.
func (m message) signature(timestamp string) string {
	mac := hmac.New(sha256.New, m.key)
	mac.Write([]byte(m.id + "." + timestamp + "."))
	mac.Write(m.body)

	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// newClient returns a client that connects only to the webhook's own URL,
// through dial: it uses no proxy and follows no redirect.
func newClient(dial func(ctx context.Context, network, address string) (net.Conn, error), timeout time.Duration) *http.Client {
	return &http.Client{
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			// A transport's dial and handshake outlive the request, so they need limits of their own.
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				ctx, cancel := context.WithTimeout(ctx, timeout)
				defer cancel()

				return dial(ctx, network, address)
			},
			TLSHandshakeTimeout:    timeout,
			DisableKeepAlives:      true,
			DisableCompression:     true,
			MaxResponseHeaderBytes: maxReplyHeaders,
		},
	}
}

// send reads only the reply's status, so that a webhook cannot be used to read other services.
func (m message) send(ctx context.Context, client *http.Client) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.url, bytes.NewReader(m.body))
	if err != nil {
		return errors.New("the URL is not valid")
	}

	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "talos-manager")
	request.Header.Set("Webhook-Id", m.id)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", m.signature(timestamp))

	reply, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return describe(failure, client.Timeout)
	} else if err != nil {
		return err
	}
	defer reply.Body.Close()

	switch reply.StatusCode / 100 {
	case 2:
		return nil
	case 3:
		return fmt.Errorf("the target answered %d, and redirects are not followed: give the final URL", reply.StatusCode)
	default:
		return fmt.Errorf("the target answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
}

// describe says why there was no reply. It leaves out the URL, whose path may be a credential.
func describe(failure *url.Error, timeout time.Duration) error {
	switch {
	case failure.Timeout():
		return fmt.Errorf("the target did not answer within %s", timeout)
	case errors.Is(failure, io.EOF), errors.Is(failure, io.ErrUnexpectedEOF), errors.Is(failure, syscall.ECONNRESET), errors.Is(failure, syscall.EPIPE):
		return errors.New("the target closed the connection without answering")
	default:
		return failure.Err
	}
}
