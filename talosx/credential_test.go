package talosx_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	clientconfig "github.com/siderolabs/talos/pkg/machinery/client/config"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/talosx"
)

func TestExpiredAndTooNewAreToldApartWithTheirDates(t *testing.T) {
	t.Parallel()
	start := time.Date(2030, 1, 2, 3, 4, 0, 0, time.UTC)
	credential := &talosx.Credential{NotBefore: start, NotAfter: start.AddDate(1, 0, 0)}

	require.NoError(t, credential.ValidAt(start.Add(-2*time.Minute)), "clock drift")
	require.NoError(t, credential.ValidAt(credential.NotAfter))

	err := credential.ValidAt(start.Add(-time.Hour))
	requireFailure(t, talosx.NotYetValid, err)
	require.ErrorContains(t, err, "2030-01-02 03:04")

	err = credential.ValidAt(credential.NotAfter.Add(time.Second))
	requireFailure(t, talosx.Expired, err)
	require.ErrorContains(t, err, "expired on 2031-01-02 03:04")
}

func TestPrintingShowsNoSecret(t *testing.T) {
	t.Parallel()
	k := newKeys(t, newCA(t, "talos"))
	config, err := talosx.ParseTalosconfig([]byte(k.file()))
	require.NoError(t, err)
	credential := mustCredential(t, k.file())

	for _, value := range []any{config, *config, credential, *credential} {
		encoded, err := json.Marshal(value)
		require.NoError(t, err)
		for _, printed := range []string{string(encoded), fmt.Sprintf("%+v", value), fmt.Sprintf("%#v", value), fmt.Sprintf("%s", value)} {
			// No spelling of a key and a certificate is this short.
			assert.Less(t, len(printed), 400, printed)
			assert.NotContains(t, printed, k.key[:8])
		}
	}
}

func TestTalosctlCanReadWhatIsSealed(t *testing.T) {
	t.Parallel()
	k := newKeys(t, newCA(t, "talos"))
	credential := mustCredential(t, k.file())
	credential.Endpoints, credential.Nodes = []string{"[2001:db8::10]:50001"}, []string{"2001:db8::11"}

	config, err := clientconfig.FromBytes(credential.Marshal())
	require.NoError(t, err)
	assert.Equal(t,
		&clientconfig.Context{Endpoints: credential.Endpoints, Nodes: credential.Nodes, CA: k.ca, Crt: k.crt, Key: k.key},
		config.Contexts[config.Context])
}

func TestClusterIsIdentifiedByTheCAThatSignedTheCredential(t *testing.T) {
	t.Parallel()
	ca, other := newCA(t, "talos"), newCA(t, "talos")
	plain := mustCredential(t, newKeys(t, ca).file())
	bundled := newKeys(t, ca)
	bundled.ca = encodePEM("CERTIFICATE", other.Leaf.Raw, ca.Leaf.Raw)

	assert.Equal(t, plain.CAFingerprint(), mustCredential(t, bundled.file()).CAFingerprint())
	assert.NotEqual(t, plain.CAFingerprint(), mustCredential(t, newKeys(t, other).file()).CAFingerprint())
	assert.Equal(t, []string{"os:admin"}, plain.Roles)
}

func TestMissingOrFaultyEndpointsLeaveTheKeysUsable(t *testing.T) {
	t.Parallel()
	file := newKeys(t, newCA(t, "talos")).file()
	assert.Empty(t, mustCredential(t, strings.Replace(file, "- 192.0.2.10", "[]", 1)).Endpoints)

	_, err := talosx.NormalizeEndpoints(mustCredential(t, strings.Replace(file, "192.0.2.10", "https://192.0.2.10:6443", 1)).Endpoints)
	require.ErrorContains(t, err, "Kubernetes")
}
