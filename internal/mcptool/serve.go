package mcptool

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"agent-intercom/internal/version"
)

// Server is an MCP server for one client on standard input and output.
type Server struct {
	*server.MCPServer
	ordered       []string
	input, output *os.File
}

// NewServer returns a server without tools.
func NewServer(name string, options ...server.ServerOption) *Server {
	options = append(options, server.WithToolCapabilities(false), server.WithRecovery())
	return &Server{MCPServer: server.NewMCPServer(name, version.Number, options...), input: os.Stdin, output: os.Stdout}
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
			err := s.dispatch(session, bufio.NewReaderSize(s.input, 64<<10), forward)
			inputEnded.Store(true)
			forward.CloseWithError(err)
		}()
		return session
	})
	if err := stdio.Listen(ctx, concurrent, s.output); !errors.Is(err, context.Canceled) {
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
