package executor

import (
	"cmp"

	"github.com/google/uuid"

	"agent-intercom/executor/evidence"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
)

// Plan is a worker and the sandbox that it would run in. Its JSON form holds no credential.
type Plan struct {
	*sandbox.Plan
	Worker worker.Worker `json:"worker"`
}

// Plan is how the request would be contained. It starts and changes nothing.
func (s *Store) Plan(r Request) (Plan, error) {
	if err := r.check(); err != nil {
		return Plan{}, err
	}
	r.SessionID = cmp.Or(r.SessionID, uuid.NewString())
	return s.plan(r, false, nil)
}

// Plan is how the job is contained: in a copy of the project, or with nil in the project itself.
func (p *Process) Plan(in *evidence.Copy) (Plan, error) {
	return p.store.plan(p.Task.Request, p.Task.Resume, in)
}

func (s *Store) plan(r Request, resume bool, in *evidence.Copy) (Plan, error) {
	w, err := s.NewWorker(worker.Request{
		SessionID: r.SessionID, Resume: resume, Cwd: r.Cwd, ReadOnly: r.ReadOnly, Network: r.NetworkOpen(),
		Model: cmp.Or(r.Model, variable("MCP_GROK_MODEL")), MaxTurns: r.MaxTurns,
		MCPServers: r.MCPServers, Allow: r.Allow, Deny: r.Deny, MCPOnly: r.MCPOnly,
	})
	if err != nil {
		return Plan{}, err
	}
	plan, err := sandbox.NewPlan(sandbox.Request{
		SessionID: r.SessionID, Cwd: r.Cwd, Copy: in, ReadOnly: r.ReadOnly, Network: r.NetworkOpen(), AllowHosts: r.AllowHosts,
		Hide: []string{s.jobs, s.worktrees}, Needs: w.Needs(),
	})
	return Plan{plan, w}, worker.SandboxFailure(err)
}
