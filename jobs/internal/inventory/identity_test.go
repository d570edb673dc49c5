package inventory

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"talos-manager/collections"
)

const (
	uuidA    = "4c4c4544-0042-3510-8056-b4c04f4b3732"
	uuidB    = "4c4c4544-0042-3510-8056-b4c04f4b3733"
	zeroUUID = "00000000-0000-0000-0000-000000000000"
	macA     = "b4:96:d8:05:d8:6a"
	macB     = "b4:96:d8:05:d8:6b"
)

func hardware(uuid string, macs ...string) Hardware { return Hardware{UUID: uuid, MACs: macs} }

func TestHardwareIsComparedByUUIDAndElseByMACs(t *testing.T) {
	t.Parallel()

	for name, tc := range map[string]struct {
		a, b Hardware
		want Likeness
	}{
		"one UUID and MAC":             {hardware(uuidA, macA), hardware(uuidA, macB, macA), Same},
		"one UUID, MACs unknown":       {hardware(uuidA, macA), hardware(uuidA), Same},
		"one UUID, no common MAC":      {hardware(uuidA, macA), hardware(uuidA, macB), Twin},
		"two UUIDs, one MAC":           {hardware(uuidA, macA), hardware(uuidB, macA), Different},
		"a placeholder, one MAC":       {hardware(zeroUUID, macA), hardware(uuidA, macA), Same},
		"one placeholder, two MACs":    {hardware(zeroUUID, macA), hardware(zeroUUID, macB), Different},
		"one placeholder, no MACs":     {hardware(zeroUUID), hardware(zeroUUID), Undecided},
		"nothing known of one of them": {hardware(uuidA, macA), Hardware{}, Undecided},
		"only a serial in common":      {Hardware{Serial: "CZ2041"}, Hardware{Serial: "CZ2041"}, Undecided},
	} {
		assert.Equal(t, tc.want, tc.a.Compare(tc.b), name)
		assert.Equal(t, tc.want, tc.b.Compare(tc.a), name)

		if tc.want == Same || tc.want == Twin {
			assert.True(t, Overlap(tc.a.Keys(), tc.b.Keys()), "%s: the index must find it", name)
		}
	}
}

func TestCertificatesAreComparedByIssuerAndName(t *testing.T) {
	t.Parallel()

	for other, want := range map[Certificate]Likeness{{"aa", "cp"}: Same, {"bb", "cp"}: Different, {"aa", "worker"}: Different, {}: Undecided} {
		assert.Equal(t, want, Certificate{"aa", "cp"}.Compare(other), other)
	}
}

func TestAnImportedValueIdentifiesOnlyIfItIsUnique(t *testing.T) {
	t.Parallel()

	host := Hardware{UUID: uuidA, MACs: []string{macA}, Serial: "CZ2041"}
	bySerial := Machine{Imported: collections.Imported{Serial: "cz2041"}}

	for name, tc := range map[string]struct {
		machine, otherMachine Machine
		otherHost             Hardware
		identifies, disowns   bool
	}{
		"a serial, in any case":      {machine: bySerial, identifies: true},
		"a UUID":                     {machine: Machine{Imported: collections.Imported{UUID: uuidA}}, identifies: true},
		"a MAC, despite the serial":  {machine: Machine{Imported: collections.Imported{Serial: "CZ7777", MACs: []string{macA}}}, identifies: true},
		"another serial":             {machine: Machine{Imported: collections.Imported{Serial: "CZ7777"}}, disowns: true},
		"a serial of two hosts":      {machine: bySerial, otherHost: Hardware{Serial: "CZ2041"}},
		"a serial of two records":    {machine: bySerial, otherMachine: bySerial},
		"a record with its hardware": {machine: Machine{Imported: bySerial.Imported, Facts: Facts{Hardware: hardware(uuidB)}}},
	} {
		names := NewImportMatcher([]Hardware{host, tc.otherHost}, []*Machine{&tc.machine, &tc.otherMachine})

		assert.Equal(t, tc.identifies, names.Identify(host, &tc.machine), name)
		assert.Equal(t, tc.disowns, tc.machine.ImportedAsOther(host), name)
	}
}

func TestTheIndexFindsEachCandidateOnceOldestFirst(t *testing.T) {
	t.Parallel()

	byAddress := &Machine{ID: "a", Created: time.Unix(3, 0), Place: Place{Address: netip.MustParseAddr("127.0.1.1")}}
	byHardware := &Machine{ID: "b", Created: time.Unix(1, 0), Facts: Facts{Hardware: hardware(uuidA, macA)}}
	byCertificate := &Machine{ID: "c", Created: time.Unix(1, 0), Facts: Facts{Certificate: Certificate{"aa", "cp"}}}
	placeholder := &Machine{ID: "d", Facts: Facts{Hardware: hardware(zeroUUID, macB)}}
	index := NewIndex([]*Machine{byAddress, byCertificate, byHardware, placeholder}, nil)

	assert.Equal(t, []*Machine{byHardware, byCertificate, byAddress},
		index.Find([]string{"127.0.1.1"}, byCertificate.Certificate.Keys(), byHardware.Hardware.Keys()))
	assert.Empty(t, index.Find([]string{""}, hardware(zeroUUID).Keys()))
}
