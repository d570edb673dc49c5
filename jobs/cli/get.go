package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/cli/internal/listing"
)

func newGetCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "get",
		Short: "List networks, machines, clusters or intents",
		Example: "  talos-manager get machines --lifecycle maintenance --label rack=a1\n" +
			"  talos-manager get intents --cluster production --state open -o json",
	}
	// A misspelt subcommand should be reported, rather than the flags that follow it.
	group.FParseErrWhitelist.UnknownFlags = true
	for _, l := range []listing.Listing{listing.Networks, listing.Machines, listing.Clusters, listing.Intents} {
		group.AddCommand(newListCommand(l))
	}
	return group
}

func newListCommand(l listing.Listing) *cobra.Command {
	cmd := &cobra.Command{
		Use:     l.Collection + " [" + strings.ToUpper(l.Noun) + "...]",
		Aliases: []string{l.Noun},
		Short:   "List " + l.Collection,
		Long: "List the " + l.Collection + " that you may see, or those given by " + l.NamedBy + ".\n" +
			"All filters must match. A repeated filter matches any of its values, except --label, --search and --filter, which must match all.",
	}
	var remote client.Config
	remote.AddFlags(cmd)
	request := l.NewRequest(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		api, err := client.FromFlags(cmd, remote)
		if err != nil {
			return err
		}
		return request.Print(cmd, api, args)
	}
	return cmd
}
