package executor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"agent-intercom/executor/evidence"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
	"agent-intercom/internal/lock"
	"agent-intercom/internal/program"
)

// ProcessCommand is the subcommand of this program that must call Store.Attach with its arguments.
const ProcessCommand = "job-process"

// firstStep lasts until a job is on the intercom and, if isolated, has its copy of the project.
const firstStep = "starting"

// Start starts a job and returns at once. The job outlives this process.
func (s *Store) Start(ctx context.Context, r Request) (Job, error) {
	if err := r.check(); err != nil {
		return Job{}, err
	}
	if r.Base != "" {
		if _, err := evidence.MergeBase(ctx, r.Cwd, r.Base); err != nil {
			return Job{}, err
		}
	}
	jobs, err := s.inSessions(ctx)
	if err != nil {
		return Job{}, err
	}
	return s.start(ctx, r, jobs, false)
}

// inSessions lists the jobs, less those that named a session which the worker did not have.
func (s *Store) inSessions(ctx context.Context) ([]Job, error) {
	jobs, err := s.List(ctx)
	return slices.DeleteFunc(jobs, func(j Job) bool { return j.Cause == worker.UnknownSession }), err
}

func (s *Store) start(ctx context.Context, r Request, jobs []Job, resume bool) (Job, error) {
	r.SessionID = cmp.Or(r.SessionID, uuid.NewString())
	id := uuid.NewString()
	job := Job{
		ID: id, Mode: r.Mode, ReadOnly: r.ReadOnly, Prompt: cmp.Or(excerpt.Line(r.Prompt, 200), "Refresh the copy."), Cwd: r.Cwd,
		SessionID: r.SessionID, StartedAt: time.Now(), LogPath: s.path(id) + ".log",
	}
	t := Task{Request: r, Resume: resume, Evidence: id, Author: evidence.Outside, Title: commitSubject(r.Prompt)}
	earlier, resumed := lastOf(jobs, func(j Job) bool { return j.SessionID == r.SessionID })
	t.AfterUndo = earlier.ChangeState == Undone
	switch {
	case r.Refresh && earlier.Worktree == "":
		return Job{}, errNoCopy
	case resumed && earlier.Cwd != r.Cwd:
		return Job{}, otherProject(earlier)
	case earlier.Worktree != "":
		if err := s.shareWorktree(earlier, &job, &t); err != nil {
			return Job{}, err
		}
	case resumed && r.Isolate:
		return Job{}, refuse(OmitSessionOrCopy, "that session works in the project itself, and Grok cannot move it")
	case r.Isolate:
		job.Worktree, job.ChangeState = filepath.Join(s.worktrees, r.SessionID), Unapplied
		if exists(job.Worktree) {
			return Job{}, refuse(OmitSession, "%s holds work of a job that is not in %s", job.Worktree, s.jobs)
		}
	}
	if sandbox.Off() {
		t.Warn(sandbox.Unsandboxed)
	}
	locks, err := s.lockToRun(ctx, job)
	if err != nil {
		return Job{}, err
	}
	defer closeAll(locks)
	job, err = s.launch(job, t, locks)
	if err != nil || earlier.Worktree == "" || job.ReadOnly {
		return job, err
	}
	return job, s.amend(ctx, earlier.ID, func(earlier *Job, _ *Task) error {
		earlier.setChangeState(HandedOver)
		return nil
	})
}

// shareWorktree puts a job in the copy in which its session began, since that has the work so far.
// A writer also takes over the evidence, so that applying it brings in all the work there.
func (s *Store) shareWorktree(earlier Job, job *Job, t *Task) error {
	before, err := s.loadTask(earlier.ID)
	if err != nil {
		return err
	}
	if earlier.ChangeState == Undone {
		return evidence.ErrDiscarded
	}
	job.Worktree = earlier.Worktree
	if !job.ReadOnly {
		if t.Request.Protect != nil && before.Begun && !slices.Equal(t.Request.Protect, before.Request.Protect) {
			return errProtectIsFixed
		} else if before.Begun {
			t.Request.Protect = before.Request.Protect
		}
		job.ChangeState, t.Evidence, t.Begun, t.EverApplied = Unapplied, before.Evidence, before.Begun, before.EverApplied
		t.Title = cmp.Or(before.Title, earlier.Prompt)
		return nil
	}
	e, err := s.evidence.Open(before.Evidence)
	if err == nil {
		t.ReadsIn, t.ReadsCopyOf = e.Cwd(), before.Evidence
	}
	return err
}

// commitSubject is a prompt's first line, cut to the length that git's tools expect.
func commitSubject(prompt string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n")
	return strings.TrimSuffix(excerpt.Line(line, 72), ".")
}

// lastOf prefers the newest job that could write: a review in between is not the task.
func lastOf(newestFirst []Job, matches func(Job) bool) (Job, bool) {
	i := slices.IndexFunc(newestFirst, func(j Job) bool { return matches(j) && !j.ReadOnly })
	if i < 0 {
		i = slices.IndexFunc(newestFirst, matches)
	}
	if i < 0 {
		return Job{}, false
	}
	return newestFirst[i], true
}

func otherProject(job Job) error {
	return refuse(UseSessionsFolder, "session %s belongs to %s", job.SessionID, job.Cwd)
}

func unwritable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("jobs cannot be recorded (%w); make that folder writable, or set AGENT_INTERCOM_HOME to one that is", err)
}

// launch records the job and gives it a process, which inherits the locks.
func (s *Store) launch(job Job, t Task, locks []*os.File) (Job, error) {
	if err := os.MkdirAll(s.path(job.ID, ordersDir), 0o700); err != nil {
		return Job{}, unwritable(err)
	}
	alive, err := tryLock(s.path(job.ID, aliveLock), lock.Exclusive)
	if err != nil {
		return Job{}, unwritable(err)
	}
	defer alive.Close()
	return s.spawn(job, t, alive, locks)
}

func (s *Store) spawn(job Job, t Task, alive *os.File, locks []*os.File) (Job, error) {
	job.State, job.Step, job.Caller, job.Advisor = Running, firstStep, t.Request.Caller, t.Request.Advisor
	if job.Caller == "" {
		job.Starter = os.Getpid()
	}
	t.ExpectVerify()
	crashes, err := appendTo(s.path(job.ID, crashFile))
	if err != nil {
		return Job{}, unwritable(err)
	}
	defer crashes.Close()
	log, err := appendTo(job.LogPath) // for tail -f, from the moment that its path is known
	if err != nil {
		return Job{}, unwritable(err)
	}
	log.Close()
	if err := os.WriteFile(s.path(job.ID, promptFile), []byte(t.Request.Prompt), 0o600); err != nil {
		return Job{}, unwritable(err)
	}
	if err := s.save(job, t); err != nil {
		return Job{}, unwritable(err)
	}
	shell, err := program.Beside(program.Shell)
	if err != nil {
		return Job{}, err
	}
	cmd := &exec.Cmd{
		Path: shell, Args: []string{host.Product, ProcessCommand, job.ID, strconv.Itoa(len(locks)), strconv.Itoa(recordVersion)},
		Stderr: crashes, ExtraFiles: append([]*os.File{alive}, locks...), SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		return Job{}, fmt.Errorf("the job's process did not start: %w", err)
	}
	go s.awaitExit(cmd, job.ID)
	return job, nil
}

// awaitExit collects a job's process. If that was killed, it records the death and tells the job's caller.
func (s *Store) awaitExit(process *exec.Cmd, id string) {
	if process.Wait() == nil {
		return
	}
	_, err := s.current(context.Background(), id)
	faultlog.Record(s.state, "recording a job's death", err)
	s.putBackOverdue(context.Background(), id)
}

func appendTo(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
