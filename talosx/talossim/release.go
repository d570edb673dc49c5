package talossim

import (
	"cmp"
	"fmt"

	"github.com/blang/semver/v4"
)

// Talos 1.x minor versions at which behaviour changes.
const (
	oldestMinor               = 7
	newestMinor               = 14
	minorVolumes              = 8
	minorKeepsEphemeral       = 8 // in an upgrade
	minorTellsOfUKI           = 10
	minorCmdlineResource      = 11
	minorFactoryURL           = 13 // images built since that release name their factory
	minorStructuredUpgradeLog = 14
	minorEncryptionSlot       = 12
	minorInventory            = 13
	minorReadersSeeEtcd       = 9
	minorVersionResource      = 10
	minorDirectoryVolumes     = 10
	minorPersistentConfig     = 10
	minorAlwaysRBAC           = 12
	minorUnifiedAPI           = 13 // maintenance mode is served by the ordinary apid
	minorLifecycleAPI         = 13
	minorBootIDResource       = 14
	minorWipeFlagHeeded       = 10
	minorChecksKubernetes     = 11
	minorHostnameDocument     = 12
	minorNeverReboots         = 14
	minorNewerDocuments       = 14 // it has kinds that machinery does not know
	minorSeparateVolumes      = 14
	minorFactoryOnly          = 14 // there is no installer but the Image Factory's
	patchSecretSpecsInTwelve  = 9
	patchSecretSpecsAfter     = 4
)

// The minor versions of Kubernetes that the newest Talos runs.
const (
	oldestKubernetesOnNewest = 32
	newestKubernetesOnNewest = 37
)

const emptySchematic = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"

// release is a Talos version.
type release struct {
	tag          string
	minor, patch uint64
}

func parseRelease(text string) (release, error) {
	v, err := semver.ParseTolerant(cmp.Or(text, DefaultTalosVersion))
	if err != nil || v.Major != 1 || v.Minor < oldestMinor || v.Minor > newestMinor {
		return release{}, fmt.Errorf("cannot simulate Talos %q: use a version from v1.%d to v1.%d", text, oldestMinor, newestMinor)
	}

	return release{tag: "v" + v.String(), minor: v.Minor, patch: v.Patch}, nil
}

// hidesKubernetesSpecs reports whether the API server's and the kubelet's specs are sensitive,
// which they became in v1.12.9 and v1.13.4.
func (r release) hidesKubernetesSpecs() bool {
	switch r.minor {
	case 12:
		return r.patch >= patchSecretSpecsInTwelve
	case 13:
		return r.patch >= patchSecretSpecsAfter
	default:
		return r.minor > 13
	}
}

// preserveSkipsEtcdCheck came with the same patch releases.
func (r release) preserveSkipsEtcdCheck() bool { return r.hidesKubernetesSpecs() }

// checkUpgradeFrom is the installer's own check, which allows skipping a minor version and going back one.
func (r release) checkUpgradeFrom(host release) error {
	switch {
	case host.minor+2 < r.minor:
		return fmt.Errorf("host version %s is too old to upgrade to Talos %s", host.tag[1:], r.tag[1:])
	case host.minor > r.minor+1:
		return fmt.Errorf("host version %s is too new to downgrade to Talos %s", host.tag[1:], r.tag[1:])
	default:
		return nil
	}
}

// defaultKubernetes is a Kubernetes version that this Talos supports.
func (r release) defaultKubernetes() string {
	if r.minor >= 12 {
		return DefaultKubernetesVersion
	}

	return fmt.Sprintf("v1.%d.2", r.minor+23)
}

// etcd is the default of the last patch release of this minor version.
func (r release) etcd() semver.Version {
	return semver.MustParse(map[uint64]string{
		7: "3.5.13", 8: "3.5.17", 9: "3.5.21", 10: "3.5.26", 11: "3.6.5", 12: "3.6.11", 13: "3.6.12", 14: "3.7.1",
	}[r.minor])
}

// kernel is a Linux version of the series that this Talos ships.
func (r release) kernel() string {
	series := "6.18"
	switch {
	case r.minor <= 8:
		series = "6.6"
	case r.minor <= 11:
		series = "6.12"
	}

	return fmt.Sprintf("%s.%d-talos", series, 2*r.minor+r.patch)
}

// containerd is a made-up version that rises with Talos's.
func (r release) containerd() string {
	return fmt.Sprintf("2.%d.%d", (max(r.minor, 8)-8)/2, r.patch/2)
}
