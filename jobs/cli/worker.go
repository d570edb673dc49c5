package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/runner"
	"talos-manager/jobs/cli/internal/runner/console"
	"talos-manager/jobs/cli/internal/runner/temporal"
	"talos-manager/talosx"
)

// apiKeyVariable holds Temporal's API key. There is no flag for it, since other users of the host can read flags.
const apiKeyVariable = cmdline.VariablePrefix + "TEMPORAL_API_KEY"

type workerOptions struct {
	console.Options
	temporal temporal.Connection
}

func newWorkerCommand(dial talosx.DialFunc) *cobra.Command {
	var o workerOptions
	cmd := &cobra.Command{
		Use:   "worker --cluster CLUSTER... --temporal HOST:PORT",
		Short: "Carry out intents as Temporal workflows",
		Long: `Plan the intents of the named clusters and carry out those that people approve,
each as a Temporal workflow, until it is stopped. Start as many workers as you like.

A CA, a certificate, a server name or an API key implies --temporal-tls.`,
		Args: cmdline.NoArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.run(cmd); cmd.Context().Err() == nil {
				return err
			}
			return nil
		},
	}
	o.AddFlags(cmd, dial)

	flags := cmd.Flags()
	flags.StringVar(&o.temporal.Address, "temporal", "", "host and port of Temporal's frontend")
	flags.StringVar(&o.temporal.Namespace, "temporal-namespace", "default", "Temporal namespace")
	flags.BoolVar(&o.temporal.TLS, "temporal-tls", false, "connect to Temporal with TLS")
	flags.StringVar(&o.temporal.CAFile, "temporal-ca", "", "PEM file with Temporal's CA (default: the system's)")
	flags.StringVar(&o.temporal.CertFile, "temporal-cert", "", "PEM file with a client certificate for Temporal")
	flags.StringVar(&o.temporal.KeyFile, "temporal-key", "", "PEM file with that certificate's key")
	flags.StringVar(&o.temporal.ServerName, "temporal-server-name", "", "name in Temporal's certificate (default: its host)")
	flags.StringVar(&o.temporal.APIKeyFile, "temporal-api-key-file", "", "file with an API key for Temporal; or set $"+apiKeyVariable)
	return cmd
}

func (o *workerOptions) run(cmd *cobra.Command) error {
	if o.temporal.Address == "" {
		return cmdline.UsageError(cmd, errors.New("give Temporal's address in --temporal, or do without it with \"run --follow\""))
	}
	o.temporal.APIKey = os.Getenv(apiKeyVariable)
	if err := o.temporal.Check(); err != nil {
		return cmdline.UsageError(cmd, err)
	}
	r, logger, err := o.NewUnattendedRunner(cmd, runner.ModeWorker)
	if err != nil {
		return err
	}
	return temporal.Work(cmd.Context(), r, o.temporal, func() {
		logger.Printf("taking work from Temporal at %s, in the namespace %s", o.temporal.Address, o.temporal.Namespace)
	})
}
