package run

import (
	"errors"
	"fmt"
	"path/filepath"

	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tree"
	"agent-intercom/internal/host"
)

// maxClaimWarnings keeps a worker that tries many claimed files from filling the result.
const maxClaimWarnings = 5

// claimGuard returns what keeps the worker's edit tools off the files that sessions have claimed.
// The claims of the session that started the job do not count, and none reaches into a private copy.
func (p *process) claimGuard() func(paths []string) error {
	job := p.Job()
	if job.Worktree != "" {
		return nil
	}
	root := presence.Root(host.StateDir())
	starter, _ := root.Enclosing() // It finds the session whose shell ran the command, if one did.
	caller := tree.Identity{ID: job.Caller, Scope: p.Task.Request.Scope}
	return func(paths []string) error {
		claimed, refused := errors.AsType[*tree.ClaimedError](tree.Open(root).CheckClaims(paths, starter.Box, caller))
		if !refused {
			return nil
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if len(p.claimWarnings) < maxClaimWarnings {
			p.claimWarnings = append(p.claimWarnings, fmt.Sprintf("An edit of Grok's was refused: %v.", claimed.In(caller.Scope)))
		}
		return fmt.Errorf("another session has claimed this file, so do not change it by any means; say so in your closing message: %q", filepath.Base(claimed.Path))
	}
}

func (p *process) warnOfClaims() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, warning := range p.claimWarnings {
		p.Task.Warn(warning)
	}
}
