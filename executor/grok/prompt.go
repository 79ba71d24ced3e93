package grok

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"
)

// cancelTimeout is how long Grok has to end a cancelled turn before it is killed.
const cancelTimeout = 3 * time.Second

// ErrIdle says that no turn is running. Put the text into the next prompt.
var ErrIdle = errors.New("no turn is running")

// Turn is what came of a prompt.
type Turn struct {
	Message string // the closing message; of a very long one, the start and the end
	Usage   Usage
	Limit   string // if a command failed in a way that looks like a limit of the sandbox: which, and how to lift it
}

// Usage counts model calls and their tokens.
type Usage struct {
	NumTurns     int `json:"numTurns"`
	InputTokens  int `json:"inputTokens"`
	OutputTokens int `json:"outputTokens"`
	TotalTokens  int `json:"totalTokens"`
}

func (u Usage) plus(v Usage) Usage {
	return Usage{u.NumTurns + v.NumTurns, u.InputTokens + v.InputTokens, u.OutputTokens + v.OutputTokens, u.TotalTokens + v.TotalTokens}
}

// turn is the state of a prompt in progress.
type turn struct {
	ctx   context.Context
	abort context.CancelCauseFunc

	steering sync.Mutex // held while a correction is on its way
	steered  bool
	over     bool

	// The rest is guarded by Session.mu.
	message     message
	settled     Usage // of the turns that Grok has closed
	unsettled   Usage // of the model calls since
	limit       string
	calls       map[string]string // the tool of each call in progress
	giveUp      *time.Timer       // set while Grok retries the server
	busy        bool
	lateOutcome error // of a turn that a late correction started
}

// Prompt sends text, whole and as text, and waits for the turn to end. The Turn holds what there is of it
// even with an error, which is a *Failure or, if ctx ended and so cancelled the turn, ctx's cause.
// Commands that Grok left in the background run until Close.
func (s *Session) Prompt(ctx context.Context, text string) (Turn, error) {
	if ctx.Err() != nil {
		return Turn{}, context.Cause(ctx)
	}
	t := &turn{calls: map[string]string{}}
	t.ctx, t.abort = context.WithCancelCause(ctx)
	defer t.abort(nil)
	s.mu.Lock()
	s.turn = t
	s.mu.Unlock()

	done := make(chan error, 1)
	go func() { done <- s.converse(t, text) }()
	var err error
	select {
	case err = <-done:
	case <-t.ctx.Done():
		err = context.Cause(t.ctx)
		s.cancel(done)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn = nil
	t.serverAnswered()
	return Turn{Message: t.message.String(), Usage: t.settled.plus(t.unsettled), Limit: t.limit}, err
}

// converse runs until Grok has ended the turn, cancelled or not.
func (s *Session) converse(t *turn, text string) error {
	ctx := context.WithoutCancel(t.ctx)
	request := struct {
		sessionRef
		Prompt []acp.ContentBlock `json:"prompt"`
		Meta   struct {
			Verbatim bool `json:"verbatim"` // or a long prompt loses its middle
		} `json:"_meta"`
	}{sessionRef: s.ref, Prompt: []acp.ContentBlock{acp.TextBlock(asText(text, s.plan.Cwd))}}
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
		err = cmp.Or(err, s.awaitLateTurn(ctx, t))
	}
	return err
}

func outcome(stopReason, detail string) error {
	switch {
	case stopReason == "end_turn":
		return nil
	case stopReason == "refusal":
		return fail(Refusal, "")
	case stopReason == "max_turn_requests", detail == "max_turns_reached":
		return fail(TurnLimit, "")
	case stopReason == "max_tokens":
		return fail(OutputLimit, "")
	case stopReason == "rate_limit":
		return fail(RateLimited, detail)
	default:
		return diagnose(0, 0, "the turn ended as "+stopReason+" "+detail, Other)
	}
}

// awaitLateTurn waits for the turn that Grok starts by itself for a correction that just missed the end of ours.
// Otherwise it would edit files during verify.
func (s *Session) awaitLateTurn(ctx context.Context, t *turn) error {
	for {
		// The session answers this after it has dealt with the correction.
		if _, err := extension[ignored](ctx, s, "session/info", s.ref); err != nil {
			return err
		}
		s.mu.Lock()
		busy, err := t.busy, t.lateOutcome
		s.mu.Unlock()
		if !busy {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// cancel stops the turn and its command. It repeats the notice, since one that overtakes the prompt is lost.
func (s *Session) cancel(done <-chan error) {
	deadline := time.After(cancelTimeout)
	for {
		go func() { _ = s.conn.SendNotification(context.Background(), acp.AgentMethodSessionCancel, s.ref) }()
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

// Interject gives Grok a correction in the middle of a turn; Prompt returns only once Grok has dealt with it.
// Between turns it returns ErrIdle.
func (s *Session) Interject(ctx context.Context, text string) error {
	t := s.currentTurn()
	if t == nil {
		return ErrIdle
	}
	t.steering.Lock()
	defer t.steering.Unlock()
	if t.over || t.ctx.Err() != nil {
		return ErrIdle
	}
	t.steered = true
	_, err := extension[ignored](ctx, s, "interject", struct {
		sessionRef
		Text string `json:"text"`
	}{s.ref, asText(text, s.plan.Cwd)})
	return err
}

func (s *Session) currentTurn() *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.turn
}
