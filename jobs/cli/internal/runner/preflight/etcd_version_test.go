package preflight_test

import (
	"testing"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/runner/preflight"
)

func etcdAt(version string) string {
	return `cluster: {etcd: {image: "registry.k8s.io/etcd:` + version + `"}}`
}

func (f *fleet) on(talos, etcd string) *fleet {
	f.members().each(func(n node) { n.TalosVersion = talos })
	f.controlPlanes.each(func(n node) { n.EtcdVersion = etcd })

	return f
}

func rollBack(n node) { n.Change = &preflight.Change{RollsBack: true, Reboots: true} }

func TestEtcdNeverStartsBelowItsCluster(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "an image of the minor before", blocks: intent.EtcdDowngrade, says: "v3.5.21, which refuses to start in a cluster at v3.6",
			arrange: func(f *fleet) { f.controlPlanes.get(etcdAt("v3.5.21")) },
		},
		{
			name: "a pin removed on a Talos with an older default", blocks: intent.EtcdDowngrade,
			arrange: func(f *fleet) {
				f.on("v1.10.9", "3.6.5").controlPlanes.run(etcdAt("v3.6.5"))
				f.cp().gets(`cluster: {etcd: {image: ~}}`)
			},
		},
		{
			name: "a pin that was taken earlier, set off by an upgrade", blocks: intent.EtcdDowngrade,
			arrange: func(f *fleet) { f.cp().runs(etcdAt("v3.5.21")).upgrades("v1.13.10", plainImage) },
		},
		{
			name: "a new control plane on an older Talos", blocks: intent.EtcdDowngrade,
			arrange: func(f *fleet) { f.on("v1.14.0", "3.7.1").add("controlplane") },
		},
		{
			name: "a minor skipped", blocks: intent.QuorumLost, says: "skips a minor",
			arrange: func(f *fleet) { f.on("v1.10.9", "3.5.26").cp().gets(etcdAt("v3.7.1")) },
		},
		{
			name: "an earlier release of the same minor", blocks: intent.VersionDowngrade,
			arrange: func(f *fleet) {
				f.controlPlanes.run(etcdAt("v3.6.12"))
				f.cp().gets(etcdAt("v3.6.5"))
			},
		},
		{name: "a pin of what runs", arrange: func(f *fleet) {
			f.controlPlanes.get(etcdAt("v3.6.12"))
		}},
		{name: "a pin taken back before it took effect", arrange: func(f *fleet) {
			f.cp().runs(etcdAt("v3.7.1")).gets(`cluster: {etcd: {image: ~}}`)
		}},
		{name: "an upgrade to the next minor", arrange: func(f *fleet) {
			f.cp().upgrades("v1.14.0", plainImage)
		}},
	})
}

func TestARollbackDoesNotCrossAMinorOfEtcd(t *testing.T) {
	t.Parallel()
	judge(t, []scenario{
		{
			name: "from the first release of 1.14", blocks: intent.EtcdDowngrade, says: "may hold Talos 1.13",
			arrange: func(f *fleet) { rollBack(f.on("v1.14.0", "3.7.1").cp()) },
		},
		{
			name: "from 1.11, with the installer of 1.10 in the config", blocks: intent.EtcdDowngrade,
			arrange: func(f *fleet) {
				rollBack(f.on("v1.11.6", "3.6.5").cp().runs(`machine: {install: {image: "ghcr.io/siderolabs/installer:v1.10.9"}}`))
			},
		},
		{
			name: "of a lone control plane", blocks: intent.EtcdDowngrade, says: "cluster.etcd.image",
			arrange: func(f *fleet) {
				f.controlPlanes = f.controlPlanes[:1]
				rollBack(f.on("v1.11.6", "3.6.5").cp())
			},
		},
		{
			name: "that may stay within 1.11", blocks: intent.VersionDowngrade, says: "Accept this only if",
			arrange: func(f *fleet) { rollBack(f.on("v1.11.6", "3.6.5").cp()) },
		},
		{
			name: "of a lone control plane whose etcd does not answer", blocks: intent.VersionDowngrade,
			arrange: func(f *fleet) {
				f.controlPlanes = f.controlPlanes[:1]
				rollBack(f.on("v1.14.0", "").cp())
			},
		},
		{name: "while a member still runs the old etcd", arrange: func(f *fleet) {
			f.cp().TalosVersion, f.cp().EtcdVersion = "v1.14.0", "3.7.1"
			rollBack(f.cp())
		}},
		{name: "with a pinned image", arrange: func(f *fleet) {
			rollBack(f.on("v1.14.0", "3.7.1").cp().runs(etcdAt("v3.7.1")))
		}},
		{name: "from 1.13", arrange: func(f *fleet) {
			rollBack(f.cp())
		}},
		{name: "of a worker", arrange: func(f *fleet) {
			rollBack(f.on("v1.14.0", "3.7.1").worker())
		}},
	})
}
