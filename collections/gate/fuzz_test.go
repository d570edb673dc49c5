package gate_test

import (
	"runtime/metrics"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections/gate"
)

// allocatedBy stands in for a timing, which would depend on the machine.
func allocatedBy(do func()) uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	do()
	metrics.Read(sample)

	return sample[0].Value.Uint64() - before
}

func FuzzGate(f *testing.F) {
	for _, expression := range realExpressions {
		f.Add(expression, "app=db,tier notin (a,b)")
	}
	for expression := range costlyExpressions {
		f.Add(expression, "")
	}
	f.Add("items"+strings.Repeat(".map(x,{x:x})", 14)+".size()>0", "")
	f.Add("[].all(a,[].all(b,[].all(c,a=={b:b}&&b=={c:c}&&c==[items])))", "!a")

	f.Fuzz(func(t *testing.T, expression, selector string) {
		given := storage(expression)
		given.LabelSelector = selector
		var compiled *gate.Gate
		var err error
		require.Less(t, allocatedBy(func() { compiled, err = gate.Compile(given) }), uint64(64<<20))
		if err != nil {
			assert.ErrorContains(t, err, `gate "storage": `)
		} else if err := compiled.Check(volumes("(hunter2", "ok")); err != nil && !strings.Contains(expression, "hunter2") {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	})
}

func FuzzHook(f *testing.F) {
	f.Add(hook)
	f.Add(hook + "metadata: {labels: &l {a: b}, annotations: {<<: *l, c: !!str 1}}\n---\n")
	f.Add(strings.Replace(hook, "name: repair", "name: a, resources: {limits: {cpu: 1e3, memory: 1.5Gi}}, ports: [{containerPort: 80}], livenessProbe: {httpGet: {port: web}}", 1))
	f.Add(`{"apiVersion":"batch/v1","kind":"Job","metadata":{"creationTimestamp":"2020-01-01T00:00:00Z"},"spec":{"parallelism":0}}`)
	f.Add("a: &a [*a]\n? [b]\n: !!binary aGk=\n")
	f.Add("a: &a [x,x,x,x]\nb: &b [*a,*a,*a,*a]\nc: &c [*b,*b,*b,*b]\nd: [*c,*c,*c,*c]\n")

	f.Fuzz(func(t *testing.T, manifest string) {
		var err error
		require.Less(t, allocatedBy(func() { err = gate.CheckHook(manifest) }), uint64(128<<20))
		if err != nil {
			assert.ErrorContains(t, err, "the after-node hook cannot run: ")
		}
	})
}
