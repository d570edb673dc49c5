package versions

import (
	"fmt"
	"slices"
	"strings"
)

// newestTalos lists, oldest first, the newest release of each minor version that this program knows.
var newestTalos = []string{"v1.8.4", "v1.9.6", "v1.10.9", "v1.11.6", "v1.12.11", "v1.13.9", "v1.14.0"}

// oldestTalos is the first version whose upgrade keeps EPHEMERAL and the node's place in etcd without being asked to.
// The "-0" lets its pre-releases pass.
const oldestTalos = "v1.8.0-0"

// CheckTalosAge refuses a Talos that is too old for this program to change. An unreadable version passes.
func CheckTalosAge(running string) error {
	if Normal(running) != "" && Compare(running, oldestTalos) < 0 {
		return fmt.Errorf("this program changes no node older than Talos 1.8, and one runs %s: bring it there with talosctl upgrade --preserve", Normal(running))
	}

	return nil
}

// CheckTalosStep refuses an upgrade from a Talos that is too old, and one that goes down or skips a minor version.
// For a skipped minor version, the error names the upgrades to do first.
func CheckTalosStep(from, to string) error {
	for _, version := range []string{from, to} {
		if Normal(version) == "" {
			return fmt.Errorf("%q is not a Talos version such as v1.13.9", version)
		}
	}

	if err := CheckTalosAge(from); err != nil {
		return err
	}

	from, to = Normal(from), Normal(to)

	switch first, last := Minor(from), Minor(to); {
	case Compare(to, from) < 0:
		return fmt.Errorf("%s is older than %s, and an upgrade never goes down: a rollback undoes a node's last upgrade", to, from)
	case major(from) != major(to):
		return fmt.Errorf("this program knows no way from %s to %s", from, to)
	case last-first > maxStepsNamed:
		return fmt.Errorf("%s is %d minor versions after %s: upgrade one minor version at a time", to, last-first, from)
	case last-first > 1:
		var steps []string
		for minor := first + 1; minor < last; minor++ {
			steps = append(steps, fmt.Sprintf("v%d.%d", major(to), minor))
		}

		return fmt.Errorf("going from %s to %s skips a minor version: upgrade to %s, then to %s", from, to, strings.Join(steps, ", then to "), to)
	default:
		return nil
	}
}

// maxStepsNamed keeps a mistyped version from making an endless list.
const maxStepsNamed = 10

// TalosTargets lists, oldest first, the newest known release of each minor version that is
// newer than running. CheckTalosStep tells which of them are one step away.
func TalosTargets(running string) []string {
	return slices.DeleteFunc(slices.Clone(newestTalos), func(release string) bool {
		return Normal(running) == "" || Compare(release, running) <= 0
	})
}
