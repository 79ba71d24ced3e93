package run

import (
	"cmp"
	"context"
	"errors"

	"agent-intercom/executor/evidence"
	"agent-intercom/internal/excerpt"
)

// beginEvidence takes the job's first snapshot, or goes on with those of the work that it continues.
func (p *process) beginEvidence(ctx context.Context) (err error) {
	t, job := &p.Task, p.Job()
	options := evidence.Options{
		Cwd: job.Cwd, Project: p.plan.Repository(), Worktree: job.Worktree, Protect: t.Request.Protect, Secret: p.plan.Secrets, OnlyReads: job.ReadOnly,
	}
	if job.Worktree == "" {
		options.SessionEdits, err = p.RecordSessionEdits(cmp.Or(options.Project.Root, job.Cwd))
		if err != nil {
			return err
		}
	}
	if t.Begun {
		return p.resumeEvidence(ctx)
	}
	switch {
	case t.ReadsIn != "":
		if _, err := p.openWithCopy(ctx, t.ReadsCopyOf); err != nil {
			return err
		}
		options = evidence.Options{Cwd: t.ReadsIn, OnlyReads: true}
	case job.WritesProject():
		options.ReadOnly = p.plan.Unwritable()
	}
	if p.evidence, err = p.Snapshots().Begin(ctx, t.Evidence, options); err != nil {
		return err
	}
	if unmatched := p.evidence.UnmatchedProtect(); len(unmatched) > 0 && !job.ReadOnly {
		t.Warn("These protect patterns match no file, so they only keep such a file from being created: " + excerpt.List(unmatched) + ".")
	}
	t.Begun = true
	return p.SaveTask()
}

func (p *process) resumeEvidence(ctx context.Context) (err error) {
	if p.evidence, err = p.openWithCopy(ctx, p.Task.Evidence); err != nil {
		return err
	}
	if err := p.record(ctx, evidence.Outside); err != nil || p.Job().Worktree == "" {
		return err
	}
	if p.Task.Request.Refresh {
		return p.refresh(ctx)
	}
	// The job that refreshed the copy may have ended before the worker dealt with the markers.
	report, err := p.evidence.Report(ctx)
	if len(report.Unresolved) > 0 {
		p.refreshed = &evidence.Clashes{Marked: report.Unresolved}
	}
	return err
}

func (p *process) refresh(ctx context.Context) error {
	clashes, err := p.evidence.Refresh(ctx)
	if err != nil {
		return err
	}
	if len(clashes.Overruled) > 0 {
		p.Task.Warn("These could not be merged as text, so the job's version replaces the project's unless Grok changed that: " + excerpt.List(clashes.Overruled) + ".")
	}
	if len(clashes.Revived) > 0 {
		p.Task.Warn("The job had deleted or moved these files, and the project has changed them since, so they stay unless Grok deleted them again: " + excerpt.List(clashes.Revived) + ".")
	}
	p.Task.Request.Refresh, p.refreshed = false, &clashes
	return p.SaveTask()
}

// openWithCopy opens a task's snapshots, and writes its copy again if that has been freed.
func (p *process) openWithCopy(ctx context.Context, id string) (*evidence.Task, error) {
	e, err := p.Snapshots().Open(id)
	if errors.Is(err, evidence.ErrUnknown) && id == "" {
		return nil, nil // A record of the first release does not name them, and its copy was never freed.
	} else if err != nil {
		return nil, err
	}
	return e, e.RestoreCopy(ctx)
}

// record takes a snapshot of the present author's work, and names the author of what follows.
func (p *process) record(ctx context.Context, next evidence.Author) error {
	if err := p.Task.Snapshot(ctx, p.evidence); err != nil {
		return err
	}
	return p.credit(next)
}

// credit saves who writes next before that party starts, so that a job that is killed is still reported truly.
func (p *process) credit(author evidence.Author) error {
	if !p.Job().ReadOnly { // There, nothing is the job's to answer for or to put back.
		p.Task.Author = author
	}
	return p.SaveTask()
}
