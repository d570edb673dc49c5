package hooks_test

import (
	"bytes"
	"encoding/base64"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASigningSecretReachesNeitherTheQueryLogNorTheDatabase(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	logged := app.logQueries()
	key := []byte("a key of thirty-two bytes, truly")
	encoded := base64.StdEncoding.EncodeToString(key)
	body := object{"name": "chat", "url": "http://127.2.0.1/events", "secret": "whsec_" + encoded}

	admin := app.user("admin")
	admin.update("webhooks", admin.create("webhooks", body).id(), body).ok()
	app.user("member").create("webhooks", body) // the query that refuses it is logged too

	assert.Contains(t, logged(), "INTO `webhooks`")
	assert.NotContains(t, logged(), encoded)
	files, err := filepath.Glob(filepath.Join(app.DataDir(), "*.db*"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.False(t, bytes.Contains(content, key) || bytes.Contains(content, []byte(encoded)), file)
	}
}
