package grok

import (
	"context"
	"time"

	"agent-intercom/executor/worker"
)

// Interject gives Grok a correction in the middle of a turn; Prompt returns only once Grok has dealt with it.
// Between turns it returns ErrIdle.
func (s *Session) Interject(ctx context.Context, text string) error {
	t := s.currentTurn()
	if t == nil {
		return worker.ErrIdle
	}
	t.steering.Lock()
	defer t.steering.Unlock()
	if t.over || t.ctx.Err() != nil {
		return worker.ErrIdle
	}
	t.steered = true
	_, err := extension[ignored](ctx, s, "interject", struct {
		sessionRef
		Text string `json:"text"`
	}{s.ref, asText(text, s.box.Outside(s.box.Dir))})
	return err
}

// awaitLateTurn waits for the turn that Grok starts by itself for a correction that just missed the end of ours.
// Otherwise it would edit files during verify.
func (s *Session) awaitLateTurn(ctx context.Context, t *turn) error {
	// Grok must be seen idle twice, since the turn of one correction may end just before that of the next begins.
	for wasIdle := false; ; {
		if err := s.catchUp(ctx); err != nil {
			return err
		}
		s.mu.Lock()
		idle, err := t.running == "", t.lateOutcome
		s.mu.Unlock()
		if idle && wasIdle {
			return err
		}
		wasIdle = idle
		if !idle {
			time.Sleep(50 * time.Millisecond)
		}
	}
}
