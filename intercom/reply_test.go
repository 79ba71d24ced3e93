package intercom

import (
	"errors"
	"testing"
)

func TestAReplyForWhatWasJustClosedGoesToNothingElse(t *testing.T) {
	for name, c := range map[string]struct {
		kind   Kind
		status Status
		end    func(person *Session, id string) (Receipt, error)
	}{
		"a cancelled task": {Task, Completed, func(person *Session, id string) (Receipt, error) {
			return first(person.Cancel(Selector{ID: id}, ""))
		}},
		"an ask that a person answered": {NeedsAdvisor, "", func(person *Session, id string) (Receipt, error) { return person.StepIn(id, "so") }},
	} {
		t.Run(name, func(t *testing.T) {
			store, s := sessions(t, "lead", "other", "worker")
			first := must(s[0].Send(Draft{To: "worker", Kind: c.kind, Text: "first"}))[0]
			must(s[1].Send(Draft{To: "worker", Kind: c.kind, Text: "second"}))
			s[2].readAll(t)
			must(c.end(must(store.JoinShell("person", "", "/")), first.ID))
			_, err := s[2].Reply(Selector{}, "for the first", c.status)
			if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Remedy != ReadFirst {
				t.Fatalf("got %v", err)
			}
			s[2].readAll(t)
			if to := must(s[2].Reply(Selector{}, "for the second", c.status)).To.ID; to != "other" {
				t.Errorf("it went to %s", to)
			}
		})
	}
}

func TestACancelOfWhatWasNeverReadHoldsUpNoReply(t *testing.T) {
	_, s := sessions(t, "lead", "worker")
	begun := must(s[0].Send(Draft{To: "worker", Kind: Task, Text: "begun"}))[0]
	s[1].readAll(t)
	must(s[0].Send(Draft{To: "worker", Kind: Task, Text: "unseen"}))
	must(s[0].Cancel(Selector{Which: "latest"}, ""))
	if result := must(s[1].Reply(Selector{}, "done", Completed)); result.ReplyTo != begun.ID {
		t.Errorf("%+v", result)
	}
}

func TestAFullInboxKeepsNothingOpen(t *testing.T) {
	store, s := sessions(t, "lead", "worker")
	must(s[0].Send(Draft{To: "worker", Kind: Task, Text: "one"}))
	must(s[0].Send(Draft{To: "worker", Kind: Task, Text: "two"}))
	s[1].readAll(t)
	store.mustExec(t, "UPDATE peers SET unread = ?", MaxUnread)
	must(s[1].Reply(Selector{Which: "oldest"}, "done", Completed))
	must(s[0].Cancel(Selector{}, ""))
	if open := must(s[0].Outstanding(1)).TasksAwaited.Count; open != 0 {
		t.Errorf("%d are open", open)
	}
}

func TestANoteInATasksThreadStandsForTheTask(t *testing.T) {
	_, s := sessions(t, "lead", "worker")
	lead, worker := s[0], s[1]
	for _, status := range []Status{Completed, Cancelled} {
		task := must(lead.Send(Draft{To: "worker", Kind: Task, Text: "work"}))[0]
		note := must(worker.Reply(Selector{ID: task.ID}, "half done", ""))
		advice := must(lead.Reply(Selector{ID: note.ID}, "go on", ""))
		if status == Cancelled {
			must(lead.Cancel(Selector{ID: note.ID}, ""))
		} else {
			must(worker.Reply(Selector{ID: advice.ID}, "done", status))
		}
		if must(lead.Message(task.ID)).Open {
			t.Errorf("the task was not %s", status)
		}
	}
}

func TestAPeerThatHasDelegatedIsNotRemindedUntilTheResultComes(t *testing.T) {
	_, s := sessions(t, "boss", "lead", "worker")
	boss, lead, worker := s[0], s[1], s[2]
	task := must(boss.Send(Draft{To: "lead", Kind: Task, Text: "all of it"}))[0]
	lead.readAll(t)
	must(lead.Send(Draft{To: "worker", Kind: Task, Text: "a part"}))
	waiting := lead.box.Mark().Read()
	worker.readAll(t)
	must(worker.Reply(Selector{}, "done", Completed))
	if after := lead.box.Mark().Read(); waiting.Owed != 1 || waiting.LatestOwed != 0 || after.LatestOwed != task.seq {
		t.Errorf("while it waits its mark is %+v, and afterwards %+v", waiting, after)
	}
}
