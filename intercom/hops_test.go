package intercom

import (
	"testing"
	"time"
)

// roundsUntilStopped repeats a round of a conversation until it returns a receipt that is past the limit.
func roundsUntilStopped(most int, round func() Receipt) int {
	for n := 1; n <= most; n++ {
		if round().PastHops > 0 {
			return n
		}
	}
	return 0
}

func TestTwoHundredFinishedTasksAreHonestWork(t *testing.T) {
	_, s := sessions(t, "lead", "worker")
	lead, worker := s[0], s[1]
	stopped := roundsUntilStopped(200, func() Receipt {
		must(lead.Send(Draft{To: "worker", Kind: Task, Text: "work"}))
		worker.readAll(t)
		must(worker.Reply(Selector{}, "on it", ""))
		must(worker.Send(Draft{Kind: NeedsAdvisor, Text: "how?"}))
		lead.readAll(t)
		must(lead.Reply(Selector{}, "so", ""))
		worker.readAll(t)
		result := must(worker.Reply(Selector{}, "done", Completed))
		lead.readAll(t)
		return result
	})
	if stopped > 0 {
		t.Errorf("task %d woke nobody", stopped)
	}
}

func TestEveryKindOfLoopEnds(t *testing.T) {
	t.Setenv("AGENT_INTERCOM_MAX_HOPS", "3")
	ask := func(t *testing.T, a, b *Session) Receipt {
		t.Helper()
		question := must(a.Send(Draft{To: must(b.Self()).ID, Text: "again?", ExpectsReply: true}))[0]
		b.readAll(t)
		must(b.Reply(Selector{}, "yes", ""))
		a.readAll(t)
		return question
	}
	for name, c := range map[string]struct {
		rounds int
		round  func(t *testing.T, a, b *Session) Receipt
	}{
		"asks and answers": {31, ask},
		"asks both ways": {31, func(t *testing.T, a, b *Session) Receipt {
			t.Helper()
			ask(t, a, b)
			return ask(t, b, a)
		}},
		"long turns": {31, func(t *testing.T, a, b *Session) Receipt {
			t.Helper()
			a.store.mustExec(t, "UPDATE peers SET depth_at = depth_at - ?", quietSpell.Milliseconds())
			return ask(t, a, b)
		}},
		"a task that is given again": {3, func(t *testing.T, a, b *Session) Receipt {
			t.Helper()
			task := must(a.Send(Draft{To: "b", Kind: Task, Text: "work"}))[0]
			b.playTurn(TurnEnd{Woken: true}, func() { b.readAll(t) })
			a.readAll(t)
			must(a.Cancel(Selector{}, ""))
			return task
		}},
		"one job after another": {61, func(t *testing.T, a, _ *Session) Receipt {
			t.Helper()
			job := must(a.store.Join(Identity{ID: "job-1", Role: Job}))
			defer job.Close()
			defer a.readAll(t)
			return must(job.Send(Draft{To: "a", Kind: Result, Text: "failed"}))[0]
		}},
	} {
		t.Run(name, func(t *testing.T) {
			_, s := sessions(t, "a", "b")
			if got := roundsUntilStopped(100, func() Receipt { return c.round(t, s[0], s[1]) }); got != c.rounds {
				t.Errorf("it stopped in round %d", got)
			}
		})
	}
}

func TestAStoppedAskReturnsAtOnceAndSilenceLiftsTheStop(t *testing.T) {
	store, s := sessions(t, "a", "b")
	store.mustExec(t, "UPDATE peers SET chain = ?, depth_at = ?", defaultMaxHops*chainPerHop, time.Now().UnixMilli())
	if answer := must(s[0].Ask(t.Context(), Draft{To: "b", Text: "again?"}, time.Hour)); answer.Ending != Stopped || !answer.Question.Quiet {
		t.Errorf("%+v", answer)
	}
	store.mustExec(t, "UPDATE peers SET depth_at = depth_at - ?", quietSpell.Milliseconds())
	if later := must(s[0].Send(Draft{To: "b", Text: "later"}))[0]; later.Quiet {
		t.Errorf("%+v", later)
	}
}
