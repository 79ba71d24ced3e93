package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"agent-intercom/executor"
	"agent-intercom/executor/evidence"
	"agent-intercom/executor/tools/words"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/mcptool"
)

const (
	maxWaitSec  = 3600
	recentJobs  = 20
	logEndBytes = 2000
)

type statusArgs struct {
	JobID      string `json:"job_id,omitempty"`
	WaitSec    int    `json:"wait_sec,omitempty" min:"0" max:"3600" jsonschema:"wait for its end or question"`
	IncludeLog *bool  `json:"include_log,omitempty"`
	LogCursor  *int64 `json:"log_cursor,omitempty" jsonschema:"logCursor, or 0; default: the log's end"`
	DiffFile   *int   `json:"diff_file,omitempty" jsonschema:"page the diff from this index in git.changes"`
	DiffOffset int64  `json:"diff_offset,omitempty"`
	Chain      bool   `json:"chain,omitempty" jsonschema:"one diff of the task and all its follow-ups"`
}

type status struct {
	OK        bool             `json:"ok"`
	JobID     string           `json:"jobId,omitempty"`
	SessionID string           `json:"sessionId,omitempty"`
	Jobs      []executor.Job   `json:"jobs,omitzero"`
	Job       *executor.Job    `json:"job,omitempty"`
	Result    *executor.Result `json:"result,omitempty"`
	Diff      *diffPage        `json:"diff,omitempty"`
	*executor.LogPage
}

type diffPage struct {
	Text string      `json:"text"`
	Next *diffCursor `json:"next,omitempty"`
}

type diffCursor struct {
	File   int   `json:"diff_file"`
	Offset int64 `json:"diff_offset"`
	Chain  bool  `json:"chain,omitempty"`
}

func (t *tools) taskStatus(ctx context.Context, args statusArgs) (status, error) {
	switch {
	case args.WaitSec < 0 || args.WaitSec > maxWaitSec:
		return status{}, fmt.Errorf("wait_sec must be from 0 to %d", maxWaitSec)
	case args.JobID == "" && (args.WaitSec > 0 || args.LogCursor != nil || args.DiffFile != nil || args.Chain):
		return status{}, errors.New("say which job with job_id")
	case args.DiffOffset != 0 && args.DiffFile == nil:
		return status{}, errors.New("diff_offset counts bytes into one file; say which with diff_file")
	case args.JobID == "":
		jobs, err := t.recent(ctx)
		return status{OK: true, Jobs: jobs}, err
	}
	job, err := t.store.Job(ctx, args.JobID)
	if err == nil && args.WaitSec > 0 {
		job, err = t.await(ctx, job, time.Duration(args.WaitSec)*time.Second)
	}
	if err != nil {
		return status{}, err
	}
	if args.DiffFile != nil || args.Chain {
		return t.diff(ctx, job, executor.Extent(args.Chain), evidence.Cursor{File: *cmp.Or(args.DiffFile, new(0)), Offset: args.DiffOffset})
	}
	return t.describe(ctx, job, args)
}

func (t *tools) await(ctx context.Context, job executor.Job, limit time.Duration) (executor.Job, error) {
	caller, _ := t.caller(ctx)
	progress := newProgress(ctx)
	defer progress.stop()
	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	job, err := t.store.Wait(timed, job.ID, executor.Waiter{Peer: caller, OnEvent: progress.tell})
	if errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	return job, err
}

// recent never leaves out a job for its age while it is at work, needs an answer or has work to apply.
func (t *tools) recent(ctx context.Context) ([]executor.Job, error) {
	jobs, err := t.store.List(ctx)
	newest := min(len(jobs), recentJobs)
	older := slices.DeleteFunc(jobs[newest:], func(j executor.Job) bool { return j.State.Ended() && j.ChangeState != executor.Unapplied })
	jobs = executor.Worded(jobs[:newest+len(older)], words.Remedies)
	return excerpt.Fit(mcptool.Limit(ctx)-100, len(jobs), func(n int) []executor.Job { return jobs[:n] }), err
}

// describe gives a job's record, result and log. With a cursor the log comes first, and the result once that is read.
func (t *tools) describe(ctx context.Context, job executor.Job, args statusArgs) (status, error) {
	limit := mcptool.Limit(ctx)
	s := status{OK: true, JobID: job.ID, SessionID: job.SessionID, Job: new(job.Worded(words.Remedies))}
	if args.IncludeLog == nil || *args.IncludeLog {
		most := logEndBytes
		if args.LogCursor != nil {
			most = limit
		}
		s = excerpt.Fit(limit, most, func(n int) status {
			s.LogPage = new(t.store.Log(job, args.LogCursor, n))
			return s
		})
	}
	room := limit - excerpt.Size(s) - len(`,"result":`)
	if job.State == executor.Running || job.State == executor.Queued || args.LogCursor != nil && room < limit/2 {
		return s, nil
	}
	result, err := t.store.Result(ctx, job, room, words.Remedies)
	s.Result = &result
	return s, err
}

func (t *tools) diff(ctx context.Context, job executor.Job, extent executor.Extent, from evidence.Cursor) (status, error) {
	limit := mcptool.Limit(ctx)
	for room := limit - 300; ; room = room * 4 / 5 { // JSON's escapes make text longer.
		page, err := t.store.Diff(ctx, job, extent, from, room)
		s := status{OK: true, JobID: job.ID, SessionID: job.SessionID, Diff: &diffPage{Text: page.Text}}
		if next := page.Next; next != nil {
			s.Diff.Next = &diffCursor{File: next.File, Offset: next.Offset, Chain: bool(extent)}
		}
		if err != nil || excerpt.Size(s) <= limit {
			return s, err
		}
	}
}
