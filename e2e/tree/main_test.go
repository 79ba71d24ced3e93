// Package tree tests many sessions in one working tree, on the real hosts.
package tree

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
)

func TestMain(m *testing.M) { rig.Main(m) }

type args = model.Args

type world struct {
	*rig.World
	t *testing.T
}

// newWorld has the plugin in both hosts, and a project with one commit.
func newWorld(t *testing.T) world {
	t.Helper()
	t.Parallel()
	w := world{rig.New(t), t}
	w.InstallGrok()
	w.InstallClaude()
	w.Setup()
	w.Write("notes.txt", "one\ntwo\nthree\nfour\nfive\nsix\nseven\n")
	w.Run("sh", "-c", "git init -q && git add . && git commit -qm start")
	return w
}

func (w world) run(words ...string) string {
	w.t.Helper()
	return w.Run(host.Product, words...)
}

// fails runs a command that must end with this status, and returns its standard error.
func (w world) fails(status int, words ...string) string {
	w.t.Helper()
	out := w.Try("", host.Product, words...)
	if out.Status != status {
		w.t.Fatalf("%q: want status %d, got %+v", words, status, out)
	}
	return out.Stderr
}

// peer returns the live session of that name, or the zero value.
func (w world) peer(name string) tools.Session {
	w.t.Helper()
	var listing tools.Listing
	w.Check(json.Unmarshal([]byte(w.run("list", "--json")), &listing))
	for _, peer := range listing.Sessions {
		if peer.Name == name {
			return peer
		}
	}
	return tools.Session{}
}

// agent is a session in a turn that never ends, whose model makes the calls that a test gives it.
type agent struct {
	tools.Session
	w        world
	replies  chan model.Reply
	requests chan *model.Request
}

func (w world) newAgent(peer tools.Session) *agent {
	return &agent{Session: peer, w: w, replies: make(chan model.Reply), requests: make(chan *model.Request, 8)}
}

func (a *agent) script(r *model.Request) model.Reply {
	a.requests <- r
	select {
	case reply := <-a.replies:
		return reply
	case <-a.w.t.Context().Done():
		return model.Say("ok")
	}
}

// wake begins the turn of an idle session, by mail.
func (w world) wake(name string) *agent {
	w.t.Helper()
	a := w.newAgent(w.peer(name))
	w.Model.ScriptFor(strings.TrimPrefix(a.ID, string(a.Host)+"-"), a.script)
	w.run("send", name, "Start")
	a.result()
	a.do(model.Intercom("intercom_pending", args{"mark_read": true}))
	return a
}

// result waits for the model's next request, and returns what is new in it.
func (a *agent) result() string {
	a.w.t.Helper()
	select {
	case r := <-a.requests:
		return r.NewText()
	case <-time.After(a.w.Patience):
		a.w.t.Fatalf("%s made no request", a.Name)
		return ""
	}
}

func (a *agent) do(reply model.Reply) string {
	a.w.t.Helper()
	a.replies <- reply
	return a.result()
}

func (a *agent) read(path string) string {
	a.w.t.Helper()
	if a.Host == claude.Kind {
		return a.do(model.Call("Read", args{"file_path": a.w.Path(path)}))
	}
	return a.do(model.Call("read_file", args{"target_file": path}))
}

func (a *agent) writeCall(path, content string) model.Reply {
	if a.Host == claude.Kind {
		return model.Call("Write", args{"file_path": a.w.Path(path), "content": content})
	}
	return model.Call("write", args{"file_path": path, "content": content})
}

func (a *agent) write(path, content string) string {
	a.w.t.Helper()
	return a.do(a.writeCall(path, content))
}

func (a *agent) replace(path, old, replacement string) string {
	a.w.t.Helper()
	if a.Host == claude.Kind {
		return a.do(model.Call("Edit", args{"file_path": a.w.Path(path), "old_string": old, "new_string": replacement}))
	}
	return a.do(model.Call("search_replace", args{"file_path": path, "old_string": old, "new_string": replacement}))
}

func (w world) holds(path, want string) {
	w.t.Helper()
	if got := w.Read(path); got != want {
		w.t.Errorf("%s holds %.200q, want %.200q", path, got, want)
	}
}
