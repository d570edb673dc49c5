package talosx

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	kubernetesPort = 6443
	maxEntries     = 5000 // the most nodes that Kubernetes supports
	maxHostname    = 253
)

var (
	scheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:///?`)
	// The last label is not all digits, so that a mistyped IPv4 address is not taken for a name.
	hostname = regexp.MustCompile(`^([a-z0-9_][a-z0-9_-]*\.)*([a-z_]|[0-9]+[a-z_-])[a-z0-9_-]*$`)

	errNotHost        = errors.New("is not an IP address or a host name")
	errNotPort        = errors.New("has a port that is not a number from 1 to 65535")
	errKubernetesPort = errors.New("has port 6443, which is the Kubernetes API: " +
		"give a control plane's own address, where Talos listens on port 50000")
)

// NormalizeEndpoints splits entries at commas and spaces, strips schemes and drops repeats.
// Each result is "host" for port 50000, and otherwise "host:port".
// Errors name an entry by its position, since it may come from a secret file.
func NormalizeEndpoints(entries []string) ([]string, error) {
	return normalizeAll("endpoint", entries, func(host string, port uint16) (string, error) {
		switch port {
		case DefaultPort:
			return host, nil
		case kubernetesPort:
			return "", errKubernetesPort
		default:
			return net.JoinHostPort(host, strconv.Itoa(int(port))), nil
		}
	})
}

// NormalizeNodes is like NormalizeEndpoints, but returns bare hosts: an endpoint always forwards to port 50000.
func NormalizeNodes(entries []string) ([]string, error) {
	return normalizeAll("node", entries, func(host string, _ uint16) (string, error) { return host, nil })
}

// EndpointAddress returns the "host:port" to dial for a normalised endpoint.
func EndpointAddress(endpoint string) string {
	if _, _, err := net.SplitHostPort(endpoint); err == nil {
		return endpoint
	}
	return net.JoinHostPort(endpoint, strconv.Itoa(DefaultPort))
}

func normalizeAll(noun string, entries []string, format func(host string, port uint16) (string, error)) ([]string, error) {
	fields := strings.FieldsFunc(strings.Join(entries, ","), func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
	if len(fields) > maxEntries {
		return nil, fmt.Errorf("there are more than %d %ss", maxEntries, noun)
	}
	normalized := []string{}
	for i, field := range fields {
		entry, port, err := splitEntry(field)
		if err == nil {
			entry, err = format(entry, port)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %d %w", noun, i+1, err)
		}
		if !slices.Contains(normalized, entry) {
			normalized = append(normalized, entry)
		}
	}
	return normalized, nil
}

func splitEntry(entry string) (string, uint16, error) {
	entry = strings.TrimSuffix(scheme.ReplaceAllString(strings.Trim(entry, `"'`), ""), "/")
	if host, ok := normalizeHost(entry); ok {
		return host, DefaultPort, nil
	}
	host, portText, err := net.SplitHostPort(entry)
	host, ok := normalizeHost(host)
	if err != nil || !ok {
		return "", 0, errNotHost
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 {
		return "", 0, errNotPort
	}
	return host, uint16(port), nil
}

func normalizeHost(host string) (string, bool) {
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		host = host[1 : len(host)-1]
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String(), address.Zone() == ""
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return host, len(host) <= maxHostname && hostname.MatchString(host)
}
