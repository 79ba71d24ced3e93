package jobs

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/executor"
	"agent-intercom/internal/expect"
)

func TestAKilledJobLeavesNothingAndLosesNothing(t *testing.T) {
	edit := model.Shell("echo 1 > answer.txt")
	const slowOnce = "[ -e $TMPDIR/verified ] || { touch $TMPDIR/verified; sleep 7003; }; " + check
	for phase, when := range map[string]struct {
		replies []model.Reply
		verify  string
		reached func(caller, executor.Job) bool
		changed []string
	}{
		"starting": {[]model.Reply{{Text: "Slow.", Delay: time.Hour}}, check, func(_ caller, j executor.Job) bool { return j.PID != 0 }, nil},
		"in a command": {[]model.Reply{endless}, check,
			func(c caller, _ executor.Job) bool { return c.Read("answer.txt") == "1\n" }, []string{"answer.txt"}},
		"verifying": {[]model.Reply{edit}, slowOnce,
			func(c caller, _ executor.Job) bool { return c.Exists(c.Getenv("TMPDIR") + "/verified") }, []string{"answer.txt"}},
		"fixing": {[]model.Reply{model.Shell("touch first"), done, endless}, check,
			func(c caller, _ executor.Job) bool { return c.Read("answer.txt") == "1\n" }, []string{"answer.txt", "first"}},
		"asking": {[]model.Reply{edit, ask("Which?", "this", "that")}, check,
			func(_ caller, j executor.Job) bool { return j.State == executor.Waiting }, []string{"answer.txt"}},
	} {
		t.Run(phase, func(t *testing.T) {
			c := newCaller(t, "MCP_GROK_MAX_JOBS=1")
			c.script(when.replies...)
			c.run("run_task", args{"verify_command": when.verify, "background": true})
			var job executor.Job
			c.Until(phase, func() bool {
				job = c.onlyJob()
				return when.reached(c, job)
			})
			c.Check(syscall.Kill(job.PID, syscall.SIGKILL))
			c.Until("all but the server to end", func() bool { return len(c.Pids("")) == 1 })

			r := c.reach(job.ID, executor.Failed).Result
			ended(t, r, executor.Failed, executor.CauseKilled)
			if when.changed != nil {
				expect.Equal(t, "changed files", r.Git.ChangedFiles, when.changed)
			}
			c.Until("the result to be mailed", func() bool {
				mail := c.mail(1000)
				return len(mail) == 1 && strings.Contains(mail[0].Text, "process died")
			})
			c.script(model.Shell(theAnswer))
			r = c.run("continue_task", args{"prompt": "Go on."})
			ended(t, r, executor.Completed, "")
			expect.Equal(t, "session", r.SessionID, job.SessionID)
			expect.Has(t, c.Await(model.Saw("Go on.")).Text(), "Make the test pass.")
		})
	}
}

// A git that waits for the job's death, once, holds the job in phases that are over too soon to aim at.
func TestAJobKilledDuringItsSnapshotsCanBeContinued(t *testing.T) {
	for phase, when := range map[string]struct {
		command string
		isolate bool
		changed []string
	}{
		"the first snapshot": {command: "for-each-ref"},
		"copying":            {command: "--buffer", isolate: true},
		"the report":         {command: "diff-tree", changed: []string{"answer.txt"}},
	} {
		t.Run(phase, func(t *testing.T) {
			w := newProject(t)
			held, git := w.Path("~/held"), strings.TrimSpace(w.Run("sh", "-c", "command -v git"))
			w.Write("~/bin/git", fmt.Sprintf(`#!/bin/sh
case " $* " in *" %s "*) mkdir %s && { while kill -0 $PPID; do sleep 0.05; done; exit 1; } ;; esac
exec %s "$@"`, when.command, held, git))
			c := connect(t, w.With("PATH="+w.Path("~/bin")+":"+w.Getenv("PATH"), "MCP_GROK_MAX_JOBS=1"), "advisor")
			c.script(model.Shell(theAnswer))
			call := c.begin("run_task", args{"verify_command": check, "isolate": when.isolate})
			c.Until(phase, func() bool { return c.Exists(held) })
			c.Check(syscall.Kill(c.onlyJob().PID, syscall.SIGKILL))
			r := c.result(call)
			ended(t, r, executor.Failed, executor.CauseKilled)
			c.Until("all but the server to end", func() bool { return len(c.Pids("")) == 1 })
			if when.changed != nil {
				expect.Equal(t, "changed files", r.Git.ChangedFiles, when.changed)
			}
			ended(t, c.run("continue_task", nil), executor.Completed, "")
		})
	}
}

// The moments between the phases above are too short to aim at.
func TestAJobKilledAtAnyMomentCanBeContinued(t *testing.T) {
	c := newCaller(t)
	c.Model.Script(func(r *model.Request) model.Reply {
		if r.Has("The check failed") {
			return model.Shell(theAnswer)
		}
		return done
	})
	whole := time.Duration(c.run("run_task", args{"verify_command": check}).DurationMs) * time.Millisecond
	random := rand.New(rand.NewPCG(5, 6))
	for i := range 4 {
		c.awaitNoJobProcess()
		c.Write("answer.txt", "0\n")
		id := c.run("run_task", args{"verify_command": check, "background": true, "isolate": i%2 == 1}).JobID
		time.Sleep(time.Duration(random.Int64N(int64(whole))))
		for _, pid := range c.Pids(executor.ProcessCommand + " " + id) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended.
		}
		c.Until("all but the server to end", func() bool { return len(c.Pids("")) == 1 })
		c.wait(id)
		r := c.run("continue_task", args{"job_id": id})
		ended(t, r, executor.Completed, "")
		if r.Worktree != "" {
			expect.Equal(t, "applied", c.decide("apply_task", r.JobID).Files, []string{"answer.txt"})
			id = r.JobID
		} else {
			c.decide("undo_task", r.JobID)
		}
		c.decide("undo_task", id)
		expect.Equal(t, "the file after undoing both", c.Read("answer.txt"), "0\n")
	}
}

func TestAJobThatDiedUnseenIsNotBlamedForLaterEdits(t *testing.T) {
	c := newCaller(t)
	c.script(model.Shell("echo {} > .mcp.json; git commit -qm 'By the job' --allow-empty"), endless)
	c.Run("agent-intercom", "run", "--background", "Work.")
	c.reachEndless()
	job := c.onlyJob()
	c.Check(syscall.Kill(job.PID, syscall.SIGKILL))
	c.awaitNoJobProcess()
	time.Sleep(4200 * time.Millisecond) // past the doubt about when it died, in the whole seconds of a commit
	c.Write("notes.txt", "the user, later\n")
	c.Write(".claude/settings.json", "{}")
	c.Run("git", "commit", "-qm", "By the user", "notes.txt")

	r := c.status(args{"job_id": job.ID}).Result
	ended(t, r, executor.Failed, executor.CauseKilled)
	expect.Has(t, c.Run("agent-intercom", "jobs"), job.Name()+"  failed")
	expect.Has(t, strings.Join(r.Warnings, " "), "notes.txt")
	expect.Equal(t, "left for undo, since looking writes nothing", []any{r.Git.NotPutBack, c.Exists(".mcp.json")}, []any{[]string{".mcp.json"}, true})
	if commits := r.Git.Commits; len(commits) != 1 || commits[0].Subject != "By the job" {
		t.Errorf("the job's commits are %v", commits)
	}
	expect.Equal(t, "undone", c.decide("undo_task", job.ID).Files, []string{"answer.txt"})
	expect.Equal(t, "the user's files", c.Read("notes.txt")+c.Read(".claude/settings.json"), "the user, later\n{}")
	expect.Equal(t, "put back", []any{c.Exists(".mcp.json"), c.Run("git", "log", "-1", "--format=%s")}, []any{false, "By the user\n"})
}
