package tools

import (
	"context"
	"errors"
	"fmt"

	"agent-intercom/executor"
	"agent-intercom/executor/evidence"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/mcptool"
)

type jobArgs struct {
	JobID string `json:"job_id"`
}

type decision struct {
	OK        bool           `json:"ok"`
	JobID     string         `json:"jobId"`
	SessionID string         `json:"sessionId"`
	State     executor.State `json:"state,omitempty"`
	Message   string         `json:"message,omitempty"`
	Error     string         `json:"error,omitempty"`
	Conflicts []string       `json:"conflicts,omitempty"`
	*evidence.Outcome
}

func (d decision) Failed() bool { return !d.OK }

func (t *tools) cancelTask(ctx context.Context, args jobArgs) (decision, error) {
	job, err := t.store.Job(ctx, args.JobID)
	if err != nil {
		return decision{}, err
	}
	caller, _ := t.caller(ctx)
	job, err = t.store.Cancel(ctx, job.ID, caller)
	return decision{OK: job.State == executor.Cancelled, JobID: job.ID, SessionID: job.SessionID, State: job.State, Message: job.AfterCancel()}, err
}

func (t *tools) applyTask(ctx context.Context, args jobArgs) (decision, error) {
	return t.decide(ctx, args, "written", t.store.Apply)
}

func (t *tools) undoTask(ctx context.Context, args jobArgs) (decision, error) {
	return t.decide(ctx, args, "put back", t.store.Undo)
}

func (t *tools) decide(ctx context.Context, args jobArgs, done string, act func(context.Context, executor.Job) (evidence.Outcome, error)) (decision, error) {
	job, err := t.store.Job(ctx, args.JobID)
	if err != nil {
		return decision{}, err
	}
	outcome, err := act(ctx, job)
	return excerpt.Fit(mcptool.Limit(ctx), 1000, func(n int) decision {
		first := func(paths []string) []string { return paths[:min(n, len(paths))] }
		d := decision{OK: err == nil, JobID: job.ID, SessionID: job.SessionID}
		if err == nil {
			d.Message = fmt.Sprintf("Files %s: %d.", done, len(outcome.Files))
			d.Outcome = &evidence.Outcome{Files: first(outcome.Files), Merged: first(outcome.Merged), Notes: outcome.Notes}
			return d
		}
		d.Error = excerpt.Of(err.Error(), 3000)
		if conflict, ok := errors.AsType[*evidence.ConflictError](err); ok {
			d.Conflicts = first(conflict.Paths)
		}
		return d
	}), nil
}
