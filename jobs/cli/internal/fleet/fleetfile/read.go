package fleetfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"talos-manager/talosx/machineconfig"
	"talos-manager/talosx/textfile"
)

// maxFile has room for a dozen of the largest manifests in use.
const maxFile = 32 << 20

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

	return parse(name, text, func(path string) (string, error) { return readPatchFile(dir, path) })
}

func readPatchFile(dir, path string) (string, error) {
	// The same file may be used on Windows and elsewhere, so both separators work.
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

// cause returns a file error without its system call and path.
func cause(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}

	return err
}

func parse(name, text string, readPatch func(path string) (string, error)) (*File, error) {
	file, err := parseVerbatim(name, text, readPatch)
	if err != nil && strings.Contains(text, "\u00a0") {
		// Text that is copied from a web page is often indented with no-break spaces.
		return parseVerbatim(name, strings.ReplaceAll(text, "\u00a0", " "), readPatch)
	}

	return file, err
}

func parseVerbatim(name, text string, readPatch func(path string) (string, error)) (*File, error) {
	root, syntaxErr := parseYAML(text)
	if syntaxErr != nil {
		syntaxErr.File = name

		return nil, syntaxErr
	}

	errs := newErrorList()
	file := &File{Place: Place{source: &source{name: name, lines: map[string]int{"": root.Line}}}, Version: Version}
	(&decoder{errorList: errs, readPatch: readPatch}).decode(root, reflect.ValueOf(file).Elem(), file.Place)
	if !errs.full() {
		validator{errs}.checkFile(file)
	}
	if err := errs.join(file.Place); err != nil {
		return nil, err
	}

	return file, nil
}
