package fleetfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/textfile"
)

const (
	// maxFile has room for a dozen of the largest manifests in use.
	maxFile   = 32 << 20
	maxErrors = 100
)

// Read reads and checks a fleet file with the patch files that it names. The error joins an *Error for each problem.
func Read(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, &Error{File: path, Message: cause(err).Error()}
	}
	defer file.Close()

	return ReadFrom(file, path, filepath.Dir(path))
}

// ReadFrom is Read for a stream. Errors call it name, and the paths of patches start at dir.
func ReadFrom(in io.Reader, name, dir string) (*File, error) {
	text, err := readText(in, maxFile)
	if err != nil {
		return nil, &Error{File: name, Message: err.Error()}
	}

	return parse(name, text, func(path string) (string, error) { return readPatch(dir, path) })
}

func readPatch(dir, path string) (string, error) {
	// One repository is checked out on Windows and elsewhere.
	path = filepath.FromSlash(strings.ReplaceAll(path, `\`, "/"))
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, cause(err))
	}
	defer file.Close()

	text, err := readText(file, machineconfig.MaxPatch)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}

	return text, nil
}

func readText(in io.Reader, limit int) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(in, int64(limit)+1))
	if err != nil {
		return "", cause(err)
	}
	if len(raw) > limit {
		return "", fmt.Errorf("the file is over %d MiB", limit>>20)
	}
	text, err := textfile.Decode(raw)

	// DOS tools end a file with Ctrl-Z.
	return strings.TrimSuffix(text, "\x1a"), err
}

// cause leaves out the system call and the path.
func cause(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}

	return err
}

// reader gathers the problems of one file.
type reader struct {
	load     func(path string) (string, error)
	problems []*Error
	// faulty has the fields that have a problem, and misspelt the entries with an unknown key. One mistake gets one error.
	faulty, misspelt map[string]bool
	// patchBytes is the size of all patches so far.
	patchBytes int
}

func parse(name, text string, load func(path string) (string, error)) (*File, error) {
	file, err := parseExactly(name, text, load)
	if err != nil && strings.Contains(text, "\u00a0") {
		// What is copied from a web page is indented with non-breaking spaces.
		return parseExactly(name, strings.ReplaceAll(text, "\u00a0", " "), load)
	}

	return file, err
}

func parseExactly(name, text string, load func(path string) (string, error)) (*File, error) {
	root, problem := parseYAML(text)
	if problem != nil {
		problem.File = name

		return nil, problem
	}

	r := &reader{load: load, faulty: map[string]bool{}, misspelt: map[string]bool{}}
	file := &File{Version: Version}
	r.decode(root, reflect.ValueOf(file).Elem(), Place{source: &source{name: name, lines: map[string]int{"": root.Line}}})
	if len(r.problems) <= maxErrors {
		r.checkFile(file)
	}
	if len(r.problems) > 0 {
		return nil, r.joined(name)
	}

	return file, nil
}

func (r *reader) fail(at Place, format string, args ...any) {
	if !r.faulty[at.path] && len(r.problems) <= maxErrors {
		r.faulty[at.path] = true
		r.problems = append(r.problems, at.problem(fmt.Sprintf(format, args...)))
	}
}

// lacks reports that an entry omits something, unless another error explains why it seems to.
func (r *reader) lacks(entry Place, what string, fields ...string) {
	explained := func(field string) bool { return r.faulty[entry.at(field).path] }
	if !r.misspelt[entry.path] && !slices.ContainsFunc(fields, explained) {
		r.fail(entry, "needs %s", what)
	}
}

func (r *reader) joined(name string) error {
	slices.SortStableFunc(r.problems, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	if len(r.problems) > maxErrors {
		r.problems[maxErrors] = &Error{File: name, Message: fmt.Sprintf("stopped after %d errors", maxErrors)}
	}
	errs := make([]error, len(r.problems))
	for i, problem := range r.problems {
		errs[i] = problem
	}

	return errors.Join(errs...)
}
