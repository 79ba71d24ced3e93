package run

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"agent-intercom/executor"
	"agent-intercom/executor/evidence"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
)

// makePlan contains the worker in its private copy once that is there, and else in the project.
func (p *process) makePlan(ctx context.Context) error {
	in, err := p.privateCopy(ctx)
	if err == nil {
		p.plan, err = p.Plan(in)
	}
	return err
}

func (p *process) privateCopy(ctx context.Context) (*evidence.Copy, error) {
	job := p.Job()
	switch {
	case job.Worktree == "" || p.evidence == nil:
		return nil, nil
	case p.Task.ReadsIn == "":
		return p.evidence.Copy(), nil
	}
	// A read-only job in an earlier one's copy runs no command, so it needs neither the history nor the ignored folders.
	project, err := evidence.Locate(ctx, job.Cwd)
	return &evidence.Copy{Root: job.Worktree, Project: project.Root}, err
}

// prepare starts the sandbox and the worker, and takes the first snapshot if there is none.
func (p *process) prepare(ctx context.Context) error {
	if err := p.makePlan(ctx); err != nil {
		return err
	}
	if !p.plan.Sandboxed {
		p.Task.Warn(sandbox.Unsandboxed)
	}
	p.Enter(executor.Running, "starting Grok")
	r := p.Task.Request
	var snapshot errgroup.Group
	if p.evidence == nil {
		snapshot.Go(func() error { return p.beginEvidence(ctx) })
	}
	// A worker writes nothing before its prompt, but a run's own server might.
	if len(r.MCPServers) > 0 {
		if err := snapshot.Wait(); err != nil {
			return err
		}
	}
	err := p.startWorker(ctx, r.VerifyCommand)
	snapshotErr := snapshot.Wait()
	return cmp.Or(err, snapshotErr)
}

func (p *process) startWorker(ctx context.Context, verifyCommand string) error {
	box, err := sandbox.Start(ctx, p.plan.Plan)
	if err != nil {
		return worker.SandboxFailure(err)
	}
	p.box = box
	var check errgroup.Group
	if verifyCommand != "" {
		check.Go(func() error { return p.checkVerify(ctx, verifyCommand) })
	}
	session, err := p.plan.Worker.Start(ctx, box, worker.Hooks{OnEvent: p.observe, OnQuestion: p.askDuringTurn, MayWrite: p.claimGuard()})
	p.mu.Lock()
	p.session = session
	p.mu.Unlock()
	checkErr := check.Wait()
	return cmp.Or(err, checkErr)
}

// stopWorker ends the worker and then the sandbox, as far as they were started.
func (p *process) stopWorker() (err error) {
	if p.session != nil {
		p.Enter(executor.Running, "stopping")
		err = p.session.Close()
	}
	if p.box != nil {
		err = errors.Join(err, p.box.Close())
	}
	return err
}

func (p *process) observe(e worker.Event) {
	event := fromWorker(e)
	p.Log(event)
	switch {
	case event.Type == executor.ToolCallEvent:
		p.Update(func(job *executor.Job) { job.Step = event.Line() })
	case event.Usage != nil:
		p.Update(func(job *executor.Job) { job.Add(1, event.Usage.TotalTokens) })
	}
}

func fromWorker(e worker.Event) executor.Event {
	event := executor.Event{Type: executor.StepEvent, Text: e.Text, Tool: e.Tool, Failed: e.Failed, Usage: e.Usage}
	switch e.Kind {
	case worker.Text:
		event.Type = executor.TextEvent
	case worker.Thought:
		event.Type = executor.ThoughtEvent
	case worker.ToolCall:
		event.Type = executor.ToolCallEvent
	case worker.ToolResult:
		event.Type = executor.ToolResultEvent
	case worker.Used:
		event.Type = executor.UsageEvent
	case worker.Retry:
		event.Text = "trying the server again: " + e.Text
	}
	return event
}
