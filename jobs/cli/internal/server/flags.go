package server

import (
	"errors"
	"strconv"

	"github.com/pocketbase/pocketbase/core"
	"github.com/spf13/pflag"

	"talos-manager/jobs"
)

// AddDataFlags adds the flags of every command that opens the real database.
func AddDataFlags(flags *pflag.FlagSet, cfg *core.BaseAppConfig) {
	flags.StringVar(&cfg.DataDir, "dir", "./pb_data", "data directory")
	flags.StringVar(&cfg.EncryptionEnv, "encryption-env", "",
		"variable that holds a 32-character key for PocketBase's settings, such as mail and S3 passwords")
}

// AddRetentionFlags adds the --keep flags, which limit the stored history.
func AddRetentionFlags(flags *pflag.FlagSet, keep *jobs.Retention) {
	add := func(target *int, name string, value int, usage string) {
		*target = value
		flags.Var((*retentionLimit)(target), name, usage)
	}
	add(&keep.Runs, "keep-runs", jobs.DefaultKeepRuns, "how many runs to keep of each network and cluster")
	add(&keep.Events, "keep-events", jobs.DefaultKeepEvents, "how many events about machines and the status of clusters to keep")
	add(&keep.AccountEvents, "keep-account-events", jobs.DefaultKeepAccountEvents, "how many other events to keep of each account")
	add(&keep.EventDays, "keep-event-days", jobs.DefaultKeepEventDays, "for how many days to keep events")
	add(&keep.DeliveryDays, "keep-delivery-days", jobs.DefaultKeepDeliveryDays, "for how many days to keep webhook deliveries")
}

// retentionLimit is a flag of a positive number. Zero is refused, since it could mean none or all.
type retentionLimit int

func (l *retentionLimit) Set(value string) error {
	number, err := strconv.Atoi(value)
	if err != nil || number < 1 {
		return errors.New("give a whole number of at least 1")
	}
	*l = retentionLimit(number)
	return nil
}

func (l *retentionLimit) String() string { return strconv.Itoa(int(*l)) }

func (*retentionLimit) Type() string { return "N" }
