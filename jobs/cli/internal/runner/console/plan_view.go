package console

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"talos-manager/collections/intent"
	"talos-manager/jobs/cli/internal/output"
)

// planView is an intent's plan as people read it.
type planView struct {
	cluster intent.Cluster
	record  intent.Record
}

func (v planView) Print(w io.Writer) error {
	plan := v.record.Plan
	var text strings.Builder
	fmt.Fprintf(&text, "Intent %s: %s in the cluster %s\n", v.record.ID, v.record.Kind, output.Printable(v.cluster.Name))
	if plan.Summary != "" {
		fmt.Fprintln(&text, output.OneLine(plan.Summary))
	}
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&text, "\n%s\n", output.Printable(title))
		}
		for _, line := range lines {
			fmt.Fprintf(&text, "  %s\n", output.Printable(line))
		}
	}
	section("Nodes", v.nodes())
	section("Steps", v.steps())
	section("Images", v.images())
	for _, diff := range plan.Diffs {
		section(v.diffTitle(diff), linesOf(cmp.Or(diff.Text, "No change.")))
	}
	section("Warnings", bullets(plan.Warnings...))
	section("Blockers", v.blockers())
	_, err := fmt.Fprintf(w, "%s\nPlan %.12s\n", text.String(), output.Printable(plan.Hash))
	return err
}

func (v planView) nodes() []string {
	nodes := output.Table{Header: []string{"HOSTNAME", "ADDRESS", "ROLE", "DISK", "TALOS", "UUID", "SERIAL"}}
	for _, n := range v.record.Plan.Nodes {
		nodes.Add(n.Hostname, n.Address.String(), n.Role, n.Disk, n.TalosVersion, n.UUID, n.Serial)
	}
	var text strings.Builder
	_ = nodes.Print(&text) // writing to a Builder cannot fail
	return linesOf(text.String())
}

func (v planView) steps() (lines []string) {
	for i, step := range v.record.Plan.Steps {
		line := fmt.Sprintf("%2d. %s", i+1, step.Title)
		if v.record.IsDone(step.ID) {
			line += " (done)"
		}
		lines = append(lines, line)
	}
	return lines
}

func (v planView) images() (lines []string) {
	for _, image := range v.record.Plan.Images {
		lines = append(lines, v.label(image.Machine)+": "+image.Image)
	}
	return lines
}

func (v planView) diffTitle(diff intent.Diff) string {
	title := "Config of " + v.label(diff.Machine)
	if diff.Against != "" {
		title += ", against " + diff.Against
	}
	return title + map[string]string{
		"yes": " (needs a reboot)", "no": " (needs no reboot)", "unknown": " (whether it needs a reboot is unknown)",
	}[diff.Reboot]
}

func (v planView) blockers() (lines []string) {
	for _, blocker := range v.record.Plan.Blockers {
		lines = append(lines, bullets(blocker.Message)...)
		if blocker.Param == "" {
			lines = append(lines, "  Fix that, and run this again.")
		}
		if blocker.Acceptable {
			lines = append(lines, fmt.Sprintf(`  To continue anyway, cancel this intent and request it again with "accept": [%q] in its params.`, blocker.Code))
		}
		if blocker.Param == "" {
			continue
		}
		lines = append(lines, fmt.Sprintf("  To answer, cancel this intent and request it again with %q in its params.", blocker.Param))
		for _, choice := range blocker.Choices {
			lines = append(lines, "    "+output.WithDetail(choice.Value, choice.Label))
		}
	}
	return lines
}

func (v planView) label(machine string) string {
	nodes := v.record.Plan.Nodes
	if i := slices.IndexFunc(nodes, func(node intent.Node) bool { return node.Machine == machine }); i >= 0 {
		return nodes[i].Label()
	}
	return cmp.Or(machine, "all nodes")
}

// stepLine formats one line of progress: a step's title when it starts, and then its messages, indented.
func stepLine(plan *intent.Plan, step intent.Progress) string {
	switch {
	case step.State == intent.Running && step.Message == "":
		number := slices.IndexFunc(plan.Steps, func(planned intent.Step) bool { return planned.ID == step.ID }) + 1
		return fmt.Sprintf("[%d/%d] %s", number, len(plan.Steps), step.Title)
	case step.State == intent.Running:
		return "      " + step.Message
	case step.State == intent.Pending:
		return "      paused"
	default:
		return "      " + string(step.State)
	}
}

func bullets(items ...string) (lines []string) {
	for _, item := range items {
		lines = append(lines, linesOf("- "+strings.ReplaceAll(item, "\n", "\n  "))...)
	}
	return lines
}

func linesOf(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimRight(text, "\n"), "\n")
}
