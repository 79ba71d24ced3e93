package mcptool

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

// keepAlive is the longest silence during a call. Clients built on the MCP SDKs give up after a minute of it.
const keepAlive = 10 * time.Second

type progressKey struct{}

// progress reports on one call. It sends nothing once the call has ended, as MCP requires.
type progress struct {
	mu      sync.Mutex
	params  mcp.ProgressNotificationParams
	send    func(mcp.ProgressNotificationParams) // nil once the call has ended
	silence *time.Timer
}

// withProgress lets the call under ctx report to a client that gave token, until stop is called.
func withProgress(ctx context.Context, token json.RawMessage, send func(mcp.ProgressNotificationParams)) (_ context.Context, stop func()) {
	if token == nil || string(token) == "null" {
		return ctx, func() {}
	}
	p := &progress{params: mcp.ProgressNotificationParams{ProgressToken: token}, send: send}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.silence = time.AfterFunc(keepAlive, func() { p.report("still waiting") })
	return context.WithValue(ctx, progressKey{}, p), p.stop
}

func (p *progress) report(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.send == nil {
		return
	}
	p.params.Progress++
	p.params.Message = message
	p.send(p.params)
	p.silence.Reset(keepAlive)
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.send = nil
	p.silence.Stop()
}

// Progress tells the client what the call is doing, if it asked to know.
func Progress(ctx context.Context, message string) {
	if p, ok := ctx.Value(progressKey{}).(*progress); ok {
		p.report(message)
	}
}
