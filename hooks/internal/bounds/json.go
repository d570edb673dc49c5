package bounds

import (
	"errors"
	"fmt"
)

// The limits of a request's JSON. They let through any record that an earlier release stored, sent back whole.
const (
	maxField  = 8 << 20
	maxDepth  = 64
	maxValues = 150_000
)

var (
	errFieldSize = fmt.Errorf("it is over %d MiB", maxField>>20)
	errDepth     = fmt.Errorf("it is nested more than %d deep", maxDepth)
	errValues    = errors.New("it has more than 150,000 values")
)

// scanJSON measures JSON in one pass and builds nothing. Past a limit, it gives the key at
// fieldDepth under which that happened, if any. Whether the JSON is valid is for its decoder to say.
func scanJSON(document []byte, fieldDepth int) (name string, err error) {
	var key, lastText []byte
	var depth, values, size int
	for i := 0; i < len(document); i++ {
		switch document[i] {
		case ' ', '\t', '\r', '\n':
			continue
		case '"':
			end, length := endOfText(document, i+1)
			lastText, i, size = document[i+1:end], end, size+length
		case ':':
			if depth == fieldDepth {
				key, size = lastText, 0
			}
		case '{', '[':
			depth, values = depth+1, values+1
		case '}', ']':
			if depth = max(depth-1, 0); depth < fieldDepth {
				key, size = nil, 0
			}
		case ',':
			values++
		}
		switch size++; {
		case depth > maxDepth:
			return string(key), errDepth
		case values > maxValues:
			return string(key), errValues
		case size > maxField:
			return string(key), errFieldSize
		}
	}
	return "", nil
}

// endOfText finds the quote that ends a string. Its length counts an escape as one byte.
func endOfText(document []byte, start int) (end, length int) {
	for end = start; end < len(document) && document[end] != '"'; end++ {
		length++
		if document[end] == '\\' {
			if end++; end < len(document) && document[end] == 'u' {
				length -= 4
			}
		}
	}
	return min(end, len(document)), max(length, 0)
}
