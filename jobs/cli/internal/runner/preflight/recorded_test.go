package preflight_test

import (
	"errors"
	"io"
	"os"
	"testing"

	"github.com/siderolabs/protoenc"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"talos-manager/collections/intent"
)

// recordedLinks are those of a control plane of a real Talos v1.13.9, whose one card is vec0.
func recordedLinks(t *testing.T) map[string][]byte {
	t.Helper()

	file, err := os.Open("../../../../../talosx/testdata/cluster/control-plane-vip-holder/links.yaml")
	require.NoError(t, err)

	defer file.Close()

	links := map[string][]byte{}

	for decoder := yaml.NewDecoder(file); ; {
		var link struct {
			Metadata struct{ ID string }
			Spec     network.LinkStatusSpec
		}

		err := decoder.Decode(&link)
		if errors.Is(err, io.EOF) {
			return links
		}

		require.NoError(t, err)

		links[link.Metadata.ID], err = protoenc.Marshal(&link.Spec)
		require.NoError(t, err)
	}
}

func TestAddressesAreJudgedOnTheLinksOfARealNode(t *testing.T) {
	t.Parallel()

	links := recordedLinks(t)
	gets := func(parts ...string) func(*fleet) {
		return func(f *fleet) {
			f.cp().gets(parts...).Makeup.Links = links
			f.cp().holdsAddressOn("vec0")
		}
	}

	judge(t, []scenario{
		{name: "a link document for lo", arrange: gets(`{kind: LinkConfig, name: lo}`), blocks: intent.NoAddress, says: "on vec0"},
		{name: "DHCP on a card that it lacks", arrange: gets(`{kind: DHCPv4Config, name: eth0}`), blocks: intent.NoAddress},
		{name: "an alias for its only card", arrange: gets(alias("true"), `{kind: DHCPv4Config, name: net0}`)},
		{name: "a VIP by a selector", arrange: gets(`machine: {network: {interfaces: [{deviceSelector: {physical: true}, dhcp: true, vip: {ip: 10.0.0.100}}]}}`)},
	})
}
