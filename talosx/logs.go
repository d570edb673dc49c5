package talosx

import (
	"context"
	"errors"
	"net/netip"
)

// ErrNoSuchLog is found by errors.Is when the node has no log of that name.
var ErrNoSuchLog = errors.New("no such log")

// LogRequest names the end of a log.
type LogRequest struct {
	Service string
	Lines   int
}

// Log is the end of a log.
type Log struct {
	Lines     []string `json:"lines"`
	Truncated bool     `json:"truncated"`
}

// Logs reads the end of a log.
func (c *Client) Logs(context.Context, LogRequest) (Log, error) { return Log{}, errors.ErrUnsupported }

// MaintenanceLogs reads the end of a log from a node in maintenance mode.
func MaintenanceLogs(context.Context, Options, netip.AddrPort, LogRequest) (Log, error) {
	return Log{}, errors.ErrUnsupported
}
