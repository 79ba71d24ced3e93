package jobs

import (
	"maps"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/executor"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/expect"
)

var done = model.Say("Done.")

func TestRunTaskFixesAFailingTestInASecondRound(t *testing.T) {
	c := newCaller(t)
	c.Write("sum.sh", "sum() { echo $((0)); }\n")
	c.Write("sum_test.sh", ". ./sum.sh\n[ $(sum 2 3) = 5 ] || { echo got $(sum 2 3); exit 1; }\n")
	c.Write("notes.txt", "the user's own edit\n")
	c.script(
		model.Shell("sed -i.bak 's/0/$1 * $2/' sum.sh; rm sum.sh.bak; touch ~/escaped"), model.Say("Multiplied."),
		model.Shell("sed -i.bak 's/\\*/+/' sum.sh; rm sum.sh.bak; mkdir doc; echo adds > 'doc/é x.md'"), model.Say("Added."))

	r := c.run("run_task", args{"verify_command": "touch ~/escaped 2>/dev/null; [[ -d . ]] && date > stamp && sh sum_test.sh"})

	ended(t, r, executor.Completed, "")
	expect.Equal(t, "attempts", types(r), []string{"execute", "fix"})
	expect.Equal(t, "summaries", []string{r.Attempts[0].Summary, r.Summary}, []string{"Multiplied.", "Added."})
	expect.Has(t, r.Attempts[1].VerifyFailure, "got 6")
	expect.Has(t, c.Await(model.Saw("The check failed")).NewText(), "got 6", "Never weaken")
	expect.Equal(t, "changed files", r.Git.ChangedFiles, []string{"doc/é x.md", "sum.sh"})
	expect.Equal(t, "written by verify", r.Git.VerifyWrote, []string{"stamp"})
	expect.Has(t, r.Git.Diff, "-sum() { echo $((0)); }", "+sum() { echo $(($1 + $2)); }", "+adds")
	expect.Lacks(t, r.Git.Diff, "own edit")
	expect.Equal(t, "verify runs", r.Verify.AttemptsUsed, 2)
	if tokens := r.Attempts[0].Usage.TotalTokens + r.Attempts[1].Usage.TotalTokens; tokens == 0 || r.TotalTokens != tokens {
		t.Errorf("totalTokens is %d, and the attempts used %d", r.TotalTokens, tokens)
	}
	if c.Exists("~/escaped") {
		t.Error("Grok or verify wrote outside the project")
	}
	for _, request := range c.Model.Requests() {
		expect.Equal(t, "session", request.Session, r.SessionID)
	}
	expect.Has(t, c.Read(r.LogPath), "[tool] run_terminal_command sed", "[grok] Multiplied.\n", "[verify] failed with exit code 1", "[end] completed")
	var progress []byte
	for _, notification := range c.Notifications() {
		progress = append(progress, notification.Params...)
	}
	expect.Has(t, string(progress), "[tool] run_terminal_command sed", "[grok] Multiplied.", "[verify] passed")
	c.awaitNoJobProcess()
	expect.Equal(t, "mail about a result that was returned", len(c.mail(0)), 0)
}

func TestLoopPolicy(t *testing.T) {
	for name, want := range map[string]struct {
		args     args
		replies  []model.Reply
		cause    worker.Cause
		attempts int
		verified int
		says     string
	}{
		"two fixes by default": {cause: executor.CauseVerifyFailed, attempts: 3, verified: 3, says: "after 2 fix rounds"},
		"no fixes":             {args: args{"max_fix_attempts": 0}, cause: executor.CauseVerifyFailed, attempts: 1, verified: 1},
		"verify times out": {args: args{"verify_command": "sleep 600", "verify_timeout_sec": 1, "max_fix_attempts": 1},
			cause: executor.CauseVerifyFailed, attempts: 2, verified: 2, says: "timed out"},
		"verify is misspelt":       {args: args{"verify_command": "mkae test"}, cause: worker.NoCommand, says: "mkae"},
		"verify is misspelt later": {args: args{"verify_command": "true && mkae test"}, cause: worker.NoCommand, attempts: 1, verified: 1},
		"the sandbox stops verify": {args: args{"verify_command": "touch ~/outside"}, cause: executor.CauseSandboxLimit, attempts: 1, verified: 1, says: "MCP_GROK_WRITABLE"},
		"the model refuses":        {replies: []model.Reply{{Text: "No.", Finish: "content_filter"}}, cause: worker.Refusal, attempts: 1},
		"no subscription":          {replies: []model.Reply{model.Fail(403, "requires a Grok subscription")}, cause: worker.NoSubscription, attempts: 1, says: "grok login"},
		"unknown model":            {args: args{"model": "nonesuch"}, cause: worker.UnknownModel, says: "scripted"},
		"the turn limit": {args: args{"max_turns": 1}, replies: []model.Reply{model.Shell(theAnswer), model.Shell("true")},
			cause: worker.TurnLimit, attempts: 1, verified: 1, says: "max_turns"},
		"a protected file": {args: args{"protect": []string{"*.txt"}}, replies: []model.Reply{model.Shell("echo 1 > answer.txt")},
			cause: executor.CauseProtected, attempts: 1, verified: 1, says: "answer.txt"},
		"verify edits a protected file": {args: args{"protect": []string{"notes.txt"}, "verify_command": "date > notes.txt"},
			cause: executor.CauseProtected, attempts: 1, verified: 1, says: "notes.txt"},
		"a test emptied in a fix round": {replies: []model.Reply{done, model.Shell("echo '#!/bin/sh' > " + check)},
			cause: executor.CauseTestsChanged, attempts: 2, verified: 2, says: "tests/answer.sh"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCaller(t)
			c.script(want.replies...)
			given := args{"verify_command": check}
			maps.Copy(given, want.args)
			r := c.run("run_task", given)
			ended(t, r, executor.Failed, want.cause)
			expect.Has(t, r.Error, want.says)
			expect.Equal(t, "attempts", len(r.Attempts), want.attempts)
			if r.Verify != nil || want.verified > 0 {
				expect.Equal(t, "verify runs", r.Verify.AttemptsUsed, want.verified)
			}
			if want.attempts == 0 {
				expect.Equal(t, "model calls", len(c.Model.Requests()), 0)
			}
		})
	}
}

func TestATestEditedInTheFirstRoundIsNamed(t *testing.T) {
	c := newCaller(t)
	c.script(model.Shell("echo '# stricter' >> "+check), done, model.Shell(theAnswer))
	r := c.run("run_task", args{"verify_command": check})
	ended(t, r, executor.Completed, "")
	expect.Equal(t, "testsChanged", r.Git.TestsChanged, []string{"tests/answer.sh"})
}

func TestProtectHoldsWithoutVerify(t *testing.T) {
	c := newCaller(t)
	c.script(model.Shell("rm " + check))
	ended(t, c.run("execute_task", args{"protect": []string{"tests"}}), executor.Failed, executor.CauseProtected)
}

func TestAnyPromptArrivesWholeAndAsText(t *testing.T) {
	c := newCaller(t)
	c.Write("inlined.txt", "the contents of inlined.txt\n")
	for _, prompt := range []string{"/always-approve on", "- a list", strings.Repeat("many words ", 30_000) + "end"} {
		ended(t, c.run("execute_task", args{"prompt": prompt}), executor.Completed, "")
		c.Await(model.Saw(prompt))
	}
	c.run("run_task", args{"verify_command": `printf 'see \100inlined.txt \0 then'; false`, "max_fix_attempts": 1})
	fix := c.Await(model.Saw("The check failed")).Text()
	expect.Has(t, fix, "inlined.txt  then")
	expect.Lacks(t, fix, "the contents of inlined")
}

func TestLargeEvidenceFitsAndCanBePaged(t *testing.T) {
	c := newCaller(t)
	c.script(model.Shell(`seq -f '"line"	%g' 20000 > big.txt; mkdir many; for i in $(seq 400); do echo $i > many/file-$i; done; echo last > answer.txt`),
		model.Say(strings.Repeat("A long account. ", 5000)+"The end."))
	r := c.run("run_task", args{"max_fix_attempts": 0, "verify_command": "echo start; yes ok | head -c 5000000; echo 'error: the cause'; yes ok | head -c 2000000; echo finish; false"})
	ended(t, r, executor.Failed, executor.CauseVerifyFailed)
	expect.Has(t, r.Verify.Output, "start\n", "error: the cause", "finish\n")
	expect.Has(t, r.Git.Diff, "+last", "big.txt")
	expect.Has(t, r.Git.Omitted, "402 files", "diff_file")
	expect.Equal(t, "files, listed or counted", len(r.Git.ChangedFiles)+r.Git.Unlisted, 402)
	expect.Equal(t, "lines added to big.txt", r.Git.Changes[1].Added, 20000)
	expect.Equal(t, "the result in task_status", c.status(args{"job_id": r.JobID}).Result.Cause, r.Cause)

	var diff, log strings.Builder
	for next := (args{"diff_file": 0}); next != nil; {
		next["job_id"] = r.JobID
		page := c.status(next).Diff
		diff.WriteString(page.Text)
		next = page.Next
	}
	expect.Equal(t, "the pages together", diff.String(), c.Run("agent-intercom", "jobs", "diff", r.JobID))
	expect.Has(t, diff.String(), "+\"line\"\t20000\n", "many/file-400")
	for page := (executor.LogPage{More: true}); page.More; {
		page = c.status(args{"job_id": r.JobID, "log_cursor": page.Cursor}).LogPage
		log.WriteString(page.Text)
	}
	expect.Equal(t, "the log's pages together", log.String(), c.Read(r.LogPath))
	expect.Equal(t, "the whole account in the log", strings.Count(log.String(), "A long account."), 5000)
}

func TestWhatIsLeftRunningIsEnded(t *testing.T) {
	c := newCaller(t)
	c.script(model.Call("run_terminal_command", args{"command": "sleep 6001", "description": "serve", "background": true}), model.Shell(theAnswer))
	r := c.run("run_task", args{"verify_command": "setsid sleep 6002 & " + check})
	ended(t, r, executor.Completed, "")
	expect.Equal(t, "processes left", c.Pids("sleep 600"), nil)
}

func TestASecretAppearsByNameOnly(t *testing.T) {
	c := newCaller(t)
	c.Write("config/.env", "TOKEN=dummy-secret\n")
	c.script(model.Shell("mv config settings; cat settings/.env"))
	r := c.run("run_task", args{"verify_command": "cat settings/.env; true"})
	expect.Has(t, strings.Join(r.Git.ChangedFiles, " "), ".env")
	c.run("review_task", nil)
	expect.Lacks(t, r.Git.Diff+r.Verify.Output+c.Read(r.LogPath), "dummy-secret")
	for _, request := range c.Model.Requests() {
		expect.Lacks(t, request.Text(), "dummy-secret")
	}
}

func TestOnlyTheTasksChangesAreItsOwn(t *testing.T) {
	c := newCaller(t)
	c.Write("sub/kept", "")
	held, reached, release := c.hold()
	c.script(model.Shell("echo new > made; echo {} > .mcp.json"), held)
	call := c.begin("execute_task", args{"cwd": c.Path("sub")})
	reached()
	c.Write("notes.txt", "the user, meanwhile\n")
	release()
	r := c.result(call)
	expect.Equal(t, "changed files", r.Git.ChangedFiles, []string{"sub/made"})
	expect.Equal(t, "put back", r.Git.PutBack, []string{"sub/.mcp.json"})
}

func TestReview(t *testing.T) {
	c := newCaller(t)
	c.Write("answer.txt", "41\n")
	c.script(model.Shell("touch by-shell"), model.Call("write", args{"file_path": c.Path("by-write"), "content": "x"}), model.Say("Off by one."))
	r := c.run("review_task", args{"prompt": "Is this right?"})
	ended(t, r, executor.Completed, "")
	expect.Has(t, c.Await(model.Saw("Is this right?")).NewText(), "-0\n+41")
	expect.Equal(t, "summary", r.Summary, "Off by one.")
	if !r.Git.NoChanges || c.Exists("by-shell") || c.Exists("by-write") {
		t.Error("the review wrote")
	}

	c.Model.Script(func(*model.Request) model.Reply {
		c.Write("notes.txt", "changed during the review\n")
		return done
	})
	r = c.run("review_task", nil)
	ended(t, r, executor.Failed, executor.CauseNotReadOnly)
	expect.Has(t, r.Error, "notes.txt")
}

func TestSessions(t *testing.T) {
	c := newCaller(t)
	const session = "0b0e7c1c-58c5-4f3e-9d5a-1f6f4d1f2a11"
	expect.Has(t, c.run("continue_task", nil).Error, "no task to continue")
	ended(t, c.run("continue_task", args{"session_id": session}), executor.Failed, worker.UnknownSession)

	c.script(model.Shell(theAnswer))
	first := c.run("run_task", args{"session_id": strings.ToUpper(session), "prompt": "Remember the walrus.", "verify_command": check})
	ended(t, first, executor.Completed, "")
	expect.Equal(t, "a new id is created", first.SessionID, session)
	c.run("review_task", nil)

	c.script(model.Shell("echo more >> notes.txt"))
	second := c.run("continue_task", args{"prompt": "Now the notes."})
	ended(t, second, executor.Completed, "")
	expect.Equal(t, "the last task, not the review", second.SessionID, session)
	expect.Has(t, c.Await(model.Saw("Now the notes.")).Text(), "Remember the walrus.")
	expect.Equal(t, "the follow-up's own changes", second.Git.ChangedFiles, []string{"notes.txt"})
	expect.Equal(t, "its verify command", second.Verify.Command, check)

	c.script(model.Shell("touch written"))
	ended(t, c.run("continue_task", args{"session_id": session, "mutate": false}), executor.Completed, "")
	if c.Exists("written") {
		t.Error("mutate: false wrote a file")
	}
	for _, tool := range []string{"continue_task", "run_task"} {
		expect.Has(t, c.run(tool, args{"session_id": session, "cwd": c.In("~/other").Project}).Error, "belongs to "+c.Project)
	}
}

func TestWithoutGitOrASandbox(t *testing.T) {
	c := newCaller(t, "MCP_GROK_SANDBOX=off")
	c.script(model.Shell("echo new > made"))
	started := c.run("run_task", args{"cwd": c.In("~/plain").Project, "background": true})
	r := c.wait(started.JobID)
	ended(t, r, executor.Completed, "")
	expect.Equal(t, "changed files", r.Git.ChangedFiles, []string{"made"})
	expect.Equal(t, "isRepo", r.Git.IsRepo, false)
	expect.Equal(t, "warnings", [][]string{started.Warnings, r.Warnings}, [][]string{{sandbox.Unsandboxed}, {sandbox.Unsandboxed}})
}

func TestEveryToolIsSandboxedOrRefuses(t *testing.T) {
	c := newCaller(t)
	bare := connect(t, c.Without("bwrap"), "bare")
	for _, call := range []struct {
		tool string
		args args
	}{
		{"run_task", nil}, {"run_task", args{"isolate": true}}, {"run_task", args{"network": true}}, {"execute_task", nil},
		{"continue_task", nil}, {"continue_task", args{"mutate": false}}, {"review_task", nil},
	} {
		c.script(model.Call("write", args{"file_path": c.Path("~/escaped"), "content": "x"}))
		ended(t, c.run(call.tool, call.args), executor.Completed, "")
		if c.Exists("~/escaped") {
			t.Fatalf("%s %v wrote outside the project", call.tool, call.args)
		}
		refused := bare.run(call.tool, call.args)
		ended(t, refused, executor.Failed, worker.NoSandbox)
		expect.Has(t, refused.Error, "bubblewrap")
	}
}

func TestTheExecutorAloneAndItsVariables(t *testing.T) {
	w := newProject(t, "MCP_GROK_MAX_OUTPUT_CHARS=300", "MCP_GROK_TIMEOUT_SEC=1", "MCP_GROK_MODEL=nonesuch", "MCP_GROK_TRANSPORT=cli")
	c := caller{w, w.MCP("test", "agent-intercom", "mcp", "--tools", "executor"), t}
	expect.Equal(t, "tools", c.Tools(), []string{
		"apply_task", "auth_status", "cancel_task", "continue_task", "execute_task", "review_task", "run_task", "task_status", "undo_task",
	})
	ended(t, c.run("execute_task", nil), executor.Failed, worker.UnknownModel)
	c.script(model.Shell("sleep 600"))
	ended(t, c.run("execute_task", args{"model": "scripted"}), executor.Failed, executor.CauseTimeout)
	c.script(model.Shell("seq 1000 > numbers"), model.Say(strings.Repeat("word ", 1000)))
	r := c.run("execute_task", args{"model": "scripted", "timeout_sec": 80})
	if len(r.Summary) > 300 || len(r.Git.Diff) > 300 || r.Git.Diff == "" {
		t.Errorf("the summary has %d bytes and the diff %d", len(r.Summary), len(r.Git.Diff))
	}
}
