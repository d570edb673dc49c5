package jobmanifest

import (
	"errors"
	"regexp"
	"slices"
)

var hugeExponent = regexp.MustCompile(`^[\s\p{Z}\x{85}]*[-+]?[\d.]*[eE][-+]?0*[1-9]\d\d`)

// checkQuantities comes before decoding, in which Kubernetes would work out all the digits of 1e-999999999.
// A Job has quantities under only these keys, and the same text elsewhere may be a commit's hash.
func checkQuantities(value any, parent, key string) error {
	switch value := value.(type) {
	case string:
		isQuantity := slices.Contains([]string{"limits", "requests", "overhead"}, parent) || key == "sizeLimit" || key == "divisor"
		if isQuantity && hugeExponent.MatchString(value) {
			return errors.New("a quantity, such as a limit or a request, has an exponent of more than two digits")
		}
	case []any:
		for _, item := range value {
			if err := checkQuantities(item, "", ""); err != nil {
				return err
			}
		}
	case map[string]any:
		for name, item := range value {
			if err := checkQuantities(item, key, name); err != nil {
				return err
			}
		}
	}

	return nil
}
