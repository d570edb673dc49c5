// Package versions parses and compares versions, and knows which versions of Talos and Kubernetes work together.
// The server, the runner and the commands all use it. Versions are strings, with or without a leading "v".
package versions

import (
	"fmt"
	"strings"

	"github.com/blang/semver/v4"
)

// parse reads a version, of which "1.34" and "1" are short forms. Unlike
// semver.ParseTolerant it refuses leading zeros, which no image tag has.
func parse(version string) (semver.Version, bool) {
	version = strings.TrimPrefix(strings.TrimSpace(version), "v")
	parsed, err := semver.Parse(version + strings.Repeat(".0", max(0, 2-strings.Count(version, "."))))
	parsed.Build = nil

	return parsed, err == nil
}

// Normal returns a version as "v1.2.3" or "v1.2.3-rc.1", or "" if the text is not a version.
func Normal(version string) string {
	parsed, ok := parse(version)
	if !ok {
		return ""
	}

	return "v" + parsed.String()
}

// MajorMinor returns "v1.13" for v1.13.9, or "" if the text is not a version.
func MajorMinor(version string) string {
	parsed, ok := parse(version)
	if !ok {
		return ""
	}

	return fmt.Sprintf("v%d.%d", parsed.Major, parsed.Minor)
}

// WithoutPrerelease returns "v1.14.0" for v1.14.0-rc.1, or "" if the text is not a version.
func WithoutPrerelease(version string) string {
	parsed, ok := parse(version)
	if !ok {
		return ""
	}

	return "v" + parsed.FinalizeVersion()
}

// Minor returns 13 for v1.13.9, or 0 if the text is not a version.
func Minor(version string) int {
	parsed, _ := parse(version)

	return int(parsed.Minor)
}

// IsMinor reports whether version names only a minor version, such as "1.34".
func IsMinor(version string) bool { return Normal(version) != "" && strings.Count(version, ".") == 1 }

// IsRelease reports whether version names one release, such as "1.34.2" or "v1.35.0-rc.1".
func IsRelease(version string) bool { return Normal(version) != "" && strings.Count(version, ".") > 1 }

// Compare orders two versions. Text that is not a version comes first.
func Compare(a, b string) int {
	first, firstOK := parse(a)
	second, secondOK := parse(b)

	switch {
	case firstOK == secondOK:
		return first.Compare(second)
	case firstOK:
		return 1
	default:
		return -1
	}
}

func major(version string) uint64 {
	parsed, _ := parse(version)

	return parsed.Major
}
