package grok

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/coder/acp-go-sdk"

	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/excerpt"
)

const (
	startTimeout = 50 * time.Second
	closeTimeout = 2 * time.Second
)

// Session is a live Grok with one open session.
type Session struct {
	worker       *Worker
	box          *sandbox.Box
	hooks        worker.Hooks
	ref          sessionRef
	ownVariables sandbox.Env
	home         *os.Root
	began        string // the folder in which the session was begun; empty for a new session
	server       string // the address of the model, or "" for xAI's own

	process       *sandbox.Process
	stdin, stdout *os.File
	stderr        *excerpt.Buffer
	conn          *acp.Connection
	drained       chan struct{} // closed after the last event
	advertised    chan struct{} // receives when Grok names its tools
	close         func() error

	mu       sync.Mutex
	turn     *turn    // nil between prompts
	offered  []string // the tools that Grok last advertised
	tools    Tools
	answered bool // the model has answered in this session
	saved    bool // the last turn ended well, and Grok saves its transcript before it says so
}

// Start starts Grok and opens the request's session.
func (w *Worker) Start(ctx context.Context, box *sandbox.Box, hooks worker.Hooks) (worker.Session, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fail(worker.ServerDown, "Grok did not start in "+startTimeout.String()))
	defer cancel()
	if _, err := exec.LookPath(w.program); err != nil {
		return nil, fail(worker.NotInstalled, "no program "+w.program)
	}
	s := &Session{
		worker: w, box: box, hooks: hooks, ref: sessionRef{w.SessionID}, ownVariables: w.ownVariables(box), tools: w.tools,
		stderr: excerpt.New(maxDetail), drained: make(chan struct{}), advertised: make(chan struct{}, 1),
	}
	if err := s.prepareHome(); err != nil {
		return nil, err
	}
	if err := s.startProcess(); err != nil {
		return nil, errors.Join(worker.SandboxFailure(err), s.closeHome())
	}
	s.connect()
	s.close = sync.OnceValue(s.shutDown)
	_, err := call[ignored](ctx, s, acp.AgentMethodInitialize, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if err == nil {
		err = s.open(ctx)
	}
	if err != nil {
		_ = s.Close() // The first error is the one that tells.
		return nil, err
	}
	return s, nil
}

func (s *Session) startProcess() error {
	input, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	stdout, output, err := os.Pipe()
	if err != nil {
		return errors.Join(err, input.Close(), stdin.Close())
	}
	env := maps.Clone(s.box.Env)
	maps.Copy(env, s.ownVariables)
	args := append([]string{s.worker.program}, arguments...)
	if s.process, err = s.box.Start(sandbox.Command{Args: args, Env: env, Input: input, Output: output, ErrorWriter: s.stderr}); err != nil {
		stdin.Close()
		stdout.Close()
		return err
	}
	s.stdin, s.stdout = stdin, stdout
	return nil
}

// Close ends Grok and everything that it started, and returns when they are gone.
func (s *Session) Close() error { return s.close() }

func (s *Session) shutDown() error {
	s.saveTranscript()
	s.process.Kill() // Grok would take two seconds to exit by itself.
	err := errors.Join(s.stdin.Close(), s.stdout.Close())
	<-s.drained
	return errors.Join(err, s.closeHome())
}

// saveTranscript closes a session whose last turn was cut short, so that Grok writes down what there is of it.
func (s *Session) saveTranscript() {
	s.mu.Lock()
	saved := s.saved
	s.mu.Unlock()
	if saved {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	go func() { // The request cannot be cancelled while it is written to a Grok that has stopped reading.
		defer cancel()
		_, _ = acp.SendRequest[ignored](s.conn, ctx, acp.AgentMethodSessionClose, s.ref)
	}()
	<-ctx.Done()
}

// whyGone is the failure of a call that Grok will never answer.
func (s *Session) whyGone() error {
	select {
	case <-s.process.Done():
	case <-time.After(3 * time.Second):
		return fail(worker.Crashed, "it closed its output")
	}
	code, err := s.process.Wait()
	if failure := worker.SandboxFailure(err); worker.CauseOf(failure) != "" {
		return failure
	}
	how := fmt.Sprint("exit status ", code)
	switch {
	case err != nil:
		how = err.Error()
	case code > 128:
		how = "signal: " + syscall.Signal(code-128).String()
	}
	return fail(worker.Crashed, strings.TrimSpace(how+" "+s.stderr.String()))
}
