package mail_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"agent-intercom/e2e/rig"
	"agent-intercom/intercom"
	"agent-intercom/intercom/tools"
)

// ask starts an ask that would outlast the test, and returns once its recipient has it.
func (p *peer) ask(to *peer, question string) *rig.Pending {
	before := call[tools.Status](to, "status", args{}).PendingAsks
	pending := p.Start("intercom_ask", args{"to": to.id, "message": question, "timeout_ms": 3_600_000})
	p.w.Until("the ask to arrive", func() bool { return call[tools.Status](to, "status", args{}).PendingAsks > before })
	return pending
}

func TestParallelAsksAndSelectors(t *testing.T) {
	w := newWorld(t)
	alice, bob, carol := join(w, "alice"), join(w, "bob"), join(w, "carol")
	bob.refused(t, "reply", args{"message": "x"}, "no open ask")
	var asks []*rig.Pending
	for i := range 8 {
		asks = append(asks, alice.ask(bob, fmt.Sprint(i)))
	}
	other := carol.ask(bob, "mine")
	bob.read()
	open := bob.read().Asks
	if open[0].Selector != "oldest" || open[3].Selector != "queued" || open[7].Selector != "latest" || open[8].Selector != "" {
		t.Errorf("%+v", open)
	}
	bob.refused(t, "reply", args{"message": "x"}, "alice", "carol")
	bob.refused(t, "reply", args{"message": "x", "to": "alice"}, "which")
	bob.refused(t, "reply", args{"message": "x", "to": "carol", "askId": open[0].AskID}, "is from")
	bob.refused(t, "reply", args{"message": "x", "contextId": open[1].ContextID, "askId": open[0].AskID}, "both given")
	carol.refused(t, "reply", args{"message": "x", "askId": open[0].AskID}, "no message")
	call[tools.Sent](bob, "reply", args{"message": "7", "to": "alice", "which": "latest"})
	call[tools.Sent](bob, "reply", args{"message": "0", "to": "alice", "which": "oldest"})
	for _, ask := range slices.Backward(open[1:7]) {
		call[tools.Sent](bob, "reply", args{"message": ask.Text, "askId": ask.AskID})
	}
	bob.refused(t, "reply", args{"message": "x", "askId": open[1].AskID}, "not open")
	call[tools.Sent](bob, "reply", args{"message": "8"})
	for i, ask := range append(asks, other) {
		if result := asked(t, ask); !result.OK || result.Reply.Content.Text != fmt.Sprint(i) || result.Reply.ReplyTo != result.MessageID {
			t.Errorf("ask %d: %+v", i, result.Reply)
		}
	}
	if left := alice.read().Unread; len(left) > 0 {
		t.Errorf("answers also came as mail: %q", texts(left))
	}
}

func TestAnAskOutlivesItsWait(t *testing.T) {
	w := newWorld(t)
	alice, bob := join(w, "alice"), join(w.With("PI_INTERCOM_ASK_TIMEOUT_MS=30"), "bob")
	if result := asked(t, bob.Start("intercom_ask", args{"to": "alice", "message": "timed"})); result.OK || result.Ended != intercom.TimedOut {
		t.Errorf("%+v", result)
	}
	cancelled := bob.ask(alice, "cancelled")
	cancelled.Cancel()
	overtaken := bob.ask(alice, "overtaken")
	alice.send("bob", "plain words")
	if result := asked(t, overtaken); result.Ended != intercom.WroteBack || result.Reply.Content.Text != "plain words" {
		t.Errorf("%+v", result)
	}
	for _, ask := range alice.read().Unread {
		call[tools.Sent](alice, "reply", args{"askId": ask.AskID, "message": "late " + ask.Text})
	}
	if got := texts(bob.read().Unread); !slices.Equal(got, []string{"late timed", "late cancelled", "late overtaken"}) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyMailMeantForAnAskerEndsItsWait(t *testing.T) {
	w := newWorld(t)
	alice, bob := join(w, "alice"), join(w, "bob")
	log := []intercom.Attachment{{Type: "file", Name: "log", Content: strings.Repeat("line\n", 1000)}}
	ask := alice.Start("intercom_ask", args{"to": "bob", "message": "why?", "attachments": log, "timeout_ms": 3_600_000})
	bob.awaitMail()
	if open := bob.read().Asks[0].Attachments; len(open) != 1 || open[0].NextOffset == nil {
		t.Errorf("the open ask has %+v", open)
	}
	call[tools.Joined](bob, "join", args{"name": "all", "create": true, "members": []string{"alice"}})
	bob.send("@all", "to everyone")
	time.Sleep(settle)
	call[tools.Sent](bob, "reply", args{"message": "because", "attachments": log})
	if result := asked(t, ask); result.Ended != intercom.Answered || result.Reply.Content.Attachments[0].Content != log[0].Content {
		t.Errorf("%+v", result)
	}

	task := alice.Start("intercom_ask", args{"to": "bob", "kind": "task", "message": "mend it", "timeout_ms": 3_600_000})
	call[tools.Sent](bob, "reply", args{"contextId": bob.awaitMail()[0].ContextID, "message": "on it"})
	if result := asked(t, task); result.Ended != intercom.WroteBack {
		t.Errorf("a note on a task ended it as %q", result.Ended)
	}
}

func TestTooManyWaitsAreRefusedAndTheServerStillAnswers(t *testing.T) {
	w := newWorld(t)
	alice, bob := join(w, "alice"), join(w, "bob")
	alice.ask(bob, "well?")
	var waits []*rig.Pending
	for range 2 * intercom.MaxWaits {
		waits = append(waits, alice.Start("intercom_pending", args{"wait_ms": 3_600_000}))
	}
	w.Until("the calls past the limit to end", func() bool {
		waits = slices.DeleteFunc(waits, (*rig.Pending).Done)
		return len(waits) == intercom.MaxWaits-1
	})
	alice.refused(t, "ask", args{"to": "bob", "message": "and now?"}, "64 calls")
	alice.sees(bob.id, func(s tools.Session) bool { return s.Unread == 1 })
}

func TestARingOfAsksDoesNotBlock(t *testing.T) {
	w := newWorld(t)
	a, b, c := join(w, "a"), join(w, "b"), join(w, "c")
	a.refused(t, "ask", args{"to": "a", "message": "me?"}, "yourself")
	first, second, third := a.ask(b, "ab"), b.ask(c, "bc"), c.ask(a, "ca")
	if result := asked(t, first); result.Ended != intercom.Interrupted || result.Question.Text != "ca" {
		t.Fatalf("%+v", result)
	}
	c.read()
	for _, step := range []struct {
		by  *peer
		ask *rig.Pending
	}{{a, third}, {c, second}} {
		call[tools.Sent](step.by, "reply", args{"message": "free"})
		if result := asked(t, step.ask); !result.OK {
			t.Errorf("%+v", result)
		}
	}
	b.read()
	call[tools.Sent](b, "reply", args{"message": "at last"})
	if got := texts(a.read().Unread); !slices.Equal(got, []string{"at last"}) {
		t.Errorf("got %q", got)
	}
}

func TestATaskStaysOpenUntilItsResult(t *testing.T) {
	w := newWorld(t)
	boss, worker := join(w, "boss"), join(w, "worker")
	worker.refused(t, "ask", args{"kind": "needs_advisor", "message": "who?"}, "no open task")
	waiting := boss.Start("intercom_ask", args{"to": "worker", "kind": "task", "message": "build it", "timeout_ms": 3_600_000})
	task := worker.awaitMail()[0]
	question := worker.Start("intercom_ask", args{"kind": "needs_advisor", "message": "how?", "options": []string{"so", "thus"}})
	if result := asked(t, waiting); result.Ended != intercom.Interrupted {
		t.Fatalf("%+v", result)
	}
	if got := boss.read().Asks[0]; got.Kind != intercom.NeedsAdvisor || "ctx-"+got.Thread != task.ContextID || len(got.Options) != 2 {
		t.Errorf("%+v", got)
	}
	boss.refused(t, "reply", args{"message": "x", "status": "completed"}, "no open task")
	call[tools.Sent](boss, "reply", args{"message": "thus"})
	asked(t, question)
	call[tools.Sent](worker, "reply", args{"contextId": task.ContextID, "message": "half way"})
	worker.refused(t, "send", args{"to": "boss", "kind": "result", "status": "completed", "message": "x"}, "reply that has a status")

	boss.Kill()
	worker.Kill()
	worker = resume(w, worker.native, "worker") // It comes first, or the boss could be told that it has gone.
	boss = resume(w, boss.native, "boss")
	owed, awaited := call[tools.Status](worker, "status", args{}).Owed, call[tools.Status](boss, "status", args{}).Awaited
	if len(owed) != 1 || owed[0].From.Name != "boss" || len(awaited) != 1 || awaited[0].Text != "build it" {
		t.Errorf("owed %+v, awaited %+v", owed, awaited)
	}
	worker.refused(t, "reply", args{"message": "x", "status": "done"}, "completed or failed")
	call[tools.Sent](worker, "reply", args{"message": "it broke", "status": "failed"})
	mail := boss.read()
	if result := mail.Unread[1]; result.Kind != intercom.Result || result.Status != intercom.Failed || len(mail.Awaited)+len(worker.read().Owed) > 0 {
		t.Errorf("%+v", mail)
	}
	if thread := call[tools.History](boss, "history", args{"thread": task.ContextID}).Messages; len(thread) != 5 {
		t.Errorf("the thread has %d messages", len(thread))
	}
}

func TestARingOfThanksStopsAtFiftyHops(t *testing.T) {
	w := newWorld(t)
	ring := []*peer{join(w, "a"), join(w, "b"), join(w, "c")}
	hop := 1
	for ; hop < 100; hop++ {
		from, to := ring[(hop-1)%3], ring[hop%3]
		if sent := from.send(to.id, fmt.Sprint("thank you, number ", hop)); strings.Contains(sent.Note, "hops") {
			break
		}
		to.read()
	}
	if got := call[tools.Status](ring[hop%3], "status", args{}); hop != 51 || got.Unread != 1 {
		t.Errorf("it stopped at hop %d: %+v", hop, got)
	}
}
