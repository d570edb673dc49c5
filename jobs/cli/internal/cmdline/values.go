package cmdline

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// PrefixList is a flag of CIDRs or single addresses, comma-separated or repeated.
type PrefixList []netip.Prefix

// Set implements pflag.Value.
func (l *PrefixList) Set(value string) error {
	items := strings.Fields(strings.ReplaceAll(value, ",", " "))
	if len(items) == 0 && value != "" {
		// Falling back to the default would silently allow more than was meant.
		return errors.New("it names no CIDR; give one such as 192.0.2.0/24")
	}
	for _, item := range items {
		if addr, err := netip.ParseAddr(item); err == nil {
			*l = append(*l, netip.PrefixFrom(addr, addr.BitLen()))
			continue
		}
		prefix, err := netip.ParsePrefix(item)
		if err != nil {
			return fmt.Errorf("%q is not a CIDR such as 192.0.2.0/24", item)
		}
		*l = append(*l, prefix.Masked())
	}
	return nil
}

func (l *PrefixList) String() string {
	var texts []string
	for _, prefix := range *l {
		texts = append(texts, prefix.String())
	}
	return strings.Join(texts, ",")
}

// Type implements pflag.Value.
func (*PrefixList) Type() string { return "CIDR,..." }

// Duration makes a flag of target that accepts only positive durations. Its default is target's value.
func Duration(target *time.Duration) pflag.Value { return (*positiveDuration)(target) }

type positiveDuration time.Duration

func (d *positiveDuration) Set(value string) error {
	duration, err := time.ParseDuration(value)
	if err != nil || duration <= 0 {
		return errors.New("give a positive duration, such as 5s")
	}
	*d = positiveDuration(duration)
	return nil
}

func (d *positiveDuration) String() string { return time.Duration(*d).String() }

func (*positiveDuration) Type() string { return "duration" }

// AddTimeoutFlags adds the flags of every command that talks to nodes.
func AddTimeoutFlags(flags *pflag.FlagSet, connect, call *time.Duration) {
	*connect, *call = 3*time.Second, 10*time.Second
	flags.Var(Duration(connect), "connect-timeout", "how long an address may take to accept a connection")
	flags.Var(Duration(call), "call-timeout", "how long a connected node may take to answer")
}

// urlScheme needs two letters, since a single one is a drive on Windows.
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

// RefuseURLsAsPaths makes --dir, --key-file and every --NAME-dir of cmd and its subcommands refuse a URL.
func RefuseURLsAsPaths(cmd *cobra.Command) {
	guard := func(flag *pflag.Flag) {
		if flag.Name == "dir" || flag.Name == "key-file" || strings.HasSuffix(flag.Name, "-dir") {
			flag.Value = localPath{flag.Value}
		}
	}
	cmd.Flags().VisitAll(guard)
	cmd.PersistentFlags().VisitAll(guard)
	for _, sub := range cmd.Commands() {
		RefuseURLsAsPaths(sub)
	}
}
