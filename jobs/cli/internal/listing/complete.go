package listing

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/cmdline"
)

const (
	// completionTimeout is how long the shell may have to wait for the server.
	completionTimeout = 2 * time.Second
	maxCompletions    = 500
)

// argumentCompletions are keyed by the command's name.
var argumentCompletions = map[string]cobra.CompletionFunc{
	"scan":               fromServer(namesIn(collections.Networks)),
	"sync":               fromServer(namesIn(collections.Clusters)),
	"check":              fromServer(namesIn(collections.Clusters)),
	"run":                firstArgument(fromServer(intentsIn(anyOpenState))),
	"import":             firstArgument(cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)),
	collections.Networks: fromServer(namesIn(collections.Networks)),
	collections.Machines: fromServer(machineNames),
	collections.Clusters: fromServer(namesIn(collections.Clusters)),
	collections.Intents:  fromServer(intentsIn()),
}

// flagCompletions are keyed by the flag's name.
var flagCompletions = map[string]cobra.CompletionFunc{
	cmdline.ServerFlag:   completeServers,
	"network":            fromServer(namesIn(collections.Networks)),
	"cluster":            fromServer(namesIn(collections.Clusters)),
	"site":               fromServer(siteNames),
	"label":              fromServer(labelsInUse),
	"version":            fromServer(valuesIn(collections.Machines, collections.FieldTalosVersion)),
	"kubernetes-version": fromServer(valuesIn(collections.Clusters, collections.FieldKubernetesVersion)),
	"token":              cobra.NoFileCompletions,
	"search":             cobra.NoFileCompletions,
	"filter":             cobra.NoFileCompletions,
}

// AddCompletions sets up shell completion for the arguments and flags of every command that calls a server.
func AddCompletions(cmd *cobra.Command) {
	for _, command := range cmd.Commands() {
		AddCompletions(command)
	}
	if cmd.Flags().Lookup(cmdline.ServerFlag) == nil {
		return
	}
	if cmd.ValidArgsFunction == nil {
		if cmd.ValidArgsFunction = argumentCompletions[cmd.Name()]; cmd.ValidArgsFunction == nil {
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if complete, known := flagCompletions[flag.Name]; known {
			completeFlag(cmd, flag.Name, complete)
		} else if choices := strings.Split(flag.Value.Type(), "|"); len(choices) > 1 {
			CompleteChoices(cmd, flag.Name, choices...)
		}
	})
}

// completeFlag keeps a completion that the flag already has, which is the only error that cobra can return here.
func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(flag, complete)
}

// CompleteChoices completes a flag with a fixed list of values.
func CompleteChoices(cmd *cobra.Command, flag string, choices ...string) {
	completeFlag(cmd, flag, func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return matching(choices, nil, typed)
	})
}

func completeServers(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var servers []string
	if stored, err := client.ReadLogins(); err == nil {
		servers = slices.Collect(maps.Keys(stored.Tokens))
	}
	return matching(servers, nil, typed)
}

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// matching keeps the candidates that continue what is typed and are not given yet.
func matching(candidates []cobra.Completion, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	offered := slices.DeleteFunc(slices.Clone(candidates), func(candidate cobra.Completion) bool {
		word, _, _ := strings.Cut(candidate, "\t")
		return word == "" || slices.Contains(given, word) || !strings.HasPrefix(strings.ToLower(word), strings.ToLower(typed))
	})
	slices.Sort(offered)
	return slices.Compact(offered), cobra.ShellCompDirectiveNoFileComp
}

// fromServer completes with what the server knows. It offers nothing if that
// fails, since a message would land in the middle of the command line.
func fromServer(suggest suggestFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()

		var candidates []cobra.Completion
		if api, err := completionClient(cmd); err == nil {
			candidates = suggest(ctx, api, typed)
		}
		return matching(candidates, args, typed)
	}
}

func completionClient(cmd *cobra.Command) (*client.Client, error) {
	// This hook applies the environment variables, and cobra does not run it during completion.
	if cmd.PersistentPreRunE != nil {
		if err := cmd.PersistentPreRunE(cmd, nil); err != nil {
			return nil, err
		}
	}
	var cfg client.Config
	cfg.Server, _ = cmd.Flags().GetString(cmdline.ServerFlag)
	cfg.Token, _ = cmd.Flags().GetString("token")
	return client.FromFlags(cmd, cfg)
}
