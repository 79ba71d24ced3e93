package mcptool

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"agent-intercom/internal/version"
)

// MaxRequest is the size in bytes of the longest request that is read.
const MaxRequest = 16 << 20

// Server is an MCP server for one client on standard input and output.
type Server struct {
	*server.MCPServer
	ordered []string
}

// NewServer returns a server without tools.
func NewServer(name string, options ...server.ServerOption) *Server {
	options = append(options, server.WithToolCapabilities(false), server.WithRecovery())
	return &Server{MCPServer: server.NewMCPServer(name, version.Number, options...)}
}

// Offer adds a set of tools.
func (s *Server) Offer(set *Set) {
	s.AddTools(set.tools...)
	s.ordered = append(s.ordered, set.ordered...)
}

// Serve answers requests until input ends, ctx ends or a signal asks it to stop.
func (s *Server) Serve(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	var inputEnded atomic.Bool
	closed := func() bool { return inputEnded.Load() || ctx.Err() != nil }

	concurrent, forward := io.Pipe()
	stdio := server.NewStdioServer(s.MCPServer)
	// The defaults let five blocked calls hold up every other.
	server.WithWorkerPoolSize(100)(stdio)
	server.WithQueueSize(10_000)(stdio)
	stdio.SetContextFunc(func(session context.Context) context.Context {
		session = context.WithValue(session, closedKey{}, closed)
		// Clients that probe first then choose the handshake, without which a session would not be joined until its first call.
		session = server.WithSupportedProtocolVersions(session, slices.DeleteFunc(slices.Clone(mcp.ValidProtocolVersions), mcp.IsModernProtocol))
		s.resumeHandshake(session)
		go func() {
			err := s.dispatch(session, bufio.NewReaderSize(os.Stdin, 64<<10), forward)
			inputEnded.Store(true)
			forward.CloseWithError(err)
		}()
		return session
	})
	if err := stdio.Listen(ctx, concurrent, os.Stdout); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// resumeHandshake takes in the initialize request that the launcher answered while it was building this program.
func (s *Server) resumeHandshake(ctx context.Context) {
	const variable = "AGENT_INTERCOM_HANDSHAKE"
	if request, ok := os.LookupEnv(variable); ok {
		_ = os.Unsetenv(variable)
		s.HandleMessage(ctx, json.RawMessage(request))
	}
}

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
			steps <- func() error { return respond(tooLarge(line, size)) }
		case head.Method == mcp.MethodPing:
			readErr = cmp.Or(respond(s.HandleMessage(ctx, line)), readErr)
		case head.Method == mcp.MethodInitialize, head.Method == mcp.MethodToolsCall && slices.Contains(s.ordered, head.Params.Name):
			call, cancel := context.WithCancel(ctx)
			cancels.Store(string(head.ID), cancel)
			steps <- func() error {
				defer cancel()
				defer cancels.Delete(string(head.ID))
				return respond(s.HandleMessage(call, line))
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

// respond shares standard output with mcp-go. Each side writes a message in one call, and os.File serialises those.
func respond(response mcp.JSONRPCMessage) error {
	if response == nil {
		return nil
	}
	return json.NewEncoder(os.Stdout).Encode(response)
}
