package talossim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"talos-manager/talosx/talossim"
)

func BenchmarkStartTenThousandNodes(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		l := emptyLab(b, talossim.Config{})
		for range 100 {
			l.addCluster(talossim.ClusterSpec{Name: "c", ControlPlanes: make([]talossim.NodeSpec, 3), Workers: make([]talossim.NodeSpec, 97)})
		}
		l.Close()
	}
}

// BenchmarkReadABlankNode includes the client's share of the work.
func BenchmarkReadABlankNode(b *testing.B) {
	l := emptyLab(b, talossim.Config{})
	address := l.addNode(talossim.NodeSpec{}).Address()
	for b.Loop() {
		c := l.insecure(address)
		require.NoError(b, errOf(c.Version(b.Context())))
		l.ids(c, "hardware", "SystemInformations.hardware")
		l.ids(c, "runtime", "Disks.block")
		l.ids(c, "network", "LinkStatuses.net")
		l.ids(c, "network", "AddressStatuses.net")
		require.NoError(b, c.Close())
	}
}
