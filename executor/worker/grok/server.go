package grok

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"agent-intercom/executor/worker"
)

// patience sets how long a turn bears a failing or silent server: at most 2¾ times this.
// Left alone, Grok retries for minutes, and waits for ever for a reply to begin.
var patience = 20 * time.Second

// health is what a turn, with its subagents, has seen of the model's server.
type health struct {
	heard       time.Time       // the last sign of the server or of a tool
	busy        map[string]bool // the tool calls in progress, but for those that wait for a subagent
	firstFailed time.Time       // of the failures since the last answer; zero if there is none
	failure     *worker.Failure // the latest of them
}

func (h *health) note(u *update) {
	switch u.Kind {
	case "agent_message_chunk", "agent_thought_chunk", "tool_call_delta_chunk", "response_completed":
		h.firstFailed, h.failure = time.Time{}, nil
	case "tool_call":
		if u.Title != "spawn_subagent" {
			h.busy[u.CallID] = true
		}
	case "tool_call_update":
		if u.endsCall() {
			delete(h.busy, u.CallID)
		}
	case "retry_state":
		if !u.retries() {
			return
		}
		if h.failure == nil {
			h.firstFailed = time.Now()
		}
		h.failure = diagnose(0, 0, u.Reason, worker.ServerDown)
	default:
		return
	}
	h.heard = time.Now()
}

// verdict is the failure of a server that has had its chance. Quiet after a failure may be the model
// thinking, so it must fail again; but after a 429 Grok may itself wait for minutes.
func (h *health) verdict() *worker.Failure {
	if h.failure != nil && (h.heard.Sub(h.firstFailed) >= patience || h.failure.Cause != worker.ServerDown && time.Since(h.firstFailed) >= 2*patience) {
		return h.failure
	}
	return nil
}

// silence is how long the turn has waited for the server, if that is long.
func (h *health) silence() time.Duration {
	if waited := time.Since(h.heard); len(h.busy) == 0 && waited >= patience*3/2 {
		return waited
	}
	return 0
}

func (s *Session) health(t *turn) (verdict *worker.Failure, silence time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return t.health.verdict(), t.health.silence()
}

// watchServer ends a turn whose server is down. Grok tells nothing that sets a dead server apart from
// a model that reasons unseen, so a silent server is asked for a sign of life.
func (s *Session) watchServer(t *turn) {
	var told time.Time
	for {
		select {
		case <-t.ctx.Done():
			return
		case <-time.After(patience / 8):
		}
		verdict, silence := s.health(t)
		if verdict == nil && silence > 0 && time.Since(told) >= patience {
			told = time.Now()
			s.tell(worker.Event{Kind: worker.Silence, Text: "the model has sent nothing for " + silence.Round(time.Second).String()})
			if hangs(t.ctx, s.server) {
				if _, still := s.health(t); still > silence {
					verdict = fail(worker.ServerDown, fmt.Sprintf("it has sent nothing for %v, and answers no other request", still.Round(time.Second)))
				}
			}
		}
		if verdict != nil {
			t.abort(verdict)
		}
	}
}

// hangs reports whether a server leaves a request unanswered. Any status or error is a sign of life, or one that Grok sees too.
func hangs(ctx context.Context, url string) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, url, nil)
	if err != nil {
		return false
	}
	if response, err := http.DefaultTransport.RoundTrip(request); err == nil {
		response.Body.Close()
	}
	return errors.Is(ctx.Err(), context.DeadlineExceeded)
}

// afterSilence adds to a caller's failure, such as a timeout, that the model had long been silent.
func afterSilence(err error, silence time.Duration) error {
	if f, ok := errors.AsType[*worker.Failure](err); ok && silence > 0 && f.Cause != worker.ServerDown && f.Cause != worker.RateLimited {
		return &worker.Failure{Cause: f.Cause, Detail: fmt.Sprintf("%s, after the model had sent nothing for %v", f.Detail, silence.Round(time.Second)), Remedy: f.Remedy}
	}
	return err
}
