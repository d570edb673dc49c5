package preflight_test

import (
	"strings"
	"testing"

	"talos-manager/collections/intent"
	"talos-manager/talosx"
)

const (
	oldKey        = `{slot: 0, static: {passphrase: hush-old}}`
	secondKey     = `{slot: 1, static: {passphrase: hush-second}}`
	noStateVolume = `{kind: VolumeConfig, name: STATE, gone: true}`
)

func stateKeys(keys ...string) string {
	return `{kind: VolumeConfig, name: STATE, encryption: {provider: luks2, keys: [` + strings.Join(keys, ", ") + `]}}`
}

func legacyKeys(key string) string {
	return `machine: {systemDiskEncryption: {state: {provider: luks2, keys: [` + key + `]}}}`
}

// encrypted has the node boot with these keys to STATE.
func encrypted(n node, keys ...string) node {
	n.Snapshot.Disks.Data.Volumes[0].Encrypted = true

	return n.runs(stateKeys(keys...))
}

func TestAVolumeKeepsAKeyThatOpensIt(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "a new passphrase in the only slot", blocks: intent.DiskKeyLost, says: "no key of the volume STATE stays",
			arrange: func(f *fleet) { encrypted(f.cp(), oldKey).gets(stateKeys(`{slot: 0, static: {passphrase: hush-new}}`)) },
		},
		{
			name: "the same in the v1alpha1 document", blocks: intent.DiskKeyLost,
			arrange: func(f *fleet) {
				encrypted(f.cp(), oldKey).runs(noStateVolume, legacyKeys(oldKey)).gets(legacyKeys(`{slot: 0, static: {passphrase: hush-new}}`))
			},
		},
		{
			name: "nodeID swapped for tpm", blocks: intent.DiskKeyLost,
			arrange: func(f *fleet) {
				secureBoot(encrypted(f.cp(), `{slot: 0, nodeID: {}}`)).gets(stateKeys(`{slot: 0, tpm: {}}`))
			},
		},
		{
			name: "the same key in another slot", blocks: intent.DiskKeyLost,
			arrange: func(f *fleet) { encrypted(f.cp(), oldKey).gets(stateKeys(`{slot: 1, static: {passphrase: hush-old}}`)) },
		},
		{
			name: "lockToState turned on", blocks: intent.DiskKeyLost,
			arrange: func(f *fleet) { encrypted(f.cp(), `{nodeID: {}}`).gets(stateKeys(`{nodeID: {}, lockToState: true}`)) },
		},
		{
			name: "another KMS", blocks: intent.DiskKeyLost,
			arrange: func(f *fleet) {
				encrypted(f.cp(), `{kms: {endpoint: "grpc://a"}}`).gets(stateKeys(`{kms: {endpoint: "grpc://b"}}`))
			},
		},
		{
			name: "a document that overrides the v1alpha1 keys", blocks: intent.DiskKeyLost,
			arrange: func(f *fleet) {
				encrypted(f.cp(), oldKey).runs(noStateVolume, legacyKeys(oldKey)).gets(stateKeys(secondKey))
			},
		},
		{
			name: "a staged key that an upgrade would boot", blocks: intent.DiskKeyLost,
			arrange: func(f *fleet) {
				n := encrypted(f.cp(), oldKey).upgrades("v1.13.10", plainImage)
				n.Staged = lay(n.Running, stateKeys(secondKey))
			},
		},
		{
			name: "a user volume", blocks: intent.DiskKeyLost, says: "u-data",
			arrange: func(f *fleet) {
				n := f.worker().runs(`{kind: UserVolumeConfig, name: data, encryption: {keys: [{nodeID: {}}]}}`)
				n.Snapshot.Disks.Data.Volumes = []talosx.Volume{{ID: "u-data", Phase: "ready", Encrypted: true}}
				n.gets(`{kind: UserVolumeConfig, name: data, encryption: {keys: [` + oldKey + `]}}`)
			},
		},
		{
			name: "a node that does not tell its volumes", blocks: intent.DiskKeyLost,
			arrange: func(f *fleet) { encrypted(f.cp(), oldKey).gets(stateKeys(secondKey)).Snapshot = nil },
		},
		{
			name: "the old key removed before a boot has written the new", blocks: intent.DiskKeyLost, says: "may not be on the disk yet",
			arrange: func(f *fleet) {
				encrypted(f.cp(), oldKey, secondKey).gets(stateKeys(secondKey)).Makeup.Reconfigured = true
			},
		},
		{
			name: "the old key removed though the new one failed to be written", blocks: intent.DiskKeyLost,
			arrange: func(f *fleet) {
				encrypted(f.cp(), oldKey, secondKey).gets(stateKeys(secondKey)).Makeup.UnsyncedSlots = map[string][]int{"STATE": {1}}
			},
		},
		{name: "a second key", arrange: func(f *fleet) {
			encrypted(f.cp(), oldKey).gets(stateKeys(oldKey, secondKey)).Makeup.Reconfigured = true
		}},
		{name: "the old key removed after a boot with both", arrange: func(f *fleet) {
			encrypted(f.cp(), oldKey, secondKey).gets(stateKeys(secondKey))
		}},
		{name: "a second key taken back, while the one that opened stays", arrange: func(f *fleet) {
			n := encrypted(f.cp(), oldKey, secondKey).gets(stateKeys(oldKey))
			n.Makeup.Reconfigured, n.Snapshot.Disks.Data.Volumes[0].KeySlot = true, new(0)
		}},
		{name: "the same key moved to a document", arrange: func(f *fleet) {
			encrypted(f.cp(), oldKey).runs(noStateVolume, legacyKeys(oldKey)).gets(`machine: {systemDiskEncryption: ~}`, stateKeys(oldKey))
		}},
		{name: "another key for a volume that failed to open", arrange: func(f *fleet) {
			encrypted(f.cp(), oldKey).gets(stateKeys(secondKey)).Snapshot.Disks.Data.Volumes[0].Phase = "failed"
		}},
	})
}

func TestAVolumeIsNeitherEncryptedNorDecryptedInPlace(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "added", blocks: intent.EncryptionChanged, says: "STATE is not encrypted",
			arrange: func(f *fleet) { f.cp().gets(stateKeys(oldKey)) },
		},
		{
			name: "added in the v1alpha1 document", blocks: intent.EncryptionChanged, says: "EPHEMERAL",
			arrange: func(f *fleet) { f.cp().gets(`machine: {systemDiskEncryption: {ephemeral: {keys: [{nodeID: {}}]}}}`) },
		},
		{
			name: "removed", blocks: intent.EncryptionChanged, says: "STATE is encrypted",
			arrange: func(f *fleet) { encrypted(f.cp(), oldKey).gets(noStateVolume) },
		},
		{
			name: "added earlier, and set off by an upgrade", blocks: intent.EncryptionChanged,
			arrange: func(f *fleet) { f.cp().runs(stateKeys(oldKey)).upgrades("v1.13.10", plainImage) },
		},
		{name: "added earlier, and taken back", arrange: func(f *fleet) {
			f.cp().runs(stateKeys(oldKey)).gets(noStateVolume)
		}},
		{name: "on a blank machine", arrange: func(f *fleet) {
			f.add("worker", stateKeys(oldKey))
		}},
		{name: "on a new volume", arrange: func(f *fleet) {
			f.worker().gets(`{kind: UserVolumeConfig, name: data, encryption: {keys: [{nodeID: {}}]}}`)
		}},
	})
}

func TestATPMKeyNeedsASecureBootImage(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "a blank machine without one", blocks: intent.DiskKeyLost, says: "only a tpm key",
			arrange: func(f *fleet) { f.add("worker", stateKeys(`{tpm: {}}`)) },
		},
		{
			name: "beside another key", warns: intent.ConfigWarning, says: "cannot work",
			arrange: func(f *fleet) { f.add("worker", stateKeys(`{tpm: {}}`, secondKey)) },
		},
		{
			name: "a key that asks for Secure Boot, which is off", blocks: intent.DiskKeyLost, says: "Secure Boot, which is off",
			arrange: func(f *fleet) {
				f.add("worker", stateKeys(`{tpm: {checkSecurebootStatusOnEnroll: true}}`)).Change.Installer = signedImage("factory.talos.dev")
			},
		},
		{
			name: "an upgrade to an unsigned image", blocks: intent.DiskKeyLost, says: "not a Secure Boot image",
			arrange: func(f *fleet) {
				encrypted(f.cp(), `{tpm: {}}`).upgrades("v1.13.10", plainImage).Makeup.SignedForTPM = true
			},
		},
		{name: "a blank machine with Secure Boot", arrange: func(f *fleet) {
			secureBoot(f.add("worker", stateKeys(`{tpm: {}}`)))
		}},
		{name: "a node that lives with one", arrange: func(f *fleet) {
			encrypted(f.cp(), `{tpm: {}}`).gets(`machine: {sysctls: {a: b}}`)
		}},
	})
}
