package mail_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
)

// realHosts each open a never-prompted session of a real host, with its id and a peer that writes to it.
var realHosts = map[string]func(*testing.T) (w *rig.World, sender *peer, session *rig.Session, id string){"grok": restingGrok, "claude": restingClaude}

func restingGrok(t *testing.T) (*rig.World, *peer, *rig.Session, string) {
	t.Helper()
	w := grokWorld(t)
	w.Leader()
	sender, session := join(w, "sender"), w.Grok("--leader")
	return w, sender, session, sender.sees("grok-"+session.ID, resting(presence.Leader)).ID
}

func restingClaude(t *testing.T) (*rig.World, *peer, *rig.Session, string) {
	t.Helper()
	w := claudeWorld(t)
	w.Setup()
	sender, session := join(w, "sender"), w.Claude()
	return w, sender, session, sender.sees("claude-"+session.ID, resting(presence.Monitor)).ID
}

func resting(route presence.Route) func(tools.Session) bool {
	return func(s tools.Session) bool { return s.Route == route && s.Activity == presence.Idle }
}

func activity(want string) func(tools.Session) bool {
	return func(s tools.Session) bool { return s.Activity == want }
}

// afterReading is a model that reads its mail on a notice, and then gives these replies.
func afterReading(replies ...model.Reply) model.Script {
	next := model.Steps(replies...)
	return func(r *model.Request) model.Reply {
		if r.Has(notice) {
			return model.Intercom("intercom_pending", args{"mark_read": true})
		}
		return next(r)
	}
}

func (p *peer) askFor(t *testing.T, to, question string) tools.Asked {
	t.Helper()
	return asked(t, p.Start("intercom_ask", args{"to": to, "message": question, "timeout_ms": 60_000}))
}

// isTold waits for the next mail, which must be one notice with this status and text.
func (p *peer) isTold(t *testing.T, status intercom.Status, text string) {
	t.Helper()
	if mail := p.awaitMail(); len(mail) != 1 || mail[0].Status != status || !strings.Contains(mail[0].Text, text) {
		t.Fatalf("wanted %s with %q, got %+v", status, text, mail)
	}
}

// allowOnce answers the permission dialog on the screen. In Grok, Enter would approve everything for good.
func allowOnce(terminal *rig.Terminal) {
	if choice := regexp.MustCompile(`(\d) \(.\) Yes, proceed`).FindStringSubmatch(terminal.Screen()); choice != nil {
		terminal.Press(choice[1])
	} else {
		terminal.Press("Enter")
	}
}

func TestAnAskCostsTwoRequestsAndTaskStatusNeedsNoApproval(t *testing.T) {
	t.Parallel()
	for name, open := range realHosts {
		t.Run(name, func(t *testing.T) {
			w, sender, session, id := open(t)
			session.Script(model.MailReader("8080"))
			for round := 1; round <= 2; round++ {
				answer := sender.askFor(t, id, "Which port?")
				if !answer.OK || answer.Reply.Content.Text != "8080" || answer.Reply.Content.Status != intercom.ClosingText {
					t.Fatalf("%+v", answer)
				}
				sender.sees(id, activity(presence.Idle))
				if requests := w.Model.Requests(session.Owns); len(requests) != 2*round {
					t.Fatalf("%d asks took %d requests", round, len(requests))
				}
			}

			session.Script(model.Steps(model.Intercom("task_status", args{})))
			session.Say("how are the jobs?")
			if result := session.Await(model.After("task_status")).Result(); !strings.Contains(result, "job") {
				t.Errorf("it got %s", result)
			}
		})
	}
}

func TestClosingTextOfATypedTurnIsNoAnswer(t *testing.T) {
	t.Parallel()
	for name, open := range realHosts {
		t.Run(name, func(t *testing.T) {
			_, sender, session, id := open(t)
			sent := make(chan struct{})
			read := afterReading(model.Say("for my user"), model.Say("still for my user"))
			session.Script(func(r *model.Request) model.Reply {
				if r.Has("a private matter") {
					<-sent
					return model.Intercom("intercom_pending", args{"mark_read": true})
				}
				return read(r)
			})
			session.Say("a private matter")
			sender.sees(id, activity(presence.Busy))
			ask := sender.Start("intercom_ask", args{"to": id, "message": "Which port?", "timeout_ms": 60_000})
			sender.sees(id, func(s tools.Session) bool { return s.Unread == 1 })
			close(sent)
			if result := asked(t, ask); result.OK || result.Ended != intercom.PeerIdle {
				t.Errorf("%+v", result)
			}
		})
	}
}

func TestSenderIsToldOfADialogAFailureAndAnIdleReceiver(t *testing.T) {
	t.Parallel()
	for name, open := range realHosts {
		t.Run(name, func(t *testing.T) {
			w, sender, session, id := open(t)
			w.Write("old", "")
			session.Script(afterReading(model.Shell("rm old; until [ -e go-on ]; do sleep 0.1; done")))
			call[tools.Sent](sender, "send", args{"to": id, "kind": "task", "message": "clean up"})
			sender.isTold(t, intercom.Blocked, "a permission dialog")
			if doctor := w.Try("", host.Product, "doctor").Stdout; !strings.Contains(strings.Join(strings.Fields(doctor), " "), "blocked at a permission dialog") {
				t.Errorf("doctor said:\n%s", doctor)
			}
			allowOnce(session.Terminal)
			sender.sees(id, activity(presence.Busy)) // The command still runs, and no hook has reported the answer.
			session.Script(func(*model.Request) model.Reply { return model.Fail(http.StatusBadRequest, "out of words") })
			w.Write("go-on", "")
			sender.isTold(t, intercom.Failed, "out of words")

			session.Script(afterReading(model.Say("I would rather not"), model.Say("I would rather not")))
			sender.send(id, "try again")
			sender.isTold(t, intercom.Idle, "I would rather not")
		})
	}
}

func TestABlockedSessionGetsOneNoticeAndAnAskReturnsAtOnce(t *testing.T) {
	t.Parallel()
	for name, open := range realHosts {
		t.Run(name, func(t *testing.T) {
			w, sender, session, id := open(t)
			options := []args{{"label": "red", "description": "red"}, {"label": "blue", "description": "blue"}}
			question := args{"questions": []args{{"question": "Which colour?", "header": "Colour", "multiSelect": false, "options": options}}}
			tool := "AskUserQuestion"
			if strings.HasPrefix(id, "grok") {
				tool = "ask_user_question"
			}
			session.Script(afterReading(model.Call(tool, question)))
			session.Say("ask me")
			if listed := sender.sees(id, activity(presence.Blocked)); listed.Blocked != host.QuestionDialog {
				t.Errorf("%+v", listed)
			}
			if result := sender.askFor(t, id, "there?"); result.Ended != intercom.PeerBlocked {
				t.Errorf("%+v", result)
			}
			for range 2 {
				time.Sleep(2200 * time.Millisecond) // Each is a burst of its own.
				sender.send(id, "more")
			}
			session.Press("Enter")
			if notices := strings.Count(session.Await(model.After("intercom_pending")).Text(), notice); notices != 1 {
				t.Errorf("there were %d notices:\n%s", notices, w.Await(model.Saw(notice)).NewText())
			}
		})
	}
}

func TestACompactedSessionIsRemindedOfWhatItOwes(t *testing.T) {
	t.Parallel()
	for name, open := range realHosts {
		t.Run(name, func(t *testing.T) {
			w, sender, session, id := open(t)
			const reminder = "you still owe intercom_reply to 0 ask(s) and 1 task(s)"
			session.Script(afterReading())
			call[tools.Sent](sender, "send", args{"to": id, "kind": "task", "message": "a peer's words"})
			sender.isTold(t, intercom.Idle, "")
			session.Say("/compact")
			w.Until("the compaction", func() bool {
				return regexp.MustCompile(`(?i)compacted|compaction completed`).MatchString(session.Screen())
			})
			session.Script(model.Steps())
			session.Say("carry on")
			if request := session.Await(model.Saw(reminder)); request.Has("a peer's words") {
				t.Error("the reminder holds a peer's words")
			}
			if strings.HasPrefix(id, "claude") {
				sender.sees(id, activity(presence.Idle))
				session.Say("/clear")
				sender.w.Until("the new conversation", func() bool { return call[tools.Listing](sender, "list", args{}).Sessions[0].ID != id })
				session.Say("start afresh")
				w.Await(model.Saw("start afresh"), model.Saw(reminder))
			}
		})
	}
}

func TestLeadIsToldOfABlockedAndAKilledWorkerAndBothTasksGetDone(t *testing.T) {
	w := claudeWorld(t)
	w.InstallGrok()
	w.Setup()
	w.Write("old", "")
	watcher := join(w, "watcher")
	named := func(name string) (found tools.Session) {
		w.Until(name+" to be ready", func() bool {
			return slices.ContainsFunc(call[tools.Listing](watcher, "list", args{}).Sessions, func(s tools.Session) bool {
				found = s
				return s.Name == name && s.Route != ""
			})
		})
		return found
	}
	finish := model.Intercom("intercom_reply", args{"status": "completed", "message": "finished"})
	lead, first := w.Claude(), w.Claude("--name", "w1")
	w.Terminal(host.Product, "grok", "--name", "w2")
	named("w1")
	doomed := strings.TrimPrefix(named("w2").ID, "grok-")
	first.Script(afterReading(model.Shell("rm old"), finish))
	w.Model.ScriptFor(doomed, afterReading(model.Reply{Text: "thinking", Delay: time.Hour}))
	lead.Script(afterReading(
		model.Intercom("intercom_send", args{"to": "w1", "kind": "task", "message": "remove the old file"}),
		model.Intercom("intercom_send", args{"to": "w2", "kind": "task", "message": "write the report"})))
	leadReads := func(name string, status intercom.Status) {
		t.Helper()
		lead.Await(model.After("intercom_pending"), func(r *model.Request) bool {
			var mail tools.Pending
			return r.Decode(&mail) == nil && slices.ContainsFunc(mail.Unread, func(e tools.Entry) bool { return e.From.Name == name && e.Status == status })
		})
	}
	watcher.sees("claude-"+lead.ID, resting(presence.Monitor))
	lead.Say("hand out the work")

	leadReads("w1", intercom.Blocked)
	w.Await(model.Saw("write the report"), func(r *model.Request) bool { return r.Session == doomed })
	for _, pid := range w.Pids("--session-id " + doomed) {
		kill(w, pid)
	}
	leadReads("w2", intercom.Gone)

	w.Model.Script(afterReading(finish))
	w.Terminal(host.Product, "grok", "--name", "w2")
	leadReads("w2", intercom.Completed)
	allowOnce(first.Terminal)
	leadReads("w1", intercom.Completed)
	if w.Exists("old") {
		t.Error("the first task was not done")
	}
}
