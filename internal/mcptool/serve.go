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
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"agent-intercom/internal/version"
)

// Server is an MCP server for one client on standard input and output.
type Server struct {
	*server.MCPServer
	ordered []string
	// adding is the work on the tools that were offered. It goes on beside the handshake, which needs none of them.
	adding        sync.WaitGroup
	input, output *os.File
}

// NewServer returns a server without tools.
func NewServer(name string, options ...server.ServerOption) *Server {
	options = append(options, server.WithToolCapabilities(false), server.WithRecovery())
	return &Server{MCPServer: server.NewMCPServer(name, version.Number, options...), input: os.Stdin, output: os.Stdout}
}

// Offer adds a set of tools.
func (s *Server) Offer(set *Set) {
	s.ordered = append(s.ordered, set.ordered...)
	s.adding.Go(func() {
		for _, makeTool := range set.makers {
			s.AddTools(makeTool())
		}
	})
}

// Serve answers requests until input ends, ctx ends or a signal asks it to stop.
func (s *Server) Serve(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	var inputEnded atomic.Bool
	closed := func() bool { return inputEnded.Load() || ctx.Err() != nil }

	forwarded, forward := io.Pipe()
	d := &dispatcher{Server: s, forward: forward, places: make(chan struct{}, maxRunning)}
	var dispatching sync.WaitGroup
	stdio := server.NewStdioServer(s.MCPServer)
	stdio.SetContextFunc(func(session context.Context) context.Context {
		session = context.WithValue(session, closedKey{}, closed)
		// Clients that probe first then choose the handshake, without which a session would not be joined until its first call.
		session = server.WithSupportedProtocolVersions(session, slices.DeleteFunc(slices.Clone(mcp.ValidProtocolVersions), mcp.IsModernProtocol))
		s.resumeHandshake(session)
		dispatching.Go(func() {
			calls, endCalls := context.WithCancel(session)
			err := d.dispatch(calls, bufio.NewReaderSize(s.input, 64<<10))
			inputEnded.Store(true)
			endCalls()
			d.running.Wait()
			forward.CloseWithError(err)
		})
		return session
	})
	err := stdio.Listen(ctx, forwarded, s.output)
	stop()
	forwarded.Close()
	dispatching.Wait()
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// resumeHandshake takes in the initialize request that the launcher answered while it was building this program.
func (s *Server) resumeHandshake(ctx context.Context) {
	const variable = "AGENT_INTERCOM_HANDSHAKE"
	if request, ok := os.LookupEnv(variable); ok {
		_ = os.Unsetenv(variable)
		s.HandleMessage(ctx, json.RawMessage(request))
	}
}
