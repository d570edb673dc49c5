package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
)

type loginOptions struct {
	remote client.Config
	email  string
	days   int
}

func newLoginCommand() *cobra.Command {
	var o loginOptions
	cmd := &cobra.Command{
		Use:   "login --server URL",
		Short: "Store an API token for the commands that call a server",
		Long: `Check an API token and store it, readable by you alone, for the commands that call that server.

The token comes from --token or standard input. At a terminal, or with --email,
it asks for your password instead, and for the mailed code if you have a
second factor, and makes a token.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	addRemoteFlags(cmd, &o.remote)
	cmd.Flags().StringVar(&o.email, "email", "", "sign in as this user and make a token; the password is asked for, or read from standard input")
	cmd.Flags().IntVar(&o.days, "days", 90, "how long a token that is made lasts")
	return cmd
}

func (o *loginOptions) run(cmd *cobra.Command) error {
	switch {
	case o.remote.Server == "":
		return usageError(cmd, errors.New("give the server's URL in --server or "+variablePrefix+"URL"))
	case o.email != "" && cmd.Flags().Changed("token"):
		return usageError(cmd, errors.New("give --token or --email, not both"))
	case o.days < 1:
		return usageError(cmd, errors.New("--days must be at least 1"))
	}
	stored, err := readLogins()
	if err != nil {
		return err
	}
	if o.remote.Token, err = o.token(cmd); err != nil {
		return err
	}
	api, err := client.New(o.remote)
	if err != nil {
		return err
	}
	if err := api.Verify(cmd.Context()); err != nil {
		return err
	}
	stored.Default = serverName(o.remote.Server)
	stored.keep(stored.Default, o.remote.Token, o.email != "")
	if err := stored.write(); err != nil {
		return fmt.Errorf("store the token: %w", err)
	}
	cmd.Printf("Logged in to %s. The token is in %s.\n", stored.Default, stored.path)
	return nil
}

func (o *loginOptions) token(cmd *cobra.Command) (string, error) {
	guest, err := client.New(client.Config{Server: o.remote.Server})
	if err != nil {
		return "", err
	}
	input := newPrompter(cmd)
	switch {
	case o.email != "":
	case o.remote.Token != "":
		return o.remote.Token, nil
	case !input.terminal:
		return input.word("token")
	default:
		if o.email, err = input.word("email"); err != nil {
			return "", err
		}
	}
	password, err := input.password()
	if err != nil {
		return "", err
	}
	host, _ := os.Hostname()
	name := "login on " + cmp.Or(host, "an unnamed host")
	credentials := client.Credentials{Email: strings.TrimSpace(o.email), Password: password, Code: func() (string, error) {
		cmd.PrintErrf("A code was mailed to %s.\n", o.email)
		return input.word("code")
	}}
	return guest.MakeToken(cmd.Context(), credentials, name, time.Now().AddDate(0, 0, o.days))
}

func newLogoutCommand() *cobra.Command {
	var server string
	cmd := &cobra.Command{
		Use:   "logout",
		Short: "Remove a stored API token, and revoke it if login made it",
		Args:  noArguments,
		RunE:  func(cmd *cobra.Command, _ []string) error { return logout(cmd, server) },
	}
	cmd.Flags().StringVar(&server, serverFlag, "", "URL of the server (default: that of the latest login)")
	bindEnvironment(cmd)
	return cmd
}

func logout(cmd *cobra.Command, server string) error {
	stored, err := readLogins()
	if err != nil {
		return err
	}
	server = serverName(cmp.Or(server, stored.Default))
	switch _, found := stored.Tokens[server]; {
	case len(stored.Tokens) == 0:
		return errors.New("no token is stored")
	case server == "":
		return usageError(cmd, errors.New("give the server's URL in --server"))
	case !found:
		return fmt.Errorf("no token is stored for %s", server)
	}
	token, made := stored.Tokens[server], stored.Made[server]
	delete(stored.Tokens, server)
	delete(stored.Made, server)
	if stored.Default == server {
		stored.Default = ""
	}
	if err := stored.write(); err != nil {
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
	return nil // it had ended already
}
