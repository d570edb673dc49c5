package scansync

import (
	"fmt"
	"io"
	"strings"

	"talos-manager/collections"
	"talos-manager/jobs/cli/internal/output"
)

// describeCounts lists the outcomes that occurred in a run, such as "2 new, 1 moved".
func describeCounts(kind collections.RunKind, counts map[collections.Outcome]int) string {
	var outcomes []string
	for _, outcome := range kind.Outcomes() {
		if n := counts[outcome]; n > 0 {
			outcomes = append(outcomes, fmt.Sprintf("%d %s", n, strings.ReplaceAll(string(outcome), "_", " ")))
		}
	}
	return strings.Join(outcomes, ", ")
}

// resultTables prints a summary, and below it a line for each machine that did not stay as it was.
type resultTables struct{ summary, results output.Table }

func (w *resultTables) add(target string, results []collections.Result) {
	for _, r := range results {
		if r.Outcome != collections.OutcomeUnchanged && r.Outcome != collections.OutcomeAlreadyHere {
			w.results.Add(target, string(r.Outcome), r.Address, r.Hostname, r.Detail)
		}
	}
}

func (w *resultTables) Print(out io.Writer) error {
	if err := w.summary.Print(out); err != nil || len(w.results.Rows) == 0 {
		return err
	}
	if _, err := fmt.Fprintln(out); err != nil {
		return err
	}
	w.results.Header = []string{w.summary.Header[0], "OUTCOME", "ADDRESS", "HOSTNAME", "DETAIL"}
	return w.results.Print(out)
}
