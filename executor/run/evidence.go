package run

import (
	"context"

	"agent-intercom/executor/evidence"
)

func (p *process) beginEvidence(ctx context.Context) (err error) {
	t := &p.Task
	if t.Begun {
		if p.evidence, err = p.Snapshots().Open(t.Evidence); err != nil {
			return err
		}
		return p.record(ctx, evidence.Outside)
	}
	options := evidence.Options{Cwd: p.Job().Cwd, Worktree: p.Job().Worktree, Protect: t.Request.Protect, Secret: p.plan.Secrets}
	switch {
	case t.ReadsIn != "":
		options = evidence.Options{Cwd: t.ReadsIn}
	case p.Job().WritesProject():
		options.ReadOnly = p.plan.Unwritable()
	}
	if p.evidence, err = p.Snapshots().Begin(ctx, t.Evidence, options); err != nil {
		return err
	}
	t.Begun = true
	return p.SaveTask()
}

// record takes a snapshot of the present author's work, and names the author of what follows.
func (p *process) record(ctx context.Context, next evidence.Author) error {
	if err := p.Task.Snapshot(ctx, p.evidence); err != nil {
		return err
	}
	return p.credit(next)
}

// credit is on disk before the author starts, so that a job that is killed is still reported truly.
func (p *process) credit(author evidence.Author) error {
	if !p.Job().ReadOnly { // There, nothing is the job's to answer for or to put back.
		p.Task.Author = author
	}
	return p.SaveTask()
}
