package collections

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode"
)

// maxHostBits limits a network to 65,536 addresses.
const maxHostBits = 16

// ParseCIDR reads a network as people type it: with spaces, host bits, a dotted
// mask, or no mask, which means that one address.
func ParseCIDR(text string) (netip.Prefix, error) {
	parts := strings.FieldsFunc(text, func(r rune) bool {
		return r == '/' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)
	})
	if len(parts) == 0 {
		return netip.Prefix{}, errors.New("give a network such as 192.0.2.0/24")
	}

	addr, err := netip.ParseAddr(strings.Trim(parts[0], "[]"))
	if err != nil || addr.Zone() != "" || len(parts) > 2 {
		return netip.Prefix{}, fmt.Errorf("%.60q is not one network: write an address and a mask, such as 192.0.2.0/24", text)
	}

	bits := addr.BitLen()
	if len(parts) == 2 {
		if bits, err = parseMask(parts[1], addr); err != nil {
			return netip.Prefix{}, err
		}
	}

	hostBits := addr.BitLen() - bits
	addr = addr.Unmap()

	if hostBits > maxHostBits {
		return netip.Prefix{}, fmt.Errorf("a /%d is too large: a network has at most 65,536 addresses, so split it into networks of /%d or smaller",
			bits, addr.BitLen()-maxHostBits)
	}

	return netip.PrefixFrom(addr, addr.BitLen()-hostBits).Masked(), nil
}

func parseMask(text string, addr netip.Addr) (int, error) {
	if dotted, err := netip.ParseAddr(text); err == nil && dotted.Is4() && addr.Is4() {
		ones, size := net.IPMask(dotted.AsSlice()).Size()
		if size == 0 {
			return 0, fmt.Errorf("%s is not a netmask: its ones must come first, as in 255.255.255.0", text)
		}

		return ones, nil
	}

	bits, err := strconv.Atoi(text)
	if err != nil || bits < 0 || bits > addr.BitLen() {
		return 0, fmt.Errorf("%.60q is not a mask: use a number from 0 to %d", text, addr.BitLen())
	}

	return bits, nil
}
