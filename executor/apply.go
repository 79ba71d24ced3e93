package executor

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agent-intercom/executor/evidence"
	"agent-intercom/executor/remedy"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tree"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
	"agent-intercom/internal/lock"
)

// Decider is whoever applies or undoes a job.
type Decider struct {
	// Peer and Scope are its address on the intercom, if it has one. Its own claims do not stop it.
	Peer, Scope string
	// Box stands for Peer if the call comes from a command that a session runs.
	Box presence.Box
	// OnEvent, if set, is told of each step that may take long.
	OnEvent func(Event)
	// Words are for the remedy of a sandbox limit that verify meets.
	Words remedy.Words
}

func (d Decider) tell(step string) {
	if d.OnEvent != nil {
		d.OnEvent(Event{Type: StepEvent, Text: step})
	}
}

// mayWrite refuses paths that another session has claimed.
func (d Decider) mayWrite(paths []string) error {
	err := tree.Open(presence.Root(host.StateDir())).CheckClaims(paths, d.Box, tree.Identity{ID: d.Peer, Scope: d.Scope})
	if claimed, ok := errors.AsType[*tree.ClaimedError](err); ok {
		return fmt.Errorf("nothing was changed, because %w: ask its holder to release it, or wait until it does", claimed.In(d.Scope))
	}
	return err
}

// ApplyOptions say where an isolated job's work goes.
type ApplyOptions struct {
	// Branch, if set, gets the work as commits, and the checkout is left alone.
	Branch string
	// Message is for the commit of what the worker left uncommitted. The default is the start of the task.
	Message string
	// SkipVerify applies a merged result without verifying it first.
	SkipVerify bool
}

// Outcome is what an apply or an undo did.
type Outcome struct {
	evidence.Outcome
	// Verify is the run on the merged result, if the project had changed. It is there if it failed, too.
	Verify *Verify `json:"verify,omitempty"`
}

// Apply brings an isolated job's changes into the user's tree or onto a branch, all or nothing. If the
// result differs from what the job verified, it is verified first. Applies in one project wait their turn.
func (s *Store) Apply(ctx context.Context, job Job, options ApplyOptions, by Decider) (outcome Outcome, err error) {
	if job.Worktree == "" {
		return outcome, fmt.Errorf("%s was not isolated, so its changes are in the project already", job.Name())
	}
	d := decision{jobs: []Job{job}, by: by, changeState: Applied, writesTree: func(Job, Task, *evidence.Task) bool { return options.Branch == "" }}
	d.act = func(e *evidence.Task, t Task) (evidence.Outcome, error) {
		apply := evidence.ApplyOptions{Branch: options.Branch, MayWrite: by.mayWrite, Message: cmp.Or(strings.TrimSpace(options.Message), t.Title, job.Prompt)}
		if t.Request.VerifyCommand != "" && !options.SkipVerify {
			apply.Verify = func(ctx context.Context, merged *evidence.Copy) (err error) {
				outcome.Verify, err = s.verifyMerged(ctx, t.Request, merged, by)
				return err
			}
		}
		done, err := e.Apply(ctx, apply)
		if err == nil {
			freeCopy(ctx, e)
		}
		return done, err
	}
	outcome.Outcome, err = s.decide(ctx, d)
	if len(outcome.Files) > 0 && job.State != Completed {
		why := cmp.Or(strings.TrimSuffix(excerpt.Line(job.Error, 300), "."), "it is "+string(job.State))
		outcome.Notes = append(outcome.Notes, "This is the work of a job that did not complete: "+why+".")
	}
	if options.Branch != "" && errors.Is(err, errMergedResultFails) {
		err = fmt.Errorf("%w (a branch lacks the checkout's uncommitted edits, which the job had)", err)
	}
	return outcome, withRemedy(err, job, false)
}

var errMergedResultFails = errors.New("nothing was changed, because the merged result differs from what the job verified, and on it verify")

func (s *Store) verifyMerged(ctx context.Context, r Request, merged *evidence.Copy, by Decider) (*Verify, error) {
	by.tell("verifying the merged result: " + excerpt.Line(r.VerifyCommand, 200))
	v, err := s.RunVerify(ctx, r, merged, &outputProgress{by: by, last: time.Now()}, by.Words)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, fmt.Errorf("nothing was changed, because the merged result could not be verified: %w", err)
	}
	v.Output = v.briefOutput()
	if !v.Passed() {
		return v, fmt.Errorf("%w %s", errMergedResultFails, v.Outcome())
	}
	return v, nil
}

// outputProgress passes on a command's latest line every few seconds, to show that it is getting on.
type outputProgress struct {
	by   Decider
	last time.Time
}

func (p *outputProgress) Write(output []byte) (int, error) {
	const every = 3 * time.Second
	if time.Since(p.last) >= every {
		text := bytes.TrimSpace(output)
		p.last = time.Now()
		p.by.tell("verify: " + excerpt.Line(string(text[bytes.LastIndexByte(text, '\n')+1:]), 160))
	}
	return len(output), nil
}

// freeCopy gives back the disk of a copy that holds no unapplied work, and reports whether it did.
func freeCopy(ctx context.Context, e *evidence.Task) bool {
	freed, err := e.FreeCopy(context.WithoutCancel(ctx))
	faultlog.Record(host.StateDir(), "freeing a job's copy", err)
	return freed && err == nil
}

// Undo puts back what a job changed, or takes back what was applied of an isolated one and discards
// its copy. It changes nothing if that would overwrite someone else's work.
func (s *Store) Undo(ctx context.Context, job Job, extent Extent, by Decider) (Outcome, error) {
	jobs, err := s.covered(ctx, job, extent)
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := s.decide(ctx, decision{
		jobs: jobs, by: by, changeState: Undone,
		writesTree: func(job Job, t Task, e *evidence.Task) bool {
			return job.Worktree == "" || t.EverApplied || e.Interrupted()
		},
		act: func(e *evidence.Task, _ Task) (evidence.Outcome, error) {
			return e.Undo(context.WithoutCancel(ctx), by.mayWrite) // Once it has begun to write, it should not be stopped halfway.
		},
	})
	return Outcome{Outcome: outcome}, withRemedy(err, job, err != nil && extent == OneJob && s.hasFollowUp(ctx, job))
}

// hasFollowUp reports whether a later job of the session has changes that stand in the project.
func (s *Store) hasFollowUp(ctx context.Context, job Job) bool {
	chain, _ := s.Chain(ctx, job) // It only decides on a hint.
	return slices.ContainsFunc(chain, func(j Job) bool { return j.StartedAt.After(job.StartedAt) })
}

func withRemedy(err error, job Job, hasFollowUp bool) error {
	conflict, isConflict := errors.AsType[*evidence.ConflictError](err)
	_, isUnresolved := errors.AsType[*evidence.UnresolvedError](err)
	var next Remedy
	switch {
	case isConflict && !conflict.Undoing:
		next = RefreshCopy
	case isConflict && hasFollowUp:
		next = UndoChain
	case isUnresolved:
		next = ResolveMarkers
	case errors.Is(err, errMergedResultFails):
		next = RefreshOrSkipCheck
	default:
		return err
	}
	return &Refusal{Cause: err, Remedy: next, Job: job.Name()}
}

// decision is an apply or an undo of jobs of one session, the oldest first.
type decision struct {
	jobs        []Job
	by          Decider
	changeState ChangeState
	// writesTree and act are given the latest job's records.
	writesTree func(Job, Task, *evidence.Task) bool
	act        func(*evidence.Task, Task) (evidence.Outcome, error)
}

// decide takes the locks in their order: the project's turn, the latest job, its session, the working tree.
func (s *Store) decide(ctx context.Context, d decision) (outcome evidence.Outcome, err error) {
	for _, job := range d.jobs {
		if job.State.Live() {
			return outcome, &Refusal{Cause: fmt.Errorf("%s is still %s", job.Name(), job.State), Remedy: WaitOrCancel, Job: job.Name()}
		}
	}
	all, err := s.List(ctx) // This also ends a job that died in this tree, which must not be blamed for what follows.
	if err != nil {
		return outcome, err
	}
	latest := d.jobs[len(d.jobs)-1]
	e, err := s.openEvidence(d.jobs)
	if err != nil {
		return outcome, err
	}
	if e == nil && latest.ChangeState != HandedOver || latest.ReadOnly {
		return evidence.Outcome{Files: []string{}, Notes: []string{"The job changed nothing."}}, nil
	}
	if e != nil {
		turn, err := s.awaitTurn(ctx, e.Project().Root, d.by)
		if err != nil {
			return outcome, err
		}
		defer turn.Close()
	}
	err = s.amend(ctx, latest.ID, func(job *Job, t *Task) error {
		if job.ChangeState == HandedOver {
			return handedOver(*job, all)
		}
		root := ""
		if d.writesTree(*job, *t, e) {
			root = e.Project().Root
		}
		locks, err := s.lockForJob(ctx, *job, root)
		if err != nil {
			return err
		}
		defer lock.Release(locks...)
		if outcome, err = d.act(e, *t); err != nil {
			return err
		}
		t.EverApplied = t.EverApplied || d.changeState == Applied && root != ""
		job.setChangeState(d.changeState)
		return nil
	})
	for _, earlier := range d.jobs[:len(d.jobs)-1] {
		if err == nil {
			err = s.amend(context.WithoutCancel(ctx), earlier.ID, func(job *Job, _ *Task) error {
				job.setChangeState(d.changeState)
				return nil
			})
		}
	}
	return outcome, err
}

// handedOver is the error for a job whose copy a follow-up has taken over.
func handedOver(job Job, all []Job) error {
	later, found := lastOf(all, func(j Job) bool { return j.SessionID == job.SessionID && j.ID != job.ID })
	if !found {
		return fmt.Errorf("a later job has taken over the work of %s, and has since been pruned", job.Name())
	}
	return fmt.Errorf("a later job has taken over the work of %s; apply or undo %s", job.Name(), later.Name())
}

// awaitTurn queues the applies and undos of one project.
func (s *Store) awaitTurn(ctx context.Context, root string, by Decider) (io.Closer, error) {
	if _, err := os.Stat(root); err != nil {
		return nil, fmt.Errorf("the project %s is gone: if it has moved, put it back", root)
	}
	key := sha256.Sum256([]byte(root))
	path := filepath.Join(s.locks, fmt.Sprintf("turn-%x", key[:8]))
	turn, err := lock.Try(path, lock.Exclusive)
	if !errors.Is(err, lock.ErrHeld) {
		return turn, unwritable(err)
	}
	by.tell("waiting for another apply or undo in this project")
	return lock.Wait(ctx, path, lock.Exclusive)
}
