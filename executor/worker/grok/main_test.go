package grok

import (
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
	"agent-intercom/executor/worker"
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

func (w *world) plan(request sandbox.Request) *sandbox.Plan {
	w.t.Helper()
	if request.SessionID == "" {
		request.SessionID = uuid.NewString()
	}
	request.Cwd = w.Path(request.Cwd)
	plan, err := sandbox.NewPlan(request)
	w.Check(err)
	return plan
}

func (w *world) tryStart(request sandbox.Request, options Options) (*Session, error) {
	w.t.Helper()
	options.OnEvent = func(e worker.Event) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.events = append(w.events, e)
	}
	s, err := Start(w.t.Context(), w.plan(request), options)
	if err == nil {
		w.t.Cleanup(func() { w.Check(s.Close()) })
	}
	return s, err
}

func (w *world) start(request sandbox.Request) *Session {
	w.t.Helper()
	s, err := w.tryStart(request, Options{})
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
	code, err := s.Verify(w.t.Context(), command, &output)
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
	wantAll(t, err.Error(), words...)
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.2000s", part, text)
		}
	}
}

func wantNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q in:\n%.2000s", part, text)
		}
	}
}

// subagent is the call that starts one and waits for it.
var subagent = model.Call("spawn_subagent", model.Args{"prompt": "help", "description": "help", "background": false})
