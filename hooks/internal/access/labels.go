package access

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	maxLabels = 500
	// maxLabelName has room for a Kubernetes label's prefix and name.
	maxLabelName = 320
	// maxLabelBytes fits the field even if JSON escapes every byte.
	maxLabelBytes = 100_000
)

// CheckLabels checks the number and size of one machine's labels. Call it only when they change,
// since a stored machine may exceed the limits. The error can be shown to the user.
func CheckLabels(labels map[string]string) error {
	if len(labels) > maxLabels {
		return fmt.Errorf("A machine has at most %d labels, and this one would have %d.", maxLabels, len(labels))
	}
	size := 0
	for name, value := range labels {
		switch size += len(name) + len(value); {
		case strings.TrimSpace(name) == "":
			return errors.New("A label needs a name.")
		case utf8.RuneCountInString(name) > maxLabelName:
			return fmt.Errorf("The name of the label that begins %.40q is longer than %d characters.", name, maxLabelName)
		}
	}
	if size > maxLabelBytes {
		return fmt.Errorf("The labels would be larger than %d bytes.", maxLabelBytes)
	}
	return nil
}
