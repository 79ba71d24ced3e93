package jobs

import (
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor"
	"agent-intercom/executor/evidence"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/host"
)

type landing struct {
	OK        bool
	Error     string
	Conflicts []string
	executor.Outcome
}

func (d desk) landing(call *rig.Pending) (result landing) {
	d.t.Helper()
	d.decode(call.Result(), &result)
	return result
}

// byPrompt has Grok run the command of the first key that its new text contains.
func (d desk) byPrompt(commands map[string]string) {
	d.Model.Script(func(r *model.Request) model.Reply {
		for prompt, command := range commands {
			if r.Has(prompt) {
				return model.Shell(command)
			}
		}
		return done
	})
}

func TestThreeParallelJobsEndUpOnOneBranchVerifiedTogether(t *testing.T) {
	d := newDesk(t)
	d.Run("sh", "-ec", "echo old >CHANGELOG; seq 20 >list; git add -A; git commit -qm lists; echo mine >notes.txt")
	d.byPrompt(map[string]string{
		"Add one.":         "sed -i '1i one' CHANGELOG; sed -i '2s/^/job/' list; git commit -qm 'Commit one' CHANGELOG list",
		"Add two.":         "sed -i '1i two' CHANGELOG; sed -i '10s/^/job/' list",
		"Add three.":       "sed -i '18s/^/job/' list",
		"conflict markers": `sed -i '/^[<=>]\{7\}/d' CHANGELOG`,
	})
	var calls []*rig.Pending
	for _, prompt := range []string{"Add one.", "Add two.", "Add three."} {
		calls = append(calls, d.begin("run_task", args{"prompt": prompt, "isolate": true, "verify_command": "grep -c job list && ! grep -q '^<<<' CHANGELOG"}))
	}
	one, two, three := d.result(calls[0]), d.result(calls[1]), d.result(calls[2])
	apply := func(r executor.Result) landing {
		ended(t, r, executor.Completed, "")
		return d.landing(d.Start("apply_task", args{"job_id": r.JobID, "branch": "all"}))
	}
	equal(t, "error", apply(one).Error, "")
	refused := apply(two)
	equal(t, "conflicts", refused.Conflicts, []string{"CHANGELOG"})
	has(t, refused.Error, "refresh: true")
	two = d.result(d.Start("continue_task", args{"job_id": two.JobID, "refresh": true}))
	equal(t, "verified again", two.Verify.Output, "2\n")
	equal(t, "error", apply(two).Error, "")
	equal(t, "verified together", apply(three).Verify.Output, "3\n")
	equal(t, "the branch", d.Run("sh", "-ec", "git log --format=%s all; git show all:CHANGELOG all:notes.txt; git status -s"),
		"Add three\nAdd two\nCommit one\nlists\nstart\none\ntwo\nold\ncommitted\n M notes.txt\n")
	equal(t, "the copies are freed", []bool{d.Exists(one.Worktree), d.Exists(two.Worktree), d.Exists(three.Worktree)}, []bool{false, false, false})
}

func TestParallelAppliesWaitAndAFailingMergeChangesNothing(t *testing.T) {
	d := newDesk(t)
	d.byPrompt(map[string]string{"Make a.": "touch a.job", "Make b.": "touch b.job", "Make c.": "touch c.job", "Make d.": "touch d.job", "check failed": "rm ?.job; touch x.other"})
	var calls []*rig.Pending
	for _, name := range []string{"a", "b", "c", "d"} {
		calls = append(calls, d.begin("run_task", args{"prompt": "Make " + name + ".", "isolate": true, "verify_command": `n=$(ls | grep -c job); echo "$n files"; test $n -lt 4`}))
	}
	var ids []string
	for _, call := range calls {
		ids = append(ids, d.result(call).JobID)
	}
	for i, id := range ids {
		calls[i] = d.Start("apply_task", args{"job_id": id})
	}
	var refused []string
	for i, call := range calls {
		if result := d.landing(call); !result.OK {
			has(t, result.Error+result.Verify.Output, "nothing was changed", "refresh: true", "4 files")
			refused = append(refused, ids[i])
		}
	}
	equal(t, "applied", []int{strings.Count(d.Run("ls"), ".job"), len(refused)}, []int{3, 1})

	out := d.World.Try("", host.Product, "jobs", "apply", refused[0])
	has(t, out.Stderr, "verifying the merged result", "4 files", "--refresh", "--skip-verify")
	has(t, d.Run(host.Product, "run", "--resume", refused[0], "--refresh"), "Verify passed", "?? x.other")
}

func TestACarelessWorkerLosesNothing(t *testing.T) {
	d := newDesk(t)
	d.Run("sh", "-ec", "echo '*.db' >.gitignore; git add -A; git commit -qm ignore; git branch unpushed; echo 1 >notes.txt; git stash -q; echo rows >dev.db")
	const state = "git for-each-ref; git branch --show-current; git stash list; git status -s; cat dev.db"
	before, hash := d.Run("sh", "-c", state), strings.TrimSpace(d.Run("git", "rev-parse", "unpushed"))

	d.script(model.Shell("git branch -D unpushed; git stash clear; git clean -fdx; git switch -c fix"))
	r := d.run("execute_task", nil)
	equal(t, "noChanges", r.Git.NoChanges, false)
	equal(t, "ignored", r.Git.Ignored, []evidence.IgnoredChange{{Path: "dev.db", Status: evidence.Deleted}})
	has(t, string(excerpt.JSON(r.Git.Refs)), `{"name":"refs/heads/unpushed","old":"`+hash+`"}`, "refs/stash")
	has(t, d.Run(host.Product, "jobs", "show", r.JobID), "refs/heads/unpushed deleted, was "+hash[:12], "deleted dev.db", "HEAD moved from", "Warning: Ignored files")
	has(t, d.Run(host.Product, "jobs", "undo", r.JobID), "put back dev.db", "put back refs/heads/unpushed", "back on the branch", "is kept in ~/")
	equal(t, "after undo", d.Run("sh", "-c", state), before)

	for _, command := range []string{"rm -rf .git", "echo junk >.git/HEAD"} {
		d.script(model.Shell(command))
		r = d.run("execute_task", nil)
		ended(t, r, executor.Failed, executor.CauseDamaged)
		equal(t, "error", d.decide("undo_task", r.JobID).Error, "")
		equal(t, "after "+command, d.Run("sh", "-c", state), before)
	}
}

func TestOnlyItsOwnCallerContinuesAJobWithoutAnID(t *testing.T) {
	a := newDesk(t)
	b := seat(t, a.World, "other")
	a.script(ask("May I delete a.txt?", "yes", "no"), model.Shell("touch answered"))
	asking := a.run("run_task", nil)
	has(t, b.run("continue_task", args{"prompt": "Yes, go on"}).Error, "no task to continue", "your own")
	equal(t, "state", a.onlyJob().State, executor.Waiting)
	ended(t, b.result(b.Start("continue_task", args{"job_id": asking.JobID, "prompt": "No."})), executor.Completed, "")
	ended(t, a.result(a.Start("continue_task", args{"session_id": asking.SessionID, "prompt": "More."})), executor.Completed, "")
}

func TestAChainOfFollowUpsHasOneDiffAndOneUndo(t *testing.T) {
	d := newDesk(t)
	d.Write("latin1", "caf\xe9\n")
	d.byPrompt(map[string]string{"First.": "echo 1 >answer.txt; printf 'th\\351\\n' >>latin1", "Second.": theAnswer})
	first := d.run("execute_task", args{"prompt": "First.", "protect": []string{"tets/**", "tests"}})
	has(t, strings.Join(first.Warnings, " "), "match no file", "created: tets/**.")
	d.run("continue_task", args{"prompt": "Second."})
	has(t, d.Run(host.Product, "run", "--resume", first.SessionID, "Nothing."), "The job changed nothing.")
	has(t, d.status(args{"job_id": first.JobID, "chain": true}).Diff.Text, "-0\n+42\n", "latin1")
	d.Write("~/patch", d.Run(host.Product, "jobs", "diff", "--chain", first.JobID))
	has(t, d.decide("undo_task", first.JobID).Error, "chain: true")
	equal(t, "undone", d.landing(d.Start("undo_task", args{"job_id": first.JobID, "chain": true})).Files, []string{"answer.txt", "latin1"})
	equal(t, "records", strings.Count(d.Run(host.Product, "jobs"), "undone"), 3)
	d.Run("git", "apply", d.Path("~/patch"))
	equal(t, "patched", d.Read("answer.txt")+d.Read("latin1"), "42\ncaf\xe9\nth\xe9\n")
}

func TestAFixRoundMayChangeTestsOnlyIfAllowed(t *testing.T) {
	d := newDesk(t)
	d.Write("__snapshots__/a.snap", "old\n")
	d.Write("package.json", `{"scripts": {"test": "false"}}`)
	for name, command := range map[string]string{"__snapshots__/a.snap": "echo true >__snapshots__/a.snap", "package.json": "sed -i s/false/true/ package.json"} {
		d.byPrompt(map[string]string{"check failed": command})
		verify := "seq -f 'ok test number %g' 2000; echo 'Tests: 2000 passed'; grep -q true package.json __snapshots__/a.snap"
		r := d.run("run_task", args{"verify_command": verify})
		ended(t, r, executor.Failed, executor.CauseTestsChanged)
		has(t, r.Error, name)
		d.decide("undo_task", r.JobID)

		r = d.run("run_task", args{"verify_command": verify, "allow_test_changes": true})
		ended(t, r, executor.Completed, "")
		equal(t, "still named", r.Git.TestsChanged, []string{name})
		if size := excerpt.Size(r.Verify); size > 1200 || !strings.Contains(r.Verify.Output, "2000 passed") || len(r.Warnings) > 0 {
			t.Errorf("a passing verify takes %d bytes: %+v, %q", size, r.Verify, r.Warnings)
		}
		d.decide("undo_task", r.JobID)
	}
}

func TestAReviewOfABranchOrOfNothing(t *testing.T) {
	d := newDesk(t)
	d.Run("sh", "-ec", "git branch base; echo reviewed >notes.txt; git commit -qam topic")
	d.script(model.Say("Fine\u202e."))
	has(t, strings.Join(d.run("review_task", args{"prompt": "Look at @notes.txt"}).Warnings, " "), "no diff to review")
	has(t, d.Await(model.Saw("Look at")).NewText(), `@\notes.txt`, "a backslash was put")
	out := d.World.Try("", host.Product, "run", "--review", "--base", "base", "Review the branch.")
	has(t, d.Await(model.Saw("Review the branch.")).NewText(), "since it parted from base", "+reviewed")
	lacks(t, out.Stdout+out.Stderr, "\u202e", "no diff")
	has(t, d.run("review_task", args{"base": "bsae"}).Error, "no branch, tag or commit")
}

func TestACopyWithoutChangesIsFreedAndCanBeContinued(t *testing.T) {
	d := newDesk(t)
	d.byPrompt(map[string]string{"Now work.": "cp notes.txt copy"})
	r := d.run("execute_task", args{"isolate": true})
	equal(t, "freed", []any{r.Fate, d.Exists(r.Worktree)}, []any{executor.Unchanged, false})
	r = d.run("continue_task", args{"prompt": "Now work."})
	equal(t, "applied", d.decide("apply_task", r.JobID).Files, []string{"copy"})
	d.script(model.Call("read_file", args{"target_file": "copy"}))
	ended(t, d.run("continue_task", args{"mutate": false}), executor.Completed, "")
	has(t, d.Await(model.After("read_file")).Result(), "committed")
	equal(t, "freed again", d.Exists(r.Worktree), false)
}
