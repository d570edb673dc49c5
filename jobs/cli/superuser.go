package cli

import (
	"errors"
	"io"

	pocketbase "github.com/pocketbase/pocketbase/cmd"
	"github.com/pocketbase/pocketbase/core"
	"github.com/spf13/cobra"
)

// newSuperuserCommand wraps PocketBase's own command, which wants its app
// before the flags that describe the app are parsed.
func newSuperuserCommand(register registerFunc) *cobra.Command {
	var (
		cfg core.BaseAppConfig
		app = new(struct{ core.App })
	)
	group := pocketbase.NewSuperuserCommand(app)
	group.Short = "Manage the superusers of PocketBase's dashboard"
	addDataFlags(group.PersistentFlags(), &cfg)
	bindEnvironment(group)

	for _, command := range group.Commands() {
		run := command.RunE
		command.RunE = func(cmd *cobra.Command, args []string) error {
			app.App = core.NewBaseApp(cfg)
			if _, err := register(app.App, AppConfig{Output: io.Discard}); err != nil {
				return err
			}
			if err := open(app.App); err != nil {
				return err
			}
			return errors.Join(run(cmd, args), terminate(app.App))
		}
	}
	return group
}
