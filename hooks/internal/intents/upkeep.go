package intents

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"talos-manager/collections/intent"
)

const (
	maxCertificateDays = 3650
	maxRegistry        = 255
	notASchematic      = "must be an Image Factory id: 64 lower-case hexadecimal digits"
)

// registryPattern is an image reference's host, port and leading path.
var registryPattern = regexp.MustCompile(
	`^([A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?(\.[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?)*|\[[0-9A-Fa-f:]+\])(:\d{1,5})?(/[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*)*$`)

// readChecked reads params that name no machine to take.
func readChecked[T any](check func(T) error) func([]byte, string) (order, error) {
	return func(params []byte, _ string) (order, error) {
		given, err := strictly[T](params)
		if err != nil {
			return order{}, err
		}
		return order{params: given}, check(given)
	}
}

// checkTalosUpgrade leaves it to the plan whether the cluster can take the
// version: another upgrade may well come first.
func checkTalosUpgrade(given intent.UpgradeTalosParams) error {
	if err := checkVersion("version", given.Version, "v1.13.9"); err != nil {
		return err
	}
	for _, node := range slices.Sorted(maps.Keys(given.Schematics)) {
		if !namesNode(node) {
			return errors.New("each key of schematics must be the id, hostname or address of a member")
		}
		if !schematicPattern.MatchString(given.Schematics[node]) {
			return &paramError{param: "schematics", machine: node, subject: fmt.Sprintf("the schematic for %.60q", node), problem: notASchematic}
		}
	}
	if err := checkRegistry("registry", given.Registry); err != nil {
		return err
	}
	return checkRollout(given.Rollout)
}

func checkKubernetesUpgrade(given intent.UpgradeKubernetesParams) error {
	if err := checkVersion("version", given.Version, "1.34.3"); err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, release := range given.Via {
		if err := checkVersion("via", release, "1.33.6"); err != nil {
			return inEntry(err)
		}
		minor := minorOf(release)
		if seen[minor] {
			return badParam("via", "names two releases of %s", minor)
		}
		if semver.Compare(minor, minorOf(given.Version)) >= 0 {
			return badParam("via", "is for the minor versions before %s, and %s is of none of them", minorOf(given.Version), release)
		}
		seen[minor] = true
	}
	return checkTimeouts(given.Timeouts)
}

func checkConfigRollout(given intent.ApplyConfigParams) error {
	if err := checkTimeout("try_timeout", given.TryTimeout); err != nil {
		return err
	}
	return checkTimeouts(given.Timeouts)
}

func checkReboot(given intent.RebootParams) error { return checkRollout(given.Rollout) }

func checkHookRun(given intent.RunHookParams) error { return checkTimeouts(given.Timeouts) }

func checkSnapshot(given intent.EtcdSnapshotParams) error {
	if given.Keep < 0 {
		return badParam("keep", "must be a positive number of snapshots, not %d", given.Keep)
	}
	return nil
}

func checkRenewal(given intent.RenewTalosconfigParams) error {
	if given.Days < 0 || given.Days > maxCertificateDays {
		return badParam("days", "must be from 1 to %d, not %d", maxCertificateDays, given.Days)
	}
	return nil
}

func checkRollout(given intent.Rollout) error {
	if slices.ContainsFunc(given.NoDrain, func(node string) bool { return !namesNode(node) }) {
		return errors.New("each entry of no_drain must be the id, hostname or address of a member")
	}
	return checkTimeouts(given.Timeouts)
}

func namesNode(name string) bool { return strings.TrimSpace(name) != "" && len(name) <= maxHostname }

func checkTimeouts(given intent.Timeouts) error {
	if err := checkTimeout("gate_timeout", given.Gate); err != nil {
		return err
	}
	if err := checkTimeout("drain_timeout", given.Drain); err != nil {
		return err
	}
	return checkTimeout("reboot_timeout", given.Reboot)
}

func checkTimeout(name, text string) error {
	if timeout, err := time.ParseDuration(text); text != "" && (err != nil || timeout <= 0) {
		return badParam(name, `must be a positive duration, such as "10m", not %.60q`, text)
	}
	return nil
}

func checkVersion(name, version, example string) error {
	if !versionPattern.MatchString(version) || minorOf(version) == "" {
		return badParam(name, "must be a release, such as %s, not %.60q", example, version)
	}
	return nil
}

// minorOf reads like "v1.34", and is empty for text that is no version.
func minorOf(version string) string { return semver.MajorMinor("v" + strings.TrimPrefix(version, "v")) }

func checkRegistry(name, registry string) error {
	if !blankOr(registryPattern, registry) || len(registry) > maxRegistry {
		// The value is left out, since it may hold a password.
		return badParam(name, "must be a host with an optional port and path, and no scheme, user, tag or trailing slash")
	}
	return nil
}
