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
	expect.Equal(t, "error", apply(one).Error, "")
	refused := apply(two)
	expect.Equal(t, "conflicts", refused.Conflicts, []string{"CHANGELOG"})
	expect.Has(t, refused.Error, "refresh: true")
	two = d.result(d.Start("continue_task", args{"job_id": two.JobID, "refresh": true}))
	expect.Equal(t, "verified again", two.Verify.Output, "2\n")
	expect.Equal(t, "error", apply(two).Error, "")
	expect.Equal(t, "verified together", apply(three).Verify.Output, "3\n")
	expect.Equal(t, "the branch", d.Run("sh", "-ec", "git log --format=%s all; git show all:CHANGELOG all:notes.txt; git status -s"),
		"Add three\nAdd two\nCommit one\nlists\nstart\none\ntwo\nold\ncommitted\n M notes.txt\n")
	expect.Equal(t, "the copies are freed", []bool{d.Exists(one.Worktree), d.Exists(two.Worktree), d.Exists(three.Worktree)}, []bool{false, false, false})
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
			expect.Has(t, result.Error+result.Verify.Output, "nothing was changed", "refresh: true", "4 files")
			refused = append(refused, ids[i])
		}
	}
	expect.Equal(t, "applied", []int{strings.Count(d.Run("ls"), ".job"), len(refused)}, []int{3, 1})

	out := d.World.Try("", host.Product, "jobs", "apply", refused[0])
	expect.Has(t, out.Stderr, "verifying the merged result", "4 files", "--refresh", "--skip-verify")
	expect.Has(t, d.Run(host.Product, "run", "--resume", refused[0], "--refresh"), "Verify passed", "?? x.other")
}

func TestACarelessWorkerLosesNothing(t *testing.T) {
	d := newDesk(t)
	d.Run("sh", "-ec", "echo '*.db' >.gitignore; git add -A; git commit -qm ignore; git branch unpushed; echo 1 >notes.txt; git stash -q; echo rows >dev.db")
	const state = "git for-each-ref; git branch --show-current; git stash list; git status -s; cat dev.db"
	before, hash := d.Run("sh", "-c", state), strings.TrimSpace(d.Run("git", "rev-parse", "unpushed"))

	d.script(model.Shell("git branch -D unpushed; git stash clear; git clean -fdx; git switch -c fix"))
	r := d.run("execute_task", nil)
	expect.Equal(t, "noChanges", r.Git.NoChanges, false)
	expect.Equal(t, "ignored", r.Git.Ignored, []evidence.IgnoredChange{{Path: "dev.db", Status: evidence.Deleted}})
	expect.Has(t, string(excerpt.JSON(r.Git.Refs)), `{"name":"refs/heads/unpushed","old":"`+hash+`"}`, "refs/stash")
	expect.Has(t, d.Run(host.Product, "jobs", "show", r.JobID), "refs/heads/unpushed deleted, was "+hash[:12], "deleted dev.db", "HEAD moved from", "Warning: Ignored files")
	expect.Has(t, d.Run(host.Product, "jobs", "undo", r.JobID), "put back dev.db", "put back refs/heads/unpushed", "back on the branch", "is kept in ~/")
	expect.Equal(t, "after undo", d.Run("sh", "-c", state), before)

	for _, command := range []string{"rm -rf .git", "echo junk >.git/HEAD"} {
		d.script(model.Shell(command))
		r = d.run("execute_task", nil)
		ended(t, r, executor.Failed, executor.CauseDamaged)
		expect.Equal(t, "error", d.decide("undo_task", r.JobID).Error, "")
		expect.Equal(t, "after "+command, d.Run("sh", "-c", state), before)
	}
}

func TestOnlyItsOwnCallerContinuesAJobWithoutAnID(t *testing.T) {
	a := newDesk(t)
	b := seat(t, a.World, "other")
	a.script(ask("May I delete a.txt?", "yes", "no"), model.Shell("touch answered"))
	asking := a.run("run_task", nil)
	expect.Has(t, b.run("continue_task", args{"prompt": "Yes, go on"}).Error, "no task to continue", "your own")
	expect.Equal(t, "state", a.onlyJob().State, executor.Waiting)
	ended(t, b.result(b.Start("continue_task", args{"job_id": asking.JobID, "prompt": "No."})), executor.Completed, "")
	ended(t, a.result(a.Start("continue_task", args{"session_id": asking.SessionID, "prompt": "More."})), executor.Completed, "")
}

func TestAChainOfFollowUpsHasOneDiffAndOneUndo(t *testing.T) {
	d := newDesk(t)
	d.Write("latin1", "caf\xe9\n")
	d.byPrompt(map[string]string{"First.": "echo 1 >answer.txt; printf 'th\\351\\n' >>latin1", "Second.": theAnswer})
	first := d.run("execute_task", args{"prompt": "First.", "protect": []string{"tets/**", "tests"}})
	expect.Has(t, strings.Join(first.Warnings, " "), "match no file", "created: tets/**.")
	d.run("continue_task", args{"prompt": "Second."})
	expect.Has(t, d.Run(host.Product, "run", "--resume", first.SessionID, "Nothing."), "The job changed nothing.")
	expect.Has(t, d.status(args{"job_id": first.JobID, "chain": true}).Diff.Text, "-0\n+42\n", "latin1")
	d.Write("~/patch", d.Run(host.Product, "jobs", "diff", "--chain", first.JobID))
	expect.Has(t, d.decide("undo_task", first.JobID).Error, "chain: true")
	expect.Equal(t, "undone", d.landing(d.Start("undo_task", args{"job_id": first.JobID, "chain": true})).Files, []string{"answer.txt", "latin1"})
	expect.Equal(t, "records", strings.Count(d.Run(host.Product, "jobs"), "undone"), 3)
	d.Run("git", "apply", d.Path("~/patch"))
	expect.Equal(t, "patched", d.Read("answer.txt")+d.Read("latin1"), "42\ncaf\xe9\nth\xe9\n")
}

func TestTopUndoesAChain(t *testing.T) {
	d := newDesk(t)
	d.byPrompt(map[string]string{"First.": "echo 1 >answer.txt", "Second.": theAnswer})
	d.run("execute_task", args{"prompt": "First."})
	d.run("continue_task", args{"prompt": "Second."})
	top := d.SizedTerminal(100, 30, host.Product, "top")
	top.See("completed")
	top.Press("u")
	top.See("the task and its follow-ups (2 jobs)")
	top.Say("2")
	top.See("put back answer.txt")
	expect.Equal(t, "the file", d.Read("answer.txt"), "0\n")
}

func TestWhatAJobWritesIntoBorrowedFoldersIsNamed(t *testing.T) {
	d := newDesk(t)
	// The sandbox copies the small folders, and gives the large one an overlay.
	d.Run("sh", "-ec", `printf 'node_modules\ndist\nbuild\n' >.gitignore; mkdir -p node_modules/lib dist build; seq 200 | split -l 1 - node_modules/lib/; echo 1 | tee dist/app >build/app`)
	d.script(model.Shell("echo patched >node_modules/lib/aa; echo 2 >dist/app; cat build/app"))
	expect.Equal(t, "ignored", d.run("execute_task", args{"isolate": true}).Git.Ignored,
		[]evidence.IgnoredChange{{Path: "dist/", Status: evidence.Modified}, {Path: "node_modules/", Status: evidence.Modified}})
	expect.Equal(t, "the checkout", d.Read("node_modules/lib/aa")+d.Read("dist/app"), "1\n1\n")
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
		expect.Has(t, r.Error, name)
		d.decide("undo_task", r.JobID)

		r = d.run("run_task", args{"verify_command": verify, "allow_test_changes": true})
		ended(t, r, executor.Completed, "")
		expect.Equal(t, "still named", r.Git.TestsChanged, []string{name})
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
	expect.Has(t, strings.Join(d.run("review_task", args{"prompt": "Look at @notes.txt"}).Warnings, " "), "no diff to review")
	expect.Has(t, d.Await(model.Saw("Look at")).NewText(), `@\notes.txt`, "a backslash was put")
	out := d.World.Try("", host.Product, "run", "--review", "--base", "base", "Review the branch.")
	expect.Has(t, d.Await(model.Saw("Review the branch.")).NewText(), "since it parted from base", "+reviewed")
	expect.Lacks(t, out.Stdout+out.Stderr, "\u202e", "no diff")
	expect.Has(t, d.run("review_task", args{"base": "bsae"}).Error, "no branch, tag or commit")
}

func TestACopyWithoutChangesIsFreedAndCanBeContinued(t *testing.T) {
	d := newDesk(t)
	d.byPrompt(map[string]string{"Now work.": "cp notes.txt copy"})
	r := d.run("execute_task", args{"isolate": true})
	expect.Equal(t, "freed", []any{r.ChangeState, d.Exists(r.Worktree)}, []any{executor.Unchanged, false})
	r = d.run("continue_task", args{"prompt": "Now work."})
	expect.Equal(t, "applied", d.decide("apply_task", r.JobID).Files, []string{"copy"})
	d.script(model.Call("read_file", args{"target_file": "copy"}))
	ended(t, d.run("continue_task", args{"mutate": false}), executor.Completed, "")
	expect.Has(t, d.Await(model.After("read_file")).Result(), "committed")
	expect.Equal(t, "freed again", d.Exists(r.Worktree), false)
}
