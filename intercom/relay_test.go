package intercom

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"agent-intercom/internal/host"
)

// byHand is a transport whose mail the test carries.
type byHand struct{}

func (byHand) Traits() Traits        { return Traits{Name: "remote", Tasks: true, Teams: true} }
func (byHand) Connect(*Session) Link { return byHand{} }
func (byHand) Check(Message) error   { return nil }
func (byHand) Wake()                 {}
func (byHand) Look()                 {}
func (byHand) State() string         { return "" }
func (byHand) Close()                {}

type machine struct {
	*Relay
	t *testing.T
}

func newMachine(t *testing.T, name string) machine {
	t.Helper()
	store := must(Open(t.Context(), t.TempDir(), byHand{}))
	relay := must(store.Relay("remote", name))
	t.Cleanup(func() {
		relay.Close()
		_ = store.Close()
	})
	return machine{relay, t}
}

func (m machine) join(id, name string) *Session {
	session := must(m.store.Join(Identity{ID: id, Name: name, Host: host.Other, Cwd: "/project"}))
	m.t.Cleanup(session.Close)
	return session
}

// overWire is what arrives of a value.
func overWire[T any](sent T) (got T) {
	must(0, json.Unmarshal(must(json.Marshal(sent)), &got))
	return got
}

// exchange carries the mail, reports and rosters between machines.
func exchange(machines ...machine) {
	for range 2 {
		for _, from := range machines {
			must(0, from.ReportGone())
			for _, to := range machines {
				if to.Relay == from.Relay {
					continue
				}
				reports := must(to.Receive(from.machine, overWire(must(from.Outbox(to.machine, "", 100)))))
				must(0, from.Record(to.machine, reports))
				must(0, to.Record(from.machine, ReadReports(must(from.Unreported(100))[to.machine])))
				must(0, to.SetRoster(from.machine, overWire(must(from.Local())), true))
			}
		}
	}
}

// linked is a lead on one machine and a worker on another.
func linked(t *testing.T) (a, b machine, lead, worker *Session) {
	t.Helper()
	a, b = newMachine(t, "a"), newMachine(t, "b")
	lead, worker = a.join("lead-1", "lead"), b.join("worker-1", "worker")
	exchange(a, b)
	return a, b, lead, worker
}

// summary is each message as kind/status:text.
func summary(messages []Message) string {
	var all []string
	for _, m := range messages {
		all = append(all, fmt.Sprintf("%s/%s:%.12s", m.Kind, m.Status, m.Text))
	}
	return strings.Join(all, " | ")
}

func (s *Session) expect(t *testing.T, want string) []Message {
	t.Helper()
	mail := s.readAll(t)
	if got := summary(mail); got != want {
		t.Fatalf("the mail is %q, not %q", got, want)
	}
	return mail
}

func TestATaskAndItsQuestionCrossMachinesUnderOneID(t *testing.T) {
	a, b, lead, worker := linked(t)
	if _, err := lead.Send(Draft{To: "worker", Text: "guess"}); err == nil || !strings.Contains(err.Error(), "worker@b") {
		t.Errorf("a bare name: %v", err)
	}
	task := must(lead.Send(Draft{To: "worker@b", Kind: Task, Text: "build"}))[0]
	var states []Progress
	note := func() { states = append(states, must(lead.Message(task.ID)).Progress) }
	note()
	exchange(a, b)
	note()
	if got := worker.expect(t, "task/:build")[0]; got.ID != task.ID || got.From.ID != "lead-1@a" || got.From.Machine != "a" {
		t.Errorf("the task is %+v", got)
	}
	must(worker.Send(Draft{Kind: NeedsAdvisor, Text: "how?"}))
	exchange(a, b)
	note()
	lead.expect(t, "needs_advisor/:how?")
	must(lead.Reply(Selector{}, "so", ""))
	exchange(a, b)
	worker.expect(t, "message/:so")
	must(worker.Reply(Selector{ID: AskPrefix + task.ID}, "done", Completed))
	exchange(a, b)
	lead.expect(t, "result/completed:done")
	for _, s := range []*Session{lead, worker} {
		open := must(s.Outstanding(1))
		if thread := s.found(t, Query{Thread: task.ID}); len(thread) != 4 || open.Asks.Count+open.TasksOwed.Count+open.TasksAwaited.Count > 0 {
			t.Errorf("the thread is %q, and %+v is open", thread, open)
		}
	}
	if !slices.Equal(states, []Progress{Queued, Delivered, Read}) || len(must(a.Waiting())) > 0 {
		t.Errorf("the task was %q", states)
	}
}

func TestMailFromAMachineArrivesOnceAndInOrder(t *testing.T) {
	a, b, lead, worker := linked(t)
	for _, text := range []string{"1", "2", "3"} {
		must(lead.Send(Draft{To: "worker@b", Text: text}))
	}
	all := must(a.Outbox("b", "", 10))
	if early := must(b.Receive("a", must(a.Outbox("b", all[0].ID, 10)))); len(early) > 0 {
		t.Errorf("mail overtook the first: %+v", early)
	}
	all[1].Text = " "
	must(b.Receive("a", all))
	all[1].Text = "2"
	reports := must(b.Receive("a", all))
	worker.expect(t, "message/:1 | message/:3")
	if posing := must(b.Receive("c", all[:1])); posing[0].Progress != Undelivered {
		t.Errorf("another machine's id: %+v", posing)
	}
	must(0, a.Record("c", reports))
	lead.expect(t, "")
	must(0, a.Record("b", slices.Concat(reports, reports, []Report{{ID: all[0].ID, Progress: Undelivered}})))
	if got := lead.expect(t, "notice/refused:Your message"); got[0].ReplyTo != all[1].ID {
		t.Errorf("the refusal is about %s", got[0].ReplyTo)
	}
}

func TestOneMachinesFloodLeavesRoomForAnother(t *testing.T) {
	_, b, _, worker := linked(t)
	letter := func(n int64) []Envelope {
		return []Envelope{{ID: newMessageID(n), From: RemotePeer{Key: "k", ID: "x", Role: Agent}, To: must(b.Local()).Peers[0].Key, Text: "hi"}}
	}
	must(b.Receive("a", letter(1)))
	b.store.mustExec(t, `WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO messages (sent_at, sender, recipient, kind, status, team, reply_to, thread, hops, expects_reply, quiet, open, options, attachments, text)
		SELECT 1, sender, recipient, kind, '', '', '', '', 1, 0, 0, 0, '', '', 'filler' FROM n, messages WHERE seq = 1`, MaxMachineUnread)
	flood, other := must(b.Receive("a", letter(2)))[0], must(b.Receive("c", letter(3)))[0]
	if flood.Progress != Undelivered || other.Progress != Delivered || must(worker.Self()).Unread != MaxMachineUnread+1 {
		t.Errorf("%+v and %+v", flood, other)
	}
}

func TestStallsSuccessionAndCancelsCrossMachines(t *testing.T) {
	a, b, lead, worker := linked(t)
	must(lead.Send(Draft{To: "worker@b", Kind: Task, Text: "build"}))
	exchange(a, b)
	must(0, a.SetReachable(nil))
	answer := must(lead.Ask(t.Context(), Draft{To: "worker@b", Text: "there?"}, time.Millisecond))
	if answer.Ending != TimedOut || !answer.Question.Peer.MachineAbsent {
		t.Errorf("an ask across a partition: %+v", answer)
	}
	must(0, lead.Withdraw())
	task := must(lead.Send(Draft{To: "worker@b", Kind: Task, Text: "test"}))[0]
	exchange(a, b)
	worker.expect(t, "notice/cancelled:Withdrawn. | notice/cancelled:Withdrawn. | task/:test")
	must(0, worker.Blocked(1, "a dialog"))
	exchange(a, b)
	lead.expect(t, "notice/blocked:The receiver")
	worker.Close()
	exchange(a, b)
	lead.expect(t, "notice/gone:The receiver")

	heir := b.join("worker-2", "worker")
	must(0, heir.Inherit("worker"))
	heir.expect(t, "task/:test")
	exchange(a, b)
	must(lead.Cancel(Selector{Party: "worker@b"}, ""))
	exchange(a, b)
	heir.expect(t, "notice/cancelled:Cancelled. N")
	if must(heir.Message(task.ID)).Open {
		t.Error("the task is still open on the receiver's machine")
	}
}

func TestATeamSpansThreeMachines(t *testing.T) {
	a, b, lead, worker := linked(t)
	c := newMachine(t, "c")
	tester := c.join("tester-1", "tester")
	exchange(a, b, c)
	must(lead.JoinTeam(Joining{Name: "core", Create: true, Members: []string{"worker@b"}}))
	exchange(a, b, c)
	must(tester.JoinTeam(Joining{Name: "core@a"}))
	exchange(a, b, c)
	lead.readAll(t)
	must(worker.Send(Draft{To: "@core", Text: "to all"}))
	exchange(a, b, c)
	if here, there := lead.expect(t, "message/:to all")[0], tester.expect(t, "message/:to all")[0]; here.Team != "core" || there.Team != "core@a" {
		t.Errorf("the teams are %q and %q", here.Team, there.Team)
	}
	must(0, worker.LeaveTeam("core"))
	exchange(a, b, c)
	if members := must(tester.Teams(""))[0].Members; len(members) != 2 || members[0].Name != "lead@a" {
		t.Errorf("the members are %+v", members)
	}
}

func TestAMachineThatWasRevokedCancelsWhatHadCrossed(t *testing.T) {
	a, b, lead, worker := linked(t)
	must(lead.Send(Draft{To: "worker@b", Kind: Task, Text: "owed"}))
	must(worker.Send(Draft{To: "lead@a", Kind: Task, Text: "awaited"}))
	exchange(a, b)
	lead.readAll(t)
	worker.readAll(t)
	must(worker.Send(Draft{To: "lead@a", Kind: Task, Text: "waiting"}))
	must(0, b.CancelOpen())
	must(0, b.CancelOpen()) // A relay repeats it if it is killed before it has announced itself.
	const both = "notice/cancelled:Cancelled, b | notice/cancelled:Cancelled, b"
	worker.expect(t, both)
	exchange(a, b) // The other machine has not heard of the revocation.
	lead.expect(t, "task/:waiting | "+both)
	here, there := must(worker.Outstanding(9)), must(lead.Outstanding(9))
	if here.TasksOwed.Count+there.TasksAwaited.Count != 0 || here.TasksAwaited.Count != 1 || there.TasksOwed.Count != 1 {
		t.Errorf("open here: %+v, and there: %+v", here, there)
	}
}

func TestAJobIsToldOnlyOfItsQuestionsRefusal(t *testing.T) {
	a, _, _, _ := linked(t)
	job := must(a.store.Join(Identity{ID: "job-1", Role: Job}))
	defer job.Close()
	note := must(job.Send(Draft{To: "worker@b", Text: "a note"}))[0]
	question := must(job.Send(Draft{To: "worker@b", Kind: NeedsAdvisor, Text: "how?"}))[0]
	must(0, a.Record("b", []Report{{note.ID, Undelivered, "no room"}, {question.ID, Undelivered, "no room"}}))
	if got := job.readAll(t); len(got) != 1 || got[0].Status != Refused || got[0].ReplyTo != question.ID {
		t.Errorf("%+v", got)
	}
}

func TestForgettingAMachineEndsWhatWaitsForIt(t *testing.T) {
	a, b, lead, _ := linked(t)
	must(lead.JoinTeam(Joining{Name: "core", Create: true, Members: []string{"worker@b"}}))
	must(lead.Send(Draft{To: "worker@b", Kind: Task, Text: "arrived"}))
	exchange(a, b)
	must(lead.Send(Draft{To: "worker@b", Kind: Task, Text: "waiting"}))
	must(0, a.Forget("b"))
	lead.expect(t, "notice/refused:Your task wa | notice/cancelled:Cancelled: t")
	if len(must(a.Waiting()))+must(lead.Outstanding(1)).TasksAwaited.Count > 0 || len(must(lead.Teams(""))[0].Members) != 1 {
		t.Error("something still waits for the machine")
	}
}
