// Package binary builds talos-manager and runs it as a process, for
// whole-program tests and benchmarks.
package binary

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Program is the path of a built talos-manager.
type Program string

// Build compiles the program into dir, with the given build tags.
func Build(dir string, tags ...string) (Program, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	path := filepath.Join(dir, "talos-manager")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	// Without symbols it links faster, and without version control it builds in any checkout.
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-tags="+strings.Join(tags, ","), "-o", path, ".")
	build.Dir = strings.TrimSpace(string(root))
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return Program(path), noteSources(build.Dir)
}

// noteSources lists the module's directories. Go caches a test's result until a
// file that the test itself looked at changes, and cannot see what the compiler read.
func noteSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() && path != root &&
			(entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")) {
			return filepath.SkipDir
		}
		return nil
	})
}

// Command prepares a run in the working directory dir. The caller's own
// TALOS_MANAGER_ variables are left out, and dir is also its home, so that
// neither they nor a stored login can steer it.
func (p Program) Command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(string(p), args...)
	cmd.Dir = dir
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "TALOS_MANAGER_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, "HOME="+dir, "XDG_CONFIG_HOME="+filepath.Join(dir, ".config"), "AppData="+dir)
	return cmd
}
