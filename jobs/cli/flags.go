package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const variablePrefix = "TALOS_MANAGER_"

// bindEnvironment gives each of cmd's flags, as defined so far, a variable that
// applies when the flag is not given. An empty variable counts as unset.
func bindEnvironment(cmd *cobra.Command) {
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
	if flag.Name == serverFlag {
		return variablePrefix + "URL"
	}
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// prefixList is a flag of CIDRs or single addresses, comma-separated or repeated.
type prefixList []netip.Prefix

func (l *prefixList) Set(value string) error {
	items := strings.Fields(strings.ReplaceAll(value, ",", " "))
	if len(items) == 0 && value != "" {
		// Falling back to the default would silently allow more than was meant.
		return errors.New("it names no CIDR")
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

func (l *prefixList) String() string { return join(*l, ",") }

func (*prefixList) Type() string { return "CIDR,..." }

// addTimeoutFlags adds the flags of every command that talks to nodes.
func addTimeoutFlags(flags *pflag.FlagSet, connect, call *time.Duration) {
	*connect, *call = 3*time.Second, 10*time.Second
	flags.Var((*timeout)(connect), "connect-timeout", "how long an address may take to accept a connection")
	flags.Var((*timeout)(call), "call-timeout", "how long a connected node may take to answer")
}

// timeout is a flag of a positive duration.
type timeout time.Duration

func (t *timeout) Set(value string) error {
	duration, err := time.ParseDuration(value)
	if err != nil || duration <= 0 {
		return errors.New("give a positive duration, such as 5s")
	}
	*t = timeout(duration)
	return nil
}

func (t *timeout) String() string { return time.Duration(*t).String() }

func (*timeout) Type() string { return "duration" }
