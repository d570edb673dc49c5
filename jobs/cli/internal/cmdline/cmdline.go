// Package cmdline has what the commands share in reading their command line:
// usage errors, environment variables and flag types. The server's plugins do not use it.
package cmdline

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	// VariablePrefix starts the name of every environment variable of the program.
	VariablePrefix = "TALOS_MANAGER_"
	// ServerFlag names the server to call. Its variable is TALOS_MANAGER_URL.
	ServerFlag = "server"
)

// UsageError adds a pointer to cmd's help to err.
func UsageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see \"%s --help\"", err, cmd.CommandPath())
}

// NoArguments replaces cobra.NoArgs, which reports a stray argument as an unknown command.
func NoArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return UsageError(cmd, fmt.Errorf("unexpected argument %q", args[0]))
	}
	return nil
}

// RefuseFlags fails with "--NAME why" if any of the named flags is given.
func RefuseFlags(cmd *cobra.Command, why string, names ...string) error {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return UsageError(cmd, fmt.Errorf("--%s %s", names[i], why))
	}
	return nil
}

// RequireSubcommand makes a group of commands, and the groups within it, fail on an
// unknown name. By default, cobra prints a nested group's help and succeeds.
func RequireSubcommand(group *cobra.Command) {
	for _, command := range group.Commands() {
		if command.HasSubCommands() && !command.Runnable() {
			RequireSubcommand(command)
		}
	}
	group.Args = cobra.ArbitraryArgs
	group.SuggestionsMinimumDistance = 2
	group.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("unknown command %q; did you mean %q?", args[0], near[0])
		}
		return UsageError(cmd, fmt.Errorf("unknown command %q", args[0]))
	}
}

// BindEnvironment gives each flag that cmd has so far an environment variable, which
// applies when the flag is not given. An empty variable counts as unset.
func BindEnvironment(cmd *cobra.Command) {
	var flags []*pflag.Flag
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		flag.Usage += " [$" + variableFor(flag) + "]"
		flags = append(flags, flag)
	})
	cmd.PersistentPreRunE = func(*cobra.Command, []string) error {
		for _, flag := range flags {
			value := os.Getenv(variableFor(flag))
			if flag.Changed || value == "" {
				continue
			}
			if err := flag.Value.Set(value); err != nil {
				return fmt.Errorf("invalid value %q for %s: %w", value, variableFor(flag), err)
			}
		}
		return nil
	}
}

func variableFor(flag *pflag.Flag) string {
	if flag.Name == ServerFlag {
		return VariablePrefix + "URL"
	}
	return VariablePrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}
