package talosx

import (
	"slices"
	"strings"

	"github.com/google/uuid"
)

// vendorDefaults are left in the firmware of many boards. Some appear in both of the byte orders that SMBIOS has used.
var vendorDefaults = []string{
	"03000200-0400-0500-0006-000700080009",
	"00020003-0004-0005-0006-000700080009",
	"12345678-1234-5678-90ab-cddeefaabbcc",
	"78563412-3412-7856-90ab-cddeefaabbcc",
	"01234567-89ab-cdef-0123-456789abcdef",
	"00112233-4455-6677-8899-aabbccddeeff",
	"33221100-5544-7766-8899-aabbccddeeff",
	"03020100-0504-0706-0809-0a0b0c0d0e0f",
	"00010203-0405-0607-0809-0a0b0c0d0e0f",
	"4c4c4544-0000-2010-8020-80c04f202020", // Dell, with a blank service tag
	"44454c4c-0000-1020-8020-80c04f202020",
	"ffffffff-ffff-0000-0000-000000000000",
	"00000000-0000-0000-ffff-ffffffffffff",
}

// UsableUUID reports whether a machine's UUID can identify it. It is false for one that is missing,
// malformed, one byte repeated (all zero, all f) or a well-known vendor default.
func UsableUUID(claimed string) bool {
	id, err := uuid.Parse(strings.TrimSpace(claimed))
	if err != nil || slices.Contains(vendorDefaults, id.String()) {
		return false
	}
	return slices.Min(id[:]) != slices.Max(id[:])
}
