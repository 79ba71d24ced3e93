package grok

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"agent-intercom/executor/sandbox/proxy"
	"agent-intercom/executor/worker"
)

// serverWait sets how long a turn waits for a server that it has never reached, or that is silent: at most 2¾ times this.
// Grok would wait for ever for a reply to begin. Any other failure is left to Grok, which retries for about five minutes.
var serverWait = 20 * time.Second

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

// unreachable is the failure of a server to which the proxy has long been unable to connect.
func (h *health) unreachable() *worker.Failure {
	if h.failure != nil && strings.Contains(h.failure.Detail, proxy.Unreachable) && h.heard.Sub(h.firstFailed) >= serverWait {
		return h.failure
	}
	return nil
}

// silence is how long the turn has waited for the server, if that is long.
func (h *health) silence() time.Duration {
	if waited := time.Since(h.heard); len(h.busy) == 0 && waited >= serverWait*3/2 {
		return waited
	}
	return 0
}

func (s *Session) health(t *turn) (verdict *worker.Failure, silence time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.answered { // A wrong address should not take minutes to show.
		verdict = t.health.unreachable()
	}
	return verdict, t.health.silence()
}

// watchServer ends a turn whose server is down. Grok tells nothing that sets a dead server apart from
// a model that reasons unseen, so a silent server is asked for a sign of life.
func (s *Session) watchServer(t *turn) {
	var told time.Time
	for {
		select {
		case <-t.ctx.Done():
			return
		case <-time.After(serverWait / 8):
		}
		verdict, silence := s.health(t)
		if verdict == nil && silence > 0 && time.Since(told) >= serverWait {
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
	ctx, cancel := context.WithTimeout(ctx, serverWait)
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

// withServerState adds to a caller's failure, such as a timeout, that the model had long been silent or was failing.
func (s *Session) withServerState(t *turn, err error) error {
	f, ok := errors.AsType[*worker.Failure](err)
	if !ok || f.Cause == worker.ServerDown {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := t.health.failure; last != nil {
		return &worker.Failure{Cause: last.Cause, Detail: f.Detail + " while it retried. " + last.Detail, Remedy: last.Remedy, Next: last.Next}
	}
	if silence := t.health.silence(); silence > 0 {
		return &worker.Failure{Cause: f.Cause, Detail: fmt.Sprintf("%s, after the model had sent nothing for %v", f.Detail, silence.Round(time.Second)), Remedy: f.Remedy, Next: f.Next}
	}
	return err
}
