package mcptool

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
)

const (
	// MaxRequest is the size in bytes of the longest request that is read.
	MaxRequest = 16 << 20
	// maxValues bounds a request's memory: once decoded, an empty object takes eighty times its length.
	maxValues = 100_000
)

// dispatch answers the requests whose order matters, and forwards the rest to mcp-go's workers.
func (s *Server) dispatch(ctx context.Context, input *bufio.Reader, forward io.Writer) error {
	const readAhead = 64
	steps := make(chan func() error, readAhead)
	go s.plan(ctx, input, forward, steps)
	for {
		if err := (<-steps)(); err != nil {
			return err
		}
	}
}

// plan makes a step of each line. It reads on while a step runs, so that a slow one can be cancelled and pings are answered.
func (s *Server) plan(ctx context.Context, input *bufio.Reader, forward io.Writer, steps chan<- func() error) {
	var cancels sync.Map // of the ordered requests, by id
	for {
		line, size, readErr := readLine(input)
		var head requestHead
		_ = json.Unmarshal(line, &head) // mcp-go answers what is malformed.
		if head.Method == mcp.MethodNotificationCancelled {
			if cancel, ok := cancels.Load(string(head.Params.RequestID)); ok {
				cancel.(context.CancelFunc)()
			}
		}
		switch {
		case size > MaxRequest:
			steps <- func() error { return s.respond(tooLarge(line, size)) }
		case size > maxValues && countValues(line) > maxValues:
			steps <- func() error { return s.respond(tooMany(head.ID)) }
		case head.Method == mcp.MethodPing:
			readErr = cmp.Or(s.respond(s.HandleMessage(ctx, line)), readErr)
		case head.Method == mcp.MethodInitialize, head.Method == mcp.MethodToolsCall && slices.Contains(s.ordered, head.Params.Name):
			call, cancel := context.WithCancel(ctx)
			cancels.Store(string(head.ID), cancel)
			steps <- func() error {
				defer cancel()
				defer cancels.Delete(string(head.ID))
				return s.respond(s.HandleMessage(call, line))
			}
		case size > 0:
			steps <- func() error {
				_, err := forward.Write(line)
				return err
			}
		}
		if readErr != nil {
			steps <- func() error { return readErr }
			return
		}
	}
}

type requestHead struct {
	ID     json.RawMessage
	Method mcp.MCPMethod
	Params struct {
		Name      string
		RequestID json.RawMessage
	}
}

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

// countValues counts the members of the arrays and objects in a JSON text, and one for each that is empty.
func countValues(text []byte) (count int) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			quoted = !quoted
		case ',', '[', '{':
			if !quoted {
				count++
			}
		}
	}
	return count
}

func tooMany(rawID json.RawMessage) mcp.JSONRPCMessage {
	var id mcp.RequestId
	_ = json.Unmarshal(rawID, &id) // An unreadable id is answered as null.
	return mcp.NewJSONRPCError(id, mcp.INVALID_REQUEST, fmt.Sprintf("the request is over the limit of %d values; shorten its lists", maxValues), nil)
}

// respond shares the output with mcp-go. Each side writes a message in one call, and os.File serialises those.
func (s *Server) respond(response mcp.JSONRPCMessage) error {
	if response == nil {
		return nil
	}
	return json.NewEncoder(s.output).Encode(response)
}
