package grok

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/mark3labs/mcp-go/server"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor/sandbox"
	toolwords "agent-intercom/executor/tools/words"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/expect"
)

// The test program also plays other processes, chosen by its first argument.
const (
	ownerRole  = "own-a-session"
	serverRole = "serve-mcp"
)

func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 3 && os.Args[1] == ownerRole:
		playOwner(os.Args[2])
	case len(os.Args) == 2 && os.Args[1] == serverRole:
		_ = server.ServeStdio(greeter())
	default:
		rig.Main(m)
	}
}

// world is a rig.World whose environment this process has taken on.
type world struct {
	*rig.World
	t testing.TB

	mu     sync.Mutex
	events []worker.Event
}

func newWorld(tb testing.TB, variables ...string) *world {
	tb.Helper()
	w := &world{World: rig.New(tb).With(variables...), t: tb}
	w.Adopt()
	return w
}

func (w *world) self() string {
	path, err := os.Executable()
	w.Check(err)
	return path
}

// launch starts a sandbox and a Grok in it, as a job does.
func launch(ctx context.Context, request worker.Request, hooks worker.Hooks) (*Session, error) {
	request.SessionID = cmp.Or(request.SessionID, uuid.NewString())
	grok, err := New(request)
	if err != nil {
		return nil, err
	}
	plan, err := sandbox.NewPlan(sandbox.Request{SessionID: request.SessionID, Cwd: request.Cwd, ReadOnly: request.ReadOnly, Network: request.Network, Needs: grok.Needs()})
	if err != nil {
		return nil, err
	}
	box, err := sandbox.Start(ctx, plan)
	if err != nil {
		return nil, worker.SandboxFailure(err)
	}
	s, err := grok.Start(ctx, box, hooks)
	if err != nil {
		return nil, errors.Join(err, box.Close())
	}
	return s.(*Session), nil
}

func (w *world) tryStart(request worker.Request, hooks worker.Hooks) (*Session, error) {
	w.t.Helper()
	hooks.OnEvent = func(e worker.Event) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.events = append(w.events, e)
	}
	request.Cwd = w.Path(request.Cwd)
	s, err := launch(w.t.Context(), request, hooks)
	if err == nil {
		w.t.Cleanup(func() { w.stop(s) })
	}
	return s, err
}

func (w *world) stop(s *Session) {
	w.t.Helper()
	w.Check(s.Close())
	w.Check(s.box.Close())
}

func (w *world) start(request worker.Request) *Session {
	w.t.Helper()
	s, err := w.tryStart(request, worker.Hooks{})
	w.Check(err)
	return s
}

// prompt runs a turn in which the model gives these replies.
func (w *world) prompt(s *Session, text string, replies ...model.Reply) worker.Turn {
	w.t.Helper()
	w.Model.Script(model.Steps(replies...))
	turn, err := s.Prompt(w.t.Context(), text)
	w.Check(err)
	return turn
}

func (w *world) lastRequest() *model.Request {
	requests := w.Model.Requests()
	return requests[len(requests)-1]
}

// use has the worker make one call, and returns the result that the model sees.
func (w *world) use(s *Session, call model.Reply) string {
	w.t.Helper()
	w.prompt(s, "go", call)
	return w.lastRequest().NewText()
}

func (w *world) verify(s *Session, command string) (int, string) {
	w.t.Helper()
	var output strings.Builder
	code, err := s.box.Run(w.t.Context(), sandbox.Shell(command, &output))
	w.Check(err)
	return code, output.String()
}

func (w *world) gitInit() {
	w.Run("git", "init", "-q")
	w.Run("git", "add", "-A")
	w.Run("git", "commit", "-q", "--allow-empty", "-m", "start")
}

func wantCause(t *testing.T, err error, cause worker.Cause, words ...string) {
	t.Helper()
	if failure, ok := errors.AsType[*worker.Failure](err); !ok || failure.Cause != cause {
		t.Fatalf("got %v, want a failure of cause %s", err, cause)
	}
	expect.Has(t, toolwords.Remedies.Say(err.Error(), worker.NextOf(err)), words...)
}

// subagent is the call that starts one and waits for it.
var subagent = model.Call("spawn_subagent", model.Args{"prompt": "help", "description": "help", "background": false})
