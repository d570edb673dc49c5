package collections_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"talos-manager/collections"
)

var typedNetworks = map[string]string{
	"192.0.2.0/24":             "192.0.2.0/24",
	"  192.0.2.0 / 24\r\n":     "192.0.2.0/24",
	"\ufeff192.0.2.0\u00a0/24": "192.0.2.0/24",
	"192.0.2.77/24":            "192.0.2.0/24",
	"192.0.2.0/255.255.255.0":  "192.0.2.0/24",
	"192.0.2.9 255.255.255.0":  "192.0.2.0/24",
	"192.0.2.9":                "192.0.2.9/32",
	"10.1.2.3/16":              "10.1.0.0/16",
	"2001:DB8::10/120":         "2001:db8::/120",
	"[2001:db8::10]":           "2001:db8::10/128",
	"::ffff:192.0.2.1/120":     "192.0.2.0/24",
}

func TestParseCIDRNormalisesWhatPeopleType(t *testing.T) {
	for typed, want := range typedNetworks {
		got, err := collections.ParseCIDR(typed)
		require.NoError(t, err, typed)
		assert.Equal(t, want, got.String(), typed)
	}
}

func TestParseCIDRNamesTheCause(t *testing.T) {
	for typed, want := range map[string]string{
		" ":                         "give a network",
		"office":                    "is not one network",
		"192.0.2.0/24, 10.0.0.0/24": "is not one network",
		"fe80::1%eth0/120":          "is not one network",
		"192.0.2.0/33":              "from 0 to 32",
		"192.0.2.0/0.0.0.255":       "not a netmask",
		"10.0.0.0/15":               "at most 65,536",
		"2001:db8::/64":             "/112 or smaller",
	} {
		_, err := collections.ParseCIDR(typed)
		assert.ErrorContains(t, err, want, typed)
	}
}

func FuzzParseCIDR(f *testing.F) {
	for typed := range typedNetworks {
		f.Add(typed)
	}

	f.Fuzz(func(t *testing.T, typed string) {
		prefix, err := collections.ParseCIDR(typed)
		if err != nil {
			return
		}

		require.LessOrEqual(t, prefix.Addr().BitLen()-prefix.Bits(), 16)

		again, err := collections.ParseCIDR(prefix.String())
		require.NoError(t, err)
		require.Equal(t, prefix, again)
	})
}
