package executor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"agent-intercom/executor/evidence"
	"agent-intercom/executor/remedy"
	"agent-intercom/executor/worker"
)

// conclude takes the last snapshot of a job whose worker has ended, and gives the job its outcome.
func (s *Store) conclude(ctx context.Context, job *Job, t *Task, outcome error) {
	parked := errors.Is(outcome, ErrParked)
	unchanged := !t.Begun
	if t.Begun {
		report, err := s.saveReport(ctx, job.ID, t)
		if err != nil {
			t.Warn("The evidence is incomplete: " + err.Error() + ".")
			outcome = cmp.Or(outcome, err)
		}
		unchanged = report != nil && report.Empty()
		// A broken repository is the likely reason for whatever verify has met.
		damaged := report != nil && len(report.Damaged) > 0 && t.Author == evidence.Verify && !errors.Is(outcome, ErrCancelled) && t.diedBy.IsZero()
		if outcome == nil || worker.CauseOf(outcome) == CauseVerifyFailed || damaged {
			outcome = cmp.Or(objectionTo(report, job.Worktree != ""), t.Objection(), outcome)
		}
		if !parked && report != nil {
			s.freeIdleCopy(ctx, job, *t, *report)
		}
	}
	t.Author, job.Cause = evidence.Outside, worker.CauseOf(outcome)
	job.Step, job.PID = "", 0
	switch {
	case parked:
		job.State, t.Question.AskID = Parked, ""
		return
	case outcome == nil:
		job.State, job.ExitCode = Completed, new(0)
	case errors.Is(outcome, ErrCancelled):
		job.State, job.Error, job.Remedy = Cancelled, outcome.Error(), remedy.ResumeCancelled.With()
	default:
		job.State, job.ExitCode = Failed, new(1)
		job.Error, job.Remedy = outcome.Error(), worker.NextOf(outcome)
		if unchanged {
			job.Remedy = job.Remedy.WithoutUndo()
		}
	}
	job.FinishedAt = time.Now()
}

func (s *Store) saveReport(ctx context.Context, id string, t *Task) (*evidence.Report, error) {
	e, err := s.evidence.Open(t.Evidence)
	if err != nil {
		return nil, err
	}
	failure := t.Snapshot(ctx, e) // The earlier ones still tell something.
	report, err := e.Report(ctx)
	if err != nil {
		return nil, cmp.Or(failure, err)
	}
	err = s.writeJSON(id, s.path(id, reportFile), report, replaceFile)
	return &report, cmp.Or(failure, err)
}

// freeIdleCopy gives back the disk of a copy to which a job has added no work.
func (s *Store) freeIdleCopy(ctx context.Context, job *Job, t Task, report evidence.Report) {
	// Commits or ignored files alone are no files to apply, but they are work all the same.
	if job.Worktree == "" || len(report.Changes) == 0 && !report.Empty() {
		return
	}
	e, err := s.evidence.Open(cmp.Or(t.ReadsCopyOf, t.Evidence))
	if err != nil || !freeCopy(ctx, e) || job.ReadOnly {
		return
	}
	if report.Empty() {
		job.ChangeState = Unchanged
	} else {
		job.ChangeState = Applied // The job added nothing to what an earlier apply brought in.
	}
}

// report is nil for a job that has not come as far.
func (s *Store) report(id string) (report *evidence.Report) {
	_ = readJSON(s.path(id, reportFile), &report)
	return report
}

func endEvent(job Job) Event {
	return Event{Type: EndEvent, Text: string(job.State) + "\n" + job.Error, Failed: job.State == Failed}
}
