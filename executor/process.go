package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"agent-intercom/executor/evidence"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
	"agent-intercom/internal/lock"
)

// The outcomes of a job that are no failure.
var (
	ErrCancelled = errors.New("the job was cancelled; what it had changed stays")
	ErrParked    = errors.New("no answer came in time")
)

// Process is a job's files and locks, as the job's own process holds them. Package run drives it.
type Process struct {
	// Task is the job's work so far. The caller keeps its goroutines from using it at once, and saves it with SaveTask.
	Task Task

	store   *Store
	id      string
	alive   *os.File
	locks   []*os.File
	journal *journal
	peer    *Peer
	// recording is that of RecordSessionEdits.
	recording io.Closer

	mu  sync.Mutex
	job Job
}

// Attach takes over the job that ProcessCommand was started for. The arguments are the job's id,
// the number of locks that follow its alive lock among the inherited files, and the starter's record version.
func (s *Store) Attach(args []string) (*Process, error) {
	if len(args) < 2 || !isID(args[0]) {
		return nil, errors.New("this command is for the program's own use; see `run`")
	}
	if len(args) != 3 || args[2] != strconv.Itoa(recordVersion) {
		return nil, fmt.Errorf("%s was updated while this session ran, so nothing was done; restart the session", host.Product)
	}
	count, err := strconv.Atoi(args[1])
	if err != nil {
		return nil, err
	}
	inherited := make([]*os.File, 1+max(count, 0))
	for i := range inherited {
		syscall.CloseOnExec(3 + i) // Otherwise the worker would hold the lock after this process has died.
		inherited[i] = os.NewFile(uintptr(3+i), "lock")
	}
	p := &Process{store: s, id: args[0], alive: inherited[0], locks: inherited[1:]}
	if p.job, err = s.loadJob(p.id); err != nil {
		return nil, err
	}
	if p.Task, err = s.loadTask(p.id); err != nil {
		return nil, err
	}
	if p.journal, err = s.openJournal(p.job); err != nil {
		return nil, err
	}
	p.Update(func(job *Job) { job.PID = os.Getpid() })
	return p, nil
}

// Store is the store that holds the job.
func (p *Process) Store() *Store { return p.store }

// Snapshots is where the job's evidence is kept.
func (p *Process) Snapshots() evidence.Store { return p.store.evidence }

// Job is the job's record as it stands.
func (p *Process) Job() Job {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.job
}

// Update changes what others see of the job.
func (p *Process) Update(change func(*Job)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.job)
	faultlog.Record(p.store.state, "recording a job's progress", p.store.saveJob(p.job))
}

// Enter records and logs a new state or step.
func (p *Process) Enter(state State, step string) {
	p.Update(func(job *Job) { job.State, job.Step = state, step })
	p.Log(Event{Type: StepEvent, Text: step})
}

// Log adds an event to the job's log.
func (p *Process) Log(e Event) { p.journal.add(e) }

// LogQuestion logs a question, and makes it the task's present one.
func (p *Process) LogQuestion(q Question) {
	p.Log(Event{Type: QuestionEvent, Text: q.String()})
	p.Task.Question, p.Task.EventsAsked = q, p.journal.size()
}

// SaveTask writes Task to disk.
func (p *Process) SaveTask() error { return p.store.saveTask(p.id, p.Task) }

// Prompt is the text that this process was started with: the task, or the answer that a parked job waited for.
func (p *Process) Prompt() (string, error) {
	text, err := os.ReadFile(p.store.path(p.id, promptFile))
	return string(text), err
}

// AwaitCancel returns when the job is told to cancel, or ctx ends. Each look at the orders is also the job's heartbeat.
func (p *Process) AwaitCancel(ctx context.Context) {
	_ = p.store.watcher.Until(ctx, func(next *presence.Next) (bool, error) { // Its only error is the end of ctx.
		next.On(p.store.path(p.id, ordersDir))
		faultlog.Record(p.store.state, "recording a job's heartbeat", os.Chtimes(p.store.path(p.id, aliveLock), time.Time{}, time.Now()))
		return exists(p.store.path(p.id, ordersDir, cancelFile)), nil
	})
}

// AwaitSlot waits until the job is among those that may run at once.
func (p *Process) AwaitSlot(ctx context.Context) error {
	slot, err := p.store.takeSlot(ctx, p.id, func() {
		p.Enter(Queued, fmt.Sprintf("waiting for one of %d running jobs to end", maxRunning()))
	})
	if err == nil {
		p.locks = append(p.locks, slot)
	}
	return err
}

// Join puts the job on the intercom until Close.
func (p *Process) Join(ctx context.Context) (peer *Peer, err error) {
	p.peer, err = p.store.joinIntercom(ctx, p.Job(), p.Task.Request, p.journal)
	return p.peer, err
}

// Attended reports whether a call of the job's caller is waiting for it.
func (p *Process) Attended() bool { return p.store.attended(p.id) }

// Heard reports whether a waiting call has given the caller the news of the job as it was then. It waits while such a call does.
func (p *Process) Heard(ctx context.Context, then Job) bool { return p.store.heard(ctx, then) }

// Answer answers the question that the job had open then, unless another answer came first.
func (p *Process) Answer(then Job, text string) error { return p.store.answer(then, reply{Text: text}) }

// AwaitAnswer waits for the answer to the open question, and takes over the checks that come with it.
// If none comes in time, the error is ErrParked.
func (p *Process) AwaitAnswer(ctx context.Context) (string, error) {
	job := p.Job()
	path := p.store.answerPath(job)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	parking := time.AfterFunc(parkAfter(), func() {
		if err := p.store.answer(job, reply{}); err != nil && !exists(path) {
			fail(err)
		}
	})
	defer parking.Stop()
	var answer reply
	err := p.store.watcher.Until(ctx, func(next *presence.Next) (bool, error) {
		next.On(p.store.path(p.id, ordersDir))
		if !exists(path) {
			return false, nil
		}
		return true, readJSON(path, &answer)
	})
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	if answer.Text == "" {
		return "", ErrParked
	}
	if answer.Checks != nil {
		p.Task.Request.Checks = *answer.Checks
		p.Task.ExpectVerify()
	}
	return answer.Text, nil
}

// Finish takes the last snapshot and publishes the job's outcome. Call it once the worker has ended.
func (p *Process) Finish(ctx context.Context, outcome error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.store.conclude(ctx, &p.job, &p.Task, outcome)
	p.stopRecording()
	p.Log(endEvent(p.job))
	lock.Release(p.locks...) // This comes first, since whoever sees the record may start the next job at once.
	return p.store.save(p.job, p.Task)
}

// Close follows Finish. It mails the outcome to a caller that has not heard it, leaves the intercom, and prunes old jobs.
func (p *Process) Close(ctx context.Context) {
	if p.peer != nil {
		const waiterTimeout = 10 * time.Second // A waiting call may be suspended.
		waiting, cancel := context.WithTimeout(ctx, waiterTimeout)
		defer cancel()
		if job := p.Job(); !p.Heard(waiting, job) {
			p.peer.announce(p.store, job)
		}
		p.peer.close()
	}
	p.journal.close()
	lock.Release(p.alive)
	p.store.pruneIfDue(ctx)
}
