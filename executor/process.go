package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"agent-intercom/executor/contain"
	"agent-intercom/executor/evidence"
	"agent-intercom/executor/grok"
	"agent-intercom/intercom/presence"
)

var (
	errCancelled = errors.New("the job was cancelled; what it had changed stays, and continue_task takes the session up again")
	errParked    = errors.New("no answer came in time")
)

// process is a job, seen from its own process.
type process struct {
	store   *Store
	locks   []*os.File
	journal *journal
	mail    *mailbox
	stop    context.CancelCauseFunc

	plan     *contain.Plan
	evidence *evidence.Task

	// working is held by the loop, or during a turn by the question that Grok is asking. It guards task.
	working sync.Mutex
	task    task
	clock   *time.Timer // ends a turn that takes too long

	mu          sync.Mutex
	job         Job
	grok        *grok.Session
	corrections []string // that came between turns
}

// RunProcess is a job's process, from its arguments to its end.
func RunProcess(ctx context.Context, args []string) error {
	if len(args) != 2 || !isID(args[0]) {
		return errors.New("this command is for the program's own use; see `run`")
	}
	count, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	// A job lives long and mostly waits, so memory counts for more than speed. On one processor, garbage cannot outrun the collector.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(20)
	inherited := make([]*os.File, 1+max(count, 0))
	for i := range inherited {
		syscall.CloseOnExec(3 + i) // Else Grok would hold them past this process's death.
		inherited[i] = os.NewFile(uintptr(3+i), "lock")
	}
	p := &process{store: Open(), locks: inherited[1:]}
	if p.job, err = p.store.loadJob(args[0]); err != nil {
		return err
	}
	if p.task, err = p.store.loadTask(args[0]); err != nil {
		return err
	}
	if p.journal, err = p.store.openJournal(p.job); err != nil {
		return err
	}
	defer p.journal.close()
	if err := p.live(ctx); err != nil {
		return err
	}
	unlock(inherited[0])
	p.store.pruneIfDue(ctx)
	return nil
}

func (p *process) live(ctx context.Context) error {
	work, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	p.stop = stop
	go p.obey(work, p.job.ID)
	outcome := p.run(work)
	if work.Err() != nil && outcome != nil {
		outcome = context.Cause(work)
	}
	stop(nil)
	if err := p.finish(ctx, outcome); err != nil {
		return err
	}
	if p.mail != nil {
		ctx, cancel := context.WithTimeout(ctx, patience/6) // A waiter may be suspended.
		defer cancel()
		if !p.store.heard(ctx, p.job) {
			p.mail.announce(p.store, p.job)
		}
		p.mail.close()
	}
	return nil
}

// obey stops the work on a signal or an order to cancel. Each look is also a heartbeat.
func (p *process) obey(ctx context.Context, id string) {
	ctx, _ = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP) // Kept, so that a second signal cannot cut the ending short.
	_ = p.store.watcher.Until(ctx, func(next *presence.Next) (bool, error) {
		next.On(p.store.path(id, ordersDir))
		_ = os.Chtimes(p.store.path(id, aliveLock), time.Time{}, time.Now()) // Without it, less is counted as a dead job's work.
		return exists(p.store.path(id, ordersDir, cancelFile)), nil
	})
	p.stop(errCancelled)
}

func (p *process) run(ctx context.Context) error {
	p.working.Lock()
	defer p.working.Unlock()
	p.update(func(job *Job) { job.PID = os.Getpid() })
	if err := p.join(ctx); err != nil {
		return err
	}
	if p.job.Worktree != "" { // Before the queue, so that the copy is of the project as the caller saw it.
		if err := p.makePlan(); err != nil {
			return err
		}
		if err := p.beginEvidence(ctx); err != nil {
			return err
		}
	}
	slot, err := p.store.takeSlot(ctx, p.job.ID, func() {
		p.enter(Queued, fmt.Sprintf("waiting for one of %d running jobs to end", maxRunning()))
	})
	if err != nil {
		return err
	}
	p.locks = append(p.locks, slot)
	if err := p.prepare(ctx); err != nil {
		return err
	}
	prompt, err := p.firstPrompt(ctx)
	if err != nil {
		return err
	}
	return p.loop(ctx, prompt)
}

// makePlan contains the worker in its private copy once that is there, and else in the project.
func (p *process) makePlan() (err error) {
	cwd := p.job.Cwd
	if p.evidence != nil {
		cwd = p.evidence.Cwd()
	}
	p.plan, err = p.store.plan(p.task.Request, cwd)
	return err
}

// prepare starts Grok, and takes the first snapshot if there is none.
func (p *process) prepare(ctx context.Context) error {
	if err := p.makePlan(); err != nil {
		return err
	}
	if !p.plan.Sandboxed {
		p.task.warn(contain.Unsandboxed)
	}
	p.enter(Running, "starting Grok")
	r, resume := p.task.Request, p.task.Resume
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
	p.grok = session
	p.mu.Unlock()
	if err == nil && r.VerifyCommand != "" {
		err = session.CheckCommand(ctx, r.VerifyCommand)
	}
	return cmp.Or(err, snapshot.Wait())
}

func (p *process) beginEvidence(ctx context.Context) (err error) {
	t := &p.task
	if t.Begun {
		if p.evidence, err = p.store.evidence.Open(t.Evidence); err != nil {
			return err
		}
		return p.record(ctx, evidence.Outside)
	}
	options := evidence.Options{Cwd: p.job.Cwd, Worktree: p.job.Worktree, Protect: t.Request.Protect, Secret: p.plan.Secrets}
	switch {
	case t.ReadsIn != "":
		options = evidence.Options{Cwd: t.ReadsIn}
	case p.job.writesProject():
		options.ReadOnly = p.plan.Unwritable()
	}
	if p.evidence, err = p.store.evidence.Begin(ctx, t.Evidence, options); err != nil {
		return err
	}
	t.Begun = true
	return p.save()
}

// record takes a snapshot of the present author's work, and names the author of what follows.
func (p *process) record(ctx context.Context, next evidence.Author) error {
	if err := p.task.snapshot(ctx, p.evidence); err != nil {
		return err
	}
	return p.credit(next)
}

// credit is on disk before the author starts, so that a job that is killed is still reported truly.
func (p *process) credit(author evidence.Author) error {
	if !p.job.ReadOnly { // There, nothing is the job's to answer for or to put back.
		p.task.Author = author
	}
	return p.save()
}

// finish stops Grok, takes the last snapshot and publishes the outcome.
func (p *process) finish(ctx context.Context, outcome error) error {
	if p.grok != nil {
		p.enter(Running, "stopping")
		outcome = cmp.Or(outcome, p.grok.Close())
	}
	if p.mail != nil {
		p.mail.stopListening()
	}
	p.working.Lock()
	defer p.working.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.corrections) > 0 {
		p.task.warn("A correction came too late for Grok to see; repeat it with continue_task.")
	}
	p.store.conclude(ctx, &p.job, &p.task, outcome)
	p.journal.add(endEvent(p.job))
	unlock(p.locks...) // First, since whoever sees the record may start the next job at once.
	return p.store.save(p.job, p.task)
}

func (p *process) observe(e grok.Event) {
	event := fromGrok(e)
	p.journal.add(event)
	switch {
	case event.Type == ToolCallEvent:
		p.update(func(job *Job) { job.Step = event.Line() })
	case event.Usage != nil:
		p.update(func(job *Job) { job.add(1, event.Usage.TotalTokens) })
	}
}

// update changes what others see of a live job. If the disk refuses, the next save says so.
func (p *process) update(change func(*Job)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.job)
	_ = p.store.saveJob(p.job)
}

func (p *process) enter(state State, step string) {
	p.update(func(job *Job) { job.State, job.Step = state, step })
	p.journal.add(Event{Type: StepEvent, Text: step})
}

func (p *process) save() error { return p.store.saveTask(p.job.ID, p.task) }
