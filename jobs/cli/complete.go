package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
)

const (
	// completionTimeout is for how long a server may hold up the shell.
	completionTimeout = 2 * time.Second
	maxCompletions    = 500
)

// argumentCompletions go by a command's name.
var argumentCompletions = map[string]cobra.CompletionFunc{
	"scan":               fromServer(namesIn(collections.Networks)),
	"sync":               fromServer(namesIn(collections.Clusters)),
	"check":              fromServer(namesIn(collections.Clusters)),
	"run":                firstArgument(fromServer(intentsIn(openStates))),
	"import":             firstArgument(cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)),
	collections.Networks: fromServer(namesIn(collections.Networks)),
	collections.Machines: fromServer(machineNames),
	collections.Clusters: fromServer(namesIn(collections.Clusters)),
	collections.Intents:  fromServer(intentsIn()),
}

// flagCompletions go by a flag's name.
var flagCompletions = map[string]cobra.CompletionFunc{
	serverFlag:           completeServers,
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

// addCompletions teaches the shell the arguments and flags of every command that calls a server.
func addCompletions(cmd *cobra.Command) {
	for _, command := range cmd.Commands() {
		addCompletions(command)
	}
	if cmd.Flags().Lookup(serverFlag) == nil {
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
			completeFlag(cmd, flag.Name, completeChoices(choices))
		}
	})
}

// completeFlag leaves alone a flag that has its completion already, which is cobra's only objection here.
func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(flag, complete)
}

func completeChoices(choices []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return offer(choices, nil, typed)
	}
}

func completeServers(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var servers []string
	if stored, err := readLogins(); err == nil {
		for server := range stored.Tokens {
			servers = append(servers, server)
		}
	}
	return offer(servers, nil, typed)
}

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// offer keeps the candidates that continue what is typed and are not given yet.
func offer(candidates []cobra.Completion, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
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
		if client, err := completionClient(cmd); err == nil {
			candidates = suggest(ctx, client, typed)
		}
		return offer(candidates, args, typed)
	}
}

func completionClient(cmd *cobra.Command) (*client.Client, error) {
	// Cobra runs no hook while it completes, and this one applies the variables.
	if cmd.PersistentPreRunE != nil {
		if err := cmd.PersistentPreRunE(cmd, nil); err != nil {
			return nil, err
		}
	}
	var cfg client.Config
	cfg.Server, _ = cmd.Flags().GetString(serverFlag)
	cfg.Token, _ = cmd.Flags().GetString("token")
	return newRemoteClient(cmd, cfg)
}
