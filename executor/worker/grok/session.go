// Package grok runs one live, contained Grok Build over ACP, and names the cause when it fails.
// What it knows of Grok's extensions and quirks was seen on 1.0.41.
package grok

import (
	"context"
	"errors"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/acp-go-sdk"

	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
)

const (
	startTimeout = 50 * time.Second
	closeTimeout = 2 * time.Second
)

// Options are a caller's hooks into a session.
type Options struct {
	// Resume requires the plan's session to exist. Without it, the session is resumed if it does and created if not.
	Resume bool
	// OnEvent is called in order, and Grok waits while it runs. Only a Silence comes from another goroutine.
	OnEvent func(worker.Event)
	// OnQuestion answers ask_user_question, and may take as long as it needs. Its context ends with the turn.
	// After an error, or without OnQuestion, Grok is told that there is no answer.
	OnQuestion func(ctx context.Context, questions []worker.Question) (string, error)
}

// Session is a live Grok with one open session. Prompt and Verify take turns; Interject and Close may be called at any time.
type Session struct {
	plan    *sandbox.Plan
	options Options
	ref     sessionRef
	home    *sandbox.Home
	process *process
	conn    *acp.Connection
	drained chan struct{} // closed after the last event
	close   func() error
	server  string // of the model; see [sandbox.Plan.Server]

	mending sync.Mutex
	breach  atomic.Pointer[worker.Failure] // why mend ended Grok

	advertised chan struct{} // closed once Grok has named its tools

	mu    sync.Mutex
	turn  *turn    // nil between prompts
	tools []string // as last advertised
}

// Start starts Grok from a plan that passes Vet, and opens the plan's session. The context bounds only the start.
// Errors with a known cause are a *Failure.
func Start(ctx context.Context, plan *sandbox.Plan, options Options) (*Session, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fail(worker.ServerDown, "Grok did not start in "+startTimeout.String()))
	defer cancel()
	s, err := launch(ctx, plan, options)
	if err != nil {
		return nil, err
	}
	if err := s.open(ctx); err != nil {
		_ = s.Close()
		return nil, err
	}
	go s.keepCovered()
	return s, nil
}

// Close ends Grok and everything that it or Verify started, and returns when they are gone. The session can be resumed.
func (s *Session) Close() error { return s.close() }

// launch starts Grok and confirms its sandbox.
func launch(ctx context.Context, plan *sandbox.Plan, options Options) (*Session, error) {
	if err := plan.Vet(); err != nil {
		return nil, err
	}
	if _, err := exec.LookPath(plan.Program); err != nil {
		return nil, fail(worker.NotInstalled, "no program "+plan.Program)
	}
	s := &Session{plan: plan, options: options, ref: sessionRef{plan.SessionID}, drained: make(chan struct{}), advertised: make(chan struct{})}
	var err error
	if s.home, err = plan.Prepare(ctx); err != nil {
		return nil, err
	}
	if s.process, err = startProcess(plan); err != nil {
		return nil, errors.Join(err, s.home.Close())
	}
	s.connect()
	s.close = sync.OnceValue(s.shutDown)

	_, err = call[ignored](ctx, s, acp.AgentMethodInitialize, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if worker.CauseOf(err) == worker.Crashed && plan.Sandboxed {
		if words := s.process.lastWords(); mentions(words, "bwrap", "sandbox", "landlock") {
			err = fail(worker.NoSandbox, words)
		}
	} else if err == nil && plan.Sandboxed && !s.home.Enforced() {
		err = fail(worker.NoSandbox, "Grok did not apply the sandbox profile")
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) shutDown() error {
	// Closing the session saves its transcript. Waiting for Grok to exit by itself would take two seconds more.
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	go func() {
		defer cancel()
		_, _ = acp.SendRequest[ignored](s.conn, ctx, acp.AgentMethodSessionClose, s.ref)
	}()
	<-ctx.Done()
	err := s.process.kill()
	<-s.drained
	return errors.Join(err, s.home.Close())
}
