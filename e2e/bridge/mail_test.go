package broker_test

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"agent-intercom/e2e/rig"
	"agent-intercom/intercom"
	"agent-intercom/intercom/broker/brokertest"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

func TestMailCrossesWithAttachments(t *testing.T) {
	_, _, theirs, ours := network(t, options{})
	attachments := []brokertest.Attachment{{Type: "snippet", Name: "a.go", Content: "package a", Language: "go"}}
	sent := call[tools.Sent](ours, "send", args{"to": "PI", "message": "<out>", "attachments": attachments})
	expect.Equal(t, "the delivery", sent.Delivery, "broker")
	expect.Equal(t, "their mail", theirs.Mail(1)[0].Content, content{Text: "<out>", Attachments: attachments})
	ours.reaches(sent.MessageID, intercom.Delivered)

	theirs.Send("name-of-ours", message{ID: "m1", Content: content{Text: "in", Attachments: attachments, Team: "alpha"}})
	got := ours.read()[0]
	expect.Equal(t, "the sender", got.From, tools.Party{ID: "pi-1", Name: "Pi", Origin: "broker"})
	expect.Equal(t, "our mail", got.Body, tools.Body{Kind: intercom.Plain, Team: "alpha", Text: "in",
		Attachments: []tools.Attachment{{Attachment: intercom.Attachment(attachments[0])}}})
	call[tools.Sent](ours, "reply", args{"contextId": got.ContextID, "message": "noted"})
	reply := theirs.Mail(2)[1]
	expect.Equal(t, "a reply to what was no ask", reply, message{ID: reply.ID, Timestamp: reply.Timestamp, Content: content{Text: "noted", Team: "alpha"}})
}

func TestTheirMailWakesUs(t *testing.T) {
	w, _, theirs, _ := network(t, options{})
	monitor := w.Command(host.WakeProgram, "monitor", "ours")
	out, err := monitor.StdoutPipe()
	w.Check(err)
	w.Check(monitor.Start())
	theirs.Send("ours", brokertest.Text("m1", "wake up"))
	if line, _ := bufio.NewReader(out).ReadString('\n'); !strings.Contains(line, "intercom_pending") {
		t.Errorf("the monitor said %q", line)
	}
	w.Check(monitor.Process.Kill())
	_ = monitor.Wait() // It reports the kill.
}

func TestTheirMailSurvivesAKillAndIsNeverDoubled(t *testing.T) {
	w, broker, theirs, ours := network(t, options{})
	expect.Equal(t, "the first copy", theirs.Send("ours", brokertest.Text("m1", "once")), "")
	ours.Kill()
	broker.Kill()

	broker = startBroker(t, w, options{})
	theirs, ours = broker.Join("pi-1", "Pi", ""), serve(t, w, "ours")
	ours.brokerIs("connected")
	expect.Equal(t, "other text under that id", theirs.Send("ours", brokertest.Text("m1", "changed")), "CONFLICTING_MESSAGE_ID")
	expect.Equal(t, "the second copy", theirs.Send("ours", brokertest.Text("m1", "once")), "")
	expect.Equal(t, "another peer's use of the id", broker.Join("pi-2", "", "").Send("ours", brokertest.Text("m1", "once")), "")
	var senders []string
	for _, m := range ours.read() {
		senders = append(senders, m.From.ID+": "+m.Text)
	}
	expect.Equal(t, "our mail", senders, []string{"pi-1: once", "pi-2: once"})
}

func TestAsksCrossBothWays(t *testing.T) {
	w, _, theirs, ours := network(t, options{})
	ask := ours.Start("intercom_ask", args{"to": "pi", "message": "which?", "timeout_ms": 90_000})
	question := theirs.Mail(1)[0]
	expect.Equal(t, "it is an ask", question.ExpectsReply, true)
	theirs.Send("ours", message{ID: "a1", ReplyTo: question.ID, Content: content{Text: "this one"}})
	answer := asked(w, ask)
	if answer.Ended != intercom.Answered || answer.Reply.Content.Text != "this one" || answer.Reply.ReplyTo != answer.MessageID {
		t.Errorf("the ask ended as %+v", answer)
	}

	theirs.Send("ours", message{ID: "q1", ExpectsReply: true, Content: content{Text: "why?", Team: "alpha"}})
	call[tools.Sent](ours, "reply", args{"askId": ours.read()[0].AskID, "message": "because"})
	reply := theirs.Mail(2)[1]
	expect.Equal(t, "our reply", reply, message{ID: reply.ID, Timestamp: reply.Timestamp, ReplyTo: "q1", Content: content{Text: "because", Team: "alpha"}})
}

func TestALateReplyArrivesAsAPlainMessage(t *testing.T) {
	_, broker, theirs, ours := network(t, options{})
	theirs.Send("ours", message{ID: "q1", ExpectsReply: true, Content: content{Text: "why?"}})
	broker.ExpireAsks()
	theirs.Send("ours", brokertest.Text("m1", "sent after the notice of expiry"))
	sent := call[tools.Sent](ours, "reply", args{"askId": ours.read()[0].AskID, "message": "because"})
	expect.Equal(t, "the cause", ours.reaches(sent.MessageID, intercom.Delivered).Cause, "")
	reply := theirs.Mail(1)[0]
	expect.Equal(t, "our reply", [2]string{reply.ReplyTo, reply.Content.Text}, [2]string{"", "[Reply to your earlier question]\nbecause"})
}

func TestAsksThatTheBrokerWouldNotAllowStillCross(t *testing.T) {
	w, _, theirs, ours := network(t, options{})
	first := asked(w, ours.Start("intercom_ask", args{"to": "pi", "message": "first?", "timeout_ms": 1}))
	second := ours.Start("intercom_ask", args{"to": "pi", "message": "second?", "timeout_ms": 90_000})
	mail := theirs.Mail(2)
	expect.Equal(t, "their mail", texts(mail), []string{"first?", "[Question: answer with a message]\nsecond?"})

	expect.Equal(t, "their ask while ours is open", theirs.Send("ours", message{ID: "q1", ExpectsReply: true, Content: content{Text: "and you?"}}), "")
	expect.Equal(t, "the waiting ask", asked(w, second).Question.Text, "and you?")
	theirs.Send("ours", message{ID: "a1", ReplyTo: mail[0].ID, Content: content{Text: "late"}})
	expect.Equal(t, "the late answer", ours.read()[0].ReplyTo, first.MessageID)

	third := ours.Start("intercom_ask", args{"to": "pi", "message": "mutual?", "timeout_ms": 90_000})
	theirs.Mail(3)
	theirs.Send("ours", brokertest.Text("m1", "yes"))
	expect.Equal(t, "the answer to an ask of an asker", asked(w, third).Reply.Content.Text, "yes")
}

func TestAnAskerHearsThatTheirPeerLeft(t *testing.T) {
	w, _, theirs, ours := network(t, options{})
	ask := ours.Start("intercom_ask", args{"to": "pi", "message": "there?", "timeout_ms": 90_000})
	theirs.Mail(1)
	theirs.Leave()
	expect.Equal(t, "the ending", asked(w, ask).Ended, intercom.Offline)
}

func TestKindsCrossAsText(t *testing.T) {
	_, _, theirs, ours := network(t, options{})
	task := call[tools.Sent](ours, "send", args{"to": "pi", "message": "port it", "kind": "task"})
	call[tools.Sent](ours, "send", args{"to": "pi", "message": "which?", "kind": "needs_advisor", "options": []string{"red", "blue"}})
	call[tools.Sent](ours, "send", args{"to": "pi", "message": "done", "kind": "result"})
	expect.Equal(t, "their mail", texts(theirs.Mail(3)),
		[]string{"[Task: reply when it is done]\nport it", "[Needs advice]\nwhich?\nOption 1: red\nOption 2: blue", "[Result]\ndone"})
	if awaited := call[tools.Status](ours, "status", args{}).Awaited; len(awaited) > 0 || !strings.Contains(task.Note, "not tracked") {
		t.Errorf("a task that can never end is awaited: %+v, %q", awaited, task.Note)
	}
}

func TestTeamTags(t *testing.T) {
	w, _, theirs, ours := network(t, options{})
	const file = `{"version":1,"teams":[{"name":"alpha","scopeId":"0","managerSessionId":"pi-1","createdAt":1,"memberSessionIds":["pi-1","ours"],"work":"port"}]}`
	w.Write(brokerDir+"/named-teams.json", file)
	roster := call[tools.Teams](ours, "team", args{}).Teams[0]
	expect.Equal(t, "their team", fmt.Sprint(roster.Name, roster.Manager, len(roster.Members)), "alpha{pi-1 true} 2")
	ours.refused("join", args{"name": "alpha"}, "its manager")
	ours.refused("send", args{"to": "pi", "message": "no", "team": "gamma"}, "not both in team")

	call[tools.Sent](ours, "send", args{"to": "pi", "message": "tagged", "team": "alpha"})
	ours.send("@alpha", "to all of theirs")
	call[tools.Joined](ours, "join", args{"name": "beta", "create": true, "members": []string{"pi"}})
	ours.send("@beta", "to all of ours")
	ours.send("pi", "no tag was asked for")
	var tags []string
	for _, m := range theirs.Mail(5) {
		tags = append(tags, m.Content.Team)
	}
	expect.Equal(t, "the tags", tags, []string{"alpha", "alpha", "beta", "beta", ""})
	expect.Equal(t, "their file", w.Read(brokerDir+"/named-teams.json"), file)

	w.Write(brokerDir+"/named-teams.json", "{damaged")
	expect.Equal(t, "our teams beside a damaged file", len(call[tools.Teams](ours, "team", args{}).Teams), 1)
}

func TestABrokerWithoutTeamsGetsTheTagAsText(t *testing.T) {
	_, _, theirs, ours := network(t, options{NoTeams: true})
	call[tools.Joined](ours, "join", args{"name": "beta", "create": true, "members": []string{"pi"}})
	ours.send("@beta", "hello")
	expect.Equal(t, "their mail", theirs.Mail(2)[1].Content, content{Text: "[Team: beta]\nhello"})
}

func TestWhatIsTooLargeForThemIsRefused(t *testing.T) {
	_, _, theirs, ours := network(t, options{})
	attach := func(size int) args {
		return args{"to": "pi", "message": "two files", "attachments": []brokertest.Attachment{
			{Type: "file", Name: "a", Content: strings.Repeat("a", 512<<10)}, {Type: "file", Name: "b", Content: strings.Repeat("b", size)}}}
	}
	longest := strings.Repeat("x", intercom.MaxText)
	ours.refused("send", attach(500<<10), "the limit on a message")
	ours.refused("send", args{"to": "pi", "message": longest, "kind": "task"}, "the limit on a text")
	ours.refused("send", args{"to": "pi", "message": "m", "attachments": []brokertest.Attachment{{Type: "file", Name: strings.Repeat("😀", 200), Content: "c"}}}, "attachment's name")
	expect.Equal(t, "what was stored", len(call[tools.History](ours, "history", args{}).Messages), 0)

	// Together these cost more than the broker's burst.
	call[tools.Sent](ours, "send", attach(490<<10))
	call[tools.Sent](ours, "send", attach(490<<10))
	ours.send("pi", longest)
	expect.Equal(t, "the longest text", len(theirs.Mail(3)[2].Content.Text), len(longest))
}

// The fake fails the test if the sender, or the recipient by acknowledging, goes over the rate.
func TestABurstIsPacedAndArrivesOnce(t *testing.T) {
	w, _, theirs, ours := network(t, options{})
	second := serve(t, w, "second")
	second.brokerIs("connected")
	want := map[string][]string{}
	var calls []*rig.Pending
	for id, from := range map[string]*server{"ours": ours, "second": second} {
		for i := range map[string]int{"ours": 600, "second": 200}[id] {
			want[id] = append(want[id], fmt.Sprint(i))
			calls = append(calls, from.Start("intercom_send", args{"to": "pi", "message": fmt.Sprint(i)}))
		}
	}
	for _, pending := range calls {
		pending.Into(nil)
	}
	theirs.Mail(800)
	for _, from := range []*server{ours, second} {
		from.reaches(from.send("pi", "end").MessageID, intercom.Delivered)
	}
	got := map[string][]string{}
	for _, f := range theirs.Frames("message") {
		if text := f.Message.Content.Text; text != "end" {
			got[f.From.ID] = append(got[f.From.ID], text)
		}
	}
	expect.Equal(t, "their mail", got, want)
}

func TestOurAcknowledgementsArePaced(t *testing.T) {
	w, broker, _, ours := network(t, options{})
	broker.With("ours", func(c *brokertest.Conn) {
		for i := range 600 {
			c.Send(frame{Type: "message", DeliveryID: fmt.Sprint("x", i), From: &brokertest.Session{ID: "pi-1"}, Message: new(brokertest.Text(fmt.Sprint(i), "flood"))})
		}
	})
	w.Until("all are stored", func() bool { return call[tools.Status](ours, "status", args{}).Unread == 600 })
}

func TestMailSentJustBeforeTheEndStillLeaves(t *testing.T) {
	w, broker, _, _ := network(t, options{})
	// A server waits only two seconds, which a busy disk can use up. One that did not wait would fail every try.
	try := 0
	w.Until("the mail to leave with its server", func() bool {
		try++
		to := fmt.Sprint("slow-", try)
		theirs, ours := broker.Join(to, "", ""), serve(t, w, fmt.Sprint("brief-", try))
		ours.sees(to, true)
		theirs.Paused.Store(true)
		ours.send(to, "first")
		ours.send(to, "behind it")
		theirs.Mail(1)
		theirs.Paused.Store(false)
		time.AfterFunc(100*time.Millisecond, func() { // A server that did not wait would have gone by now.
			theirs.Write(frame{Type: "message_received", DeliveryID: theirs.Frames("message")[0].DeliveryID})
		})
		ours.Close()
		return slices.Equal(texts(theirs.Mail(1)), []string{"first", "behind it"})
	})
}

func TestAConversationWithThemStopsAtTheHopLimit(t *testing.T) {
	w, _, theirs, _ := network(t, options{})
	ours := serve(t, w.With("AGENT_INTERCOM_MAX_HOPS=4"), "brief")
	ours.brokerIs("connected")
	var told []bool
	for i := range 3 {
		theirs.Send("brief", brokertest.Text(fmt.Sprint(i), "thanks"))
		ours.read()
		sent := ours.send("pi", "thank you")
		ours.reaches(sent.MessageID, intercom.Delivered)
		told = append(told, strings.Contains(sent.Note, "past 4 hops"))
	}
	expect.Equal(t, "the sender was told to stop", told, []bool{false, false, true})
}

func TestShellCommandsWriteToThemWithNoSessionOpen(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	theirs := startBroker(t, w, options{}).Join("pi-1", "Pi", "")
	w.Until("a command to see their peer", func() bool { return strings.Contains(w.Run(host.Product, "list"), "pi-1") })
	var answer strings.Builder
	ask := w.Command(host.Product, "ask", "--timeout", "10m", "pi", "which?")
	ask.Stdout = &answer
	w.Check(ask.Start())
	question := theirs.Mail(1)[0]
	w.Run(host.Product, "send", "pi", "while the address is connected")
	theirs.Mail(2)
	theirs.Send("shell-tester", message{ID: "a1", ReplyTo: question.ID, Content: content{Text: "this one"}})
	w.Check(ask.Wait())
	expect.Equal(t, "the answer", answer.String(), "this one\n")
	w.Run(host.Product, "send", "pi", "by itself")
	expect.Equal(t, "their mail", texts(theirs.Mail(3)), []string{"which?", "while the address is connected", "by itself"})
}
