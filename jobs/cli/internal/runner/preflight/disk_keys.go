package preflight

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/talosx"
)

const (
	stateVolume     = "STATE"
	ephemeralVolume = "EPHEMERAL"
	tpmKey          = "tpm"
)

// volumePrefixes turn a document's name into the id of its volume.
var volumePrefixes = map[string]string{"VolumeConfig": "", "UserVolumeConfig": "u-", "RawVolumeConfig": "r-", "SwapVolumeConfig": "s-"}

// diskKey holds what decides whether a key opens its slot. A TPM's options count only when the key is made.
type diskKey struct {
	slot          int
	kind, secret  string
	lockedToState bool
}

// encryptions has the encryption section of each volume that the config describes. It is empty for a plain volume.
func encryptions(c config) map[string]value {
	found := map[string]value{
		stateVolume:     first(c.all("machine.systemDiskEncryption.state")),
		ephemeralVolume: first(c.all("machine.systemDiskEncryption.ephemeral")),
	}

	for _, doc := range c {
		if prefix, isVolume := volumePrefixes[doc.kind()]; isVolume {
			if id := prefix + doc.text("name"); doc.has("encryption.keys") || !found[id].has("keys") {
				found[id] = first(doc.all("encryption"))
			}
		}
	}

	return found
}

func keysOf(encryption value) []diskKey {
	var keys []diskKey

	for _, entry := range encryption.all("keys") {
		slot, _ := strconv.Atoi(entry.text("slot")) // none is slot 0
		key := diskKey{slot: slot, lockedToState: entry.isOn("lockToState")}

		// Of several kinds in one entry, Talos takes the first in this order.
		switch {
		case entry.has("static"):
			key.kind, key.secret = "static", entry.text("static.passphrase")
		case entry.has("nodeID"):
			key.kind = "nodeID"
		case entry.has("kms"):
			key.kind, key.secret = "kms", entry.text("kms.endpoint")
		case entry.has(tpmKey):
			key.kind = tpmKey
		}

		keys = append(keys, key)
	}

	return keys
}

func checkDiskKeys(s *parsedNode, _ cluster) []issue {
	var issues []issue

	running, next := encryptions(s.running), encryptions(s.next)

	for _, id := range slices.Sorted(maps.Keys(next)) {
		before, after := keysOf(running[id]), keysOf(next[id])
		volume, open := s.openVolume(id, len(before) > 0)
		changes := (len(before) > 0) != (len(after) > 0)

		switch {
		case open && volume.Encrypted != (len(after) > 0) && (changes || s.Change.Reboots):
			issues = append(issues, encryptionChanged(volume))
		case open && volume.Encrypted && len(before) > 0:
			issues = append(issues, s.checkKeyChange(volume, before, after)...)
		}

		issues = append(issues, s.checkTPM(id, before, next[id])...)
	}

	return issues
}

// openVolume finds a volume that is in use. One that has failed to open does not count, since a new key may repair it.
func (s *parsedNode) openVolume(id string, configuredEncrypted bool) (talosx.Volume, bool) {
	if s.joins() {
		return talosx.Volume{}, false
	}

	disks := s.snapshot().Disks.Data
	if disks != nil {
		if i := slices.IndexFunc(disks.Volumes, func(volume talosx.Volume) bool { return volume.ID == id }); i >= 0 {
			return disks.Volumes[i], disks.Volumes[i].Phase == "ready" || disks.Volumes[i].Phase == "closed"
		}
	}

	// If the node does not report the volume, assume what the running config says.
	_, described := encryptions(s.running)[id]

	return talosx.Volume{ID: id, Encrypted: configuredEncrypted}, described
}

func encryptionChanged(volume talosx.Volume) issue {
	is, wanted := "is not encrypted", "encrypts it"
	if volume.Encrypted {
		is, wanted = "is encrypted", "has no encryption for it"
	}

	return block(intent.EncryptionChanged, "the volume %s %s, and the config %s. Talos converts no volume, so it would not open at the next boot. "+
		"To change this, remove the node and add it again.", volume.ID, is, wanted)
}

// checkKeyChange follows how Talos changes keys: at boot it opens the volume with a configured key, and only then writes the others.
func (s *parsedNode) checkKeyChange(volume talosx.Volume, before, after []diskKey) []issue {
	kept := slices.DeleteFunc(slices.Clone(before), func(key diskKey) bool { return !slices.Contains(after, key) })

	switch {
	case len(kept) == len(before), slices.ContainsFunc(kept, func(key diskKey) bool { return s.isOnDisk(volume, key) }):
		return nil
	case len(kept) == 0:
		return []issue{block(intent.DiskKeyLost, "no key of the volume %s stays as it is, so the volume would be locked at the next boot. "+
			"Add the new key in another slot, reboot, and only then remove the old one.", volume.ID)}
	default:
		return []issue{block(intent.DiskKeyLost, "the keys that stay for the volume %s may not be on the disk yet, so it could be locked at the next boot. "+
			"Talos writes a new key when it boots: reboot with the old and the new key, and then remove the old one.", volume.ID)}
	}
}

func (s *parsedNode) isOnDisk(volume talosx.Volume, key diskKey) bool {
	if volume.KeySlot != nil && *volume.KeySlot == key.slot {
		return true
	}

	return s.Unread == "" && !s.Makeup.Reconfigured && !slices.Contains(s.Makeup.UnsyncedSlots[volume.ID], key.slot)
}

// checkTPM rejects a TPM key that is new, or whose node is given an image that cannot use it.
func (s *parsedNode) checkTPM(id string, before []diskKey, encryption value) []issue {
	keys := keysOf(encryption)
	isTPM := func(key diskKey) bool { return key.kind == tpmKey }
	isNew := slices.ContainsFunc(keys, func(key diskKey) bool { return isTPM(key) && !slices.Contains(before, key) })

	var obstacle string

	switch installer := s.installer(); {
	case !slices.ContainsFunc(keys, isTPM):
		return nil
	case isNew && encryption.isOn("keys.tpm.checkSecurebootStatusOnEnroll") && !s.secureBoot():
		obstacle = "it asks for Secure Boot, which is off"
	case isUnsigned(installer):
		obstacle = "the installer is not a Secure Boot image"
	case isNew && !s.secureBoot() && !s.Makeup.SignedForTPM && !strings.Contains(installer, secureBootName):
		obstacle = "the machine did not boot a Secure Boot image"
	default:
		return nil
	}

	if slices.ContainsFunc(keys, func(key diskKey) bool { return !isTPM(key) }) {
		return []issue{warn(intent.ConfigWarning, "the tpm key of the volume %s cannot work, since %s. Only its other keys will open it.", id, obstacle)}
	}

	return []issue{block(intent.DiskKeyLost, "the volume %s has only a tpm key, which cannot work, since %s. "+
		"Use a Secure Boot image, or give the volume another key.", id, obstacle)}
}
