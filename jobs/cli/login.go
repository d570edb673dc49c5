package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/output"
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
		Args: cmdline.NoArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.remote.AddFlags(cmd)
	cmd.Flags().StringVar(&o.email, "email", "", "sign in as this user and make a token; the password is asked for, or read from standard input")
	cmd.Flags().IntVar(&o.days, "days", 90, "how many days a token made from a password is valid")
	return cmd
}

func (o *loginOptions) run(cmd *cobra.Command) error {
	switch {
	case o.remote.Server == "":
		return cmdline.UsageError(cmd, client.ErrNoServer)
	case o.email != "" && cmd.Flags().Changed("token"):
		return cmdline.UsageError(cmd, errors.New("give --token or --email, not both"))
	case o.days < 1:
		return cmdline.UsageError(cmd, errors.New("--days must be at least 1"))
	}
	stored, err := client.ReadLogins()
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
	if err := stored.Store(client.ServerName(o.remote.Server), o.remote.Token, o.email != ""); err != nil {
		return fmt.Errorf("store the token: %w", err)
	}
	cmd.Printf("Logged in to %s. The token is in %s.\n", stored.Default, stored.Path)
	return nil
}

// token returns the token that the user gives, or signs in with a password and makes one.
func (o *loginOptions) token(cmd *cobra.Command) (string, error) {
	guest, err := client.New(client.Config{Server: o.remote.Server})
	if err != nil {
		return "", err
	}
	input := output.NewPrompter(cmd)
	switch {
	case o.email != "":
	case o.remote.Token != "":
		return o.remote.Token, nil
	case !input.Terminal:
		return input.Line("token")
	default:
		if o.email, err = input.Line("email"); err != nil {
			return "", err
		}
	}
	password, err := input.Password()
	if err != nil {
		return "", err
	}
	host, _ := os.Hostname()
	name := "login on " + cmp.Or(host, "an unnamed host")
	credentials := client.Credentials{Email: strings.TrimSpace(o.email), Password: password, Code: func() (string, error) {
		cmd.PrintErrf("A code was mailed to %s.\n", o.email)
		return input.Line("code")
	}}
	return guest.MakeToken(cmd.Context(), credentials, name, time.Now().AddDate(0, 0, o.days))
}
