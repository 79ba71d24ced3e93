package shell

import (
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/internal/expect"
)

func TestDoctorRunsALiveJobOnlyAfterAsking(t *testing.T) {
	p := newPerson(t).without("claude", "codex", "opencode")
	refused := p.Try("", "agent-intercom", "doctor", "--live")
	expect.InOrder(t, refused.Stderr, "[y/N]", "nothing was run")
	expect.Equal(t, "model requests", len(p.Model.Requests()), 0)

	p.Model.Script(model.Steps(model.Shell("echo ready >ready.txt"), model.Say("done")))
	expect.InOrder(t, p.Try("y\n", "agent-intercom", "doctor", "--live").Stdout, "ok    live job")
	p.Model.Script(model.Steps(model.Say("I did nothing")))
	failed := p.Try("", "agent-intercom", "doctor", "--live", "--yes").Stdout
	expect.InOrder(t, failed, "fail  live job", "did not write the file", "jobs show job-")
	expect.Lacks(t, failed, "--resume")
}
