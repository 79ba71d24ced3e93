package tree

import (
	"encoding/json"
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

func TestAJobsWorkerRespectsTheClaimsOfOthers(t *testing.T) {
	t.Parallel()
	w := world{rig.New(t), t}
	session := func(name string) *rig.Client {
		return w.With("AGENT_INTERCOM_SESSION_NAME="+name).MCP("test", host.Product, "mcp")
	}
	lead, other := session("Lea"), session("Otto")
	lead.Call("intercom_claim", args{"paths": "mine.txt"}, nil)
	other.Call("intercom_claim", args{"paths": "theirs.txt", "note": "my refactor"}, nil)
	run := func(isolate bool) string {
		var worker agent
		w.Model.Script(model.Steps(worker.writeCall("theirs.txt", "job"), worker.writeCall("mine.txt", "job")))
		return lead.Try("execute_task", args{"prompt": "Write both.", "cwd": w.Project, "isolate": isolate}).Text
	}

	expect.Has(t, run(false), "was refused", "Otto")
	refusal := w.Await(model.After("write")).Result()
	expect.Has(t, refusal, "has claimed this file")
	expect.Lacks(t, refusal, "Otto", "my refactor")
	w.holds("mine.txt", "job")

	isolated := run(true)
	expect.Has(t, isolated, "theirs.txt")
	expect.Lacks(t, isolated, "was refused")
	if w.Exists("theirs.txt") {
		t.Error("a job wrote a claimed file")
	}
}

func TestALeadsWorkersShareAFileAndOutlastAnUndo(t *testing.T) {
	w := newWorld(t)
	w.Terminal(host.Product, "grok", "--name", "lead", "--always-approve")
	w.Until("the lead", func() bool { return w.peer("lead").Route != "" })
	lead := w.wake("lead")
	expect.Has(t, lead.do(model.Shell("agent-intercom grok --name one --detach --always-approve")), "one is ready for mail")
	expect.Has(t, lead.do(model.Shell("agent-intercom claude --name two --detach --permission-mode acceptEdits")), "two is ready for mail")
	one, two := w.wake("one"), w.wake("two")

	two.write("plan.md", "two\n")
	expect.Has(t, one.write("plan.md", "one\n"), two.ID, "Read it again")
	w.holds("plan.md", "two\n")

	// The job is in the middle of its turn while the workers write.
	job := w.newAgent(tools.Session{Name: "the job"})
	w.Model.Script(job.script)
	lead.replies <- model.Intercom("execute_task", args{"prompt": "Edit the notes.", "cwd": w.Project})
	job.result()
	job.replace("notes.txt", "one", "JOB")
	job.write("job.txt", "job\n")
	one.write("during.md", "one\n")
	two.read("notes.txt")
	two.replace("notes.txt", "seven", "TWO")
	job.replies <- model.Say("Done.")

	var result struct{ JobID string }
	report := lead.result()
	expect.Has(t, report, `"alsoEdited":["notes.txt"]`)
	w.Check(json.NewDecoder(strings.NewReader(report)).Decode(&result))
	diff := w.run("jobs", "diff", result.JobID)
	expect.Has(t, diff, "+JOB", "job.txt")
	expect.Lacks(t, diff, "+TWO", "during.md")
	lead.do(model.Intercom("undo_task", args{"job_id": result.JobID}))
	w.holds("notes.txt", "one\ntwo\nthree\nfour\nfive\nsix\nTWO\n")
	w.holds("during.md", "one\n")
	if w.Exists("job.txt") {
		t.Error("the job's file is still there")
	}
	expect.Has(t, lead.do(model.Shell("agent-intercom stop one two")), "one has ended", "two has ended")
}

func TestStopCancelsASessionsJob(t *testing.T) {
	w := newWorld(t)
	w.run("grok", "--name", "lead", "--detach", "--always-approve")
	lead := w.wake("lead")
	w.Model.Script(model.Steps(model.Shell("touch started; sleep 600")))
	lead.do(model.Intercom("execute_task", args{"prompt": "Wait.", "cwd": w.Project, "background": true}))
	w.Until("the job's command", func() bool { return w.Exists("started") })
	expect.Has(t, w.run("stop", "lead"), "jobs (1) were cancelled")
	expect.Has(t, w.run("jobs"), "cancelled")
}
