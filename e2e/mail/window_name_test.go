package mail_test

import (
	"slices"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
)

// onlyW2 waits until one online peer is called w2, and it is not the peer with the id other.
func (p *peer) onlyW2(other string) tools.Session {
	var holders []tools.Session
	p.w.Until("one session to be called w2", func() bool {
		holders = slices.DeleteFunc(call[tools.Listing](p, "list", args{}).Sessions, func(s tools.Session) bool { return s.Name != "w2" })
		return len(holders) == 1 && holders[0].ID != other && holders[0].Route != ""
	})
	return holders[0]
}

func TestNameAndOpenTaskStayWithTheWindowAfterNewAndResumeFindsIt(t *testing.T) {
	w := grokWorld(t)
	w.Model.Script(afterReading())
	lead, window := join(w, "lead"), w.Terminal(host.Product, "grok", "--name", "w2")
	first := lead.onlyW2("")
	call[tools.Sent](lead, "send", args{"to": "w2", "kind": "task", "message": "write the report"})
	lead.isTold(t, intercom.Idle, "")

	w.Model.Script(afterReading(model.Intercom("intercom_claim", args{"paths": []string{"report.md"}})))
	window.Say("claim the report")
	w.Until("the claim", func() bool { return strings.Contains(w.Run(host.Product, "claims"), "report.md") })
	lead.sees(first.ID, resting(presence.Leader))

	window.Say("/new")
	second := lead.onlyW2(first.ID)
	w.Await(model.Saw("write the report"), func(r *model.Request) bool { return "grok-"+r.Session == second.ID })
	lead.sees(second.ID, resting(presence.Leader))
	if claims := w.Run(host.Product, "claims"); strings.Contains(claims, "report.md") {
		t.Errorf("the abandoned session keeps %s", claims)
	}

	window.Say("/exit")
	w.Until("the window to close", window.Exited)
	lead.sees(second.ID, offline)
	w.Terminal(host.Product, "grok", "--resume", "w2")
	if resumed := lead.onlyW2(""); resumed.ID != second.ID {
		t.Errorf("%s was resumed, not %s", resumed.ID, second.ID)
	}
}

func TestANameFromAVariableTakesItsAskAlongAfterNew(t *testing.T) {
	w := grokWorld(t)
	lead, window := join(w, "lead"), w.With("AGENT_INTERCOM_SESSION_NAME=w2").Grok()
	first := lead.sees("grok-"+window.ID, seated)
	ask := lead.Start("intercom_ask", args{"to": "w2", "message": "Which port?", "timeout_ms": 1})
	asked(t, ask)
	window.Say("/new")
	lead.sees(first.ID, func(s tools.Session) bool { return s.Name != "w2" && s.Unread == 0 })
	window.Say("hello")
	w.Until("the answer", func() bool { return slices.Contains(texts(lead.awaitMail()), "echo: Which port?") })

	// Grok's monitor carries the notice that lets closing text be the answer, as its leader does.
	second := w.Await(model.Saw("Which port?")).Session
	lead.sees("grok-"+second, resting(presence.Monitor))
	w.Model.Script(model.MailReader("8080"))
	if answer := lead.askFor(t, "w2", "And now?"); !answer.OK || answer.Reply.Content.Status != intercom.ClosingText || second == window.ID {
		t.Errorf("%+v from %s", answer, second)
	}
}

func TestChildDoesNotTakeItsParentsName(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]string{
		"in the shell":      "claude -p child",
		"in the background": "(claude -p child >/dev/null 2>&1 &)",
	} {
		t.Run(name, func(t *testing.T) {
			w := grokWorld(t)
			w.InstallClaude()
			w.Model.Script(model.Steps(model.Intercom("intercom_whoami", args{})))
			watcher := join(w, "watcher")
			parent := w.With("AGENT_INTERCOM_SESSION_ID=boss", "AGENT_INTERCOM_SESSION_NAME=Boss").Grok("--always-approve")
			watcher.sees("boss", seated)
			parent.Script(model.Steps(model.Shell(command + "; until [ -e done ]; do sleep 0.1; done")))
			parent.Say("start a child")
			var child tools.Self
			w.Check(w.Await(model.After("intercom_whoami")).Decode(&child))
			if !strings.HasPrefix(child.SessionID, "claude-") || !strings.HasPrefix(child.Name, "claude-") {
				t.Errorf("the child is %+v", child)
			}
		})
	}
}

func TestAWrapperAroundTheServerKeepsThePairing(t *testing.T) {
	w := newWorld(t)
	w.Model.Script(answering)
	w.Write("~/wrap", "#!/bin/sh\n\"$@\"\nexit $?\n")
	w.Run("chmod", "+x", w.Path("~/wrap"))
	for file, root := range map[string]string{"claude": "CLAUDE", "grok": "GROK"} {
		w.Write(w.Plugin()+"/plugin/"+file+"/mcp.json", `{"mcpServers":{"agent-intercom":{"command":"`+w.Path("~/wrap")+`",
			"args":["`+w.Path("~/wrap")+`","${`+root+`_PLUGIN_ROOT}/plugin/launch","agent-intercom","mcp"]}}}`)
	}
	w.InstallClaude()
	w.InstallGrok()
	w.Setup()
	w.Leader()
	watcher, claude, grok := join(w, "watcher"), w.Claude(), w.Grok("--leader")
	for id, route := range map[string]presence.Route{"claude-" + claude.ID: presence.Monitor, "grok-" + grok.ID: presence.Leader} {
		watcher.sees(id, resting(route))
		watcher.mustAnswer(t, id, "awake?")
	}
}
