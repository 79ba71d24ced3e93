package mail_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"agent-intercom/e2e/rig"
	"agent-intercom/intercom"
	"agent-intercom/intercom/tools"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

func (p *peer) give(to, task string) tools.Sent {
	return call[tools.Sent](p, "send", args{"to": to, "kind": "task", "message": task})
}

func TestAReplyWithoutAnIDGoesOnlyToWhatWasRead(t *testing.T) {
	w := newWorld(t)
	lead, worker, other := join(w, "lead"), join(w, "worker"), join(w, "other")
	task := lead.give("worker", "migrate")
	worker.refused(t, "reply", args{"message": "done", "status": "completed"}, "intercom_pending")
	worker.read()
	ask := lead.ask(worker, "Safe to drop the table?")
	call[tools.Sent](worker, "reply", args{"message": "Yes, going ahead."})
	if note := lead.awaitMail()[0]; note.ReplyTo != task.MessageID {
		t.Errorf("the note replies to %q", note.ReplyTo)
	}
	if got := texts(worker.read().Unread); !slices.Equal(got, []string{"Safe to drop the table?"}) {
		t.Fatalf("the worker's mail is %q", got)
	}
	call[tools.Sent](worker, "reply", args{"message": "No"})
	if result := asked(t, ask); result.Ended != intercom.Answered || result.Reply.Content.Text != "No" {
		t.Errorf("%+v", result)
	}
	other.send("worker", "lunch?")
	worker.read()
	worker.refused(t, "reply", args{"message": "Gladly"}, "lead", "other")
}

func TestEveryIDOfAMessageWorksUnderEveryName(t *testing.T) {
	w := newWorld(t)
	c, d, e := join(w, "c"), join(w, "d"), join(w, "e")
	id := c.send("d", "from c").MessageID
	e.ask(d, "from e")
	other := d.read().Asks[0].AskID
	for _, name := range []string{"replyTo", "id", "message_id", "messageId", "askId", "contextId"} {
		for _, form := range []string{id, "ctx-" + id, "ask-" + id} {
			if sent := call[tools.Sent](d, "reply", args{name: form, "message": "for c"}); sent.To != c.id {
				t.Errorf("%s: %s went to %s", name, form, sent.To)
			}
			if name != "replyTo" && call[tools.History](d, "history", args{name: form}).Messages[0].ID != id {
				t.Errorf("the history does not take %s: %s", name, form)
			}
		}
	}
	call[tools.Sent](d, "reply", args{"askId": "ask-" + id, "contextId": "ctx-" + id, "message": "two ids of one"})
	call[tools.Sent](d, "reply", args{"askId": " ", "to": " ", "contextId": id, "message": "blanks mean nothing"})
	d.refused(t, "reply", args{"replyTo": id, "askId": other, "message": "two messages"}, "give one")
	if open := call[tools.Status](d, "status", args{}).PendingAsks; open != 1 {
		t.Errorf("%d asks are open", open)
	}
}

func TestNoMeaningIsDropped(t *testing.T) {
	w := newWorld(t)
	lead, worker := join(w, "lead"), join(w, "worker")
	id := lead.send("worker", "hello").MessageID
	for _, c := range []struct {
		tool      string
		arguments args
		reason    string
	}{
		{"send", args{"to": "lead", "message": "x", "status": "completed"}, "intercom_reply"},
		{"send", args{"to": "lead", "message": "x", "replyTo": id}, "intercom_reply"},
		{"ask", args{"to": "lead", "message": "x", "kind": "result"}, "cannot also be a question"},
		{"send", args{"to": "lead", "message": "x", "attachments": []args{{"type": "file", "name": "a", "path": "a.go"}}}, "path"},
		{"send", args{"to": "lead", "message": "x", "attachments": args{"type": "file", "name": "a.go", "content": ""}}, "no content"},
		{"reply", args{"id": id, "message": "x", "attachments": args{"type": "file", "name": "a.go", "content": ""}}, "no content"},
		{"reply", args{"id": id, "message": "x", "status": "in_progress"}, "progress has none"},
		{"reply", args{"message": "x", "status": "cancelled"}, "end it as failed"},
		{"send", args{"to": "lead, worker", "message": "x"}, "one peer"},
		{"reply", args{"to": "@core", "message": "x"}, "one peer"},
		{"send", args{"to": "@lead", "message": "x"}, "leave out the @"},
		{"pending", args{"after": "the-last"}, "no message"},
		{"pending", args{"after": "page-1"}, "no message"},
		{"history", args{"before": "last-week"}, "no message"},
		{"history", args{"id": id, "search": "other"}, "one message"},
		{"join", args{"name": "a", "team": "b"}, "give one"},
		{"join", args{"name": "a", "leave": true, "members": []string{"lead"}}, "remove"},
	} {
		worker.refused(t, c.tool, c.arguments, c.reason)
	}
	call[tools.Joined](lead, "join", args{"team": "core", "create": "true"})
	if joined := call[tools.Joined](worker, "join", args{"team": " @core "}); joined.Role != "member" {
		t.Errorf("%+v", joined)
	}
	worker.refused(t, "send", args{"to": "core", "message": "x"}, "@core")
	if sent := call[tools.Sent](worker, "send", args{"to": "lead", "message": "x", "team": "@core"}); sent.Team != "core" {
		t.Errorf("%+v", sent)
	}
	if mail := call[tools.Pending](worker, "pending", args{"mark_read": "true"}); !mail.Unread[0].Read {
		t.Errorf("%+v", mail)
	}
}

func TestAnAskWithoutAnAnswerIsNoToolError(t *testing.T) {
	w := newWorld(t)
	alice, bob := join(w, "alice"), join(w, "bob")
	join(w, "away").Kill()
	interrupted := alice.ask(bob, "first")
	for ending, ask := range map[intercom.Ending]*rig.Pending{
		intercom.Interrupted: interrupted,
		intercom.TimedOut:    bob.Start("intercom_ask", args{"to": "alice", "message": "second", "timeout_ms": 1}),
		intercom.Offline:     bob.Start("intercom_ask", args{"to": "away", "message": "third"}),
	} {
		var result tools.Asked
		ask.Into(&result)
		if result.OK || result.Ended != ending || !strings.Contains(result.Reason, "stays open") {
			t.Errorf("%s: %+v", ending, result)
		}
		if ending == intercom.Interrupted && (result.Question.Text != "second" || result.Question.From.Name != "bob") {
			t.Errorf("the question is %+v", result.Question)
		}
	}
}

func TestAReadIsSmallAndListsTheNewest(t *testing.T) {
	const most = 330 // With the ask in both lists it would be 633.
	w := newWorld(t)
	alice, bob := join(w, "alice"), join(w, "bob")
	alice.ask(bob, "Which port does the API use?")
	read := bob.Try("intercom_pending", args{"mark_read": true}).Text
	var fields struct {
		Unread []map[string]json.RawMessage `json:"unread_messages"`
		Asks   []map[string]json.RawMessage `json:"pending_asks"`
	}
	w.Check(json.Unmarshal([]byte(read), &fields))
	for _, name := range []string{"from", "contextId", "askId", "expects_reply", "received_at", "read", "text", "attachments"} {
		if fields.Unread[0][name] == nil {
			t.Errorf("there is no %s", name)
		}
	}
	if len(read) > most || string(fields.Asks[0]["askId"]) != string(fields.Unread[0]["askId"]) {
		t.Errorf("%d bytes: %s", len(read), read)
	}

	task := alice.give("bob", "a task")
	expect.Equal(t, "the tasks owed, at the first read", bob.read().Owed, []view.Task{{ContextID: "ctx-" + task.MessageID}})
	expect.Equal(t, "the task at the next", bob.read().Owed[0].Text, "a task")

	var newest tools.Sent
	for i := range 25 {
		newest = alice.give("bob", fmt.Sprint(i, strings.Repeat(" and so on", 40)))
	}
	read = alice.Try("intercom_pending", args{}).Text
	var mail tools.Pending
	w.Check(json.Unmarshal([]byte(read), &mail))
	if len(read) > 1500 || mail.Awaited[len(mail.Awaited)-1].ContextID != "ctx-"+newest.MessageID || len(mail.Awaited)+mail.MoreTasks != 26 {
		t.Errorf("%d bytes: %s", len(read), read)
	}
}

func TestASenderCancelsItsTask(t *testing.T) {
	w := newWorld(t)
	lead, worker := join(w, "lead"), join(w, "worker")
	begun := lead.give("worker", "begun")
	worker.read()
	unseen := lead.give("worker", "unseen")
	worker.refused(t, "reply", args{"contextId": begun.MessageID, "status": "cancelled"}, "only its sender")
	lead.refused(t, "reply", args{"status": "cancelled"}, "2 open tasks")
	call[tools.Sent](lead, "reply", args{"message_id": unseen.MessageID, "status": "cancelled"})
	call[tools.Sent](lead, "reply", args{"status": "cancelled", "message": "plans changed"})
	mail := worker.read()
	if len(mail.Unread) != 2 || len(mail.Owed)+len(lead.read().Awaited) > 0 {
		t.Fatalf("%+v", mail)
	}
	if told := mail.Unread[1]; told.Status != intercom.Cancelled || told.ReplyTo != begun.MessageID || told.Text != "plans changed" {
		t.Errorf("%+v", told)
	}
	worker.refused(t, "reply", args{"contextId": begun.MessageID, "status": "completed", "message": "done"}, "cancelled")
	if state := call[tools.History](lead, "history", args{"id": unseen.MessageID}).Messages[0].State; state != intercom.Withdrawn {
		t.Errorf("the task that was never read is %s", state)
	}
}

func TestATaskForATeamIsCancelledInOneCall(t *testing.T) {
	w := newWorld(t)
	lead := join(w, "lead")
	for _, name := range []string{"a", "b", "c"} {
		join(w, name)
	}
	call[tools.Joined](lead, "join", args{"name": "core", "create": true, "members": []string{"a", "b", "c"}})
	cancel := func(arguments args, left int) {
		t.Helper()
		arguments["status"] = "cancelled"
		call[tools.Sent](lead, "reply", arguments)
		if open := call[tools.Status](lead, "status", args{}).Awaited; len(open) != left {
			t.Fatalf("after %v, these are open: %+v", arguments, open)
		}
	}
	first, second := lead.give("@core", "first"), lead.give("@core", "second")
	lead.refused(t, "reply", args{"status": "cancelled"}, "open tasks")
	lead.refused(t, "reply", args{"status": "cancelled", "to": "@core"}, "several")
	cancel(args{"contextId": first.Recipients[0].MessageID}, 5)
	cancel(args{"message_id": second.MessageID, "to": "b"}, 4)
	cancel(args{"contextId": "ctx-" + first.MessageID}, 2)
	cancel(args{}, 0)
	lead.give("@core", "third")
	lead.give("a", "for one")
	cancel(args{"to": "@core"}, 1)
	fourth := lead.give("@core", "fourth")
	if printed := w.Run(host.Product, "cancel", fourth.MessageID); strings.Count(printed, "\t") != 6 {
		t.Errorf("the shell printed %q", printed)
	}
	cancel(args{}, 0)
}

func TestWhatWasWrittenBeforeAnAskWasReadIsNotPassedOffAsItsAnswer(t *testing.T) {
	w := newWorld(t)
	lead, worker := join(w, "lead"), join(w, "worker")
	ask := lead.ask(worker, "Safe to drop the table?")
	worker.send("lead", "Yes, going ahead.")
	if result := asked(t, ask); result.Ended != intercom.WroteBack || !strings.Contains(result.Note, "before reading") {
		t.Errorf("%+v", result)
	}
}

func TestTheShellsJSONListsEachOpenItemWhole(t *testing.T) {
	w := newWorld(t)
	lead := join(w, "lead")
	w.Run(host.Product, "inbox", "--as", "ci")
	lead.Try("intercom_ask", args{"to": "ci", "message": "green?", "timeout_ms": 1})
	var mail tools.Pending
	w.Check(json.Unmarshal([]byte(w.Run(host.Product, "inbox", "--as", "ci", "--json")), &mail))
	if ask := mail.Asks[0]; ask.Text != "green?" || ask.From.Name != "lead" || mail.Unread[0].Kind != intercom.Plain || mail.Owed == nil {
		t.Errorf("%+v", mail)
	}
}

func TestAnAgentThatWakesItselfFromItsShellIsStopped(t *testing.T) {
	w := newWorld(t).With("AGENT_INTERCOM_MAX_HOPS=3")
	self := join(w, "self")
	self.sees(self.id, seated)
	stoppedAt := func(from *rig.World) int {
		for n := 1; n <= 5; n++ {
			printed := from.Run(host.Product, "send", "self", "again")
			self.read()
			if strings.Contains(printed, "hops") {
				return n
			}
		}
		return 0
	}
	byScript := stoppedAt(w)
	if byModel := stoppedAt(w.With("GROK_AGENT=1")); byScript != 0 || byModel != 3 {
		t.Errorf("a script was stopped at %d, and the model at %d", byScript, byModel)
	}
}

func TestMembershipChangesWakeNobody(t *testing.T) {
	w := newWorld(t)
	lead, worker := join(w, "lead"), join(w, "worker")
	call[tools.Joined](lead, "join", args{"name": "core", "create": true, "members": []string{"worker"}})
	worker.refused(t, "join", args{"name": "core", "remove": []string{"lead"}}, "manager")
	if roster := call[tools.Joined](lead, "join", args{"name": "core", "remove": "worker"}).Roster; len(roster.Members) != 1 {
		t.Errorf("%+v", roster)
	}
	lead.refused(t, "join", args{"name": "core", "remove": "worker"}, "not in team")
	wait := worker.Start("intercom_pending", args{"wait_ms": 600_000})
	lead.sees(worker.id, func(s tools.Session) bool { return s.Route == "wait" })
	lead.send("worker", "this wakes")
	var mail tools.Pending
	wait.Into(&mail)
	if got := texts(mail.Unread); len(got) != 3 || !strings.Contains(got[1], "removed you") {
		t.Errorf("the wait ended with %q", got)
	}
}

func TestALoopThroughShellCommandsStops(t *testing.T) {
	w := newWorld(t).With("AGENT_INTERCOM_MAX_HOPS=4")
	pair := []*peer{join(w, "a"), join(w, "b")}
	var stopped []bool
	for hop := range 5 {
		from, to := pair[hop%2], pair[(hop+1)%2]
		from.sees(from.id, seated)
		stopped = append(stopped, strings.Contains(from.w.Run(host.Product, "send", to.id, "thanks"), "hops"))
		to.read()
	}
	// The second message finds a recipient that has read nothing, so the count starts with it.
	stopped = append(stopped, strings.Contains(pair[1].w.Run(host.Product, "send", "a", "thanks"), "hops"))
	byPerson := w.Run(host.Product, "send", "a", "carry on")
	if slices.Index(stopped, true) != 5 || strings.Contains(byPerson, "hops") {
		t.Errorf("stopped: %v; a person was told %q", stopped, byPerson)
	}
}
