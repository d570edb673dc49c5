package talosops

import (
	"os"
	"path/filepath"
	"testing"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The formats are those of syncKeys in internal/pkg/encryption/encryption.go, the same from Talos v1.9.6 to v1.14.0-rc.1.
func TestTheSlotsThatTalosFailedToWriteAreRead(t *testing.T) {
	t.Parallel()

	assert.Equal(t, []int{1, 12}, slotsIn([]string{
		"error adding key slot 1 *keys.TPMKeyHandler: any cause",
		"error updating key slot 12 *keys.KMSKeyHandler: any cause",
	}))
}

// List begins as Talos's does (pkg/archiver/walker.go of v1.13.9): with the path itself, or with the error of Lstat.
func (*scripted) List(request *machineapi.ListRequest, stream machineapi.MachineService_ListServer) error {
	info, err := os.Lstat(request.GetRoot())
	if err != nil {
		return err
	}
	return stream.Send(&machineapi.FileInfo{Name: request.GetRoot(), IsDir: info.IsDir()})
}

func TestAFileIsToldFromAFolderAndFromNothing(t *testing.T) {
	t.Parallel()
	client, folder := new(scripted).client(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "file"), nil, 0o600))

	for name, want := range map[string]bool{"file": true, ".": false, "missing": false} {
		got, err := client.HasFile(t.Context(), filepath.Join(folder, name))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}

	_, err := client.HasFile(t.Context(), filepath.Join(folder, "file", "below"))
	require.Error(t, err, "any other failure is no answer")
}
