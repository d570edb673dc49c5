package apid

import (
	"errors"
	"io"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
)

// ReadAll joins the chunks of a stream, up to limit bytes.
// Machinery's reader is not used because it takes a timeout for the end of the data.
func ReadAll(receive func() (*common.Data, error), limit int) ([]byte, error) {
	var data []byte
	for len(data) <= limit {
		chunk, err := receive()
		if errors.Is(err, io.EOF) {
			return data, nil
		}
		if err != nil {
			return nil, err
		}
		if failure := chunk.GetMetadata().GetError(); failure != "" {
			return nil, errors.New(failure)
		}
		data = append(data, chunk.GetBytes()...)
	}
	return nil, errTooMuch
}
