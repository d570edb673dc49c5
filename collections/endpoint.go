package collections

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

const kubernetesPort = "6443"

// KubernetesURL completes a bare host to an https URL on Kubernetes' usual port.
func KubernetesURL(text string) (string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return "", nil
	}
	if address, err := netip.ParseAddr(text); err == nil {
		text = net.JoinHostPort(address.String(), kubernetesPort)
	}
	bare := !strings.Contains(text, "://")
	if bare {
		text = "https://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil || parsed.RawQuery != "" || !validPort(parsed.Port()) {
		return "", errors.New("the Kubernetes endpoint must be an https URL, such as https://192.0.2.10:6443")
	}
	if bare && parsed.Port() == "" {
		parsed.Host = net.JoinHostPort(parsed.Hostname(), kubernetesPort)
	}
	return strings.TrimSuffix(parsed.String(), "/"), nil
}

func validPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && number > 0
}
