package grok

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
)

// cancelTimeout is how long Grok has to end a cancelled turn before it is killed.
const cancelTimeout = 3 * time.Second

// turn is the state of a prompt in progress.
type turn struct {
	ctx   context.Context
	abort context.CancelCauseFunc

	steering sync.Mutex // held while a correction is on its way
	steered  bool
	over     bool

	// The rest is guarded by Session.mu.
	message     message
	closedUsage worker.Usage // of the turns that Grok has closed
	openUsage   worker.Usage // of the model calls since
	limit       sandbox.Limit
	calls       map[string]string // the tool of each call in progress
	health      health
	running     string // Grok's id of the prompt that it is working on
	lateOutcome error  // of a turn that a late correction started
}

// Prompt runs one turn, as [worker.Session] describes.
// Grok's background tasks end with the turn; a process that a command detached runs until Close.
func (s *Session) Prompt(ctx context.Context, text string) (worker.Turn, error) {
	if ctx.Err() != nil {
		return worker.Turn{}, context.Cause(ctx)
	}
	t := &turn{calls: map[string]string{}, health: health{heard: time.Now(), busy: map[string]bool{}}}
	t.ctx, t.abort = context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer t.abort(nil)
	s.mu.Lock()
	s.turn, s.saved = t, false
	s.mu.Unlock()

	watching.Go(func() { s.watchServer(t) })
	var ended, err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		ended = s.awaitTurn(t, text)
	}()
	select {
	case <-done:
		err = ended
	case <-t.ctx.Done():
		err = s.withServerState(t, context.Cause(t.ctx))
		s.cancel(done)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn, s.saved = nil, err == nil
	return worker.Turn{Message: t.message.String(), Usage: t.closedUsage.Plus(t.openUsage), Limit: t.limit.Text, LimitRemedy: t.limit.Remedy}, err
}

// awaitTurn runs until Grok has ended the turn, cancelled or not.
func (s *Session) awaitTurn(t *turn, text string) error {
	ctx := context.WithoutCancel(t.ctx)
	request := struct {
		sessionRef
		Prompt []acp.ContentBlock `json:"prompt"`
		Meta   struct {
			Verbatim bool `json:"verbatim"` // Without it, a long prompt loses its middle.
		} `json:"_meta"`
	}{sessionRef: s.ref, Prompt: []acp.ContentBlock{acp.TextBlock(asText(text, s.box.Outside(s.box.Dir)))}}
	request.Meta.Verbatim = true
	reply, err := call[struct {
		StopReason string `json:"stopReason"`
		Meta       struct {
			Category string `json:"cancellationCategory"`
		} `json:"_meta"`
	}](ctx, s, acp.AgentMethodSessionPrompt, request)
	if err == nil {
		err = outcome(reply.StopReason, reply.Meta.Category)
	}

	t.steering.Lock()
	t.over = true
	t.steering.Unlock()
	if t.steered {
		lateErr := s.awaitLateTurn(ctx, t)
		err = cmp.Or(err, lateErr)
	}
	stopErr := s.stopBackground(ctx)
	return cmp.Or(err, stopErr)
}

// stopBackground stops what a turn left in the background. It would change files during verify,
// and Grok would start a turn of its own when it ended.
func (s *Session) stopBackground(ctx context.Context) error {
	s.interrupt()
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	list, err := extension[struct {
		Tasks []struct {
			ID        string `json:"task_id"`
			Completed bool   `json:"completed"`
		} `json:"tasks"`
	}](ctx, s, "task/list", s.ref)
	for _, task := range list.Tasks {
		if !task.Completed {
			_, killed := extension[ignored](ctx, s, "task/kill", struct {
				sessionRef
				TaskID string `json:"taskId"`
				Source string `json:"source"`
			}{s.ref, task.ID, "teardown"})
			err = cmp.Or(err, killed)
		}
	}
	return err
}

// interrupt is Ctrl+C: it ends the turn, its command and its subagents, and nothing wakes Grok until the next prompt.
func (s *Session) interrupt() {
	notice := struct {
		sessionRef
		Meta struct {
			Trigger string `json:"cancelTrigger"`
		} `json:"_meta"`
	}{sessionRef: s.ref}
	notice.Meta.Trigger = "ctrl_c"
	_ = s.conn.SendNotification(context.Background(), acp.AgentMethodSessionCancel, notice) // If Grok has died, the next call reports that.
}

// catchUp returns once the session has dealt with all that was sent to it before.
func (s *Session) catchUp(ctx context.Context) error {
	_, err := extension[ignored](ctx, s, "session/info", s.ref)
	return err
}

func outcome(stopReason, detail string) error {
	switch {
	case stopReason == "end_turn":
		return nil
	case stopReason == "refusal":
		return fail(worker.Refusal, "")
	case stopReason == "max_turn_requests", detail == "max_turns_reached":
		return fail(worker.TurnLimit, "")
	case stopReason == "max_tokens":
		return fail(worker.OutputLimit, "")
	case stopReason == "rate_limit":
		return fail(worker.RateLimited, detail)
	default:
		return diagnose(0, 0, "the turn ended as "+stopReason+" "+detail, worker.Other)
	}
}

// cancel stops the turn and its command. It repeats the notice, since one that overtakes the prompt is lost.
func (s *Session) cancel(done <-chan struct{}) {
	deadline := time.After(cancelTimeout)
	for {
		go s.interrupt()
		select {
		case <-done:
			return
		case <-time.After(cancelTimeout / 10):
		case <-deadline:
			_ = s.Close()
			return
		}
	}
}

func (s *Session) currentTurn() *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.turn
}
