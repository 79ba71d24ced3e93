package hosts_test

import (
	"slices"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
	"agent-intercom/internal/host/codex"
	"agent-intercom/internal/host/grok"
	"agent-intercom/internal/host/opencode"
)

func TestATaskGoesRoundTheFourHosts(t *testing.T) {
	w := rig.New(t)
	w.Run(w.Plugin()+"/scripts/install", "--yes")
	l := newLead(t, w)
	round := []host.Kind{claude.Kind, grok.Kind, codex.Kind, opencode.Kind}
	w.Terminal("claude")
	w.Terminal(w.Installed(host.Product), "grok") // Grok Build can be woken before its first prompt only under its leader.
	w.Terminal("opencode")
	w.Codex()
	next, to := map[host.Kind]string{}, ""
	for _, kind := range slices.Backward(round) {
		next[kind] = to
		to = l.sees(string(kind)+", ready", wakeable, func(s view.Session) bool { return s.Host == kind }).ID
	}

	// Each host hands the task on, and completes its own when the result comes back.
	w.Model.Script(func(r *model.Request) model.Reply {
		mail := mailIn(r)
		switch {
		case len(mail) > 0 && mail[0].Kind == intercom.Task && next[r.Host] != "":
			return model.Intercom("intercom_send", args{"to": next[r.Host], "kind": "task", "message": mail[0].Text})
		case len(mail) > 0 && (mail[0].Kind == intercom.Task || mail[0].Kind == intercom.Result):
			return model.Intercom("intercom_reply", args{"status": "completed", "message": mail[0].Text + " " + string(r.Host)})
		case isNotice(r):
			return readMail
		}
		return model.Say("resting")
	})
	l.Call("intercom_send", args{"to": to, "kind": "task", "message": "signed:"}, nil)
	l.awaitMail("signed: opencode codex grok claude")

	if report := w.Try("", w.Installed(host.Product), "doctor").Stdout; !strings.Contains(report, "installed and trusted") {
		t.Errorf("doctor said:\n%s", report)
	}
}
