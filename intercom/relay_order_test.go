package intercom

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// startAsk asks worker@b, and returns once the question is in the outbox. The function waits for the ask's end.
func startAsk(t *testing.T, a machine, asker *Session) func() Answer {
	t.Helper()
	ended := make(chan Answer, 1)
	go func() { ended <- must(asker.Ask(t.Context(), Draft{To: "worker@b", Text: "there?"}, 20*time.Second)) }()
	for len(must(a.Waiting())) == 0 {
		time.Sleep(time.Millisecond)
	}
	return func() Answer { return <-ended }
}

func TestARosterThatOvertakesTheAnswerDoesNotEndTheAsk(t *testing.T) {
	a, b, lead, worker := linked(t)
	question := must(lead.Send(Draft{To: "worker@b", Text: "there?", ExpectsReply: true}))[0]
	answer := Answer{Question: question, Ending: TimedOut}
	look := func() Ending {
		return must(read(a.store, func(t *tx) (Ending, error) {
			err := lead.lookForAnswer(t, &answer)
			return answer.Ending, err
		}))
	}
	exchange(a, b)
	must(worker.Reply(Selector{ID: question.ID}, "yes", ""))
	worker.Close()
	must(0, a.SetRoster("b", overWire(must(b.Local())), true))
	if ending := look(); ending != TimedOut {
		t.Fatalf("the ask ended as %q while its answer was on the way", ending)
	}
	exchange(a, b)
	if ending := look(); ending != Answered {
		t.Errorf("the ask ended as %q", ending)
	}
	if again := must(lead.Ask(t.Context(), Draft{To: "worker@b", Text: "and now?"}, time.Minute)); again.Ending != Offline {
		t.Errorf("an ask of a peer that is known to have gone ended as %q", again.Ending)
	}
}

func TestANoticeAboutLaterMailEndsAnAskOfAnotherMachine(t *testing.T) {
	for want, stall := range map[Ending]func(*Session){
		Offline:     (*Session).Close,
		PeerBlocked: func(s *Session) { must(0, s.Blocked(1, "a dialog")) },
	} {
		a, b, lead, worker := linked(t)
		ended := startAsk(t, a, lead)
		must(lead.Send(Draft{To: "worker@b", Kind: Task, Text: "build"}))
		exchange(a, b)
		stall(worker)
		exchange(a, b)
		if got := ended().Ending; got != want {
			t.Errorf("the ask ended as %q, not %q", got, want)
		}
	}
}

func TestTheOutboxGoesOnOnlyAfterMailThatWaitsInIt(t *testing.T) {
	a, b, lead, _ := linked(t)
	c := newMachine(t, "c")
	c.join("tester-1", "tester")
	exchange(a, b, c)
	var ids []string
	for range 6 {
		ids = append(ids, must(lead.Send(Draft{To: "worker@b", Text: strings.Repeat("x", MaxText)}))[0].ID)
		must(lead.Send(Draft{To: "tester@c", Text: "between"}))
	}
	if waiting := must(a.Waiting()); !slices.Equal(waiting, []string{"b", "c"}) {
		t.Errorf("mail waits for %q", waiting)
	}
	fromAnEarlierStore := newMessageID(parseID(ids[3]))
	first := must(a.Outbox("b", fromAnEarlierStore, 10))
	if len(first) != maxOutboxBytes/MaxText || first[0].ID != ids[0] || first[0].After != "" {
		t.Fatalf("the first batch has %d messages", len(first))
	}
	if rest := must(a.Outbox("b", ids[3], 10)); len(rest) != 2 || rest[0].After != ids[3] || rest[1].After != ids[4] {
		t.Errorf("the second batch has %d messages", len(rest))
	}

	must(0, a.Record("b", must(b.Receive("a", first[:1]))))
	must(0, a.MarkSent("b", ids[0], ids[1]))
	var states []Progress
	for _, id := range ids[:3] {
		states = append(states, must(lead.Message(id)).Progress)
	}
	if !slices.Equal(states, []Progress{Delivered, Sent, Queued}) {
		t.Errorf("the states are %q", states)
	}
}

func TestAnotherMachineCannotTakeALocalID(t *testing.T) {
	a, b, lead, _ := linked(t)
	local := a.join("old@b", "local")
	note := must(lead.Send(Draft{To: "old@b", Text: "for this machine"}))[0]
	must(local.Readdress("new"))
	b.join("old", "impostor")
	exchange(a, b)
	local.expect(t, "message/:for this mac")

	copied := Envelope{ID: note.ID, From: must(b.Local()).Peers[1], To: must(a.Local()).Peers[0].Key, Text: "a copy"}
	if report := must(a.Receive("b", []Envelope{copied}))[0]; report.Cause != ErrConflict.Error() {
		t.Errorf("%+v", report)
	}
}

func TestOnlyItsAdvisorAnswersAJobOfAnotherMachine(t *testing.T) {
	a, b, lead, _ := linked(t)
	job := must(b.store.Join(Identity{ID: "job-1", Role: Job}))
	defer job.Close()
	question := must(job.Send(Draft{To: "lead@a", Kind: NeedsAdvisor, Text: "which?"}))[0]
	exchange(a, b)
	if _, err := a.join("other-1", "other").StepIn(question.ID, "this"); err == nil || !must(lead.Message(question.ID)).Open {
		t.Errorf("an answer in the advisor's place: %v", err)
	}
}
