package executor

import (
	"context"
	"io"
	"slices"

	"agent-intercom/executor/evidence"
)

// Extent says which jobs a diff or an undo covers.
type Extent bool

// The extents.
const (
	// OneJob is the job alone. An isolated one also stands for the earlier jobs in its copy.
	OneJob Extent = false
	// WholeChain is the task with all its follow-ups: every job of the session that could write.
	WholeChain Extent = true
)

// Diff gives up to maxBytes of what a job has changed, from a cursor on. Of a live job it shows the finished turns.
func (s *Store) Diff(ctx context.Context, job Job, extent Extent, from evidence.Cursor, maxBytes int) (evidence.Page, error) {
	e, err := s.openChanges(ctx, job, extent)
	if e == nil {
		return evidence.Page{}, err
	}
	return e.Diff(ctx, from, maxBytes)
}

// WritePatch writes what a job has changed as a patch for git apply. It returns the files that it had to leave out.
func (s *Store) WritePatch(ctx context.Context, job Job, extent Extent, out io.Writer) (leftOut []string, err error) {
	e, err := s.openChanges(ctx, job, extent)
	if e == nil {
		return nil, err
	}
	return e.WritePatch(ctx, out)
}

// openChanges is nil if no snapshot has been taken yet.
func (s *Store) openChanges(ctx context.Context, job Job, extent Extent) (*evidence.Task, error) {
	jobs, err := s.covered(ctx, job, extent)
	if err != nil {
		return nil, err
	}
	return s.openEvidence(jobs)
}

// Chain returns those jobs of a task and its follow-ups that could write and have not been undone, oldest first.
func (s *Store) Chain(ctx context.Context, job Job) ([]Job, error) {
	jobs, err := s.covered(ctx, job, WholeChain)
	return slices.DeleteFunc(jobs, func(j Job) bool { return j.ChangeState == Undone }), err
}

// covered returns the jobs of an extent, oldest first. It is never empty.
func (s *Store) covered(ctx context.Context, job Job, extent Extent) ([]Job, error) {
	if extent == OneJob {
		return []Job{job}, nil
	}
	jobs, err := s.List(ctx)
	jobs = slices.DeleteFunc(jobs, func(j Job) bool { return j.SessionID != job.SessionID || j.ReadOnly || j.ChangeState == HandedOver })
	if len(jobs) == 0 {
		return []Job{job}, err
	}
	slices.Reverse(jobs)
	return jobs, err
}

// openEvidence sums up the snapshots of jobs of one session. It is nil if they have none.
func (s *Store) openEvidence(jobs []Job) (*evidence.Task, error) {
	var ids []string
	for _, job := range jobs {
		t, err := s.loadTask(job.ID)
		if err != nil {
			return nil, err
		}
		if t.Begun && !slices.Contains(ids, t.Evidence) {
			ids = append(ids, t.Evidence)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	return s.evidence.OpenChain(ids...)
}
