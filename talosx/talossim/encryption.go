package talossim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
)

const (
	stateVolume     = constants.StatePartitionLabel
	ephemeralVolume = constants.EphemeralPartitionLabel
)

// diskKey is what opens one slot.
type diskKey struct {
	kind, passphrase string
	lockedToState    bool
}

// volume is what is on the disk. A ready one is left alone, whatever the configuration says by now.
type volume struct {
	keys    map[int]diskKey // by slot; none if it is not encrypted
	slot    int             // that opened it
	failure string          // why it did not open
}

// volumeKeys has the configured keys of STATE, EPHEMERAL and each user volume.
func (cfg *machineConfig) volumeKeys() map[string]map[int]diskKey {
	all := map[string]map[int]diskKey{}
	for _, label := range []string{stateVolume, ephemeralVolume} {
		doc, _ := cfg.Volumes().ByName(label)
		encryption := doc.Encryption()
		if encryption == nil {
			encryption = cfg.Machine().SystemDiskEncryption().Get(label)
		}
		all[label] = keysOf(encryption)
	}
	for _, doc := range cfg.UserVolumeConfigs() {
		all[constants.UserVolumePrefix+doc.Name()] = keysOf(doc.Encryption())
	}

	return all
}

func keysOf(encryption config.EncryptionConfig) map[int]diskKey {
	if encryption == nil {
		return nil
	}
	keys := map[int]diskKey{}
	for _, k := range encryption.Keys() {
		key := diskKey{kind: block.EncryptionKeyNodeID.String(), lockedToState: k.LockToSTATE()}
		switch {
		case k.Static() != nil:
			key.kind, key.passphrase = block.EncryptionKeyStatic.String(), string(k.Static().Key())
		case k.KMS() != nil:
			key.kind = block.EncryptionKeyKMS.String()
		case k.TPM() != nil:
			key.kind = block.EncryptionKeyTPM.String()
		}
		keys[k.Slot()] = key
	}

	return keys
}

// openVolumes makes the volumes that do not exist, and opens those that have failed or, at boot, all of them.
func (n *Node) openVolumes(booting bool) {
	if n.config == nil {
		return
	}
	if n.volumes == nil {
		n.volumes = map[string]*volume{}
	}
	for id, keys := range n.config.volumeKeys() {
		v := n.volumes[id]
		switch {
		case v == nil || v.failure == noTPM:
			v = &volume{keys: keys}
			n.volumes[id] = v
			if v.open(keys); !n.secureBoot && slices.Contains(v.keyKinds(), block.EncryptionKeyTPM.String()) {
				v.failure = noTPM
			}
		case booting || v.failure != "":
			v.open(keys)
		}
	}
}

// noTPM is the start of Talos's message. Only machines with Secure Boot have a TPM here.
const noTPM = "error formatting and encrypting volume"

// open needs one configured key that is on the disk already. Only then are the others brought into line.
func (v *volume) open(configured map[int]diskKey) {
	slots := slices.DeleteFunc(slices.Sorted(maps.Keys(configured)), func(slot int) bool { return configured[slot] != v.keys[slot] })
	switch {
	case len(slots) > 0:
		v.keys, v.slot, v.failure = configured, slots[0], ""
	case len(v.keys) == 0 && len(configured) == 0:
		v.failure = ""
	case len(v.keys) == 0:
		v.failure = "block dev type mismatch: xfs != luks"
	case len(configured) == 0:
		v.failure = "volume is encrypted, but no encryption config provided"
	default:
		v.failure = "error opening encrypted volume: no handlers available to get encryption keys from"
	}
}

func (v *volume) keyKinds() (kinds []string) {
	for _, key := range v.keys {
		kinds = append(kinds, key.kind)
	}
	slices.Sort(kinds)

	return slices.Compact(kinds)
}

// formatVolumes makes them as the configuration has them, whatever they were and whatever the machine has.
func (n *Node) formatVolumes() {
	n.volumes = map[string]*volume{stateVolume: {}, ephemeralVolume: {}}
	if n.config == nil {
		return
	}
	for id, keys := range n.config.volumeKeys() {
		n.volumes[id] = &volume{keys: keys}
		n.volumes[id].open(keys)
	}
}

func (n *Node) isLocked(id string) bool { return n.volumes[id] != nil && n.volumes[id].failure != "" }

// reportLocks is for the start of a boot, whoever caused it: the harm was done by the configuration.
func (n *Node) reportLocks() {
	for _, id := range slices.Sorted(maps.Keys(n.volumes)) {
		if n.isLocked(id) {
			n.fleet.violate("%s is locked out of its volume %s: %s", n.label(), id, n.volumes[id].failure)
		}
	}
}

func (n *Node) describeEncryption(id string, spec *block.VolumeStatusSpec) {
	switch v := n.volumes[id]; {
	case v == nil:
	case v.failure != "":
		spec.Phase, spec.PreFailPhase, spec.ErrorMessage, spec.MountLocation = block.VolumePhaseFailed, block.VolumePhaseProvisioned, v.failure, ""
	case len(v.keys) > 0:
		spec.EncryptionProvider, spec.ConfiguredEncryptionKeys = block.EncryptionProviderLUKS2, v.keyKinds()
		spec.MountLocation = fmt.Sprint("/dev/dm-", slices.Index(slices.Sorted(maps.Keys(n.volumes)), id))
		if n.release.minor >= minorEncryptionSlot {
			spec.EncryptionSlot, spec.EncryptionLockedToState = new(v.slot), v.keys[v.slot].lockedToState
		}
	}
}
