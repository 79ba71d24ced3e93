package jobs

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/expect"
)

// endless edits a file, and then runs commands that would outlive Grok if nothing ended them.
var endless = model.Shell("echo 1 > answer.txt; setsid nohup sleep 7001 >/dev/null 2>&1 & sleep 7002")

func (c caller) reachEndless() {
	c.t.Helper()
	c.Until("Grok's command to run", func() bool {
		return len(c.Pids("sleep 7001")) > 1 && c.Read("answer.txt") == "1\n"
	})
}

func (c caller) onlyJob() executor.Job {
	c.t.Helper()
	jobs := c.status(nil).Jobs
	if len(jobs) != 1 {
		c.t.Fatalf("want one job, got %+v", jobs)
	}
	return jobs[0]
}

func TestStoppingAJobEndsAllThatItStarted(t *testing.T) {
	for _, how := range []string{"cancel_task from another server", "the client's cancel", "jobs cancel", "timeout"} {
		t.Run(how, func(t *testing.T) {
			c := newCaller(t)
			c.script(endless)
			given := args{"verify_command": check}
			if how == "timeout" {
				given["timeout_sec"] = 12
			}
			call := c.begin("run_task", given)
			c.reachEndless()
			job := c.onlyJob()
			expect.Has(t, job.Step, "run_terminal_command")
			if job.TotalTokens == 0 {
				t.Error("a running job shows no tokens")
			}
			state, cause := executor.Cancelled, worker.Cause("")
			switch how {
			case "timeout":
				state, cause = executor.Failed, executor.CauseTimeout
			case "the client's cancel":
				call.Cancel()
			case "jobs cancel":
				expect.Has(t, c.Run("agent-intercom", "jobs", "cancel", job.Name()), "is cancelled")
			default:
				expect.Equal(t, "ok", connect(t, c.World, "other").decide("cancel_task", job.ID).OK, true)
			}
			var r executor.Result
			if how == "the client's cancel" { // That call gets no answer.
				r = c.wait(job.ID)
			} else {
				r = c.result(call)
			}
			ended(t, r, state, cause)
			expect.Equal(t, "commands left", c.Pids("sleep 700"), nil)
			expect.Equal(t, "Groks left", c.Pids("agent --no-leader"), nil)
			expect.Equal(t, "changed files", r.Git.ChangedFiles, []string{"answer.txt"})

			c.script(model.Shell(theAnswer))
			ended(t, c.run("continue_task", args{"timeout_sec": 60}), executor.Completed, "")
			expect.Equal(t, "the state afterwards", c.status(args{"job_id": job.ID}).Job.State, state)
		})
	}
}

func TestAJobOutlivesItsServer(t *testing.T) {
	for _, how := range []string{"killed", "stdin closed", "interrupted"} {
		t.Run(how, func(t *testing.T) {
			c := newCaller(t)
			held, reached, release := c.hold()
			c.script(held, model.Shell(theAnswer))
			c.begin("run_task", args{"verify_command": check})
			reached()
			switch how {
			case "killed":
				c.Kill()
			case "interrupted":
				c.Check(c.Cmd.Process.Signal(os.Interrupt))
				fallthrough
			default:
				c.Close()
			}
			c = connect(t, c.World, "advisor")
			expect.Equal(t, "state", c.onlyJob().State, executor.Running)
			release()
			expect.Has(t, c.oneMail().Text, "completed", "answer.txt", "Verify passed")
		})
	}
}

func TestOneWriterPerWorkingTree(t *testing.T) {
	c := newCaller(t)
	c.Check(os.Symlink(c.Project, c.Path("~/link")))
	held, reached, release := c.hold()
	c.script(held)
	first := c.run("run_task", args{"background": true, "cwd": c.Path("tests")})
	reached()
	other := connect(t, c.World, "other")
	for _, cwd := range []string{c.Project, c.Path("~/link"), c.Path("tests")} {
		expect.Has(t, other.run("execute_task", args{"cwd": cwd}).Error, "is locked", "job-"+first.JobID[:8], "isolate")
	}
	expect.Has(t, c.World.Try("", "agent-intercom", "run", "Work.").Stderr, "is locked")
	expect.Has(t, c.run("continue_task", args{"job_id": first.JobID, "cwd": c.Path("tests")}).Error, "asks nothing")
	expect.Has(t, c.decide("undo_task", first.JobID).Error, "still running")
	ended(t, other.run("review_task", nil), executor.Completed, "")
	release()
	ended(t, c.wait(first.JobID), executor.Completed, "")
	ended(t, other.run("execute_task", nil), executor.Completed, "")
}

func TestJobsPastTheCapQueue(t *testing.T) {
	c := newCaller(t, "MCP_GROK_MAX_JOBS=1")
	held, reached, release := c.hold()
	c.script(held)
	var ids []string
	for i, prompt := range []string{"Task one.", "Task two.", "Task three.", "Task four.", "Task five."} {
		r := c.run("run_task", args{"prompt": prompt, "background": true, "isolate": true})
		if ids = append(ids, r.JobID); i == 0 {
			reached()
		} else {
			expect.Equal(t, "status", r.Status, executor.Queued)
		}
	}
	c.Write("later.txt", "after the calls\n")
	expect.Equal(t, "a queued job is cancelled", c.decide("cancel_task", ids[1]).OK, true)
	c.Check(syscall.Kill(c.status(args{"job_id": ids[2]}).Job.PID, syscall.SIGKILL))
	c.reach(ids[2], executor.Failed)
	if copied := c.status(args{"job_id": ids[4]}).Job.Worktree; c.Exists(copied+"/later.txt") || !c.Exists(copied+"/answer.txt") {
		t.Error("a queued job's copy is not of the project as it was at the call")
	}
	release()
	ended(t, c.wait(ids[4]), executor.Completed, "")
	if c.Await(model.Saw("Task four.")).At.After(c.Await(model.Saw("Task five.")).At) {
		t.Error("the later job went first")
	}
	expect.Equal(t, "calls for the cancelled job", len(c.Model.Requests(model.Saw("Task two."))), 0)
	ended(t, c.run("continue_task", args{"job_id": ids[2], "prompt": "Go on."}), executor.Completed, "")
	expect.Has(t, c.Await(model.Saw("Go on.")).Text(), "Task three.")
}

func TestRecordsArePrivateAndServedAsResources(t *testing.T) {
	w := newProject(t)
	records := w.Path("~/records")
	c := connect(t, w.With("MCP_GROK_CACHE_DIR="+records), "advisor")
	c.script(model.Shell("cat " + records + "/jobs/*.json > seen"))
	r := c.run("execute_task", nil)
	expect.Equal(t, "log", r.LogPath, filepath.Join(records, "jobs", r.JobID+".log"))
	expect.Equal(t, "what the worker saw of the records", c.Read("seen"), "")
	c.awaitNoJobProcess()
	c.Check(filepath.Walk(records, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))

	read := func(uri string, into any) {
		var resource struct {
			Contents []struct{ Text, MIMEType string }
		}
		c.Request("resources/read", args{"uri": uri}, &resource)
		expect.Equal(t, "type", resource.Contents[0].MIMEType, "application/json")
		c.Check(json.Unmarshal([]byte(resource.Contents[0].Text), into))
	}
	var recent []executor.Job
	var one, none struct {
		Job   executor.Job
		Log   struct{ Text string }
		Error string
	}
	read("grok://jobs/recent", &recent)
	read("grok://jobs/"+r.JobID, &one)
	read("grok://jobs/nonesuch", &none)
	expect.Equal(t, "recent jobs", recent, []executor.Job{one.Job})
	expect.Has(t, one.Log.Text, "[end] completed")
	expect.Has(t, none.Error, "no job")
}

func TestBadCallsAreRefused(t *testing.T) {
	c := newCaller(t)
	for says, given := range map[string]args{
		"absolute":          {"cwd": "project"},
		"/missing":          {"cwd": c.Path("missing")},
		"not a folder":      {"cwd": c.Path("answer.txt")},
		"home":              {"cwd": c.Home, "isolate": true},
		"prompt is empty":   {"prompt": " \n"},
		"the limit is":      {"prompt": strings.Repeat("x", executor.MaxPrompt+1)},
		"not a UUID":        {"session_id": "../x"},
		"from 0 to 5":       {"max_fix_attempts": 6},
		"timeout_sec":       {"timeout_sec": -1},
		"would always pass": {"verify_command": " "},
		"unknown argument":  {"protected": []string{"tests"}},
		"[":                 {"protect": []string{"["}},
		"no peer is called": {"advisor": "nobody"},
	} {
		expect.Has(t, c.run("run_task", given).Error, says)
		given["background"] = true
		expect.Has(t, c.run("run_task", given).Error, says)
	}
	c.awaitNoJobProcess()
	expect.Equal(t, "mail about failures that were returned", len(c.mail(0)), 0)
	expect.Equal(t, "model calls", len(c.Model.Requests()), 0)
	expect.Has(t, c.status(args{"job_id": "../../x"}).Error, "no job")
	expect.Has(t, c.status(args{"job_id": "abcd", "diff_offset": 5}).Error, "diff_file")
}

func TestAWorkerCannotStartAJob(t *testing.T) {
	c := newCaller(t)
	c.script(model.Shell("agent-intercom run Nested."))
	c.run("execute_task", nil)
	expect.Has(t, c.Await(model.After("run_terminal_command")).Result(), "cannot start")
}

func TestAuthStatusAsksGrok(t *testing.T) {
	c := newCaller(t)
	var auth struct {
		OK      bool
		Message string
		Models  []string
	}
	c.Call("auth_status", nil, &auth)
	expect.Has(t, strings.Join(auth.Models, " "), "scripted")

	missing := connect(t, c.With("GROK_BIN="+c.Path("nonesuch")), "other")
	missing.decode(missing.Client.Try("auth_status", nil), &auth)
	expect.Equal(t, "ok without Grok", auth.OK, false)
	ended(t, missing.run("run_task", nil), executor.Failed, worker.NotInstalled)

	c.Write(rig.GrokConfig, "")
	r := c.run("execute_task", nil)
	ended(t, r, executor.Failed, worker.NotLoggedIn)
	expect.Equal(t, "authOk", r.AuthOK, false)
}
