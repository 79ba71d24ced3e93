package tree

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"agent-intercom/intercom/presence"
)

// world is a state folder and a project, with a clock that a test can put forward.
type world struct {
	State
	t       *testing.T
	project string
	ahead   time.Duration
	calls   atomic.Int64
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{t: t, project: realPath(t.TempDir())}
	w.State = State{root: presence.Root(t.TempDir()), now: func() time.Time { return time.Now().Add(w.ahead) }}
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// file keeps any ".." in name, as a host does.
func (w *world) file(name string) string { return w.project + "/" + name }

func (w *world) write(name, content string) {
	w.t.Helper()
	w.check(os.MkdirAll(filepath.Dir(realPath(w.file(name))), 0o700))
	w.check(os.WriteFile(w.file(name), []byte(content), 0o600))
}

type peer struct {
	Session
	w     *world
	alive io.Closer
}

func (w *world) join(id string) peer {
	w.t.Helper()
	box := w.root.Box(id)
	alive, err := box.Alive().Take()
	w.check(err)
	w.t.Cleanup(func() { _ = alive.Close() })
	p := peer{w.Session(box), w, alive}
	w.check(p.Join(Identity{ID: id, Name: "name of " + id}))
	return p
}

func (w *world) editCall(names ...string) Call {
	call := Call{ID: fmt.Sprint(w.calls.Add(1)), Tool: "write"}
	for _, name := range names {
		call.Writes = append(call.Writes, w.file(name))
	}
	return call
}

// edit goes through a whole call, and returns the id of the session that stopped it, if any.
func (p peer) edit(name string) (stoppedBy string) {
	call := p.w.editCall(name)
	if refusal := p.Before(call); refusal != nil {
		return culprit(refusal)
	}
	p.w.write(name, call.ID)
	return culprit(p.After(call))
}

func culprit(err error) string {
	if claimed, ok := errors.AsType[*ClaimedError](err); ok {
		return "claim of " + claimed.Claim.Holder.ID
	}
	if changed, ok := errors.AsType[*ChangedError](err); ok {
		return "change by " + changed.By.ID
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

func (p peer) read(name string) {
	call := Call{ID: fmt.Sprint(p.w.calls.Add(1)), Tool: "read", Reads: []string{p.w.file(name)}}
	p.w.check(errors.Join(p.Before(call), p.After(call)))
}

func (p peer) claim(paths ...string) string { return culprit(p.Claim(p.w.project, paths, "")) }

func (w *world) expect(what string, got, want any) {
	w.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Errorf("%s: got %q, want %q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}
