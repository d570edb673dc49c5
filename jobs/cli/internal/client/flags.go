package client

import (
	"errors"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/cmdline"
)

// ErrNoServer is the usage error of a command that was not told which server to call.
var ErrNoServer = errors.New("give the server's URL in --server or " + cmdline.VariablePrefix + "URL")

// AddFlags adds --server and --token, with their environment variables. Call it
// before adding other flags to cmd, which would otherwise get variables too.
func (cfg *Config) AddFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&cfg.Server, cmdline.ServerFlag, "", "URL of the server")
	cmd.Flags().StringVar(&cfg.Token, "token", "", "a user's token; prefer the variable, which other users cannot read")
	cmdline.BindEnvironment(cmd)
}

// FromFlags returns the client that the flags of AddFlags describe, or else the stored login.
func FromFlags(cmd *cobra.Command, cfg Config) (*Client, error) {
	cfg, err := withStoredLogin(cfg)
	switch {
	case err != nil:
		return nil, err
	case cfg.Server == "":
		return nil, cmdline.UsageError(cmd, ErrNoServer)
	case cfg.Token == "":
		return nil, cmdline.UsageError(cmd,
			errors.New("give a token in --token or "+cmdline.VariablePrefix+"TOKEN, or store one for this server with login"))
	}
	return New(cfg)
}
