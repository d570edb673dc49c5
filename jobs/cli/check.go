package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/client"
	"talos-manager/jobs/internal/clustersync"
)

type checkOptions struct {
	remote  client.Config
	updates updateOptions
	format  format
}

// checkReport is what `check -o json` prints.
type checkReport struct {
	OK                bool             `json:"ok"`
	Clusters          []clusterSummary `json:"clusters"`
	Findings          []clusterFinding `json:"findings"`
	IncompleteReasons []string         `json:"incomplete_reasons"`
	Latest            *releases        `json:"latest,omitempty"`
}

type clusterFinding struct {
	Cluster string `json:"cluster"` // its name
	collections.Finding
}

func newCheckCommand() *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check [CLUSTER...]",
		Short: "Sync clusters, and fail unless all is verified and well",
		Long: "Sync clusters, given by name or id, and print their findings. With none, it checks all that you may sync.\n" +
			"It exits 1 on a warning, on an error, and when something could not be verified.",
		Example: "  talos-manager check production --updates -o json",
		RunE:    o.run,
	}
	addRemoteFlags(cmd, &o.remote)
	o.updates.addFlags(cmd.Flags())
	addFormatFlag(cmd, &o.format)
	return cmd
}

func (o *checkOptions) run(cmd *cobra.Command, names []string) error {
	if err := o.updates.validate(cmd.Flags()); err != nil {
		return usageError(cmd, err)
	}
	client, err := newRemoteClient(cmd, o.remote)
	if err != nil {
		return err
	}

	report := &checkReport{Clusters: []clusterSummary{}, Findings: []clusterFinding{}, IncompleteReasons: []string{}}
	clusters, err := chooseClusters(cmd, client, names)
	if err != nil {
		report.incomplete(strings.Split(err.Error(), "\n")...)
	} else if len(clusters) == 0 {
		report.incomplete("there is no cluster that you may sync")
	}
	for _, cluster := range syncAll(cmd, client, clusters) {
		report.add(cluster)
	}
	if o.updates.enabled {
		o.updates.compare(cmd.Context(), report)
	}
	if cmd.Context().Err() != nil {
		return errors.New("the check was interrupted")
	}

	verdict := report.verdict()
	report.OK = verdict == nil
	if err := o.format.print(cmd.OutOrStdout(), report, report); err != nil {
		return err
	}
	if report.OK {
		cmd.PrintErrf("Checked %s: all is verified and well.\n", count(len(clusters), "cluster"))
	}
	return verdict
}

func (r *checkReport) incomplete(reasons ...string) {
	r.IncompleteReasons = append(r.IncompleteReasons, reasons...)
}

func (r *checkReport) add(cluster syncedCluster) {
	r.Clusters = append(r.Clusters, cluster.clusterSummary)
	if !cluster.Synced {
		r.incomplete(cluster.failure())
	}
	for _, finding := range cluster.findings {
		r.Findings = append(r.Findings, clusterFinding{Cluster: cluster.Name, Finding: finding})
		if clustersync.Unverified(finding.Code) {
			r.incomplete(cluster.Name + ": " + finding.Message)
		}
	}
}

// verdict is nil if the check passes.
func (r *checkReport) verdict() error {
	// Counting all but info fails the check on a severity that only a newer server knows.
	problems := 0
	for _, finding := range r.Findings {
		if finding.Severity != collections.SeverityInfo {
			problems++
		}
	}

	var causes []string
	if problems > 0 {
		causes = append(causes, "found "+count(problems, "problem"))
	}
	if len(r.IncompleteReasons) > 0 {
		causes = append(causes, "is incomplete: "+printable(r.IncompleteReasons[0]))
	}
	if len(causes) == 0 {
		return nil
	}
	return errors.New("the check " + strings.Join(causes, " and "))
}

func (r *checkReport) print(w io.Writer) error {
	var text strings.Builder
	line := func(layout string, values ...any) { text.WriteString(printable(fmt.Sprintf(layout, values...)) + "\n") }

	for _, cluster := range r.Clusters {
		if !cluster.Synced {
			line("%s: not synced", cluster.Name)
			continue
		}
		line("%s: %s, Talos %s, Kubernetes %s", cluster.Name, cluster.Status, cluster.TalosVersion, cmp.Or(cluster.KubernetesVersion, "unknown"))
		for _, finding := range r.Findings {
			if finding.Cluster == cluster.Name {
				line("  %-8s %s [%s]", finding.Severity, finding.Message, finding.Code)
				line("  %-8s %s", "", finding.Remedy)
			}
		}
	}
	if len(r.IncompleteReasons) > 0 {
		line("Not verified:")
	}
	for _, reason := range r.IncompleteReasons {
		line("  %s", reason)
	}
	_, err := io.WriteString(w, text.String())
	return err
}
