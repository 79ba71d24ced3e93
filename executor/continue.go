package executor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
)

var (
	errProtectIsFixed = errors.New("protect is fixed when a task takes its first snapshot; leave it out, or start a new session")
	errNoCopy         = errors.New("only an isolated job has a copy to refresh, and this one works in the project itself")
)

// Continue answers the question of a job, which then goes on, or else starts a new job in the same
// Grok session. Without a job's name or a SessionID it takes the caller's own last task in r.Cwd.
// With either, r.Cwd may be empty.
func (s *Store) Continue(ctx context.Context, name string, r Request) (Job, error) {
	jobs, err := s.inSessions(ctx)
	if err != nil {
		return Job{}, err
	}
	r.Mode = Continue
	if r.Cwd == "" {
		if r.Cwd, err = s.folderOf(ctx, name, r.SessionID); err != nil {
			return Job{}, err
		}
	}
	if err := r.check(); err != nil {
		return Job{}, err
	}
	job, found, err := s.toContinue(ctx, jobs, name, r)
	if err != nil {
		return Job{}, err
	}
	if !found { // Grok may still know the session.
		return s.start(ctx, r, jobs, true)
	}
	if job.Cwd != r.Cwd {
		return Job{}, otherProject(job)
	}
	if r.Refresh && job.Worktree == "" {
		return Job{}, errNoCopy
	}
	t, err := s.loadTask(job.ID)
	if err != nil {
		return Job{}, err
	}
	if job.State.Asking() && strings.TrimSpace(r.Prompt) == "" {
		return Job{}, fmt.Errorf("%s waits for an answer; give that as the prompt", job.Name())
	}
	answer, readOnlyAside := r.answering(t.Request), r.ReadOnly && !job.ReadOnly
	if job.State.Asking() && !readOnlyAside && !slices.Equal(answer.Protect, t.Request.Protect) {
		return Job{}, errProtectIsFixed
	}
	if job.State == Waiting {
		if !readOnlyAside && answer.sameWorker(t.Request) {
			job.State = Running
			return job, s.answer(job, reply{Text: r.Prompt, Checks: &answer.Checks})
		}
		// The live Grok runs under other terms than this call asks for.
		if job, err = s.park(ctx, job); err != nil {
			return Job{}, err
		}
	}
	switch {
	case job.State.Live():
		return Job{}, &Refusal{Cause: fmt.Errorf("%s is %s and asks nothing", job.Name(), job.State), Remedy: WaitOrCorrect, Job: job.Name()}
	case job.State == Parked && !readOnlyAside:
		return s.resume(ctx, job.ID, answer)
	default:
		return s.followUp(ctx, job, t, r.over(t.Request), jobs)
	}
}

// folderOf is where a job or a session works.
func (s *Store) folderOf(ctx context.Context, name, sessionID string) (string, error) {
	if name != "" {
		job, err := s.Job(ctx, name)
		return job.Cwd, err
	}
	if sessionID == "" {
		return "", refuse(NameJob, "without a folder there is no last task to continue")
	}
	folder, found := s.SessionFolder(ctx, sessionID)
	if !found {
		return "", fmt.Errorf("no job has run in the session %.60q; give the folder in which Grok had it", sessionID)
	}
	return folder, nil
}

// SessionFolder is where a session works, if a job has run in it.
func (s *Store) SessionFolder(ctx context.Context, sessionID string) (folder string, found bool) {
	jobs, _ := s.inSessions(ctx) // The call that follows reports a failure.
	job, found := lastOf(jobs, func(j Job) bool { return strings.EqualFold(j.SessionID, sessionID) })
	return job.Cwd, found
}

// belongsTo reports whether a caller started the job, or is the one whom it asks. A caller with no
// address on the intercom is known by its process, and inherits the jobs of such callers that have ended.
func (j Job) belongsTo(caller string) bool {
	if caller != "" {
		return j.Caller == caller || j.Advisor == caller
	}
	return j.Caller == "" && (j.Starter == 0 || j.Starter == os.Getpid() || errors.Is(syscall.Kill(j.Starter, 0), syscall.ESRCH))
}

// followUp starts a new job after job. If that one ended before the model replied, Grok may have
// neither its prompt nor a session, so the prompt is given again.
func (s *Store) followUp(ctx context.Context, job Job, t Task, r Request, jobs []Job) (Job, error) {
	if job.TotalTokens > 0 || job.State == Completed || job.ReadOnly != r.ReadOnly {
		return s.start(ctx, r, jobs, t.Resume || job.TotalTokens > 0)
	}
	unseen, err := os.ReadFile(s.path(job.ID, promptFile))
	if err != nil {
		return Job{}, err
	}
	r.Prompt = string(unseen) + "\n\n" + r.Prompt
	return s.start(ctx, r, jobs, t.Resume)
}

func (s *Store) toContinue(ctx context.Context, jobs []Job, name string, r Request) (job Job, found bool, err error) {
	if name != "" {
		job, err = s.Job(ctx, name)
		if err == nil && r.SessionID != "" && r.SessionID != job.SessionID {
			err = refuse(NameJobOrSession, "%s is not in session %s", job.Name(), r.SessionID)
		}
		return job, true, err
	}
	mine := slices.DeleteFunc(slices.Clone(jobs), func(j Job) bool {
		if r.SessionID != "" {
			return j.SessionID != r.SessionID
		}
		return j.Cwd != r.Cwd || !j.belongsTo(r.Caller)
	})
	waiting := slices.DeleteFunc(slices.Clone(mine), func(j Job) bool { return j.State != Waiting })
	job, found = lastOf(mine, func(Job) bool { return true })
	switch {
	case len(waiting) > 1:
		return job, false, refuse(NameJob, "%s and %s both wait for an answer", waiting[0].Name(), waiting[1].Name())
	case len(waiting) == 1:
		return waiting[0], true, nil
	case len(mine) > 0 && mine[0].State == Parked:
		return mine[0], true, nil
	case r.SessionID == "" && (!found || job.ReadOnly && !r.ReadOnly):
		return job, false, refuse(StartOrNameJob, "there is no task to continue in %s that is your own", r.Cwd)
	}
	return job, found, nil
}

// Answer is Continue for a job that asks, on that job's own terms. It never starts a new one.
func (s *Store) Answer(ctx context.Context, name, text string) error {
	job, err := s.Job(ctx, name)
	if err != nil {
		return err
	}
	t, err := s.loadTask(job.ID)
	if err != nil {
		return err
	}
	t.Request.Prompt = text
	if err := t.Request.check(); err != nil {
		return err
	}
	switch job.State {
	case Waiting:
		return s.answer(job, reply{Text: text})
	case Parked:
		_, err := s.resume(ctx, job.ID, t.Request)
		return err
	default:
		return fmt.Errorf("%s is %s and asks nothing", job.Name(), job.State)
	}
}

// Question is what the job asked last.
func (s *Store) Question(job Job) (Question, error) {
	t, err := s.loadTask(job.ID)
	return t.Question, err
}

func (s *Store) answerPath(job Job) string {
	return s.path(job.ID, ordersDir, fmt.Sprint("answer-", job.Questions))
}

// reply is an answer as the job reads it. Without text, it parks the job.
type reply struct {
	Text   string  `json:"text"`
	Checks *Checks `json:"checks,omitempty"`
}

// answer closes the job's open question. Calls, mail and the clock all come through here, and the
// first of them wins.
func (s *Store) answer(job Job, r reply) error {
	err := s.writeJSON(job.ID, s.answerPath(job), r, failOnFile)
	if errors.Is(err, fs.ErrExist) {
		return &Refusal{Cause: fmt.Errorf("%s has just been answered, or has parked", job.Name()), Remedy: LookAtJob, Job: job.Name()}
	}
	return err
}

func (s *Store) park(ctx context.Context, job Job) (Job, error) {
	if err := s.answer(job, reply{}); err != nil {
		return job, err
	}
	return s.stopped(ctx, job, job.Caller)
}

// resume gives a parked job a new process, with r.Prompt as the answer.
func (s *Store) resume(ctx context.Context, id string, r Request) (Job, error) {
	job, t, alive, err := s.takeOver(ctx, id)
	if err != nil {
		return Job{}, err
	}
	defer alive.Close()
	if job.State != Parked {
		return Job{}, &Refusal{Cause: fmt.Errorf("%s is %s by now", job.Name(), job.State), Remedy: LookAtJob, Job: job.Name()}
	}
	locks, err := s.lockToRun(ctx, job)
	if err != nil {
		return Job{}, err
	}
	defer closeAll(locks)
	t.Request, t.Resume = r, true
	if job.ChangeState == Applied { // while it was parked
		job.ChangeState = Unapplied
	}
	return s.spawn(job, t, alive, locks)
}
