package machines_test

import (
	"strings"
	"testing"

	"agent-intercom/e2e/fleet"
	"agent-intercom/intercom"
	"agent-intercom/intercom/nats/register"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
	"agent-intercom/internal/lock"
)

// acquainted has a session on each machine, which see each other.
func acquainted(t *testing.T) (lead, worker peer, desk, laptop *fleet.Machine) {
	t.Helper()
	_, desk, laptop = pair(t)
	lead, worker = join(desk, "lead"), join(laptop, "worker")
	lead.sees("worker@laptop", true)
	worker.sees("lead@desk", true)
	return lead, worker, desk, laptop
}

func TestARemotePeerIsListedAndNeverGuessed(t *testing.T) {
	lead, worker, desk, _ := acquainted(t)
	call[struct{}](worker, "set_summary", args{"summary": "porting the parser"})
	desk.Until("the summary", func() bool { return lead.sees("worker@laptop", true).Status == "porting the parser" })
	listed := lead.sees("worker@laptop", true)
	if listed.Machine != "laptop" || listed.Origin != "nats" || listed.TrustedLocal {
		t.Errorf("%+v", listed)
	}
	expect.Has(t, desk.Run(host.Product, "list"), "worker@laptop")
	top := desk.Terminal(host.Product, "top")
	top.See("worker@laptop")

	for _, bare := range []string{"worker", "work", "worker@", "worker@lap", "worker@desk"} {
		refusal := lead.Try("intercom_send", args{"to": bare, "message": "for whom?"})
		if !refusal.IsError {
			t.Errorf("%q went to %s", bare, refusal.Text)
		}
	}
	namesake := join(desk, "worker")
	lead.send("worker", "near")
	lead.send("Worker@Laptop", "far")
	lead.send("worker@desk", "near, by its full name")
	expect.Equal(t, "the local worker's mail", texts(namesake.awaitMail(2)), []string{"near", "near, by its full name"})
	expect.Equal(t, "the remote worker's mail", texts(worker.awaitMail(1)), []string{"far"})

	worker.Kill()
	lead.sees("worker@laptop", false)
}

func TestHistoryFollowsAMessageUntilItIsRead(t *testing.T) {
	lead, worker, desk, laptop := acquainted(t)
	desk.Cable.Cut()
	laptop.Cable.Cut()
	id := lead.send("worker@laptop", "step by step").MessageID
	lead.awaitState(id, intercom.Queued)
	desk.Cable.Mend()
	lead.awaitState(id, intercom.Sent)
	laptop.Cable.Mend()
	lead.awaitState(id, intercom.Delivered)
	got := worker.awaitMail(1)[0]
	lead.awaitState(id, intercom.Read)
	expect.Equal(t, "sender", got.From, view.Party{ID: "lead@desk", Name: "lead@desk", Origin: "nats"})
	expect.Equal(t, "id", intercom.BareID(got.ContextID), id)
}

func TestATaskIsAdvisedAndEnds(t *testing.T) {
	lead, worker, _, _ := acquainted(t)
	task := call[view.Sent](lead, "send", args{"to": "worker@laptop", "kind": "task", "message": "add a cache"}).MessageID
	worker.awaitMail(1)
	ask := worker.Start("intercom_ask", args{"kind": "needs_advisor", "message": "which eviction?", "options": []string{"lru", "fifo"}})
	question := lead.awaitMail(1)[0]
	expect.Equal(t, "options", question.Options, []string{"lru", "fifo"})
	expect.Equal(t, "thread", question.Thread, task)
	call[view.Sent](lead, "reply", args{"message": "lru"})
	var advice view.Asked
	ask.Into(&advice)
	expect.Equal(t, "advice", advice.Reply.Content.Text, "lru")

	call[view.Sent](worker, "reply", args{"status": "completed", "message": "done"})
	result := lead.awaitMail(1)[0]
	if result.Kind != intercom.Result || result.Status != intercom.Completed || result.ReplyTo != task {
		t.Errorf("%+v", result)
	}
	for _, p := range []peer{lead, worker} {
		open := call[view.Pending](p, "pending", args{})
		expect.Equal(t, "open items", len(open.Asks)+len(open.Owed)+len(open.Awaited), 0)
		expect.Equal(t, "the thread's length", len(call[view.History](p, "history", args{"thread": task}).Messages), 4)
	}
}

func TestCancelsAndStallNoticesCross(t *testing.T) {
	lead, worker, _, _ := acquainted(t)
	first := call[view.Sent](lead, "send", args{"to": "worker@laptop", "kind": "task", "message": "first"}).MessageID
	worker.awaitMail(1)
	call[view.Sent](lead, "reply", args{"contextId": first, "status": "cancelled", "message": "no longer needed"})
	expect.Equal(t, "status", worker.awaitMail(1)[0].Status, intercom.Cancelled)
	expect.Equal(t, "tasks owed", len(call[view.Pending](worker, "pending", args{}).Owed), 0)

	second := call[view.Sent](lead, "send", args{"to": "worker@laptop", "kind": "task", "message": "second"}).MessageID
	worker.awaitMail(1)
	worker.Kill() // It was that machine's last session, so only the relay can tell.
	if notice := lead.awaitMail(1)[0]; notice.Status != intercom.Gone || notice.ReplyTo != second {
		t.Errorf("%+v", notice)
	}
}

func TestATeamSpansMachines(t *testing.T) {
	t.Parallel()
	hub := fleet.StartHub(t)
	lead, worker, reviewer := join(hub.Machine("desk"), "lead"), join(hub.Machine("laptop"), "worker"), join(hub.Machine("cloud"), "reviewer")
	lead.sees("worker@laptop", true)
	call[struct{}](lead, "join", args{"name": "parser", "create": true, "members": []string{"worker@laptop"}})
	reviewer.w.Until("the team to be known", func() bool { return !reviewer.Try("intercom_join", args{"name": "parser@desk"}).IsError })
	worker.w.Until("the third member", func() bool {
		return strings.Contains(worker.Try("intercom_team", args{}).Text, "reviewer@cloud")
	})
	worker.send("@parser", "ready for review")
	for p, team := range map[peer]string{lead: "parser", reviewer: "parser@desk"} {
		for found := false; !found; {
			for _, entry := range p.awaitMail(1) {
				found = found || entry.Text == "ready for review" && entry.Team == team
			}
		}
	}
}

func TestTheLargestMessageCrosses(t *testing.T) {
	lead, _, _, laptop := acquainted(t)
	shell[view.Pending](laptop.World, "inbox", "--as", "reader")
	lead.sees("reader@laptop", false)
	// A < would grow sixfold if anything on the way escaped it.
	text, file := strings.Repeat("<", intercom.MaxText), strings.Repeat("é", intercom.MaxAttachment/2)
	rest := strings.Repeat("x", intercom.MaxMessage-len(text)-len(file)-400)
	for range 3 {
		call[view.Sent](lead, "send", args{"to": "reader@laptop", "message": text, "attachments": []intercom.Attachment{
			{Type: "file", Name: "a", Content: file}, {Type: "snippet", Name: "b", Content: rest}}})
	}
	for count := 0; count < 3; {
		for _, got := range shell[view.Pending](laptop.World, "inbox", "--as", "reader", "--wait", "60s").Unread {
			if count++; got.Text != text || len(got.Attachments) != 2 || got.Attachments[0].Content != file || got.Attachments[1].Content != rest {
				t.Errorf("message %d has changed on its way", count)
			}
		}
	}
}

func TestTheHopLimitEndsALoopBetweenMachines(t *testing.T) {
	_, desk, laptop := pair(t)
	desk.World, laptop.World = desk.With("AGENT_INTERCOM_MAX_HOPS=4"), laptop.With("AGENT_INTERCOM_MAX_HOPS=4")
	peers, names := []peer{join(desk, "ping"), join(laptop, "pong")}, []string{"pong@laptop", "ping@desk"}
	peers[0].sees(names[0], true)
	for hop := range 4 {
		if note := peers[hop%2].send(names[hop%2], "again").Note; strings.Contains(note, "hops") {
			t.Fatalf("hop %d: %s", hop+1, note)
		}
		peers[1-hop%2].awaitMail(1)
	}
	sent := peers[0].send(names[0], "again")
	expect.Has(t, sent.Note, "past 4 hops")
	peers[0].awaitState(sent.MessageID, intercom.Delivered)
	// The receiving relay was started without the variable, so it is the sender's limit that keeps the message quiet.
	var mark struct{ Unread, Latest int }
	laptop.Check(decode(laptop.Run("sh", "-c", "cat "+fleet.StateDir(laptop.World)+"/peers/pong.*/mark.json"), &mark))
	expect.Equal(t, "unread, and the latest that wakes", []int{mark.Unread, mark.Latest}, []int{1, 0})
}

// No session is open here, so each command starts the relay itself and finds what has come meanwhile.
func TestShellAddressesOnMachinesWithoutSessions(t *testing.T) {
	hub, desk, laptop := pair(t)
	shell[view.Pending](laptop.World, "inbox", "--as", "ci")
	desk.Until("the address", func() bool { return strings.Contains(desk.Run(host.Product, "list", "--all"), "ci@laptop") })
	for _, m := range []*fleet.Machine{desk, laptop} {
		hub.Until(m.Name+" to be absent", func() bool { return !lock.Held(register.In(fleet.StateDir(hub.World)).Connected(m.Name)) })
		m.Until("the relay to end by itself", func() bool { return len(m.Relays()) == 0 })
	}
	desk.Until("link to name no machine", func() bool { return len(shell[struct{ Online []string }](desk.World, "link").Online) == 0 })

	sent := shell[view.Sent](desk.World, "send", "--as", "me", "--kind", "task", "ci@laptop", "run the suite")
	expect.Has(t, sent.Note, "waiting for the machine laptop")
	desk.Until("the hub to have it", func() bool {
		return shell[view.History](desk.World, "history", "--as", "me").Messages[0].State == intercom.Sent
	})
	desk.KillRelay()

	expect.Equal(t, "mail", texts(shell[view.Pending](laptop.World, "inbox", "--as", "ci", "--wait", "60s").Unread), []string{"run the suite"})
	laptop.Run(host.Product, "reply", "--as", "ci", "--status", "completed", sent.MessageID, "green")
	expect.Equal(t, "result", texts(shell[view.Pending](desk.World, "inbox", "--as", "me", "--wait", "60s").Unread), []string{"green"})
}
