package executor

import (
	"context"
	"fmt"

	"agent-intercom/executor/evidence"
	"agent-intercom/internal/lock"
)

// Diff gives up to maxBytes of what a job has changed, from a cursor on. Of a live job it shows the finished turns.
func (s *Store) Diff(ctx context.Context, job Job, from evidence.Cursor, maxBytes int) (evidence.Page, error) {
	t, err := s.loadTask(job.ID)
	if err != nil || !t.Begun {
		return evidence.Page{}, err
	}
	e, err := s.evidence.Open(t.Evidence)
	if err != nil {
		return evidence.Page{}, err
	}
	return e.Diff(ctx, from, maxBytes)
}

// Apply brings an isolated job's changes into the user's tree, or changes nothing and returns an [*evidence.ConflictError].
func (s *Store) Apply(ctx context.Context, job Job) (evidence.Outcome, error) {
	if job.Worktree == "" {
		return evidence.Outcome{}, fmt.Errorf("%s was not isolated, so its changes are in the project already", job.Name())
	}
	return s.decide(ctx, job, Applied, func(e *evidence.Task, ctx context.Context) (evidence.Outcome, error) {
		return e.Apply(ctx, evidence.ApplyOptions{})
	})
}

// Undo puts back what a job changed, or discards its worktree. If a file has been edited since, it
// changes nothing and returns an [*evidence.ConflictError].
func (s *Store) Undo(ctx context.Context, job Job) (evidence.Outcome, error) {
	return s.decide(ctx, job, Undone, func(e *evidence.Task, ctx context.Context) (evidence.Outcome, error) { return e.Undo(ctx, nil) })
}

func (s *Store) decide(ctx context.Context, job Job, fate Fate, act func(*evidence.Task, context.Context) (evidence.Outcome, error)) (outcome evidence.Outcome, err error) {
	if job.State.Live() {
		return outcome, fmt.Errorf("%s is still %s; wait for it with task_status, or cancel it first", job.Name(), job.State)
	}
	if _, err := s.List(ctx); err != nil { // A job that died in this tree must not be blamed for what follows.
		return outcome, err
	}
	err = s.amend(ctx, job.ID, func(job *Job, t *Task) error {
		switch {
		case job.Fate == HandedOver:
			return fmt.Errorf("a later job of session %s has taken over the work of %s; apply or undo that one", job.SessionID, job.Name())
		case job.ReadOnly || !t.Begun:
			outcome = evidence.Outcome{Files: []string{}, Notes: []string{"The job changed nothing."}}
			return nil
		}
		e, err := s.evidence.Open(t.Evidence)
		if err != nil {
			return err
		}
		locks, err := s.lockForJob(ctx, *job, fate == Applied || job.Fate != Unapplied || t.EverApplied || e.Interrupted())
		if err != nil {
			return err
		}
		defer lock.Release(locks...)
		// Once it has begun to write, it should not be stopped half-way.
		if outcome, err = act(e, context.WithoutCancel(ctx)); err != nil {
			return err
		}
		job.Fate, t.EverApplied = fate, t.EverApplied || fate == Applied
		if fate == Undone {
			job.abandon()
		}
		return nil
	})
	return outcome, err
}
