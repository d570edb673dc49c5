package collections

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Imported is the hardware that a machine's labels name. An import stores it there, since only
// a machine reports its own serial, UUID and MACs.
type Imported struct {
	Serial string   // as typed, and never a placeholder
	UUID   string   // in lower case
	MACs   []string // like b4:96:d8:05:d8:6b
}

var (
	notAlphanumeric = regexp.MustCompile(`[^\pL\pN]+`)
	// macLabel fits "mac", "macaddress" and "eth0mac", but no BMC's: Talos never reports that.
	macLabel = regexp.MustCompile(`^(?:(?:eth|nic|lan|pxe|boot|primary|host)\d*)?(?:mac|hw|hardware|ethernet)(?:s|addr|address|addresses|adresse)?\d*$`)
	macText  = regexp.MustCompile(`(?i)\b(?:[0-9a-f]{2}(?:[:-][0-9a-f]{2}){5}|[0-9a-f]{4}(?:[.-][0-9a-f]{4}){2}|[0-9a-f]{6}-?[0-9a-f]{6})\b`)
)

// ImportedOf reads the labels serial, uuid and mac, in any case and the usual spellings.
func ImportedOf(labels map[string]string) Imported {
	var imported Imported

	for _, name := range slices.Sorted(maps.Keys(labels)) {
		value := strings.TrimSpace(labels[name])

		switch name = lettersAndDigits(name); {
		case name == FieldSerial && UsableSerial(value):
			imported.Serial = value
		case name == FieldUUID:
			imported.UUID = strings.ToLower(value)
		case macLabel.MatchString(name):
			for _, mac := range macText.FindAllString(value, -1) {
				if d := lettersAndDigits(mac); strings.Trim(d, "0") != "" {
					imported.MACs = append(imported.MACs, strings.Join([]string{d[:2], d[2:4], d[4:6], d[6:8], d[8:10], d[10:]}, ":"))
				}
			}
		}
	}

	return imported
}

func lettersAndDigits(text string) string {
	return strings.ToLower(notAlphanumeric.ReplaceAllString(text, ""))
}

// UsableSerial is false for what firmware reports in place of a serial, such as "Default string" or zeros.
func UsableSerial(serial string) bool {
	return strings.ContainsAny(serial, "123456789") && !slices.Contains([]string{"0123456789", "123456789", "1234567890"}, strings.TrimSpace(serial))
}

// Contradicts reports whether a machine that reports this serial differs from the imported one.
// A MAC cannot tell, since a sheet may list a card that Talos has no driver for.
func (i Imported) Contradicts(serial string) bool {
	return i.Serial != "" && UsableSerial(serial) && !strings.EqualFold(i.Serial, strings.TrimSpace(serial))
}
