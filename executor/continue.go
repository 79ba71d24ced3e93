package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

var errProtectIsFixed = errors.New("protect is fixed when a task takes its first snapshot; leave it out, or start a new session")

// Continue answers the question of a job, which then goes on, or else starts a new job in the same
// Grok session. Without a job's name or a SessionID it takes the last task in r.Cwd.
func (s *Store) Continue(ctx context.Context, name string, r Request) (Job, error) {
	if err := r.check(); err != nil {
		return Job{}, err
	}
	jobs, err := s.inSessions(ctx)
	if err != nil {
		return Job{}, err
	}
	r.Mode = Continue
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
	t, err := s.loadTask(job.ID)
	if err != nil {
		return Job{}, err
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
		return Job{}, fmt.Errorf("%s is %s and asks nothing; wait for it with task_status, or correct it with a message to that name", job.Name(), job.State)
	case job.State == Parked && !readOnlyAside:
		return s.resume(ctx, job.ID, answer)
	default:
		return s.followUp(ctx, job, t, r.over(t.Request), jobs)
	}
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
		if job, err = s.Job(ctx, name); err == nil && r.SessionID != "" && r.SessionID != job.SessionID {
			err = fmt.Errorf("%s is not in session %s; give job_id or session_id alone", job.Name(), r.SessionID)
		}
		return job, true, err
	}
	mine := slices.DeleteFunc(slices.Clone(jobs), func(j Job) bool {
		return r.SessionID != "" && j.SessionID != r.SessionID || r.SessionID == "" && j.Cwd != r.Cwd
	})
	waiting := slices.DeleteFunc(slices.Clone(mine), func(j Job) bool { return j.State != Waiting })
	switch job, found = lastOf(mine, func(Job) bool { return true }); {
	case len(waiting) > 1:
		return job, false, fmt.Errorf("%s and %s both wait for an answer; pass job_id", waiting[0].Name(), waiting[1].Name())
	case len(waiting) == 1:
		return waiting[0], true, nil
	case len(mine) > 0 && mine[0].State == Parked:
		return mine[0], true, nil
	case r.SessionID == "" && (!found || job.ReadOnly && !r.ReadOnly):
		return job, false, fmt.Errorf("there is no task to continue in %s; start one with run_task, or pass session_id", r.Cwd)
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
	t.Request.Prompt = text
	switch err := cmp.Or(err, t.Request.check()); {
	case err != nil:
		return err
	case job.State == Waiting:
		return s.answer(job, reply{Text: text})
	case job.State == Parked:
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
		return fmt.Errorf("%s has just been answered, or has parked; see task_status", job.Name())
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
		return Job{}, fmt.Errorf("%s is %s by now; see task_status", job.Name(), job.State)
	}
	locks, err := s.lockForJob(ctx, job, job.WritesProject())
	if err != nil {
		return Job{}, err
	}
	defer closeAll(locks)
	t.Request, t.Resume = r, true
	if job.Fate == Applied { // while it was parked
		job.Fate = Unapplied
	}
	return s.spawn(job, t, alive, locks)
}
