package tree

import (
	"encoding/json"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/executor"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

// heldJob starts a job whose worker runs a command, and then waits for finish.
func (w world) heldJob(first model.Reply, flags ...string) (finish func() executor.Result) {
	w.t.Helper()
	reached, release := make(chan struct{}), make(chan struct{})
	w.Model.Script(func(r *model.Request) model.Reply {
		if r.Has("The task:") {
			return first
		}
		close(reached)
		select {
		case <-release:
		case <-w.t.Context().Done():
		}
		return model.Say("done")
	})
	var r executor.Result
	w.Check(json.Unmarshal([]byte(w.run(append([]string{"run", "--background", "--json", "Work."}, flags...)...)), &r))
	w.Until("the job's command to end", func() bool {
		select {
		case <-reached:
			return true
		default:
			return false
		}
	})
	return func() executor.Result {
		w.t.Helper()
		close(release)
		w.run("jobs", "follow", r.JobID)
		w.Check(json.Unmarshal([]byte(w.run("jobs", "show", "--json", r.JobID)), &r))
		return r
	}
}

func TestAJobLeavesTheWorkOfSessionsAlone(t *testing.T) {
	w := newWorld(t)
	grok, claude := w.workers()
	finish := w.heldJob(model.Shell("sed -i s/seven/job/ notes.txt; touch by-the-job"))
	claude.write("claude.txt", "claude")
	grok.read("notes.txt")
	grok.replace("notes.txt", "one", "grok")
	r := finish()
	expect.Has(t, r.Git.StatusAfter+r.Git.Diff+r.Warnings[0], "?? by-the-job\n M notes.txt\n", "+job", "A session also wrote")
	expect.Lacks(t, r.Git.Diff, "claude", "+grok")
	w.run("jobs", "undo", r.JobID)
	w.holds("notes.txt", "grok\ntwo\nthree\nfour\nfive\nsix\nseven\n")
	w.holds("claude.txt", "claude")

	finish = w.heldJob(model.Call("read_file", args{"target_file": "notes.txt"}), "--review")
	claude.write("during-the-review.txt", "claude")
	finish()

	r = w.heldJob(model.Shell("touch claimed"), "--isolate")()
	holder := w.With("AGENT_INTERCOM_SESSION_NAME=Otto").MCP("test", host.Product, "mcp")
	holder.Call("intercom_claim", args{"paths": "claimed"}, nil)
	expect.Has(t, w.fails(1, "jobs", "apply", r.JobID), "nothing was changed", "Otto")
	expect.Has(t, holder.Try("apply_task", args{"job_id": r.JobID}).Text, `"files":["claimed"]`)
}
