// Package mail_test tests the intercom through real processes, and its wakes on the real hosts.
package mail_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/uuid"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
)

func TestMain(m *testing.M) { rig.Main(m) }

type args = model.Args

// newWorld also makes the test parallel, since most of its time goes in waiting.
func newWorld(t *testing.T) *rig.World {
	t.Helper()
	t.Parallel()
	return rig.New(t)
}

// peer is a server process that the test drives as a host would.
type peer struct {
	*rig.Client
	w *rig.World
	// native is the host's session id, and id the address.
	native, id string
}

// join starts a Grok session's server under a name.
func join(w *rig.World, name string) *peer { return resume(w, uuid.NewString(), name) }

func resume(w *rig.World, native, name string) *peer {
	w = w.With("GROK_SESSION_ID="+native, "AGENT_INTERCOM_SESSION_NAME="+name)
	return &peer{Client: w.MCP(rig.AsGrok, host.Product, "mcp"), w: w, native: native, id: "grok-" + native}
}

func call[Result any](p *peer, tool string, arguments any) (result Result) {
	p.Call("intercom_"+tool, arguments, &result)
	return result
}

func (p *peer) send(to, text string) tools.Sent {
	return call[tools.Sent](p, "send", args{"to": to, "message": text})
}

func (p *peer) read() tools.Pending {
	return call[tools.Pending](p, "pending", args{"mark_read": true})
}

// awaitMail reads, waiting for mail if there is none.
func (p *peer) awaitMail() []tools.Entry {
	return call[tools.Pending](p, "pending", args{"mark_read": true, "wait_ms": 60_000}).Unread
}

// sees waits until the peer with this id is listed in some state.
func (p *peer) sees(id string, state func(tools.Session) bool) (found tools.Session) {
	p.w.Until(id+" to be listed as wanted", func() bool {
		return slices.ContainsFunc(call[tools.Listing](p, "list", args{"include_offline": true, "include_self": true}).Sessions, func(s tools.Session) bool {
			found = s
			return s.ID == id && state(s)
		})
	})
	return found
}

func online(s tools.Session) bool  { return s.Online }
func offline(s tools.Session) bool { return !s.Online }

// seated holds a moment after online, once a host's server has said which host that is.
func seated(s tools.Session) bool {
	return s.Online && !strings.Contains(s.Obstacle, "its host has no wake")
}

func idleWith(route presence.Route) func(tools.Session) bool {
	return func(s tools.Session) bool { return s.Route == route && s.Activity != "busy" }
}

// refused calls a tool that must fail for a reason with these parts in it.
func (p *peer) refused(t *testing.T, tool string, arguments any, parts ...string) {
	t.Helper()
	result := p.Try("intercom_"+tool, arguments)
	var failure tools.Failure
	if err := json.Unmarshal([]byte(result.Text), &failure); err != nil || !result.IsError || failure.OK {
		t.Fatalf("%s was not refused: %.300s", tool, result.Text)
	}
	for _, part := range parts {
		if !strings.Contains(failure.Reason, part) {
			t.Errorf("%s: the reason lacks %q: %s", tool, part, failure.Reason)
		}
	}
}

func asked(t *testing.T, ask *rig.Pending) (result tools.Asked) {
	t.Helper()
	if text := ask.Result().Text; json.Unmarshal([]byte(text), &result) != nil || result.Ended == "" {
		t.Fatalf("the ask failed: %s", text)
	}
	return result
}

func texts(entries []tools.Entry) []string {
	found := []string{}
	for _, entry := range entries {
		found = append(found, entry.Text)
	}
	return found
}

// monitor is a running monitor and what it has printed, on either stream.
type monitor struct {
	*exec.Cmd
	mu    sync.Mutex
	lines []string
	done  chan struct{}
}

func startMonitor(w *rig.World, arguments ...string) *monitor {
	m := &monitor{Cmd: w.Command(host.WakeProgram, append([]string{"monitor"}, arguments...)...), done: make(chan struct{})}
	out, err := m.StdoutPipe()
	m.Stderr = m.Stdout
	w.Check(cmp.Or(err, m.Start()))
	go func() {
		for lines := bufio.NewScanner(out); lines.Scan(); {
			m.mu.Lock()
			m.lines = append(m.lines, lines.Text())
			m.mu.Unlock()
		}
		_ = m.Wait()
		close(m.done)
	}()
	return m
}

func (m *monitor) printed() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.lines)
}

func (m *monitor) exited() bool {
	select {
	case <-m.done:
		return true
	default:
		return false
	}
}

// notice is a part of every notice of mail.
const notice = "unread. Call intercom_pending"

// answering is a model that does as it is told: it starts the monitor when that is offered, reads
// its mail on a notice, and answers each ask by echoing it.
func answering(r *model.Request) model.Reply {
	var mail tools.Pending
	switch _, offer, offered := strings.Cut(r.NewText(), "unless this monitor already runs: "); {
	case r.Has(notice):
		return model.Intercom("intercom_pending", args{"mark_read": true})
	case r.Called() == "intercom_pending" && r.Decode(&mail) == nil && len(mail.Asks) > 0:
		ask := firstAsk(mail)
		return model.Intercom("intercom_reply", args{"askId": ask.AskID, "message": "echo: " + ask.Text})
	case offered && r.Called() != "monitor":
		var arguments json.RawMessage
		if err := json.NewDecoder(strings.NewReader(offer)).Decode(&arguments); err != nil {
			return model.Say("the offer is not JSON")
		}
		return model.Call("monitor", arguments)
	}
	return model.Say("resting")
}

// firstAsk is the oldest open ask, whose text is in the unread mail if it is new.
func firstAsk(mail tools.Pending) tools.Entry {
	ask := mail.Asks[0].Entry
	if at := slices.IndexFunc(mail.Unread, func(e tools.Entry) bool { return e.AskID == ask.AskID }); at >= 0 {
		return mail.Unread[at]
	}
	return ask
}

// mustAnswer asks a session that runs answering.
func (p *peer) mustAnswer(t *testing.T, to, question string) {
	t.Helper()
	result := asked(t, p.Start("intercom_ask", args{"to": to, "message": question, "timeout_ms": 60_000}))
	if !result.OK || result.Reply.Content.Text != "echo: "+question {
		t.Fatalf("no answer to %q: %+v", question, result)
	}
}

func kill(w *rig.World, pid int) { w.Check(syscall.Kill(pid, syscall.SIGKILL)) }
