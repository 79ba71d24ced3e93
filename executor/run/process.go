// Package run is a job's own process: it starts the worker in a sandbox, and runs the loop of work, verify and fix.
package run

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"agent-intercom/executor"
	"agent-intercom/executor/evidence"
	"agent-intercom/executor/remedy"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
)

// process is a running job.
type process struct {
	*executor.Process
	mail *mailbox
	stop context.CancelCauseFunc

	plan     executor.Plan
	box      *sandbox.Box
	evidence *evidence.Task
	// refreshed is what the worker has yet to hear of a refresh of its copy.
	refreshed *evidence.Clashes

	// working guards Task. The loop holds it, except during a turn, when a question of the worker's may take it.
	working sync.Mutex
	clock   *time.Timer // ends a turn that takes too long

	mu            sync.Mutex
	session       worker.Session
	corrections   []string // those that came between turns
	claimWarnings []string
}

// Main is a job's process, from the arguments of [executor.ProcessCommand] to its end.
func Main(ctx context.Context, store *executor.Store, args []string) error {
	// A job lives long and mostly waits, so memory counts for more than speed.
	// It has several processors only for its start, when it makes the sandbox, the first snapshot and perhaps a copy.
	runtime.GOMAXPROCS(min(runtime.NumCPU(), 4))
	debug.SetGCPercent(20)
	attached, err := store.Attach(args)
	if err != nil {
		return err
	}
	p := &process{Process: attached}
	if err := p.finish(ctx, p.runUntilCancelled(ctx)); err != nil {
		return err
	}
	p.Close(ctx)
	return nil
}

// runUntilCancelled does the job's work, and stops it on a signal or an order to cancel.
func (p *process) runUntilCancelled(ctx context.Context) error {
	ctx, p.stop = context.WithCancelCause(ctx)
	defer p.stop(nil)
	// The signals stay caught, so that a second one cannot cut the job's ending short.
	signalled, _ := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		p.AwaitCancel(signalled)
		p.stop(executor.ErrCancelled)
	}()
	outcome := p.run(ctx)
	if ctx.Err() != nil && outcome != nil {
		return context.Cause(ctx)
	}
	return outcome
}

func (p *process) run(ctx context.Context) error {
	p.working.Lock()
	defer p.working.Unlock()
	if err := p.join(ctx); err != nil {
		return err
	}
	if p.Job().Worktree != "" { // The copy is made before the queue, so that it is of the project as the caller saw it.
		if err := p.makePlan(ctx); err != nil {
			return err
		}
		if err := p.beginEvidence(ctx); err != nil {
			return err
		}
	}
	if err := p.AwaitSlot(ctx); err != nil {
		return err
	}
	if err := p.prepare(ctx); err != nil {
		return err
	}
	runtime.GOMAXPROCS(1) // On one processor, garbage cannot outrun the collector.
	prompt, err := p.firstPrompt(ctx)
	if err != nil {
		return err
	}
	return p.loop(ctx, prompt)
}

// finish stops the worker, takes the last snapshot and publishes the outcome.
func (p *process) finish(ctx context.Context, outcome error) error {
	err := p.stopWorker()
	outcome = cmp.Or(outcome, err)
	if p.mail != nil {
		p.mail.stopListening()
	}
	p.working.Lock()
	defer p.working.Unlock()
	if p.corrected() {
		p.Task.WarnWith("A correction came too late for Grok to see", remedy.RepeatCorrection.With())
	}
	if p.box != nil { // A turn that failed or ran out of time had no verify after it to report these.
		p.warnOfRefused(p.box.TakeRefused())
	}
	p.warnOfClaims()
	return p.Finish(ctx, outcome)
}
