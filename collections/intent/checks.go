package intent

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/blang/semver/v4"

	"talos-manager/talosx/machineconfig"
)

// MaxHostname is the length of the longest DNS name.
const MaxHostname = 253

const (
	maxVersion     = 64
	kubernetesPort = "6443"

	schematicProblem = "must be an Image Factory id: 64 lower-case hexadecimal digits"
)

var (
	// diskPattern is a path under /dev, or else any printable text that is not a path.
	diskPattern = regexp.MustCompile(`^(/dev/[!-~]{1,250}|[!-.0-~]([ -~]{0,498}[!-~])?)$`)
	// bareDevicePattern is a device whose /dev was forgotten.
	bareDevicePattern = regexp.MustCompile(`^(dev/.*|(sd|vd|hd|xvd)[a-z]{1,2}|nvme\d+n\d+|mmcblk\d+)$`)

	hostnamePattern = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$`)
)

// CheckInstallDisk refuses an install_disk that cannot name a disk. Which disk it names is for the plan to find.
// Like the other checks, it accepts the empty string, and its error is a *ParamError.
func CheckInstallDisk(name string) error {
	if name == "" || diskPattern.MatchString(name) && !bareDevicePattern.MatchString(name) {
		return nil
	}

	return invalid("install_disk", `must be a device such as /dev/sda, a link under /dev/disk, a serial, a WWID `+
		`or a selector such as disk.transport == "nvme", not %.60q`, name)
}

// CheckHostname refuses a hostname that a new node cannot be given.
func CheckHostname(name string) error {
	if name == "" || len(name) <= MaxHostname && hostnamePattern.MatchString(name) {
		return nil
	}

	return invalid("hostname", "must be a DNS name of lower-case letters, digits and hyphens, not %.60q", name)
}

// CheckSchematic refuses what is not the id of an Image Factory schematic.
func CheckSchematic(id string) error {
	if id == "" || machineconfig.IsSchematic(id) {
		return nil
	}

	return invalid("schematic", schematicProblem)
}

// CheckRegistry refuses what cannot replace the host of an installer image.
func CheckRegistry(registry string) error {
	if registry == "" || machineconfig.IsRegistry(registry) {
		return nil
	}

	// The value is left out, since it may hold a password.
	return invalid("registry", "must be a host with an optional port and path, and no scheme, user, tag or trailing slash")
}

// CheckVersionCeiling refuses a max_kubernetes_version that is neither a minor version nor a release.
// The minor number must have two digits, since the unquoted number 1.30 arrives as 1.3.
func CheckVersionCeiling(ceiling string) error {
	release := ceiling
	if strings.Count(ceiling, ".") == 1 {
		release += ".0"
	}

	version, ok := parseRelease(release)
	if ceiling == "" || ok && version.Major == 1 && version.Minor >= 10 && version.Minor < 100 && version.Pre == nil {
		return nil
	}

	return invalid("max_kubernetes_version", `must be a version in a string, such as "1.34" or "1.34.3", not %.60q`, ceiling)
}

// parseRelease reads a full version, with or without its v. Build metadata cannot be part of an image's tag.
func parseRelease(text string) (semver.Version, bool) {
	version, err := semver.Parse(strings.TrimPrefix(text, "v"))

	return version, err == nil && version.Build == nil && len(text) <= maxVersion
}

func checkDuration(param, text string) error {
	if duration, err := time.ParseDuration(text); text != "" && (err != nil || duration <= 0) {
		return invalid(param, `must be a positive duration, such as "10m", not %.60q`, text)
	}

	return nil
}

// checkMemberName refuses what cannot be the id, hostname or address of a member.
func checkMemberName(subject, name string) error {
	if strings.TrimSpace(name) == "" || len(name) > MaxHostname {
		return fmt.Errorf("%s must be the id, hostname or address of a member", subject)
	}

	return nil
}

// KubernetesURL checks a Kubernetes endpoint, and completes a bare host to an https URL on the usual port.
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
