package jobs

import (
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor"
	"agent-intercom/executor/evidence"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

type landing struct {
	OK        bool
	Error     string
	Conflicts []string
	executor.Outcome
}

func (c caller) landing(call *rig.Pending) (result landing) {
	c.t.Helper()
	c.decode(call.Result(), &result)
	return result
}

// byPrompt has Grok run the command of the first key that its new text contains.
func (c caller) byPrompt(commands map[string]string) {
	c.Model.Script(func(r *model.Request) model.Reply {
		for prompt, command := range commands {
			if r.Has(prompt) {
				return model.Shell(command)
			}
		}
		return done
	})
}

func TestThreeParallelJobsEndUpOnOneBranchVerifiedTogether(t *testing.T) {
	c := newCaller(t)
	c.Run("sh", "-ec", "echo old >CHANGELOG; seq 20 >list; git add -A; git commit -qm lists; echo mine >notes.txt")
	c.byPrompt(map[string]string{
		"Add one.":         "sed -i '1i one' CHANGELOG; sed -i '2s/^/job/' list; git commit -qm 'Commit one' CHANGELOG list",
		"Add two.":         "sed -i '1i two' CHANGELOG; sed -i '10s/^/job/' list",
		"Add three.":       "sed -i '18s/^/job/' list",
		"conflict markers": `sed -i '/^[<=>]\{7\}/d' CHANGELOG`,
	})
	var calls []*rig.Pending
	for _, prompt := range []string{"Add one.", "Add two.", "Add three."} {
		calls = append(calls, c.begin("run_task", args{"prompt": prompt, "isolate": true, "verify_command": "grep -c job list && ! grep -q '^<<<' CHANGELOG"}))
	}
	one, two, three := c.result(calls[0]), c.result(calls[1]), c.result(calls[2])
	apply := func(r executor.Result) landing {
		ended(t, r, executor.Completed, "")
		return c.landing(c.Start("apply_task", args{"job_id": r.JobID, "branch": "all"}))
	}
	expect.Equal(t, "error", apply(one).Error, "")
	refused := apply(two)
	expect.Equal(t, "conflicts", refused.Conflicts, []string{"CHANGELOG"})
	expect.Has(t, refused.Error, "refresh: true")
	two = c.result(c.Start("continue_task", args{"job_id": two.JobID, "refresh": true}))
	expect.Equal(t, "verified again", two.Verify.Output, "2\n")
	expect.Equal(t, "error", apply(two).Error, "")
	expect.Equal(t, "verified together", apply(three).Verify.Output, "3\n")
	expect.Equal(t, "the branch", c.Run("sh", "-ec", "git log --format=%s all; git show all:CHANGELOG all:notes.txt; git status -s"),
		"Add three\nAdd two\nCommit one\nlists\nstart\none\ntwo\nold\ncommitted\n M notes.txt\n")
	expect.Equal(t, "the copies are freed", []bool{c.Exists(one.Worktree), c.Exists(two.Worktree), c.Exists(three.Worktree)}, []bool{false, false, false})
}

func TestParallelAppliesWaitAndAFailingMergeChangesNothing(t *testing.T) {
	c := newCaller(t)
	c.byPrompt(map[string]string{"Make a.": "touch a.job", "Make b.": "touch b.job", "Make c.": "touch c.job", "Make d.": "touch d.job", "check failed": "rm ?.job; touch x.other"})
	var calls []*rig.Pending
	for _, name := range []string{"a", "b", "c", "d"} {
		calls = append(calls, c.begin("run_task", args{"prompt": "Make " + name + ".", "isolate": true, "verify_command": `n=$(ls | grep -c job); echo "$n files"; test $n -lt 4`}))
	}
	var ids []string
	for _, call := range calls {
		ids = append(ids, c.result(call).JobID)
	}
	for i, id := range ids {
		calls[i] = c.Start("apply_task", args{"job_id": id})
	}
	var refused []string
	for i, call := range calls {
		if result := c.landing(call); !result.OK {
			expect.Has(t, result.Error+result.Verify.Output, "nothing was changed", "refresh: true", "4 files")
			refused = append(refused, ids[i])
		}
	}
	expect.Equal(t, "applied", []int{strings.Count(c.Run("ls"), ".job"), len(refused)}, []int{3, 1})

	out := c.World.Try("", host.Product, "jobs", "apply", refused[0])
	expect.Has(t, out.Stderr, "verifying the merged result", "4 files", "--refresh", "--skip-verify")
	expect.Has(t, c.Run(host.Product, "run", "--resume", refused[0], "--refresh"), "Verify passed", "?? x.other")
}

func TestACarelessWorkerLosesNothing(t *testing.T) {
	c := newCaller(t)
	c.Run("sh", "-ec", "echo '*.db' >.gitignore; git add -A; git commit -qm ignore; git branch unpushed; echo 1 >notes.txt; git stash -q; echo rows >dev.db")
	const state = "git for-each-ref; git branch --show-current; git stash list; git status -s; cat dev.db"
	before, hash := c.Run("sh", "-c", state), strings.TrimSpace(c.Run("git", "rev-parse", "unpushed"))

	c.script(model.Shell("git branch -D unpushed; git stash clear; git clean -fdx; git switch -c fix"))
	r := c.run("execute_task", nil)
	expect.Equal(t, "noChanges", r.Git.NoChanges, false)
	expect.Equal(t, "ignored", r.Git.Ignored, []evidence.IgnoredChange{{Path: "dev.db", Status: evidence.Deleted}})
	expect.Has(t, string(excerpt.JSON(r.Git.Refs)), `{"name":"refs/heads/unpushed","old":"`+hash+`"}`, "refs/stash")
	expect.Has(t, c.Run(host.Product, "jobs", "show", r.JobID), "refs/heads/unpushed deleted, was "+hash[:12], "deleted dev.db", "HEAD moved from", "Warning: Ignored files")
	expect.Has(t, c.Run(host.Product, "jobs", "undo", r.JobID), "put back dev.db", "put back refs/heads/unpushed", "back on the branch", "is kept in ~/")
	expect.Equal(t, "after undo", c.Run("sh", "-c", state), before)

	for _, command := range []string{"rm -rf .git", "echo junk >.git/HEAD"} {
		c.script(model.Shell(command))
		r = c.run("execute_task", nil)
		ended(t, r, executor.Failed, executor.CauseDamaged)
		expect.Equal(t, "error", c.decide("undo_task", r.JobID).Error, "")
		expect.Equal(t, "after "+command, c.Run("sh", "-c", state), before)
	}
}

func TestOnlyItsOwnCallerContinuesAJobWithoutAnID(t *testing.T) {
	a := newCaller(t)
	b := connect(t, a.World, "other")
	a.script(ask("May I delete a.txt?", "yes", "no"), model.Shell("touch answered"))
	asking := a.run("run_task", nil)
	expect.Has(t, b.run("continue_task", args{"prompt": "Yes, go on"}).Error, "no task to continue", "your own")
	expect.Equal(t, "state", a.onlyJob().State, executor.Waiting)
	ended(t, b.result(b.Start("continue_task", args{"job_id": asking.JobID, "prompt": "No."})), executor.Completed, "")
	ended(t, a.result(a.Start("continue_task", args{"session_id": asking.SessionID, "prompt": "More."})), executor.Completed, "")
}

func TestAChainOfFollowUpsHasOneDiffAndOneUndo(t *testing.T) {
	c := newCaller(t)
	c.Write("latin1", "caf\xe9\n")
	c.byPrompt(map[string]string{"First.": "echo 1 >answer.txt; printf 'th\\351\\n' >>latin1", "Second.": theAnswer})
	first := c.run("execute_task", args{"prompt": "First.", "protect": []string{"tets/**", "tests"}})
	expect.Has(t, strings.Join(first.Warnings, " "), "match no file", "created: tets/**.")
	c.run("continue_task", args{"prompt": "Second."})
	expect.Has(t, c.Run(host.Product, "run", "--resume", first.SessionID, "Nothing."), "The job changed nothing.")
	expect.Has(t, c.status(args{"job_id": first.JobID, "chain": true}).Diff.Text, "-0\n+42\n", "latin1")
	c.Write("~/patch", c.Run(host.Product, "jobs", "diff", "--chain", first.JobID))
	expect.Has(t, c.decide("undo_task", first.JobID).Error, "chain: true")
	expect.Equal(t, "undone", c.landing(c.Start("undo_task", args{"job_id": first.JobID, "chain": true})).Files, []string{"answer.txt", "latin1"})
	expect.Equal(t, "records", strings.Count(c.Run(host.Product, "jobs"), "undone"), 3)
	c.Run("git", "apply", c.Path("~/patch"))
	expect.Equal(t, "patched", c.Read("answer.txt")+c.Read("latin1"), "42\ncaf\xe9\nth\xe9\n")
}

func TestTopUndoesAChain(t *testing.T) {
	c := newCaller(t)
	c.byPrompt(map[string]string{"First.": "echo 1 >answer.txt", "Second.": theAnswer})
	c.run("execute_task", args{"prompt": "First."})
	c.run("continue_task", args{"prompt": "Second."})
	top := c.SizedTerminal(100, 30, host.Product, "top")
	top.See("completed")
	top.Press("u")
	top.See("the task and its follow-ups (2 jobs)")
	top.Say("2")
	top.See("put back answer.txt")
	expect.Equal(t, "the file", c.Read("answer.txt"), "0\n")
}

func TestWhatAJobWritesIntoBorrowedFoldersIsNamed(t *testing.T) {
	c := newCaller(t)
	// The sandbox copies the small folders, and gives the large one an overlay.
	c.Run("sh", "-ec", `printf 'node_modules\ndist\nbuild\n' >.gitignore; mkdir -p node_modules/lib dist build; seq 200 | split -l 1 - node_modules/lib/; echo 1 | tee dist/app >build/app`)
	c.script(model.Shell("echo patched >node_modules/lib/aa; echo 2 >dist/app; cat build/app"))
	expect.Equal(t, "ignored", c.run("execute_task", args{"isolate": true}).Git.Ignored,
		[]evidence.IgnoredChange{{Path: "dist/", Status: evidence.Modified}, {Path: "node_modules/", Status: evidence.Modified}})
	expect.Equal(t, "the checkout", c.Read("node_modules/lib/aa")+c.Read("dist/app"), "1\n1\n")
}

func TestAFixRoundMayChangeTestsOnlyIfAllowed(t *testing.T) {
	c := newCaller(t)
	c.Write("__snapshots__/a.snap", "old\n")
	c.Write("package.json", `{"scripts": {"test": "false"}}`)
	for name, command := range map[string]string{"__snapshots__/a.snap": "echo true >__snapshots__/a.snap", "package.json": "sed -i s/false/true/ package.json"} {
		c.byPrompt(map[string]string{"check failed": command})
		verify := "seq -f 'ok test number %g' 2000; echo 'Tests: 2000 passed'; grep -q true package.json __snapshots__/a.snap"
		r := c.run("run_task", args{"verify_command": verify})
		ended(t, r, executor.Failed, executor.CauseTestsChanged)
		expect.Has(t, r.Error, name)
		c.decide("undo_task", r.JobID)

		r = c.run("run_task", args{"verify_command": verify, "allow_test_changes": true})
		ended(t, r, executor.Completed, "")
		expect.Equal(t, "still named", r.Git.TestsChanged, []string{name})
		if size := excerpt.Size(r.Verify); size > 1200 || !strings.Contains(r.Verify.Output, "2000 passed") || len(r.Warnings) > 0 {
			t.Errorf("a passing verify takes %d bytes: %+v, %q", size, r.Verify, r.Warnings)
		}
		c.decide("undo_task", r.JobID)
	}
}

func TestAReviewOfABranchOrOfNothing(t *testing.T) {
	c := newCaller(t)
	c.Run("sh", "-ec", "git branch base; echo reviewed >notes.txt; git commit -qam topic")
	c.script(model.Say("Fine\u202e."))
	expect.Has(t, strings.Join(c.run("review_task", args{"prompt": "Look at @notes.txt"}).Warnings, " "), "no diff to review")
	expect.Has(t, c.Await(model.Saw("Look at")).NewText(), `@\notes.txt`, "a backslash was put")
	out := c.World.Try("", host.Product, "run", "--review", "--base", "base", "Review the branch.")
	expect.Has(t, c.Await(model.Saw("Review the branch.")).NewText(), "since it parted from base", "+reviewed")
	expect.Lacks(t, out.Stdout+out.Stderr, "\u202e", "no diff")
	expect.Has(t, c.run("review_task", args{"base": "bsae"}).Error, "no branch, tag or commit")
}

func TestACopyWithoutChangesIsFreedAndCanBeContinued(t *testing.T) {
	c := newCaller(t)
	c.byPrompt(map[string]string{"Now work.": "cp notes.txt copy"})
	r := c.run("execute_task", args{"isolate": true})
	expect.Equal(t, "freed", []any{r.ChangeState, c.Exists(r.Worktree)}, []any{executor.Unchanged, false})
	r = c.run("continue_task", args{"prompt": "Now work."})
	expect.Equal(t, "applied", c.decide("apply_task", r.JobID).Files, []string{"copy"})
	c.script(model.Call("read_file", args{"target_file": "copy"}))
	ended(t, c.run("continue_task", args{"mutate": false}), executor.Completed, "")
	expect.Has(t, c.Await(model.After("read_file")).Result(), "committed")
	expect.Equal(t, "freed again", c.Exists(r.Worktree), false)
}
