package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
)

const serverFlag = "server"

// addRemoteFlags adds the flags of every command that calls a server. Call it
// first, so that the command's other flags get no variables.
func addRemoteFlags(cmd *cobra.Command, cfg *client.Config) {
	cmd.Flags().StringVar(&cfg.Server, serverFlag, "", "URL of the server")
	cmd.Flags().StringVar(&cfg.Token, "token", "", "a user's token; prefer the variable, which other users cannot read")
	bindEnvironment(cmd)
}

func newRemoteClient(cmd *cobra.Command, cfg client.Config) (*client.Client, error) {
	cfg, err := withStoredLogin(cfg)
	if err != nil {
		return nil, err
	}
	switch {
	case cfg.Server == "":
		return nil, usageError(cmd, errors.New("give the server's URL in --server or "+variablePrefix+"URL"))
	case cfg.Token == "":
		return nil, usageError(cmd, errors.New("give a token in --token or "+variablePrefix+"TOKEN, or store one for this server with login"))
	}
	return client.New(cfg)
}
