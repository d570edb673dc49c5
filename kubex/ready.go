package kubex

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// maxFailedChecks is how many are named. A server that is starting fails dozens.
const maxFailedChecks = 3

// ErrNotReady means that an API server answered, and said that it is not ready.
var ErrNotReady = errors.New("it is not ready")

// Ready asks the API server's /readyz. A server that is starting answers Version some seconds earlier,
// and one without etcd goes on doing so.
func (c *Client) Ready(ctx context.Context) error {
	ctx, cancel := c.conn().CallContext(ctx)
	defer cancel()

	if err := c.askReadyz(ctx); err != nil {
		return c.conn().Failed("ask /readyz", err)
	}

	return nil
}

// askReadyz does without client-go's REST client, which keeps neither the code nor the body of a refusal in plain text.
func (c *Client) askReadyz(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(c.conn().Config.Host, "/")+"/readyz", nil)
	if err != nil {
		return err
	}
	response, err := c.conn().HTTP.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err // the caller names the server
	} else if err != nil {
		return err
	}
	defer response.Body.Close()

	switch {
	case response.StatusCode == http.StatusOK:
		return nil
	case response.StatusCode >= http.StatusInternalServerError:
		report, _ := io.ReadAll(response.Body) // the code says enough
		return fmt.Errorf("%w%s", ErrNotReady, failedChecks(string(report)))
	default:
		return fmt.Errorf("it answers with status %d", response.StatusCode)
	}
}

// failedChecks picks the names out of lines like "[-]etcd failed: reason withheld". They are only shown.
func failedChecks(report string) string {
	var names []string
	for line := range strings.Lines(report) {
		if rest, failed := strings.CutPrefix(line, "[-]"); failed && len(names) < maxFailedChecks {
			name, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			names = append(names, cut(name, maxName))
		}
	}
	if len(names) == 0 {
		return ""
	}

	return ", failing " + strings.Join(names, ", ")
}
