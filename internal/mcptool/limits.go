package mcptool

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/mark3labs/mcp-go/mcp"
)

const (
	// MaxRequest is the size in bytes of the longest request that is read.
	MaxRequest = 16 << 20
	// maxValues bounds a request's memory: once decoded, an empty object takes eighty times its length.
	maxValues = 100_000
)

// readLine returns a line and its size. Of one past MaxRequest it keeps only the two ends.
func readLine(input *bufio.Reader) (line []byte, size int, err error) {
	const end = 256
	for {
		var chunk []byte
		chunk, err = input.ReadSlice('\n')
		line = append(line, chunk...)
		if size += len(chunk); size > MaxRequest {
			line = append(line[:end], line[len(line)-end:]...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, size, err
		}
	}
}

// tooLarge refuses a request by the id at one of its ends, where clients put it.
func tooLarge(ends []byte, size int) mcp.JSONRPCMessage {
	var id mcp.RequestId
	if match := regexp.MustCompile(`"id"\s*:\s*(\d+|"[^"]*")`).FindSubmatch(ends); match != nil {
		_ = json.Unmarshal(match[1], &id) // An unreadable id is answered as null.
	}
	reason := fmt.Sprintf("the request has %d bytes and the limit is %d; put the text in a file and pass its path", size, MaxRequest)
	return mcp.NewJSONRPCError(id, mcp.INVALID_REQUEST, reason, nil)
}

func tooMany(rawID json.RawMessage) mcp.JSONRPCMessage {
	var id mcp.RequestId
	_ = json.Unmarshal(rawID, &id) // An unreadable id is answered as null.
	return mcp.NewJSONRPCError(id, mcp.INVALID_REQUEST, fmt.Sprintf("the request is over the limit of %d values; shorten its lists", maxValues), nil)
}
