package intercom

import (
	"os"
	"strings"
	"testing"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/grok"
)

// now is a time that is later than all that has happened, and earlier than all that will.
func now() int64 {
	time.Sleep(2 * time.Millisecond)
	defer time.Sleep(2 * time.Millisecond)
	return time.Now().UnixMilli()
}

// playTurn plays a turn, and reports its end twice, as a server may.
func (s *Session) playTurn(end TurnEnd, act func()) {
	end.Began = now()
	act()
	end.Ended = now()
	for range 2 {
		must(0, s.TurnEnded(end))
	}
}

func TestASenderIsToldOnceOfEachStall(t *testing.T) {
	_, s := sessions(t, "lead", "worker")
	lead, worker := s[0], s[1]
	first := must(lead.Send(Draft{To: "worker", Kind: Task, Text: "one"}))[0]
	task := must(lead.Send(Draft{To: "worker", Kind: Task, Text: "two"}))[0]
	worker.playTurn(TurnEnd{Woken: true, Error: "rate limit"}, func() {})
	told := lead.expect(t, "notice/failed:The receiver")[0]
	if told.ReplyTo != task.ID || told.Quiet || !strings.Contains(told.Text, "rate limit") || !strings.Contains(told.Text, first.ID) {
		t.Errorf("%+v", told)
	}
	worker.readAll(t)
	for range 2 { // Each dialog is news.
		since := now()
		must(0, worker.Blocked(since, "a dialog"))
		must(0, worker.Blocked(since, "a dialog"))
		lead.expect(t, "notice/blocked:The receiver")
	}
	worker.playTurn(TurnEnd{ClosingText: "I gave up"}, func() {})
	if told := lead.expect(t, "notice/idle:The receiver")[0]; !strings.Contains(told.Text, "I gave up") {
		t.Errorf("%+v", told)
	}
	worker.playTurn(TurnEnd{ClosingText: "something else"}, func() {})
	lead.expect(t, "")
	must(lead.Send(Draft{To: "worker", Text: "go on"}))
	worker.playTurn(TurnEnd{Woken: true}, func() { worker.readAll(t) })
	lead.expect(t, "notice/idle:The receiver")

	for range 2 { // And so is each death.
		worker.Close()
		must(0, lead.reportGoneReceivers())
		must(0, lead.reportGoneReceivers())
		lead.expect(t, "notice/gone:The receiver")
		worker = must(lead.store.Join(Identity{ID: "worker"}))
		defer worker.Close()
	}
}

func TestNoNoticeComesOfWhatIsNoStall(t *testing.T) {
	store, s := sessions(t, "lead", "worker", "away")
	lead, worker := s[0], s[1]
	s[2].Close()
	must(store.JoinShell("person", "", "/"))
	for _, to := range []string{"away", "person", "worker"} {
		must(lead.Send(Draft{To: to, Kind: Task, Text: "work"}))
	}
	must(0, lead.reportGoneReceivers())
	worker.playTurn(TurnEnd{Woken: true, ClosingText: "I have asked"}, func() {
		worker.readAll(t)
		must(worker.Send(Draft{Kind: NeedsAdvisor, Text: "how?"}))
	})
	lead.expect(t, "needs_advisor/:how?")
	must(0, worker.Blocked(now(), "a dialog"))
	must(worker.Reply(Selector{}, "done", Completed))
	lead.expect(t, "result/completed:done")
}

func TestClosingTextAnswersOnlyWhenItCanMeanNothingElse(t *testing.T) {
	for name, c := range map[string]struct {
		asks  int
		kind  Kind
		typed bool
		sent  Draft
		want  Status
	}{
		"one ask":              {asks: 1, want: ClosingText},
		"two asks":             {asks: 2, want: Idle},
		"a task":               {asks: 1, kind: Task, want: Idle},
		"a person typed":       {asks: 1, typed: true, want: Idle},
		"it told another":      {asks: 1, sent: Draft{To: "other", Text: "hello"}, want: ClosingText},
		"it told the asker":    {asks: 1, sent: Draft{To: "lead", Text: "one moment"}, want: Idle},
		"it waits for another": {asks: 1, sent: Draft{To: "other", Text: "port?", ExpectsReply: true}},
	} {
		t.Run(name, func(t *testing.T) {
			_, s := sessions(t, "lead", "worker", "other")
			for range c.asks {
				must(s[0].Send(Draft{To: "worker", Kind: c.kind, Text: "port?", ExpectsReply: true}))
			}
			s[1].playTurn(TurnEnd{Woken: !c.typed, ClosingText: "8080"}, func() {
				s[1].readAll(t)
				if c.sent.To != "" {
					must(s[1].Send(c.sent))
				}
			})
			var got Status
			for _, m := range s[0].readAll(t) {
				got += m.Status
			}
			asks, tasks := must(s[1].Outstanding(1)).Asks, must(s[1].Outstanding(1)).TasksOwed
			if got != c.want || (asks.Count+tasks.Count == 0) != (c.want == ClosingText) {
				t.Errorf("the asker got %q, and %d are open", got, asks.Count+tasks.Count)
			}
		})
	}
}

func TestAWaitingAskEndsOnAStallAndStaysOpen(t *testing.T) {
	for ending, stall := range map[Ending]func(*Session) error{
		PeerBlocked: func(s *Session) error { return s.Blocked(now(), "a dialog") },
		PeerFailed:  func(s *Session) error { return s.TurnEnded(TurnEnd{Ended: now(), Error: "overloaded"}) },
		PeerIdle:    func(s *Session) error { return s.TurnEnded(TurnEnd{Ended: now()}) },
		Offline:     func(s *Session) error { s.Close(); return nil },
	} {
		_, s := sessions(t, "lead", "worker")
		stalled := make(chan error)
		go func() {
			_, _, _ = s[1].Pending(t.Context(), Reading{Wait: time.Minute})
			stalled <- stall(s[1])
		}()
		answer := must(s[0].Ask(t.Context(), Draft{To: "worker", Text: "well?"}, time.Minute))
		must(0, <-stalled)
		must(0, s[0].reportGoneReceivers())
		s[0].expect(t, "")
		if answer.Ending != ending || !must(s[0].Message(answer.Question.ID)).Open {
			t.Errorf("%s: %+v", ending, answer)
		}
	}
}

func TestAStallEndsEveryAskThatWaitsForThatPeer(t *testing.T) {
	_, s := sessions(t, "lead", "worker")
	const asks = 2
	endings := make(chan Ending)
	for range asks {
		go func() { endings <- must(s[0].Ask(t.Context(), Draft{To: "worker", Text: "well?"}, time.Minute)).Ending }()
	}
	for read := 0; read < asks; {
		page, _, err := s[1].Pending(t.Context(), Reading{MarkRead: true, Wait: time.Minute})
		read += len(must(page, err))
	}
	must(0, s[1].Blocked(now(), "a dialog"))
	for range asks {
		if ending := <-endings; ending != PeerBlocked {
			t.Errorf("an ask ended as %s", ending)
		}
	}
}

func TestASessionResumedInANewHostProcessIsWokenForWhatOthersAwait(t *testing.T) {
	store, s := sessions(t, "lead", "left")
	who := Identity{ID: "worker", Host: grok.Kind, Seat: "worker"}
	worker := must(store.Join(who))
	must(s[0].Send(Draft{To: "worker", Kind: Task, Text: "awaited"}))
	must(s[1].Send(Draft{To: "worker", Kind: Task, Text: "orphaned"}))
	s[1].Close()
	worker.readAll(t)
	rejoin := func(lastHost host.Process) {
		must(0, store.root.Seat("worker").Owner().Update(func(o *presence.Owner) { o.Process = lastHost }))
		worker.Close()
		worker = must(store.Join(who))
		t.Cleanup(worker.Close)
	}
	rejoin(host.FindProcess(os.Getpid()))
	worker.expect(t, "")
	rejoin(host.Process{PID: os.Getpid(), Started: -1})
	if mark := worker.box.Mark().Read(); mark.Unread != 1 || mark.Oldest == 0 {
		t.Errorf("%+v", mark)
	}
	worker.expect(t, "task/:awaited")
}

func TestANameCarriesItsWorkToTheNextSession(t *testing.T) {
	store, s := sessions(t, "lead", "tester")
	lead := s[0]
	open := func(id, cwd, scope string) *Session {
		session := must(store.Join(Identity{ID: id, Name: "W2", Host: host.Other, Cwd: cwd, Scope: scope}))
		must(0, session.Inherit("W2"))
		t.Cleanup(session.Close)
		return session
	}
	old := open("old", "/project", "")
	must(old.JoinTeam(Joining{Name: "core", Create: true, Members: []string{"lead"}}))
	must(old.Send(Draft{To: "tester", Kind: Task, Text: "test"}))
	must(lead.Send(Draft{To: "w2", Text: "read"}))
	must(lead.Send(Draft{To: "w2", Kind: Task, Text: "begun"}))
	old.readAll(t)
	must(lead.Send(Draft{To: "w2", Text: "unread"}))
	lead.readAll(t)

	twin := open("twin", "/project", "")
	twin.expect(t, "")
	twin.Close()
	old.Close()
	for _, stranger := range []*Session{open("elsewhere", "/other", ""), open("scoped", "/project", "another")} {
		stranger.expect(t, "")
		stranger.Close()
	}
	heir := open("heir", "/project", "")
	heir.expect(t, "task/:begun | message/:unread")
	lead.expect(t, "notice/gone:The receiver")
	must(lead.Send(Draft{To: "@core", Text: "to the team"}))
	must(lead.Send(Draft{To: "old", Text: "by its id"}))
	s[1].readAll(t)
	must(s[1].Reply(Selector{}, "tested", Completed))
	heir.expect(t, "message/:to the team | message/:by its id | result/completed:tested")
	must(heir.Reply(Selector{}, "done", Completed))
	lead.expect(t, "result/completed:done")
	if team := must(lead.Teams("core"))[0]; team.Manager.ID != "heir" || len(team.Members) != 2 {
		t.Errorf("%+v", team)
	}

	must(lead.Send(Draft{To: "heir", Text: "and back"}))
	heir.Close()
	open("old", "/project", "").expect(t, "message/:and back")
}
