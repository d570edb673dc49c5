package demo

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// What a demo keeps in its directory.
const (
	markerFile      = ".talos-manager-demo"
	summaryFile     = "demo.json"
	talosconfigFile = "talosconfig"
	secretsDir      = "secrets"
	// dataDir is not pb_data, so that a `serve` started here finds no demo accounts.
	dataDir = "demo_data"
)

// partialSuffix ends the name of a file while it is written.
const partialSuffix = ".tmp"

// resetDir empties the directory of an earlier demo, whose simulated clusters
// ended with it. It refuses, and leaves as it is, one that holds anything else.
func resetDir(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	ours := []string{summaryFile, summaryFile + partialSuffix, talosconfigFile, secretsDir, dataDir}
	marked := slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == markerFile })
	for _, entry := range entries {
		if name := entry.Name(); name != markerFile && (!marked || !slices.Contains(ours, name)) {
			return fmt.Errorf("%s holds %q, which is not from a demo; give --dir an empty directory", dir, name)
		}
	}
	for _, name := range ours {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, markerFile), []byte("The next demo in this directory erases it.\n"), 0o600)
}

// writeSummary writes the file atomically, since scripts wait for it.
func writeSummary(path string, summary any) error {
	text, err := json.MarshalIndent(summary, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+partialSuffix, append(text, '\n'), 0o600); err != nil {
		return err
	}
	return os.Rename(path+partialSuffix, path)
}
