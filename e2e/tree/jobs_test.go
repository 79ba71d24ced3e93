package tree

import (
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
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

	has(t, run(false), "was refused", "Otto")
	refusal := w.Await(model.After("write")).Result()
	has(t, refusal, "has claimed this file")
	lacks(t, refusal, "Otto", "my refactor")
	w.holds("mine.txt", "job")

	isolated := run(true)
	has(t, isolated, "theirs.txt")
	lacks(t, isolated, "was refused")
	if w.Exists("theirs.txt") {
		t.Error("a job wrote a claimed file")
	}
}
