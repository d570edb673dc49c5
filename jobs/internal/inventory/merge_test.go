package inventory

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAMergeLosesNoNoteOrLabel(t *testing.T) {
	t.Parallel()

	type labels = map[string]string

	for name, tc := range map[string]struct{ survivor, other, want annotations }{
		"different ones": {
			annotations{"rack 4", labels{"rack": "4"}},
			annotations{"new fans", labels{"gpu": "yes"}},
			annotations{"rack 4\n\nnew fans", labels{"rack": "4", "gpu": "yes"}},
		},
		"equal ones": {
			annotations{"rack 4", labels{"rack": "4"}},
			annotations{"rack 4", labels{"rack": "4"}},
			annotations{"rack 4", labels{"rack": "4"}},
		},
		"two values of a label": {
			annotations{"", labels{"rack": "4"}},
			annotations{"", labels{"rack": "5"}},
			annotations{"A merged record had the label rack=5.", labels{"rack": "4"}},
		},
		"none on the survivor": {
			annotations{},
			annotations{"new fans", labels{"gpu": "yes"}},
			annotations{"new fans", labels{"gpu": "yes"}},
		},
	} {
		assert.Equal(t, tc.want, tc.survivor.merge(tc.other), name)
	}
}

func TestAMemberAbsorbsNothingFromAnOutsidersNetwork(t *testing.T) {
	t.Parallel()

	member := Machine{Created: time.Unix(2, 0), Place: Place{Network: "ours"}}
	older, younger := time.Unix(1, 0), time.Unix(3, 0)

	for name, tc := range map[string]struct {
		other Machine
		want  bool
	}{
		"no outsider may edit it":       {Machine{Created: older, Annotated: true}, true},
		"it has notes or labels":        {Machine{NetworkHasOutsiders: true, Created: younger, Annotated: true}, false},
		"its network would survive":     {Machine{NetworkHasOutsiders: true, Created: older, Place: Place{Network: "theirs"}}, false},
		"its network would be dropped":  {Machine{NetworkHasOutsiders: true, Created: younger, Place: Place{Network: "theirs"}}, true},
		"it is in the member's network": {Machine{NetworkHasOutsiders: true, Created: older, Place: Place{Network: "ours"}}, true},
	} {
		assert.Equal(t, tc.want, member.MayAbsorb(&tc.other), name)
	}
}
