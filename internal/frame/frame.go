// Package frame reads and writes JSON values that are each preceded by their length, in four big-endian bytes.
package frame

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

const headerSize = 4

// Encode returns the frame of value.
func Encode(value any) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, headerSize))
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	data := bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
	binary.BigEndian.PutUint32(data, uint32(len(data)-headerSize))
	return data, nil
}

// Write writes one frame in one call.
func Write(w io.Writer, value any) error {
	data, err := Encode(value)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// Read reads one frame of at most limit bytes into value. Memory follows what arrives, not what was announced.
func Read(r io.Reader, limit uint32, value any) error {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return err
	}
	if size > limit {
		return fmt.Errorf("a frame of %d bytes is over the limit of %d", size, limit)
	}
	var data bytes.Buffer
	if _, err := io.CopyN(&data, r, int64(size)); err != nil {
		return err
	}
	return json.Unmarshal(data.Bytes(), value)
}
