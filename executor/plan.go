package executor

import (
	"cmp"

	"github.com/google/uuid"

	"agent-intercom/executor/sandbox"
)

// Plan is how the request would be contained. It starts and changes nothing.
func (s *Store) Plan(r Request) (*sandbox.Plan, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	r.SessionID = cmp.Or(r.SessionID, uuid.NewString())
	return s.PlanIn(r, r.Cwd)
}

// PlanIn contains a worker in cwd: the request's own, or its counterpart in a private worktree.
func (s *Store) PlanIn(r Request, cwd string) (*sandbox.Plan, error) {
	request := sandbox.Request{
		SessionID: r.SessionID, Cwd: cwd, ReadOnly: r.ReadOnly, Network: r.NetworkOpen(),
		Model: cmp.Or(r.Model, variable("MCP_GROK_MODEL")), MaxTurns: r.MaxTurns, Hide: []string{s.jobs},
		MCPServers: r.MCPServers, Allow: r.Allow, Deny: r.Deny, MCPOnly: r.MCPOnly,
	}
	if cwd != r.Cwd {
		request.Origin = r.Cwd
	}
	return sandbox.NewPlan(request)
}
