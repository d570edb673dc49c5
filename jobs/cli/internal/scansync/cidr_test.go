package scansync

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/jobs/internal/scan"
	"talos-manager/talosx"
)

func TestANodeThatAnswersAtAVIPTooIsPrintedOnce(t *testing.T) {
	t.Parallel()
	sighting := func(address, name string) scan.Sighting {
		certificate := talosx.Certificate{CommonName: name, Fingerprint: "of " + name}
		return scan.Sighting{Address: netip.MustParseAddr(address), Host: talosx.Host{Mode: talosx.Provisioned, Certificate: certificate}}
	}

	report := cidrReport{Machines: machinesOf([]scan.Sighting{
		sighting("192.0.2.12", "cp-2"), sighting("192.0.2.11", "cp-1"), sighting("192.0.2.8", "cp-2"),
	})}

	rows := report.table().Rows
	require.Len(t, rows, 2)
	assert.Equal(t, []string{"192.0.2.8,192.0.2.12", "provisioned", "cp-2"}, rows[0][:3])
	assert.Equal(t, []string{"192.0.2.11", "provisioned", "cp-1"}, rows[1][:3])
}
