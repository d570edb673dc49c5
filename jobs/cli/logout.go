package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/cmdline"
)

func newLogoutCommand() *cobra.Command {
	var server string
	cmd := &cobra.Command{
		Use:   "logout",
		Short: "Remove a stored API token, and revoke it if login made it",
		Args:  cmdline.NoArguments,
		RunE:  func(cmd *cobra.Command, _ []string) error { return logout(cmd, server) },
	}
	cmd.Flags().StringVar(&server, cmdline.ServerFlag, "", "URL of the server (default: that of the latest login)")
	cmdline.BindEnvironment(cmd)
	return cmd
}

func logout(cmd *cobra.Command, server string) error {
	stored, err := client.ReadLogins()
	if err != nil {
		return err
	}
	server = client.ServerName(cmp.Or(server, stored.Default))
	switch _, found := stored.Tokens[server]; {
	case len(stored.Tokens) == 0:
		return errors.New("no token is stored")
	case server == "":
		return cmdline.UsageError(cmd, errors.New("give the server's URL in --server"))
	case !found:
		return fmt.Errorf("no token is stored for %s", server)
	}
	token, made := stored.Tokens[server], stored.Made[server]
	if err := stored.Remove(server); err != nil {
		return fmt.Errorf("remove the token: %w", err)
	}
	// A token that was given to login may be in use elsewhere.
	if made {
		err := revokeToken(cmd.Context(), server, token)
		if err == nil {
			cmd.Printf("Revoked and removed the token for %s.\n", server)
			return nil
		}
		cmd.PrintErrf("The token could not be revoked: %v\n", err)
	}
	cmd.Printf("Removed the token for %s. It stays valid until it expires, or you revoke it on your account page.\n", server)
	return nil
}

func revokeToken(ctx context.Context, server, token string) error {
	api, err := client.New(client.Config{Server: server, Token: token})
	if err != nil {
		return err
	}
	if err := api.SignOut(ctx); !errors.Is(err, client.ErrBadToken) {
		return err
	}
	return nil // It had already expired or been revoked.
}
