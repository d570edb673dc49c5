package machineconfig

import (
	"fmt"
	"strings"

	"talos-manager/kubex/yamlguard"
)

// MaxPatch is the size of the largest patch, in bytes. Argo CD's manifest with its CRDs takes about half.
const MaxPatch = 4 << 20

const (
	maxSecrets = 1000
	// maxExpression and maxMapLiterals bound the CEL of a selector. Validating a config checks
	// its types, and each map literal can double their size.
	maxExpression, maxMapLiterals = 2048, 4
)

var errTooManySecrets = fmt.Errorf("it has more than %d of ${secret:NAME}", maxSecrets)

var (
	// patchLimits are for a patch as a person wrote it. An inline manifest is one value.
	patchLimits = yamlguard.Limits{
		Bytes: MaxPatch, Expanded: 6 << 20, Marks: 200_000, Values: 20_000, Entries: 2000, Depth: 64, Documents: 1000,
	}
	// configLimits are for what many patches and their secrets add up to. Talos's API carries 32 MiB.
	configLimits = yamlguard.Limits{
		Bytes: 32 << 20, Expanded: 64 << 20, Marks: 2_000_000, Values: 1_000_000, Entries: 20_000, Depth: 100, Documents: 10_000,
	}
)

func checkExpressions(doc *document) error {
	if doc.kind() == mainKind {
		return nil
	}

	for path, value := range values(doc.root) {
		key := path[len(path)-1]
		if key != "match" && !strings.HasSuffix(key, "Expression") {
			continue
		}

		if len(value.Value) > maxExpression || strings.Count(value.Value, "{") > maxMapLiterals {
			return fmt.Errorf("line %d: an expression has at most %d bytes and %d pairs of braces", value.Line, maxExpression, maxMapLiterals)
		}
	}

	return nil
}
