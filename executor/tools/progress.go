package tools

import (
	"context"
	"strings"
	"sync"
	"time"

	"agent-intercom/executor"
	"agent-intercom/internal/mcptool"
)

const narrationEvery = 500 * time.Millisecond

// progress sends steps and tool calls as they come, and gathers what Grok says and thinks between sends.
type progress struct {
	send func(string)

	mu       sync.Mutex
	gathered executor.Event
	timer    *time.Timer
}

func newProgress(ctx context.Context) *progress {
	return &progress{send: func(line string) { mcptool.Progress(ctx, line) }}
}

func (p *progress) tell(e executor.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case e.Streamed():
		if e.Type != p.gathered.Type {
			p.gathered = executor.Event{Type: e.Type}
		}
		if len(p.gathered.Text) < 1000 {
			p.gathered.Text += e.Text
		}
		if p.timer == nil {
			p.timer = time.AfterFunc(narrationEvery, p.stop)
		}
	case e.Type == executor.UsageEvent, e.Type == executor.ToolResultEvent && !e.Failed:
	default:
		p.flush()
		p.send(e.Line())
	}
}

// stop sends what has gathered, and nothing more until the next event.
func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.flush()
}

func (p *progress) flush() {
	if p.timer != nil {
		p.timer.Stop()
	}
	if strings.TrimSpace(p.gathered.Text) != "" {
		p.send(p.gathered.Line())
	}
	p.gathered, p.timer = executor.Event{}, nil
}
