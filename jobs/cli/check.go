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
	"talos-manager/jobs/cli/internal/cmdline"
	"talos-manager/jobs/cli/internal/output"
	"talos-manager/jobs/cli/internal/releases"
	"talos-manager/jobs/cli/internal/scansync"
)

type checkOptions struct {
	remote  client.Config
	updates releases.Options
	format  output.Format
}

// checkReport is what `check -o json` prints.
type checkReport struct {
	OK                bool                      `json:"ok"`
	Clusters          []scansync.ClusterSummary `json:"clusters"`
	Findings          []clusterFinding          `json:"findings"`
	IncompleteReasons []string                  `json:"incomplete_reasons"`
	Latest            *releases.Latest          `json:"latest,omitempty"`
}

type clusterFinding struct {
	Cluster string `json:"cluster"` // its name
	collections.Finding
}

func newCheckCommand() *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check [CLUSTER...]",
		Short: "Sync clusters, and fail if one has a problem or cannot be verified",
		Long: "Sync clusters, given by name or id, and print their findings. Without arguments, it checks every cluster that you may sync.\n" +
			"It exits 1 on a warning, on an error, and when something could not be verified.",
		Example: "  talos-manager check production --updates -o json",
		RunE:    o.run,
	}
	o.remote.AddFlags(cmd)
	o.updates.AddFlags(cmd.Flags())
	o.format.AddFlag(cmd)
	return cmd
}

func (o *checkOptions) run(cmd *cobra.Command, names []string) error {
	if err := o.updates.Validate(cmd.Flags()); err != nil {
		return cmdline.UsageError(cmd, err)
	}
	api, err := client.FromFlags(cmd, o.remote)
	if err != nil {
		return err
	}

	report := &checkReport{Clusters: []scansync.ClusterSummary{}, Findings: []clusterFinding{}, IncompleteReasons: []string{}}
	clusters, err := scansync.ChooseClusters(cmd, api, names)
	if err != nil {
		report.incomplete(strings.Split(err.Error(), "\n")...)
	} else if len(clusters) == 0 {
		report.incomplete("there is no cluster that you may sync")
	}
	for _, cluster := range scansync.SyncOnServer(cmd, api, clusters) {
		report.add(cluster)
	}
	if o.updates.Enabled {
		report.addUpdates(o.updates.Fetch(cmd.Context()))
	}
	if cmd.Context().Err() != nil {
		return errors.New("the check was interrupted")
	}

	verdict := report.verdict()
	report.OK = verdict == nil
	if err := o.format.Print(cmd.OutOrStdout(), report, report); err != nil {
		return err
	}
	if report.OK {
		cmd.PrintErrf("Checked %s: no problems found.\n", output.Count(len(clusters), "cluster"))
	}
	return verdict
}

func (r *checkReport) incomplete(reasons ...string) {
	r.IncompleteReasons = append(r.IncompleteReasons, reasons...)
}

func (r *checkReport) add(cluster scansync.SyncedCluster) {
	r.Clusters = append(r.Clusters, cluster.ClusterSummary)
	if !cluster.Synced {
		r.incomplete(cluster.Failure())
	}
	for _, finding := range cluster.Findings {
		r.Findings = append(r.Findings, clusterFinding{Cluster: cluster.Name, Finding: finding})
		if finding.Unverified() {
			r.incomplete(cluster.Name + ": " + finding.Message)
		}
	}
}

// addUpdates compares the synced clusters with the latest releases.
func (r *checkReport) addUpdates(latest releases.Latest, unknown []string) {
	r.Latest = &latest
	r.incomplete(unknown...)
	for _, cluster := range r.Clusters {
		if !cluster.Synced {
			continue
		}
		findings, reasons := latest.Compare(cluster.TalosVersion, cluster.KubernetesVersion)
		for _, finding := range findings {
			r.Findings = append(r.Findings, clusterFinding{Cluster: cluster.Name, Finding: finding})
		}
		for _, reason := range reasons {
			r.incomplete(cluster.Name + ": " + reason)
		}
	}
}

// verdict is nil if the check passes.
func (r *checkReport) verdict() error {
	// Every severity but info counts, including one that only a newer server knows.
	problems := 0
	for _, finding := range r.Findings {
		if finding.Severity != collections.SeverityInfo {
			problems++
		}
	}

	var causes []string
	if problems > 0 {
		causes = append(causes, "found "+output.Count(problems, "problem"))
	}
	if len(r.IncompleteReasons) > 0 {
		causes = append(causes, "is incomplete: "+output.Printable(r.IncompleteReasons[0]))
	}
	if len(causes) == 0 {
		return nil
	}
	return errors.New("the check " + strings.Join(causes, " and "))
}

func (r *checkReport) Print(w io.Writer) error {
	var text strings.Builder
	line := func(layout string, values ...any) {
		text.WriteString(output.Printable(fmt.Sprintf(layout, values...)) + "\n")
	}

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
