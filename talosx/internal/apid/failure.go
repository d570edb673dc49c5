package apid

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Failure is the kind of an Error.
type Failure string

// The kinds of failure. Package talosx documents them.
const (
	Refused       Failure = "refused"
	Silent        Failure = "silent"
	CannotLook    Failure = "cannot_look"
	NotTalos      Failure = "not_talos"
	Hung          Failure = "hung"
	WrongCA       Failure = "wrong_ca"
	WrongAddress  Failure = "wrong_address"
	Expired       Failure = "expired"
	NotYetValid   Failure = "not_yet_valid"
	InMaintenance Failure = "in_maintenance"
	Denied        Failure = "denied"
	Unsupported   Failure = "unsupported"
	Other         Failure = "other"
)

// Error is a failure in an operator's words. Its cause is kept for errors.Is, and not printed.
type Error struct {
	Failure Failure
	message string
	cause   error
}

func (e *Error) Error() string { return e.message }

func (e *Error) Unwrap() error { return e.cause }

// Errorf returns an *Error. The message is cleaned, since parts of it come from the node.
func Errorf(failure Failure, cause error, format string, args ...any) error {
	return &Error{Failure: failure, message: clean(fmt.Sprintf(format, args...), maxMessage), cause: cause}
}

// FailureOf returns the kind of err: "" for nil, and Other for an error from elsewhere.
func FailureOf(err error) Failure {
	if err == nil {
		return ""
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Failure
	}
	return Other
}

// IsNotFound reports whether the node answered that it has no such resource.
func IsNotFound(err error) bool { return status.Code(err) == codes.NotFound }

// localErrnos say something about this machine, and nothing about the host that was dialled.
var localErrnos = []syscall.Errno{
	syscall.ENETUNREACH, syscall.ENETDOWN, syscall.EAFNOSUPPORT,
	syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM,
	syscall.EADDRNOTAVAIL, syscall.EADDRINUSE, syscall.EPERM, syscall.EACCES,
}

func dialError(address string, err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	_, lookup := errors.AsType[*net.DNSError](err)

	switch {
	case lookup:
		return Errorf(Other, err, "the name in %s does not resolve: %v", address, err)
	case errno == syscall.ECONNREFUSED, errno == syscall.ECONNRESET:
		return Errorf(Refused, err, "%s refused the connection", address)
	case errno == syscall.EHOSTUNREACH, errno == syscall.EHOSTDOWN:
		return Errorf(Silent, err, "%s does not answer: %v", address, errno)
	case slices.Contains(localErrnos, errno):
		return Errorf(CannotLook, err, "cannot connect to %s from here: %v", address, errno)
	case isTimeout(err):
		return Errorf(Silent, err, "%s does not answer: the connection timed out", address)
	default:
		return Errorf(Other, err, "cannot connect to %s: %v", address, err)
	}
}

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout() || errors.Is(err, context.DeadlineExceeded)
}

func hungError(subject string, cause error) error {
	return Errorf(Hung, cause, "%s did not answer in time", subject)
}

func cancelledError(subject string) error {
	return Errorf(Other, context.Canceled, "the request to %s was cancelled", subject)
}

// statusError explains what a node, or the endpoint on its behalf, answered.
func statusError(subject string, err error) error {
	answer := status.Convert(err)
	code, message := answer.Code(), answer.Message()

	switch {
	// Talos calls a resource type that it does not know "permission denied".
	case code == codes.Unimplemented, code == codes.PermissionDenied && strings.HasSuffix(message, "is not supported"):
		return Errorf(Unsupported, err, "%s does not support the request: %s", subject, message)
	case code == codes.PermissionDenied && message == "no request forwarding":
		return Errorf(Denied, err, "cannot ask %s: the endpoint is a worker, and only control planes forward requests", subject)
	case code == codes.PermissionDenied:
		return Errorf(Denied, err, "%s denied the request, which needs a higher role: %s", subject, message)
	case code == codes.ResourceExhausted:
		return Errorf(Other, err, "the reply of %s is too large: %s", subject, message)
	case code == codes.Unavailable:
		return unavailableError(subject, message, err)
	default:
		return Errorf(Other, err, "%s failed: %s", subject, message)
	}
}

// forwardingFailures are an endpoint's own dial errors, which reach us only as text. The first match counts.
var forwardingFailures = []struct {
	text    string
	failure Failure
	means   string
}{
	{"connection refused", Refused, "refused the connection"},
	{"no route to host", Silent, "does not answer: no route to host"},
	{"network is unreachable", Silent, "does not answer: the endpoint has no route to it"},
	{"i/o timeout", Silent, "does not answer: the connection timed out"},
	{"deadline exceeded", Hung, "did not answer in time"},
	// Every cluster's CA has the same name, so another cluster's node fails on the signature.
	// Only a maintenance certificate names no known issuer at all.
	{"unknown authority (possibly", WrongCA, "belongs to another cluster"},
	{"signed by unknown authority", InMaintenance, "has a certificate of no cluster, as in maintenance mode"},
	{"certificate is valid for", WrongAddress, "has a certificate that does not name this address"},
	{"is before", NotYetValid, "has a certificate that is not valid yet: check its clock"},
	{"certificate has expired", Expired, "has an expired certificate: check its clock"},
}

func unavailableError(subject, message string, err error) error {
	for _, known := range forwardingFailures {
		if strings.Contains(message, known.text) {
			return Errorf(known.failure, err, "%s %s", subject, known.means)
		}
	}
	return Errorf(Other, err, "%s is unavailable: %s", subject, message)
}
