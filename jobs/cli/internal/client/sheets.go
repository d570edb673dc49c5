package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// sheetTimeout allows for the largest spreadsheet over a slow link.
const sheetTimeout = 15 * time.Minute

// ImportOptions are the options of an import.
type ImportOptions struct {
	DryRun bool
	// Site, or Network by its id, narrows the networks that may take new machines.
	Site, Network string
}

// ImportMachines sends a spreadsheet as it was saved, and decodes the server's report into reply.
func (c *Client) ImportMachines(ctx context.Context, sheet []byte, o ImportOptions, reply any) error {
	// A refused upload may end in a broken connection, which would hide the cause.
	if err := c.Verify(ctx); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, sheetTimeout)
	defer cancel()

	query := withoutBlanks(url.Values{"dry_run": {strconv.FormatBool(o.DryRun)}, "site": {o.Site}, "network": {o.Network}})
	err := c.exchange(ctx, http.MethodPost, routes+"/machines/import?"+query, "application/octet-stream", sheet, c.decodeInto(reply))

	if _, unanswered := errors.AsType[noAnswerError](err); !o.DryRun && (unanswered || hasStatus(err, http.StatusBadGateway, http.StatusGatewayTimeout)) {
		return fmt.Errorf("%w; the server has imported all of the file or none of it, and it is safe to import it again", err)
	}

	return err
}

// ExportMachines copies to w the machines that match the export route's parameters, as csv or json.
func (c *Client) ExportMachines(ctx context.Context, w io.Writer, format string, params url.Values) error {
	// Otherwise any web server's page could end up in the file.
	if err := c.Verify(ctx); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, sheetTimeout)
	defer cancel()

	asked := url.Values{"format": {format}}
	maps.Copy(asked, params)
	query := withoutBlanks(asked)

	return c.exchange(ctx, http.MethodGet, routes+"/machines/export?"+query, "application/json", nil, func(body io.Reader) error {
		if _, err := io.Copy(w, body); err != nil {
			return fmt.Errorf("the export is incomplete: %w", err)
		}

		return nil
	})
}

func withoutBlanks(query url.Values) string {
	for name := range query {
		if query.Get(name) == "" {
			query.Del(name)
		}
	}

	return query.Encode()
}
