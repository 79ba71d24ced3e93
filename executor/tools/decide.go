package tools

import (
	"context"
	"fmt"

	"agent-intercom/executor"
	"agent-intercom/executor/evidence"
	"agent-intercom/executor/tools/words"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/mcptool"
)

type jobArgs struct {
	JobID string `json:"job_id"`
}

type applyArgs struct {
	jobArgs
	Branch     string `json:"branch,omitempty" jsonschema:"commit there instead: a new one, or an earlier apply's"`
	Message    string `json:"message,omitempty" jsonschema:"for that commit"`
	SkipVerify bool   `json:"skip_verify,omitempty"`
}

type undoArgs struct {
	jobArgs
	Chain bool `json:"chain,omitempty" jsonschema:"the task and all its follow-ups"`
}

type decision struct {
	OK        bool             `json:"ok"`
	JobID     string           `json:"jobId"`
	SessionID string           `json:"sessionId"`
	State     executor.State   `json:"state,omitempty"`
	Message   string           `json:"message,omitempty"`
	Error     string           `json:"error,omitempty"`
	Conflicts []string         `json:"conflicts,omitempty"`
	Verify    *executor.Verify `json:"verify,omitempty"`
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

func (t *tools) applyTask(ctx context.Context, args applyArgs) (decision, error) {
	done := "written"
	if args.Branch != "" {
		done = "committed"
	}
	return t.decide(ctx, args.JobID, done, func(job executor.Job, by executor.Decider) (executor.Outcome, error) {
		return t.store.Apply(ctx, job, executor.ApplyOptions{Branch: args.Branch, Message: args.Message, SkipVerify: args.SkipVerify}, by)
	})
}

func (t *tools) undoTask(ctx context.Context, args undoArgs) (decision, error) {
	return t.decide(ctx, args.JobID, "put back", func(job executor.Job, by executor.Decider) (executor.Outcome, error) {
		return t.store.Undo(ctx, job, executor.Extent(args.Chain), by)
	})
}

func (t *tools) decide(ctx context.Context, id, done string, act func(executor.Job, executor.Decider) (executor.Outcome, error)) (decision, error) {
	job, err := t.store.Job(ctx, id)
	if err != nil {
		return decision{}, err
	}
	progress := newProgress(ctx)
	defer progress.stop()
	by := executor.Decider{OnEvent: progress.tell, Words: words.Remedies}
	by.Peer, by.Scope = t.caller(ctx)
	outcome, err := act(job, by)
	limit := mcptool.Limit(ctx)
	if v := outcome.Verify; v != nil {
		v.Command, v.Output = excerpt.Of(v.Command, limit/10), excerpt.Of(v.Output, limit/3)
	}
	return excerpt.Fit(limit, 1000, func(n int) decision {
		d := decision{OK: err == nil, JobID: job.ID, SessionID: job.SessionID, Verify: outcome.Verify}
		if err != nil {
			d.Error, d.Conflicts = explain(err), first(n, executor.Conflicts(err))
			return d
		}
		shown := outcome.Outcome
		shown.Files, shown.Merged, shown.Refs, shown.Commits = first(n, shown.Files), first(n, shown.Merged), first(n, shown.Refs), first(n, shown.Commits)
		d.Message, d.Outcome = fmt.Sprintf("Files %s: %d.", done, len(outcome.Files)), &shown
		return d
	}), nil
}

func first[T any](n int, items []T) []T { return items[:min(n, len(items))] }
