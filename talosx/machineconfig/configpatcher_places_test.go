package machineconfig_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/stretchr/testify/require"
	yamlv4 "go.yaml.in/yaml/v4"
)

// documentKinds are all that machinery registers, beside v1alpha1.
var documentKinds = strings.Fields(`BlackholeRouteConfig BondConfig BridgeConfig DHCPv4Config DHCPv6Config DummyLinkConfig
	EnvironmentConfig EthernetConfig EventSinkConfig ExistingVolumeConfig ExtensionServiceConfig ExternalVolumeConfig HCloudVIPConfig
	HostnameConfig ImageVerificationConfig KmsgLogConfig KubeSpanConfig KubeSpanEndpointsConfig Layer2VIPConfig LinkAliasConfig LinkConfig
	NetworkDefaultActionConfig NetworkRuleConfig OOMConfig PCIDriverRebindConfig RawVolumeConfig RegistryAuthConfig RegistryMirrorConfig
	RegistryTLSConfig ResolverConfig RoutingRuleConfig SideroLinkConfig StaticHostConfig SwapVolumeConfig TCPProbeConfig TimeSyncConfig
	TrustedRootsConfig UserVolumeConfig VLANConfig VRFConfig VolumeConfig WatchdogTimerConfig WireguardConfig ZswapConfig`)

// identities say what the manual says of lists, by the list's name: which fields tell its items apart.
var identities = map[string][]string{
	"interfaces": {"interface"}, "vlans": {"vlanId"}, "admissionControl": {"name"}, "configFiles": {"mountPath"},
	"rules": {"image"}, "endpoints": {"url"}, "addresses": {"address"}, "peers": {"publicKey"}, "keys": {"slot"},
	"routes": {"network", "destination", "gateway", "metric", "table"}, "files": {"path"}, "disks": {"device"}, "pods": {"metadata"},
	"modules": {"name"}, "seccompProfiles": {"name"}, "destinations": {"endpoint"}, "rlimits": {"type"}, "extraMounts": {"destination"},
	"providers": {"name"}, "registerWithTaints": {"key", "effect"}, "inlineManifests": {"name"}, "authorizationConfig": {"name"},
	"profiles": {"schedulerName"}, "extraVolumes": {"mountPath"},
}

// mergedLists are those whose items take a patch's fields one by one.
var mergedLists = []string{"interfaces", "vlans", "admissionControl", "configFiles"}

// freeForm stands for the parts of a config that machinery gives no type.
type freeForm struct {
	Text   string   `yaml:"text"`
	Number int      `yaml:"number"`
	Flag   bool     `yaml:"flag"`
	Words  []string `yaml:"words"`
	Nested struct {
		Text string `yaml:"text"`
	} `yaml:"nested"`
}

// freeForms are the shapes of those among them that have a list with a rule of its own.
var freeForms = map[string]any{
	"pods": struct {
		Metadata struct {
			Name string `yaml:"name"`
		} `yaml:"metadata"`
		Spec freeForm `yaml:"spec"`
	}{},
	"extraConfig": struct {
		Rest   freeForm                              `yaml:",inline"`
		Taints []struct{ Effect, Key, Value string } `yaml:"registerWithTaints"`
	}{},
	"credentialProviderConfig": struct{ Providers []struct{ Name, Text string } }{},
	"baseRuntimeSpecOverrides": struct {
		Process struct {
			Env     []string
			Rlimits []struct{ Type, Value string }
		}
	}{},
	"config": struct {
		Profiles []struct {
			Name string `yaml:"schedulerName"`
			Text string
		}
	}{},
}

type object = map[string]any

// place is one field of one kind of document.
type place struct {
	path []string
	// own is the field's type, and holder that of the struct or map that it is in.
	own, holder reflect.Type
	// untyped is set below a field that machinery gives no type, and listed below a list's item.
	untyped, listed bool
	// parent makes a document in which the field's mapping is fields.
	parent func(fields object) object
}

func (p place) name() string   { return p.path[len(p.path)-1] }
func (p place) String() string { return strings.Join(p.path, ".") }

// with makes a document that has value here. With absent it has only the mapping around it.
func (p place) with(value any) object {
	if _, gone := value.(absent); gone {
		return p.parent(object{})
	}

	return p.parent(object{p.name(): value})
}

type absent struct{}

// everyPlace walks machinery's own types, so that no field is forgotten.
func everyPlace(t *testing.T) (places []place) {
	t.Helper()

	var descend func(at place, shape reflect.Type)

	descend = func(at place, shape reflect.Type) {
		for _, field := range fieldsOf(shape, at.name()) {
			if len(at.path) == 1 && slices.Contains([]string{"apiVersion", "kind", "name", "version", "persist"}, field.Name) ||
				at.listed && slices.Contains(identities[at.name()], field.Name) {
				continue
			}

			here := at
			here.path, here.own, here.holder = append(slices.Clip(at.path), field.Name), field.Type, bare(shape)
			here.untyped = at.untyped || bare(shape) == unstructured
			places = append(places, here)

			inner := here
			inner.parent = func(fields object) object { return here.with(fields) }

			if isList(field.Type) && slices.Contains(mergedLists, field.Name) && isMapping(field.Type.Elem()) {
				inner.listed, inner.parent = true, func(fields object) object {
					return here.with([]any{union(fields, object{identities[field.Name][0]: 7})})
				}
				descend(inner, field.Type.Elem())
			} else if isMapping(field.Type) {
				descend(inner, field.Type)
			}
		}
	}

	descend(place{path: []string{"v1alpha1"}, parent: func(fields object) object { return union(mainDocument(), fields) }}, reflect.TypeFor[v1alpha1.Config]())

	for _, kind := range documentKinds {
		provider, err := configloader.NewFromBytes([]byte("apiVersion: v1alpha1\nkind: " + kind))
		require.NoError(t, err)

		head := object{"apiVersion": "v1alpha1", "kind": kind}
		if _, named := provider.Documents()[0].(interface{ Name() string }); named && hasField(provider.Documents()[0], "name") {
			head["name"] = kind
		}

		descend(place{path: []string{kind}, parent: func(fields object) object { return union(head, fields) }}, reflect.TypeOf(provider.Documents()[0]))
	}

	return places
}

// mainDocument has a field that Talos knows the document by, and no scenario touches.
func mainDocument() object { return object{"version": "v1alpha1", "persist": true} }

func hasField(document any, name string) bool {
	return slices.ContainsFunc(fieldsOf(reflect.TypeOf(document), ""), func(field reflect.StructField) bool { return field.Name == name })
}

var unstructured = reflect.TypeFor[v1alpha1.Unstructured]()

func bare(shape reflect.Type) reflect.Type {
	for shape.Kind() == reflect.Pointer {
		shape = shape.Elem()
	}

	return shape
}

func isList(shape reflect.Type) bool {
	return shape.Kind() == reflect.Slice && shape.Elem().Kind() != reflect.Uint8
}

func isCertificate(shape reflect.Type) bool {
	return strings.HasPrefix(bare(shape).Name(), "PEMEncoded")
}

func isMapping(shape reflect.Type) bool {
	shape = bare(shape)
	_, readsText := reflect.PointerTo(shape).MethodByName("UnmarshalText")
	_, readsYAML := reflect.PointerTo(shape).MethodByName("UnmarshalYAML")

	return shape.Kind() == reflect.Map || shape.Kind() == reflect.Struct && (!readsText && !readsYAML || isCertificate(shape))
}

// fieldsOf lists the fields of the mapping called name, by their names in YAML.
func fieldsOf(shape reflect.Type, name string) (fields []reflect.StructField) {
	switch shape = bare(shape); {
	case shape == unstructured && freeForms[name] != nil:
		shape = reflect.TypeOf(freeForms[name])
	case shape == unstructured:
		shape = reflect.TypeFor[freeForm]()
	case shape.Kind() == reflect.Map:
		return []reflect.StructField{{Name: "example.com/entry", Type: shape.Elem()}}
	}

	for field := range shape.Fields() {
		tag, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")

		switch {
		case options == "inline":
			fields = append(fields, fieldsOf(field.Type, "")...)
		case tag == "":
			fields = append(fields, reflect.StructField{Name: strings.ToLower(field.Name), Type: field.Type})
		case tag != "-":
			fields = append(fields, reflect.StructField{Name: tag, Type: field.Type})
		}
	}

	return fields
}

// union lays b's fields over a's, at every depth, and changes neither.
func union(a, b object) object {
	out := object{}

	for _, side := range []object{a, b} {
		for name, value := range side {
			have, _ := out[name].(object)
			if fields, nested := value.(object); nested {
				value = union(have, fields)
			}

			out[name] = value
		}
	}

	return out
}

// generator makes up values that machinery can read. Nearly every one differs from all before it.
type generator struct {
	*rand.Rand
	count int
}

func (g *generator) value(shape reflect.Type, name string) any {
	g.count += 1 + g.IntN(3)
	n := g.count%200 + 8

	switch shape := bare(shape); {
	case isList(shape):
		return []any{g.value(shape.Elem(), name)}
	case isMapping(shape):
		fields := object{}
		for _, field := range fieldsOf(shape, name) {
			if field.Name != "deviceSelector" {
				fields[field.Name] = g.value(field.Type, field.Name)
			}
		}

		return fields
	case shape == reflect.TypeFor[[]byte]():
		return base64.StdEncoding.EncodeToString(fmt.Append(nil, "pem", g.count))
	case shape.Kind() == reflect.String:
		return fmt.Sprintf("word%d=%d", g.count, n)
	case shape.Kind() == reflect.Bool:
		return true
	case shape == reflect.TypeFor[time.Duration]():
		return fmt.Sprint(n, "s")
	}

	candidates := []any{
		n, fmt.Sprintf("192.0.2.%d", n), fmt.Sprintf("10.%d.0.0/16", n), fmt.Sprintf("192.0.2.%d:80", n), fmt.Sprintf("02:00:00:00:00:%02x", n),
		fmt.Sprintf("%d > 1", n), base64.StdEncoding.EncodeToString(fmt.Append(nil, "pem", g.count)),
	}

	switch name := bare(shape).Name(); {
	case name == "URL" || name == "Endpoint":
		candidates = []any{fmt.Sprintf("https://host%d.example:443", g.count)}
	case strings.HasSuffix(name, "Size") || name == "InstallDiskSizeMatcher":
		candidates = []any{fmt.Sprint(n, "GiB")}
	case name == "Expression":
		candidates = candidates[5:]
	case name == "VLANProtocol":
		candidates = []any{[]string{"802.1q", "802.1ad"}[n%2]}
	case name == "ArgValue":
		candidates = []any{fmt.Sprint("word", g.count)}
	}

	if names := namesOf(shape); len(names) > 0 {
		return names[len(names)-1-g.IntN(max(len(names)-1, 1))]
	}

	return candidates[slices.IndexFunc(candidates, func(candidate any) bool { return fits(candidate, shape) })]
}

// namesOf lists the first values of an enumeration, in order.
func namesOf(shape reflect.Type) (names []any) {
	value := reflect.New(bare(shape))
	if _, readsText := value.Type().MethodByName("UnmarshalText"); !readsText {
		return nil
	}

	for i := range 18 {
		switch {
		case value.Elem().CanInt():
			value.Elem().SetInt(int64(i))
		case value.Elem().CanUint():
			value.Elem().SetUint(uint64(i))
		default:
			return nil
		}

		if name := fmt.Sprint(value.Elem()); fits(name, shape) {
			names = append(names, name)
		}
	}

	return names
}

func fits(value any, shape reflect.Type) bool {
	return yamlv4.Unmarshal([]byte(asYAML([]any{value})), reflect.New(reflect.SliceOf(bare(shape))).Interface()) == nil
}
