package cli

import (
	"errors"
	"io"

	pocketbase "github.com/pocketbase/pocketbase/cmd"
	"github.com/pocketbase/pocketbase/core"
	"github.com/spf13/cobra"

	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/server"
)

// newSuperuserCommand wraps PocketBase's own command, which needs an app before
// the flags are parsed. It gets a wrapper that is filled in when the command runs.
func newSuperuserCommand(register registerFunc) *cobra.Command {
	var (
		cfg core.BaseAppConfig
		app = new(struct{ core.App })
	)
	group := pocketbase.NewSuperuserCommand(app)
	group.Short = "Manage the superusers of PocketBase's dashboard"
	server.AddDataFlags(group.PersistentFlags(), &cfg)
	cmdline.BindEnvironment(group)

	for _, command := range group.Commands() {
		run := command.RunE
		command.RunE = func(cmd *cobra.Command, args []string) error {
			app.App = core.NewBaseApp(cfg)
			if _, err := register(app.App, AppConfig{Output: io.Discard}); err != nil {
				return err
			}
			if err := server.Open(app.App); err != nil {
				return err
			}
			return errors.Join(run(cmd, args), server.Close(app.App))
		}
	}
	return group
}
