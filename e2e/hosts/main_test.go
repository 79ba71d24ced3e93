// Package hosts_test tests Codex and OpenCode as peers, on the real programs.
package hosts_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/host"
)

func TestMain(m *testing.M) { rig.Main(m) }

type args = model.Args

// lead is a peer that the test drives, and the model behind the hosts' windows.
type lead struct {
	*rig.Client
	t *testing.T
	w *rig.World

	mu sync.Mutex
	// planned are the model's next replies. Without any, it reads its mail when told to, and closes by echoing it.
	planned []model.Reply
}

func newLead(t *testing.T, w *rig.World) *lead {
	t.Helper()
	l := &lead{t: t, w: w, Client: w.With("AGENT_INTERCOM_SESSION_ID=lead").MCP("test", host.Product, "mcp")}
	w.Model.Script(l.answer)
	return l
}

func (l *lead) plan(replies ...model.Reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.planned = replies
}

var readMail = model.Intercom("intercom_pending", args{"mark_read": true})

func isNotice(r *model.Request) bool { return r.Has(presence.Automated) && r.Has("unread.") }

func (l *lead) answer(r *model.Request) model.Reply {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.planned) > 0 {
		next := l.planned[0]
		l.planned = l.planned[1:]
		return next
	}
	if isNotice(r) {
		return readMail
	}
	if mail := mailIn(r); len(mail) > 0 {
		return model.Say(fmt.Sprintf("echo: %.40s", mail[0].Text))
	}
	return model.Say("resting")
}

// mailIn is the mail that a request has just read. Codex puts a heading before a result.
func mailIn(r *model.Request) []view.Entry {
	var mail view.Pending
	if start := strings.Index(r.NewText(), `{"unread_messages"`); start >= 0 {
		_ = json.NewDecoder(strings.NewReader(r.NewText()[start:])).Decode(&mail)
	}
	return mail.Unread
}

func (l *lead) peers() []view.Session {
	var listing view.Listing
	l.Call("intercom_list", args{}, &listing)
	return listing.Sessions
}

// sees waits for a live peer that meets every condition.
func (l *lead) sees(what string, conditions ...func(view.Session) bool) (found view.Session) {
	l.t.Helper()
	var listed []view.Session
	seen := false
	defer func() {
		if !seen {
			l.t.Logf("the peers are %+v", listed)
		}
	}()
	l.w.Until("a peer that is "+what, func() bool {
		listed = l.peers()
		return slices.ContainsFunc(listed, func(s view.Session) bool {
			found = s
			return s.Online && !slices.ContainsFunc(conditions, func(holds func(view.Session) bool) bool { return !holds(s) })
		})
	})
	seen = true
	return found
}

func wakeable(s view.Session) bool {
	return s.Route != "" && s.Route != presence.Hook && s.Activity != presence.Busy && s.Activity != presence.Blocked
}

func hasID(id string) func(view.Session) bool {
	return func(s view.Session) bool { return s.ID == id }
}

func named(name string) func(view.Session) bool {
	return func(s view.Session) bool { return s.Name == name }
}

func in(activity string) func(view.Session) bool {
	return func(s view.Session) bool { return s.Activity == activity }
}

func hiddenBy(reason string) func(view.Session) bool {
	return func(s view.Session) bool { return s.Route == "" && strings.Contains(s.Obstacle, reason) }
}

func (l *lead) send(to, text string) (sent view.Sent) {
	l.t.Helper()
	l.Call("intercom_send", args{"to": to, "message": text}, &sent)
	return sent
}

func (l *lead) ask(to, text string) (asked view.Asked) {
	l.t.Helper()
	l.Call("intercom_ask", args{"to": to, "message": text, "timeout_ms": 80_000}, &asked)
	return asked
}

// mustAnswer returns the address from which the answer came.
func (l *lead) mustAnswer(to, question string) string {
	l.t.Helper()
	asked := l.ask(to, question)
	if !asked.OK || asked.Reply.Content.Text != "echo: "+question {
		l.t.Fatalf("no answer to %q: %+v", question, asked)
	}
	return asked.Reply.From.ID
}

// awaitMail reads until a message holds text.
func (l *lead) awaitMail(text string) {
	l.t.Helper()
	l.w.Until("mail with "+text, func() bool {
		var mail view.Pending
		l.Call("intercom_pending", args{"mark_read": true, "wait_ms": 1000}, &mail)
		return slices.ContainsFunc(mail.Unread, func(e view.Entry) bool { return strings.Contains(e.Text, text) })
	})
}

// result is what the model was given for a call, once text has been part of it.
func (l *lead) result(text string) string {
	l.t.Helper()
	return l.w.Await(func(r *model.Request) bool { return strings.Contains(r.Result(), text) }).Result()
}
