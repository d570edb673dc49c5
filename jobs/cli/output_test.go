package cli

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/jobs/internal/scan"
	"talos-manager/talosx"
)

func TestATableShowsControlCharactersAsText(t *testing.T) {
	t.Parallel()
	var out strings.Builder

	require.NoError(t, table{header: []string{"A", "B"}, rows: [][]string{{"x\x1b[2J\n\ty", ""}}}.print(&out))

	assert.Equal(t, "A          B\nx?[2J??y   -\n", out.String())
}

func TestANodeThatAnswersAtAVIPTooIsPrintedOnce(t *testing.T) {
	t.Parallel()
	sighting := func(address, name string) scan.Sighting {
		certificate := talosx.Certificate{CommonName: name, Fingerprint: "of " + name}
		return scan.Sighting{Address: netip.MustParseAddr(address), Host: talosx.Host{Mode: talosx.Provisioned, Certificate: certificate}}
	}

	report := scanReport{Machines: machinesOf([]scan.Sighting{
		sighting("192.0.2.12", "cp-2"), sighting("192.0.2.11", "cp-1"), sighting("192.0.2.8", "cp-2"),
	})}

	rows := report.table().rows
	require.Len(t, rows, 2)
	assert.Equal(t, []string{"192.0.2.8,192.0.2.12", "provisioned", "cp-2"}, rows[0][:3])
	assert.Equal(t, []string{"192.0.2.11", "provisioned", "cp-1"}, rows[1][:3])
}

func TestTargetsMayBeCIDRsOrAddresses(t *testing.T) {
	t.Parallel()
	var targets prefixList

	require.NoError(t, targets.Set("192.0.2.7/24, 2001:db8::1,"))
	require.NoError(t, targets.Set("198.51.100.9"))

	assert.Equal(t, "192.0.2.0/24,2001:db8::1/128,198.51.100.9/32", targets.String())
}
