// Package jobs tests the executor through its server and its commands, on the real Grok Build.
package jobs

import (
	"encoding/json"
	"maps"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor"
	"agent-intercom/executor/worker"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
)

func TestMain(m *testing.M) { rig.Main(m) }

type args = model.Args

// caller is a session with its server, with a project whose test passes once answer.txt holds 42.
type caller struct {
	*rig.World
	*rig.Client
	t *testing.T
}

const (
	check     = "./tests/answer.sh"
	theAnswer = "echo 42 > answer.txt"
)

func newProject(t *testing.T, variables ...string) *rig.World {
	t.Helper()
	t.Parallel()
	w := rig.New(t).With(variables...)
	w.Write("answer.txt", "0\n")
	w.Write("notes.txt", "committed\n")
	w.Write(check, "#!/bin/sh\ngrep -qx 42 answer.txt || { echo \"FAIL: got $(cat answer.txt)\"; exit 1; }\n")
	w.Run("sh", "-c", "git init -q && git add -A && git commit -qm start")
	return w
}

func newCaller(t *testing.T, variables ...string) caller {
	t.Helper()
	return connect(t, newProject(t, variables...), "advisor")
}

func connect(t *testing.T, w *rig.World, name string) caller {
	t.Helper()
	return caller{w, w.With("AGENT_INTERCOM_SESSION_ID="+name).MCP("test", host.Product, "mcp"), t}
}

func (c caller) script(replies ...model.Reply) { c.Model.Script(model.Steps(replies...)) }

// begin calls a tool that runs Grok, in the project and with a prompt unless given others.
func (c caller) begin(tool string, given args) *rig.Pending {
	all := args{"prompt": "Make the test pass.", "cwd": c.Project}
	maps.Copy(all, given)
	return c.Start(tool, all)
}

func (c caller) run(tool string, given args) executor.Result {
	c.t.Helper()
	return c.result(c.begin(tool, given))
}

func (c caller) result(call *rig.Pending) (r executor.Result) {
	c.t.Helper()
	reply := call.Result()
	c.decode(reply, &r)
	if reply.IsError == r.OK {
		c.t.Errorf("isError is %v in %s", reply.IsError, reply.Text)
	}
	return r
}

func (c caller) decode(reply rig.ToolResult, into any) {
	c.t.Helper()
	if len(reply.Text) > host.DefaultResultLimit {
		c.t.Errorf("a result has %d bytes", len(reply.Text))
	}
	c.Check(json.Unmarshal([]byte(reply.Text), into))
}

type status struct {
	OK     bool
	Error  string
	Jobs   []executor.Job
	Job    executor.Job
	Result executor.Result
	executor.LogPage
	Diff struct {
		Text string
		Next args
	}
}

func (c caller) status(given args) (s status) {
	c.t.Helper()
	c.decode(c.Client.Try("task_status", given), &s)
	return s
}

func (c caller) wait(id string) executor.Result {
	c.t.Helper()
	return c.status(args{"job_id": id, "wait_sec": 80}).Result
}

// reach waits without being a waiting call, so the job sends its mail.
func (c caller) reach(id string, state executor.State) (s status) {
	c.t.Helper()
	c.Until("the job to be "+string(state), func() bool {
		s = c.status(args{"job_id": id})
		if s.Job.State != state && s.Job.State.Ended() {
			c.t.Fatalf("the job is %s, not %s: %s", s.Job.State, state, s.Job.Error)
		}
		return s.Job.State == state
	})
	return s
}

type decision struct {
	OK                      bool
	Error, Message          string
	Files, Conflicts, Notes []string
}

func (c caller) decide(tool, id string) (result decision) {
	c.t.Helper()
	c.decode(c.Client.Try(tool, args{"job_id": id}), &result)
	return result
}

func (c caller) mail(waitMS int) []tools.Entry {
	c.t.Helper()
	var pending struct {
		Unread []tools.Entry `json:"unread_messages"`
	}
	c.Call("intercom_pending", args{"wait_ms": waitMS, "mark_read": true}, &pending)
	return pending.Unread
}

func (c caller) oneMail() tools.Entry {
	c.t.Helper()
	mail := c.mail(80_000)
	if len(mail) != 1 {
		c.t.Fatalf("want one message, got %+v", mail)
	}
	return mail[0]
}

// awaitNoJobProcess waits until no job has a process, and so until each has sent all that it will.
func (c caller) awaitNoJobProcess() {
	c.t.Helper()
	c.Until("the jobs' processes to end", func() bool { return len(c.Pids(executor.ProcessCommand)) == 0 })
}

// hold makes Grok run a command that lasts until release is called. Reached waits until it runs.
func (c caller) hold() (reply model.Reply, reached, release func()) {
	dir := c.Getenv("TMPDIR") + "/held"
	reply = model.Shell("touch " + dir + ".in; until [ -e " + dir + ".go ]; do sleep 0.05; done")
	reached = func() { c.Until("Grok to run the command", func() bool { return c.Exists(dir + ".in") }) }
	return reply, reached, func() { c.Write(dir+".go", "") }
}

func ask(question string, options ...string) model.Reply {
	q := worker.Question{Text: question}
	for _, option := range options {
		q.Options = append(q.Options, worker.Option{Label: option, Description: "use " + option})
	}
	return model.Call("ask_user_question", args{"questions": []worker.Question{q}})
}

// ended stops the test unless the result has this status and cause.
func ended(t *testing.T, r executor.Result, state executor.State, cause worker.Cause) {
	t.Helper()
	if r.Status != state || r.Cause != cause || r.OK != (state == executor.Completed) || r.JobID == "" || r.SessionID == "" {
		text, _ := json.Marshal(r)
		t.Fatalf("want %s %s, got %s", state, cause, text)
	}
}

func types(r executor.Result) (kinds []string) {
	for _, attempt := range r.Attempts {
		kinds = append(kinds, attempt.Type)
	}
	return kinds
}
