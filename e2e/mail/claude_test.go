package mail_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
)

func claudeWorld(t *testing.T) *rig.World {
	t.Helper()
	w := newWorld(t)
	w.InstallClaude()
	w.Model.Script(answering)
	return w
}

func TestClaudeHandsGrokATaskAndAdvisesIt(t *testing.T) {
	w := claudeWorld(t)
	w.InstallGrok()
	w.Setup()
	w.Leader()
	watcher, claude, grok := join(w, "watcher"), w.Claude(), w.Grok("--leader")
	watcher.sees("claude-"+claude.ID, idleWith(presence.Monitor))
	watcher.sees("grok-"+grok.ID, idleWith(presence.Leader))
	if listed := call[tools.Listing](watcher, "list", args{}).Sessions; len(listed) != 2 {
		t.Errorf("two sessions have these identities: %+v", listed)
	}

	claude.Script(func(r *model.Request) model.Reply {
		if r.Has("delegate it") {
			return model.Intercom("intercom_send", args{"to": "grok-" + grok.ID, "kind": "task", "message": "add a cache"})
		}
		return answering(r)
	})
	grok.Script(func(r *model.Request) model.Reply {
		var advice tools.Asked
		switch {
		case r.Called() == "intercom_pending":
			claude.See("resting") // The question must find Claude idle.
			watcher.sees("claude-"+claude.ID, idleWith(presence.Monitor))
			return model.Intercom("intercom_ask", args{"kind": "needs_advisor", "message": "which eviction?", "options": []string{"lru", "fifo"}})
		case r.Called() == "intercom_ask" && r.Decode(&advice) == nil && advice.OK:
			return model.Intercom("intercom_reply", args{"status": "completed", "message": "done, following " + advice.Reply.Content.Text})
		}
		return answering(r)
	})
	claude.Say("delegate it")

	var question, result tools.Pending
	w.Check(claude.Await(model.After("intercom_pending"), model.Saw("needs_advisor")).Decode(&question))
	if ask := question.Unread[0]; len(ask.Options) != 2 || len(question.Awaited) != 1 || "ctx-"+ask.Thread != question.Awaited[0].ContextID {
		t.Errorf("the question is not in its task's thread: %+v", question)
	}
	w.Check(claude.Await(model.After("intercom_pending"), model.Saw("done, following")).Decode(&result))
	if got := result.Unread[0]; got.Kind != intercom.Result || got.Status != intercom.Completed || got.Text != "done, following echo: which eviction?" || len(result.Awaited) != 0 {
		t.Errorf("%+v", result)
	}
}

func TestClaudeKeepsItsAddressAndMail(t *testing.T) {
	w := claudeWorld(t)
	watcher, claude := join(w, "watcher"), w.With("GROK_SESSION_ID=inherited").Claude()
	first := "claude-" + claude.ID
	watcher.sees(first, idleWith(presence.Monitor))
	watcher.mustAnswer(t, first, "awake without a prompt?")
	watcher.sees(first, idleWith(presence.Monitor))

	claude.Say("/rename Advisor")
	watcher.sees(first, func(s tools.Session) bool { return s.Name == "Advisor" })
	claude.Say("/clear")
	var second string
	w.Until("the new conversation's address", func() bool {
		second = call[tools.Listing](watcher, "list", args{}).Sessions[0].ID
		return second != first
	})
	watcher.mustAnswer(t, first, "at the old address?")
	watcher.mustAnswer(t, second, "at the new one?")
	if got := "claude-" + w.Await(model.Saw("at the new one?")).Session; got != second {
		t.Errorf("the address is %s and the conversation %s", second, got)
	}

	watcher.sees(second, idleWith(presence.Monitor))
	claude.Quit()
	watcher.sees(second, offline)
	if sent := watcher.send(first, "while you were out"); sent.Delivery != "offline" {
		t.Errorf("%+v", sent)
	}
	resumed := w.Claude("--resume", strings.TrimPrefix(second, "claude-"))
	w.Await(model.After("intercom_pending"), model.Saw("while you were out"))

	kill(w, resumed.Pid)
	w.Until("nothing to outlive Claude", func() bool { return len(w.Pids("share/agent-intercom/bin")) == 0 })
}

func TestClaudeWakesByItsWaiterWhereNoMonitorRuns(t *testing.T) {
	w := newWorld(t)
	w.Model.Script(answering)
	watcher, claude := join(w, "watcher"), withoutMonitor(w)
	for _, question := range []string{"first?", "second?", "third?"} {
		watcher.sees("claude-"+claude.ID, idleWith(presence.Waiter))
		watcher.mustAnswer(t, "claude-"+claude.ID, question)
	}
	watcher.sees("claude-"+claude.ID, idleWith(presence.Waiter))
	claude.Say("one more turn")
	claude.Await(model.Saw("one more turn"))
	watcher.sees("claude-"+claude.ID, idleWith(presence.Waiter))
	w.Until("one waiter", func() bool { return len(w.Pids("grok-wake wait")) == 1 })
	kill(w, claude.Pid)
	w.Until("the waiter to go with its host", func() bool { return len(w.Pids("grok-wake wait")) == 0 })
}

func TestClaudesWaiterOutlastsAnInterruptedOrFailedTurn(t *testing.T) {
	w := newWorld(t)
	w.Model.Script(func(*model.Request) model.Reply { return model.Reply{Text: "too late", Delay: time.Minute} })
	watcher, claude := join(w, "watcher"), withoutMonitor(w)
	id := "claude-" + claude.ID
	watcher.sees(id, idleWith(presence.Waiter))
	watcher.send(id, "first")
	claude.Await(model.Saw(notice))
	claude.Press("Escape")
	claude.See("Interrupted")
	w.Model.Script(answering)
	watcher.mustAnswer(t, id, "after Esc?")

	watcher.sees(id, idleWith(presence.Waiter))
	w.Model.Script(func(*model.Request) model.Reply { return model.Fail(http.StatusBadRequest, "out of words") })
	claude.Say("fail now")
	claude.See("out of words")
	watcher.sees(id, idleWith(presence.Waiter))
}

func TestHeadlessClaudeEndsAndOnlyTheIntercomIsApproved(t *testing.T) {
	w := claudeWorld(t)
	w.Setup()
	w.Model.Script(model.Steps(model.Intercom("intercom_whoami", args{}), model.Shell("touch made"), model.Say("finished")))
	if out := w.Run("claude", "--permission-mode", "manual", "-p", "hello"); !strings.Contains(out, "finished") {
		t.Errorf("it printed %q", out)
	}
	if request := w.Await(model.After("intercom_whoami")); !strings.Contains(request.Result(), "claude-"+request.Session) {
		t.Errorf("whoami gave %s", request.Result())
	}
	if w.Exists("made") {
		t.Error("a command was approved too")
	}
}

// A ring of three, on both hosts and all routes, would thank each other for ever.
func TestHopLimitStopsRealSessionsUntilAPersonTypes(t *testing.T) {
	w := claudeWorld(t).With("AGENT_INTERCOM_MAX_HOPS=5")
	w.InstallGrok()
	w.Setup()
	w.Leader()
	watcher, ring := join(w, "watcher"), []*rig.Session{w.Claude(), w.Grok("--leader"), w.Grok()}
	ids := []string{"claude-" + ring[0].ID, "grok-" + ring[1].ID, "grok-" + ring[2].ID}
	watcher.sees(ids[2], online)
	ring[2].Say("hello")
	for i, route := range []presence.Route{presence.Monitor, presence.Leader, presence.Monitor} {
		watcher.sees(ids[i], idleWith(route))
		ring[i].Script(func(r *model.Request) model.Reply {
			if r.Called() == "intercom_pending" || r.Has("thank them") {
				return model.Intercom("intercom_send", args{"to": ids[(i+1)%3], "message": "thanks, at " + r.At.String()})
			}
			return answering(r)
		})
	}
	ring[0].Say("thank them")
	last := w.Await(model.Saw("past 5 hops"))
	if sends := w.Model.Requests(model.After("intercom_send")); len(sends) != 6 || !ring[2].Owns(last) {
		t.Errorf("the ring stopped after %d sends", len(sends))
	}
	if listed := watcher.sees(ids[0], idleWith(presence.Monitor)); listed.Unread != 1 {
		t.Errorf("the last message was not kept unread: %+v", listed)
	}
	watcher.sees(ids[2], idleWith(presence.Monitor))
	ring[2].Say("thank them")
	w.Until("a typed prompt to start the count again", func() bool { return len(w.Model.Requests(model.After("intercom_send"))) > 7 })
}
