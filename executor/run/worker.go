package run

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"agent-intercom/executor"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/executor/worker/grok"
)

// makePlan contains the worker in its private copy once that is there, and else in the project.
func (p *process) makePlan() (err error) {
	cwd := p.Job().Cwd
	if p.evidence != nil {
		cwd = p.evidence.Cwd()
	}
	p.plan, err = p.Store().PlanIn(p.Task.Request, cwd)
	return err
}

// prepare starts Grok, and takes the first snapshot if there is none.
func (p *process) prepare(ctx context.Context) error {
	if err := p.makePlan(); err != nil {
		return err
	}
	if !p.plan.Sandboxed {
		p.Task.Warn(sandbox.Unsandboxed)
	}
	p.Enter(executor.Running, "starting Grok")
	r, resume := p.Task.Request, p.Task.Resume
	var snapshot errgroup.Group
	if p.evidence == nil {
		snapshot.Go(func() error { return p.beginEvidence(ctx) })
	}
	if len(r.MCPServers) > 0 { // Grok writes nothing before its prompt, but a run's own server might.
		if err := snapshot.Wait(); err != nil {
			return err
		}
	}
	session, err := grok.Start(ctx, p.plan, grok.Options{Resume: resume, OnEvent: p.observe, OnQuestion: p.askDuringTurn})
	p.mu.Lock()
	p.session = session
	p.mu.Unlock()
	if err == nil && r.VerifyCommand != "" {
		err = session.CheckCommand(ctx, r.VerifyCommand)
	}
	return cmp.Or(err, snapshot.Wait())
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
