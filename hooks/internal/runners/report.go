package runners

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pocketbase/dbx"
	"github.com/pocketbase/pocketbase/core"
	"github.com/pocketbase/pocketbase/tools/list"

	"talos-manager/collections"
	"talos-manager/collections/intent"
	"talos-manager/hooks/internal/apierr"
)

const (
	// MaxReportSize has room for maxClusters, each with a trouble.
	MaxReportSize = 128 << 10
	maxClusters   = 1000
	maxName       = 100
)

var (
	wordPattern = regexp.MustCompile(`^[a-z][a-z0-9_]{0,39}$`)
	idPattern   = regexp.MustCompile(`^[a-z0-9]{0,40}$`)
)

// Name is what a runner is called: what it says, or else its account's name.
func Name(given string, caller *core.Record) string {
	return fmt.Sprintf("%.*s", maxName, cmp.Or(given, caller.GetString(collections.FieldName), "a runner"))
}

// Report records a runner's report, for those of its clusters that the caller operates.
func (r *Roster) Report(caller *core.Record, report intent.RunnerReport) (intent.RunnerReceipt, error) {
	receipt := intent.RunnerReceipt{Seconds: (presentTerms * r.term / reportsPerPresence).Seconds(), CAs: map[string]string{}}
	if err := checkReport(report); err != nil {
		return receipt, err
	}
	ids := slices.Sorted(maps.Keys(report.Clusters))
	cas, err := r.operatedCAs(caller, ids)
	if err != nil {
		return receipt, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()

	for _, id := range ids {
		ca, operates := cas[id]
		if !operates {
			receipt.Refused = append(receipt.Refused, id)
			continue
		}
		if known := report.Clusters[id]; !strings.HasPrefix(ca, known) || known == "" && ca != "" {
			receipt.CAs[id] = ca
		}
		runner := Runner{
			Account: caller.Id, Name: Name(report.Runner, caller), Mode: report.Mode,
			Intent: report.Intent, Trouble: report.Troubles[id], Stopped: report.Stopped,
		}
		c := r.cluster(id)
		if c.holder == runner.Name && (runner.Stopped || runner.Trouble.Code != "") {
			c.gaveUp = true
		}
		c.put(runner, func(other Runner) bool {
			return other.Account == runner.Account && other.Name == runner.Name && (other.Mode == runner.Mode || !other.Reports())
		})
	}
	return receipt, nil
}

// checkReport accepts unknown codes, which a newer runner may send.
func checkReport(report intent.RunnerReport) error {
	switch {
	case !wordPattern.MatchString(report.Mode):
		return apierr.Invalid("mode", "The mode must be one lower-case word, such as follow.")
	case !idPattern.MatchString(report.Intent):
		return apierr.Invalid(collections.FieldIntent, "The intent must be an intent's id.")
	case len(report.Clusters) > maxClusters:
		return apierr.Invalid("clusters", "A report may name %d clusters, and this one names %d.", maxClusters, len(report.Clusters))
	}
	for _, trouble := range report.Troubles {
		if !wordPattern.MatchString(string(trouble.Code)) {
			return apierr.Invalid("troubles", "Each trouble needs a code of one lower-case word, such as %s.", intent.TroubleExpired)
		}
	}
	return nil
}

// operatedCAs returns the CA fingerprints of those of the clusters that the caller operates.
func (r *Roster) operatedCAs(caller *core.Record, ids []string) (map[string]string, error) {
	var clusters []*core.Record
	err := r.app.RecordQuery(collections.Clusters).
		Select(collections.FieldID, collections.FieldOwner, collections.FieldOperators, collections.FieldCAFingerprint).
		AndWhere(dbx.In(collections.FieldID, list.ToInterfaceSlice(ids)...)).All(&clusters)

	cas := map[string]string{}
	for _, cluster := range clusters {
		if collections.CanOperate(caller, cluster) {
			cas[cluster.Id] = cluster.GetString(collections.FieldCAFingerprint)
		}
	}
	return cas, err
}
