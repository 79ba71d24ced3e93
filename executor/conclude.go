package executor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"agent-intercom/executor/contain"
	"agent-intercom/executor/evidence"
	"agent-intercom/executor/grok"
	"agent-intercom/intercom/inbox"
	"agent-intercom/internal/excerpt"
)

// snapshot books what has changed since the last one to the task's present author.
func (t *task) snapshot(ctx context.Context, e *evidence.Task) error {
	// A secret may have appeared, or moved with its folder.
	secrets, err := contain.Secrets(e.Cwd())
	if err == nil && len(secrets) > 0 {
		err = e.Hide(ctx, secrets...)
	}
	if err != nil {
		return err
	}
	step, err := e.RecordUntil(ctx, t.Author, t.diedBy)
	if t.note(step); err != nil || t.diedBy.IsZero() {
		return err
	}
	if step, err = e.Record(ctx, evidence.Outside); len(step.Changed) > 0 {
		t.warn("Changed after the job died, and not counted as its work: " + some(step.Changed) + ".")
	}
	return err
}

// conclude takes the last snapshot of a job whose Grok has gone, and gives the job its outcome.
func (s *Store) conclude(ctx context.Context, job *Job, t *task, outcome error) {
	parked := errors.Is(outcome, errParked)
	if t.Begun {
		if err := s.saveReport(ctx, job.ID, t); err != nil {
			t.warn("The evidence is incomplete: " + err.Error() + ".")
			outcome = cmp.Or(outcome, err)
		}
		if objection := t.objection(); outcome == nil || causeOf(outcome) == CauseVerifyFailed {
			outcome = cmp.Or(objection, outcome)
		}
	}
	t.Author, job.Cause = evidence.Outside, causeOf(outcome)
	job.Step, job.PID = "", 0
	switch {
	case parked:
		job.State, t.Question.AskID = Parked, ""
		return
	case outcome == nil:
		job.State, job.ExitCode = Completed, new(0)
	case errors.Is(outcome, errCancelled):
		job.State, job.Error = Cancelled, outcome.Error()
	default:
		job.State, job.ExitCode, job.Error = Failed, new(1), outcome.Error()
	}
	job.FinishedAt = time.Now()
}

func (s *Store) saveReport(ctx context.Context, id string, t *task) error {
	e, err := s.evidence.Open(t.Evidence)
	if err != nil {
		return err
	}
	failure := t.snapshot(ctx, e) // The earlier ones still tell something.
	report, err := e.Report(ctx)
	if err == nil {
		err = s.publish(id, s.path(id, reportFile), report, os.Rename)
	}
	return cmp.Or(failure, err)
}

// report is nil for a job that has not come as far.
func (s *Store) report(id string) (report *evidence.Report) {
	_ = readJSON(s.path(id, reportFile), &report)
	return report
}

func endEvent(job Job) Event {
	return Event{Type: EndEvent, Text: string(job.State) + "\n" + job.Error, Failed: job.State == Failed}
}

// missedBeats is how long a job may have lived after its last heartbeat.
const missedBeats = 3 * inbox.Backstop

// settle writes up a job whose process has died, with the evidence of what it had done.
func (s *Store) settle(ctx context.Context, id string) (Job, error) {
	settling, err := lock(ctx, s.path(id, settleLock), exclusive)
	if err != nil {
		return Job{}, err
	}
	defer unlock(settling)
	// In this order: a job writes its last record before it lets go.
	alive := inbox.Lock(s.path(id, aliveLock)).Held()
	job, err := s.loadJob(id)
	if err != nil || alive || !job.State.Live() {
		return job, err
	}
	t, err := s.loadTask(id)
	if err != nil {
		return job, err
	}
	ctx = context.WithoutCancel(ctx)
	journal, err := s.openJournal(job)
	if err != nil {
		return job, err
	}
	defer journal.close()
	lastSign := s.lastSignOfLife(job)
	t.diedBy = lastSign.Add(missedBeats)
	if !t.Begun && job.Fate == Unapplied {
		_ = errors.Join(s.evidence.Remove(ctx, t.Evidence), os.RemoveAll(job.Worktree)) // Half a copy, with no work in it.
	}
	s.conclude(ctx, &job, &t, &grok.Failure{
		Cause: CauseKilled, Detail: strings.TrimSuffix("The job's process died: "+s.lastWords(id), ": "), Remedy: "What it had changed stays. Go on with continue_task, or take it back with undo_task.",
	})
	job.FinishedAt = lastSign
	journal.add(endEvent(job))
	if err := s.save(job, t); err != nil {
		return job, err
	}
	if mail, err := s.openMailbox(ctx, job, t.Request, journal); err == nil {
		defer mail.close()
		mail.withdraw()
		if !s.attended(id) {
			mail.announce(s, job)
		}
	}
	return job, nil
}

func (s *Store) lastSignOfLife(job Job) time.Time {
	if info, err := os.Stat(s.path(job.ID, aliveLock)); err == nil && info.ModTime().After(job.StartedAt) {
		return info.ModTime()
	}
	return job.StartedAt
}

func (s *Store) lastWords(id string) string {
	words, _ := os.ReadFile(s.path(id, crashFile)) // Most deaths are silent.
	return excerpt.Line(string(words), 300)
}
