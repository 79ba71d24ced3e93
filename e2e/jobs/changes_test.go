package jobs

import (
	"sync"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/executor"
	"agent-intercom/internal/expect"
)

func TestIsolatedJobsRunTogetherAndAreAppliedOrDiscarded(t *testing.T) {
	c := newCaller(t)
	c.Write("notes.txt", "uncommitted\n")
	c.Write(".env", "TOKEN=dummy\n")
	commands := map[string]string{"Task one.": theAnswer + "; cp notes.txt copy; test -s .env && cp .env leaked", "Task two.": "echo 7 > answer.txt; touch two"}
	var together sync.WaitGroup
	together.Add(len(commands))
	c.Model.Script(func(r *model.Request) model.Reply {
		for prompt, command := range commands {
			if r.Has(prompt) {
				together.Done()
				together.Wait()
				return model.Shell(command)
			}
		}
		return done
	})
	call := c.begin("execute_task", args{"prompt": "Task two.", "isolate": true})
	one, two := c.run("run_task", args{"prompt": "Task one.", "isolate": true, "verify_command": check}), c.result(call)
	ended(t, one, executor.Completed, "")
	expect.Equal(t, "changed files", one.Git.ChangedFiles, []string{"answer.txt", "copy"})
	expect.Equal(t, "the checkout", c.Run("git", "status", "--short"), " M notes.txt\n?? .env\n")

	c.script(model.Call("read_file", args{"target_file": "answer.txt"}), done, model.Shell("touch more"))
	ended(t, c.run("continue_task", args{"job_id": one.JobID, "mutate": false}), executor.Completed, "")
	expect.Has(t, c.Await(model.After("read_file")).Result(), "42")
	more := c.run("continue_task", args{"session_id": one.SessionID})
	ended(t, more, executor.Completed, "")
	expect.Has(t, c.decide("apply_task", one.JobID).Error, "later job", "job-"+more.JobID[:8])
	expect.Equal(t, "applied", c.decide("apply_task", more.JobID).Files, []string{"answer.txt", "copy", "more"})
	expect.Equal(t, "the copy", c.Read("copy"), "uncommitted\n")

	expect.Equal(t, "conflicts", c.decide("apply_task", two.JobID).Conflicts, []string{"answer.txt"})
	expect.Equal(t, "discarded", c.decide("undo_task", two.JobID).OK, true)
	if c.Exists("two") || c.Exists(two.Worktree) || c.Read("answer.txt") != "42\n" {
		t.Error("something is left of the job that conflicted")
	}
	expect.Has(t, c.run("continue_task", args{"job_id": two.JobID}).Error, "discarded")
	c.Run("agent-intercom", "jobs", "undo", more.JobID)
	expect.Equal(t, "the checkout after undo", c.Run("git", "status", "--short"), " M notes.txt\n?? .env\n")
}

func TestUndoBringsBackTheUsersWork(t *testing.T) {
	c := newCaller(t)
	c.Write("notes.txt", "uncommitted\r\n")
	c.Write("draft", "untracked\x00")
	c.script(model.Shell("git checkout . && git clean -f && " + theAnswer + " && git commit -qam 'Find the answer'"))
	r := c.run("execute_task", nil)
	expect.Equal(t, "the loss is reported", r.Git.ChangedFiles, []string{"answer.txt", "draft", "notes.txt"})
	expect.Equal(t, "commit", r.Git.Commits[0].Subject, "Find the answer")
	expect.Has(t, c.decide("apply_task", r.JobID).Error, "not isolated")

	c.Write("answer.txt", "edited since\n")
	expect.Equal(t, "conflicts", c.decide("undo_task", r.JobID).Conflicts, []string{"answer.txt"})
	c.Write("answer.txt", "42\n")
	expect.Equal(t, "error", c.decide("undo_task", r.JobID).Error, "")
	expect.Equal(t, "commits", c.Run("git", "log", "--format=%s"), "start\n")
	expect.Equal(t, "files", []string{c.Read("answer.txt"), c.Read("notes.txt"), c.Read("draft")}, []string{"0\n", "uncommitted\r\n", "untracked\x00"})
	expect.Equal(t, "the record", c.onlyJob().ChangeState, executor.Undone)
	expect.Has(t, c.Run("agent-intercom", "jobs", "show", r.JobID), "completed, undone")
	c.run("continue_task", args{"prompt": "Try again."})
	expect.Has(t, c.Await(model.Saw("Try again.")).NewText(), "has undone the changes")
}

func TestWorkAfterAnEarlyApplyIsUnapplied(t *testing.T) {
	c := newCaller(t, "MCP_GROK_ADVISOR_TIMEOUT_SEC=1")
	c.script(model.Shell("touch first"), ask("Go on?", "yes", "no"), model.Shell("touch second"))
	id := c.run("run_task", args{"isolate": true, "background": true, "verify_command": check, "max_fix_attempts": 0}).JobID
	c.reach(id, executor.Parked)
	expect.Equal(t, "applied while parked", c.decide("apply_task", id).Files, []string{"first"})
	r := c.run("continue_task", args{"job_id": id})
	expect.Equal(t, "changes", r.ChangeState, executor.Unapplied)
	applied := c.decide("apply_task", id)
	expect.Equal(t, "applied afterwards", applied.Files, []string{"second"})
	expect.Equal(t, "notes", applied.Notes, []string{"This is the work of a job that did not complete: Verify failed with exit code 1 after 0 fix rounds."})
}
