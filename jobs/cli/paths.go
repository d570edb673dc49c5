package cli

import (
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// urlScheme needs two letters, since one is a drive on Windows.
var urlScheme = regexp.MustCompile(`^\s*[A-Za-z][A-Za-z0-9+.-]+://`)

// localPath is a flag that names a folder or file on this machine. Given s3://backups,
// the command would otherwise succeed, and write into a folder named "s3:".
type localPath struct{ pflag.Value }

func (p localPath) Set(value string) error {
	if urlScheme.MatchString(value) {
		return errors.New("it must be a path on this machine, not a URL: mount the storage, or copy the files there afterwards")
	}
	return p.Value.Set(value)
}

// refuseURLsAsPaths guards the flags of cmd and its subcommands that name a place to write to.
func refuseURLsAsPaths(cmd *cobra.Command) {
	guard := func(flag *pflag.Flag) {
		if flag.Name == "dir" || flag.Name == "key-file" || strings.HasSuffix(flag.Name, "-dir") {
			flag.Value = localPath{flag.Value}
		}
	}
	cmd.Flags().VisitAll(guard)
	cmd.PersistentFlags().VisitAll(guard)
	for _, sub := range cmd.Commands() {
		refuseURLsAsPaths(sub)
	}
}
