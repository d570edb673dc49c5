package provision

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/jobs/cli/internal/runner/steps"
	"talos-manager/talosx/machineconfig"
)

func TestSecretsThatAreStillEncryptedAreRefusedByName(t *testing.T) {
	t.Parallel()

	secrets, err := machineconfig.NewSecrets("v1.13.9")
	require.NoError(t, err)

	// SOPS encrypts every value, or only those that its encrypted_regex names.
	for _, names := range []string{`\w+`, "token|secret"} {
		exec := &steps.Execution{SecretsDir: t.TempDir()}
		encrypted := regexp.MustCompile(`(?m)^( +(?:`+names+`)): \S+$`).ReplaceAllString(string(secrets), "$1: ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]")

		require.NoError(t, os.WriteFile(filepath.Join(exec.SecretsDir, secretsFile), []byte(encrypted+"sops:\n    version: 3.9.0\n"), 0o600))

		_, err := existingSecrets(t.Context(), exec)
		assert.ErrorContains(t, err, "still encrypted with SOPS", names)
	}
}
