package kubex

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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

	var code int
	result := c.conn().Core.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).StatusCode(&code)
	body, _ := result.Raw() // a refusal has a body too

	switch err := result.Error(); {
	case err == nil:
		return nil
	case code >= http.StatusInternalServerError:
		return c.conn().Failed("ask /readyz", fmt.Errorf("%w%s", ErrNotReady, failedChecks(string(body))))
	default:
		return c.conn().Failed("ask /readyz", err)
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
