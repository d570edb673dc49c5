package gate

import (
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// valuesPerCost is CEL's own rate for going through a list.
const valuesPerCost = 10

// nestedCost charges for building and comparing lists and maps by all that they hold. CEL counts only the
// outermost, so .map(x, [x, x]) doubles a value for nothing, and one comparison of it then never ends.
type nestedCost struct{}

// CallCost returns nil to leave the cost to CEL. It sees literals through the dyn() of flattenTypes.
func (nestedCost) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	switch function {
	case overloads.TypeConvertDyn, operators.Add, operators.Equals, operators.NotEquals, operators.In:
		// The last argument only: the first of a macro's additions is all that it has gathered so far.
		if values := countValues(args[len(args)-1], maxCostOfOne*valuesPerCost); values > valuesPerCost {
			return new(values/valuesPerCost + 1)
		}
	}

	return nil
}

// countValues stops once it is past limit. A map that came from Kubernetes counts as one.
func countValues(value ref.Val, limit uint64) uint64 {
	count := uint64(1)
	switch value := value.(type) {
	case *types.Optional:
		if value.HasValue() {
			return countValues(value.GetValue(), limit)
		}
	case traits.Lister:
		for each := value.Iterator(); count <= limit && each.HasNext() == types.True; {
			count += countValues(each.Next(), limit-count)
		}
	case traits.Mapper:
		if _, given := value.Value().(map[string]any); given {
			break
		}
		for each := value.Iterator(); count <= limit && each.HasNext() == types.True; {
			key := each.Next()
			count += countValues(key, limit-count)
			count += countValues(value.Get(key), limit-min(count, limit))
		}
	}

	return count
}
