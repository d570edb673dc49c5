package machineconfig

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"go.yaml.in/yaml/v3"
)

var (
	errUnknownKind  = errors.New("is not a document that this version of Talos Manager knows")
	errUnknownField = errors.New("is not a known field")
	errBadValue     = errors.New("has a value of the wrong type or form")
	errNoAPIVersion = errors.New("needs both apiVersion and kind")
)

// placeError is a fault of the document or field at place.
type placeError struct {
	place string
	cause error
}

func (e *placeError) Error() string { return e.place + " " + e.cause.Error() }
func (e *placeError) Unwrap() error { return e.cause }

// moved lists the documents of Talos 1.14 that take over parts of the v1alpha1 document, and conflict with them.
var moved = map[string][]string{
	"UnattendedInstallConfig":     {"machine.install"},
	"KubeletConfig":               {"machine.kubelet"},
	"KubeAPIServerConfig":         {"cluster.apiServer"},
	"KubeControllerManagerConfig": {"cluster.controllerManager"},
	"KubeSchedulerConfig":         {"cluster.scheduler"},
	"KubeProxyConfig":             {"cluster.proxy"},
	"KubeClusterConfig":           {"cluster.clusterName", "cluster.controlPlane.endpoint"},
	"DiscoveryIdentityConfig":     {"cluster.id", "cluster.secret"},
	"KubeAPIServerCAConfig":       {"cluster.ca"},
	"KubeAggregatorCAConfig":      {"cluster.aggregatorCA"},
	"KubeServiceAccountConfig":    {"cluster.serviceAccount"},
	"KubeEtcdEncryptionConfig":    {"cluster.secretboxEncryptionSecret", "cluster.aescbcEncryptionSecret"},
}

// refuseMoved fails if a needed part of the v1alpha1 document lives in a document that cannot be edited.
func (docs documents) refuseMoved(needed func(path string) bool) error {
	for _, doc := range docs {
		if i := slices.IndexFunc(moved[doc.kind()], needed); i >= 0 {
			return fmt.Errorf("this config keeps %s in a %s document, which this version of Talos Manager does not know "+
				"and leaves as it is: make this change with talosctl", moved[doc.kind()][i], doc.kind())
		}
	}

	return nil
}

// load decodes one document with machinery. Machinery's errors quote values, so this one only names the place.
func load(root *yaml.Node) (config.Document, error) {
	kind := (&document{root: root}).kind()

	if (text(root, "kind") == "") != (text(root, "apiVersion") == "") {
		return nil, fmt.Errorf("the document at line %d %w", root.Line, errNoAPIVersion)
	}

	try := func(body *yaml.Node) (config.Document, error) {
		whole := headOf(kind, text(root, "apiVersion"))

		for key, value := range fields(body) {
			setField(whole, key, value)
		}

		return decode(whole)
	}

	doc, err := try(root)
	if err == nil {
		return doc, nil
	}

	if errors.Is(err, errUnknownKind) {
		return nil, &placeError{kind, err}
	}

	path := blame(root, func(body *yaml.Node) bool {
		_, other := try(body)

		return errors.Is(other, err)
	})

	if kind != mainKind {
		path = slices.Insert(path, 0, kind)
	}

	return nil, &placeError{strings.Join(path, "."), err}
}

// headOf is the least that machinery takes for a document of kind.
func headOf(kind, apiVersion string) *yaml.Node {
	if kind != mainKind {
		return mapping("apiVersion", apiVersion, "kind", kind)
	}

	head := mapping("version", "v1alpha1")
	set(head, "machine", mapping())

	return head
}

func decode(root *yaml.Node) (config.Document, error) {
	source, err := encode(root)
	if err != nil {
		return nil, errBadValue
	}

	provider, err := configloader.NewFromBytes(source)

	switch {
	case err == nil:
		return provider.Documents()[0], nil
	case strings.Contains(err.Error(), "unknown keys found"):
		return nil, errUnknownField
	case strings.HasSuffix(err.Error(), "not registered"):
		return nil, errUnknownKind
	default:
		return nil, errBadValue
	}
}
