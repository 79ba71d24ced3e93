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
	timer    *time.Timer // ends the gathering
}

func newProgress(ctx context.Context) *progress {
	return startProgress(func(line string) { mcptool.Progress(ctx, line) })
}

func startProgress(send func(string)) *progress {
	p := &progress{send: send}
	p.timer = time.AfterFunc(narrationEvery, p.due)
	return p
}

func (p *progress) tell(e executor.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case e.Streamed():
		if p.gathered.Type == "" {
			p.timer.Reset(narrationEvery)
		}
		if e.Type != p.gathered.Type {
			p.gathered = executor.Event{Type: e.Type}
		}
		if len(p.gathered.Text) < 1000 {
			p.gathered.Text += e.Text
		}
	case e.Type == executor.UsageEvent, e.Type == executor.ToolResultEvent && !e.Failed:
	default:
		p.flush()
		p.send(e.Line())
	}
}

func (p *progress) due() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.flush()
}

// stop sends what has gathered. No event may follow.
func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.flush()
	p.timer.Stop()
}

func (p *progress) flush() {
	if strings.TrimSpace(p.gathered.Text) != "" {
		p.send(p.gathered.Line())
	}
	p.gathered = executor.Event{}
}
