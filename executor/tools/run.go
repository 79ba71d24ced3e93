package tools

import (
	"context"

	"agent-intercom/executor"
	"agent-intercom/executor/tools/words"
	"agent-intercom/internal/mcptool"
)

// Only what a name leaves unsaid is described, since descriptions cost tokens in every session.

type taskArgs struct {
	Prompt string `json:"prompt"`
	Cwd    string `json:"cwd" jsonschema:"absolute"`
}

type commonArgs struct {
	Model      string `json:"model,omitempty"`
	MaxTurns   int    `json:"max_turns,omitempty" min:"1"`
	TimeoutSec int    `json:"timeout_sec,omitempty" min:"1"`
	Background bool   `json:"background,omitempty" jsonschema:"return now; questions and the result come as mail"`
	Advisor    string `json:"advisor,omitempty" jsonschema:"who is asked: you (default), a peer, or user"`
}

type writeArgs struct {
	SessionID  string   `json:"session_id,omitempty"`
	Protect    []string `json:"protect,omitempty" jsonschema:"globs; changing a match fails the task"`
	Network    *bool    `json:"network,omitempty" jsonschema:"true opens all; by default only its own loopback"`
	AllowHosts []string `json:"allow_hosts,omitempty" jsonschema:"domain, *.domain, localhost:PORT"`
}

type verifyArgs struct {
	VerifyCommand    string `json:"verify_command,omitempty" jsonschema:"bash, in the same sandbox"`
	MaxFixAttempts   *int   `json:"max_fix_attempts,omitempty" min:"0" max:"5" jsonschema:"default 2"`
	VerifyTimeoutSec int    `json:"verify_timeout_sec,omitempty" min:"1" jsonschema:"default 300"`
	AllowTestChanges bool   `json:"allow_test_changes,omitempty" jsonschema:"if changing tests is the task"`
}

type reviewArgs struct {
	taskArgs
	commonArgs
	Base string `json:"base,omitempty" jsonschema:"review the branch since it left this one"`
}

type executeArgs struct {
	taskArgs
	commonArgs
	writeArgs
	Isolate bool `json:"isolate,omitempty" jsonschema:"work in a private copy, beside other jobs; then apply_task"`
}

type runArgs struct {
	executeArgs
	verifyArgs
}

type continueArgs struct {
	Prompt string `json:"prompt,omitempty"`
	Cwd    string `json:"cwd,omitempty" jsonschema:"not needed with an id"`
	commonArgs
	writeArgs
	verifyArgs
	JobID   string `json:"job_id,omitempty"`
	Mutate  *bool  `json:"mutate,omitempty" jsonschema:"false: read-only"`
	Refresh bool   `json:"refresh,omitempty" jsonschema:"after a conflict: merge the project into the copy, for Grok to resolve"`
}

func (t *tools) request(ctx context.Context, mode executor.Mode, task taskArgs, c commonArgs, w writeArgs, v verifyArgs) executor.Request {
	r := executor.Request{
		Mode: mode, Prompt: task.Prompt, Cwd: task.Cwd, Model: c.Model, MaxTurns: c.MaxTurns, Advisor: c.Advisor,
		SessionID: w.SessionID, Protect: w.Protect, Network: w.Network, AllowHosts: w.AllowHosts,
		Checks: executor.Checks{
			TimeoutSec: c.TimeoutSec, VerifyCommand: v.VerifyCommand, VerifyTimeoutSec: v.VerifyTimeoutSec,
			FixAttempts: v.MaxFixAttempts, AllowTestChanges: v.AllowTestChanges,
		},
	}
	r.Caller, r.Scope = t.caller(ctx)
	return r
}

func (t *tools) runTask(ctx context.Context, args runArgs) (executor.Result, error) {
	r := t.request(ctx, executor.Execute, args.taskArgs, args.commonArgs, args.writeArgs, args.verifyArgs)
	r.Isolate, r.Brief = args.Isolate, true
	return t.start(ctx, r, args.Background)
}

func (t *tools) executeTask(ctx context.Context, args executeArgs) (executor.Result, error) {
	r := t.request(ctx, executor.Execute, args.taskArgs, args.commonArgs, args.writeArgs, verifyArgs{})
	r.Isolate = args.Isolate
	return t.start(ctx, r, args.Background)
}

func (t *tools) reviewTask(ctx context.Context, args reviewArgs) (executor.Result, error) {
	r := t.request(ctx, executor.Review, args.taskArgs, args.commonArgs, writeArgs{}, verifyArgs{})
	r.ReadOnly, r.Base = true, args.Base
	return t.start(ctx, r, args.Background)
}

func (t *tools) start(ctx context.Context, r executor.Request, background bool) (executor.Result, error) {
	job, err := t.store.Start(ctx, r)
	if err != nil {
		return executor.Result{}, err
	}
	return t.attend(ctx, job, r.Caller, background)
}

func (t *tools) continueTask(ctx context.Context, args continueArgs) (executor.Result, error) {
	r := t.request(ctx, executor.Continue, taskArgs{args.Prompt, args.Cwd}, args.commonArgs, args.writeArgs, args.verifyArgs)
	r.ReadOnly, r.Refresh = args.Mutate != nil && !*args.Mutate, args.Refresh
	job, err := t.store.Continue(ctx, args.JobID, r)
	if err != nil {
		return executor.Result{}, err
	}
	return t.attend(ctx, job, r.Caller, args.Background)
}

// attend waits for a job that this call has set going: for its outcome or, in the background, for its start.
func (t *tools) attend(ctx context.Context, job executor.Job, caller string, background bool) (_ executor.Result, err error) {
	id, lasting := job.ID, context.WithoutCancel(ctx)
	waiter := executor.Waiter{Peer: caller, AskUser: elicitor(ctx), Unheard: background}
	if background {
		if job.Advisor == executor.User && waiter.AskUser != nil {
			go func() { _, _ = t.store.Wait(lasting, id, waiter) }() // However it ends, the job mails its caller.
		}
		job, err = t.store.Started(ctx, job, caller)
	} else {
		progress := newProgress(ctx)
		defer progress.stop()
		waiter.OnEvent = progress.tell
		job, err = t.store.Wait(ctx, id, waiter)
	}
	if ctx.Err() != nil && !mcptool.Closed(ctx) {
		job, err = t.store.Cancel(lasting, id, caller)
	}
	if err != nil {
		return executor.Result{}, err
	}
	return t.store.Result(lasting, job, mcptool.Limit(ctx), words.Remedies)
}
