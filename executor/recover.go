package executor

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"agent-intercom/executor/remedy"
	"agent-intercom/executor/worker"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/lock"
)

// heartbeatGap is how long a job may have lived after its last heartbeat.
const heartbeatGap = 3 * presence.Backstop

// recoverJob records the end of a job whose process has died, with the evidence of what it had done.
func (s *Store) recoverJob(ctx context.Context, id string) (Job, error) {
	recovering, err := awaitLock(ctx, s.path(id, recoverLock), lock.Exclusive)
	if err != nil {
		return Job{}, err
	}
	defer lock.Release(recovering)
	// The lock is checked before the record is read, because a job writes its last record before it releases the lock.
	alive := lock.Held(s.path(id, aliveLock))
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
	lastSeen := s.lastHeartbeat(job)
	t.diedBy = lastSeen.Add(heartbeatGap)
	if !t.Begun && job.ChangeState == Unapplied {
		_ = errors.Join(s.evidence.Remove(ctx, t.Evidence), os.RemoveAll(job.Worktree)) // The copy was never finished, so it holds no work.
	}
	s.conclude(ctx, &job, &t, &worker.Failure{
		Cause: CauseKilled, Detail: strings.TrimSuffix("The job's process died: "+s.errorOutput(id), ": "), Remedy: "What it had changed stays.",
		Next: remedy.ResumeOrUndo.With(),
	})
	job.FinishedAt = lastSeen
	journal.add(endEvent(job))
	if err := s.save(job, t); err != nil {
		return job, err
	}
	mail, err := s.joinIntercom(ctx, job, t.Request, journal)
	if _, dying := errors.AsType[*intercom.InUseError](err); dying { // A dying process may not have released its intercom lock yet.
		time.Sleep(presence.Backstop)
		mail, err = s.joinIntercom(ctx, job, t.Request, journal)
	}
	if err == nil {
		defer mail.close()
		mail.Withdraw()
		if !s.attended(id) {
			mail.announce(s, job)
		}
	}
	return job, nil
}

func (s *Store) lastHeartbeat(job Job) time.Time {
	if info, err := os.Stat(s.path(job.ID, aliveLock)); err == nil && info.ModTime().After(job.StartedAt) {
		return info.ModTime()
	}
	return job.StartedAt
}

func (s *Store) errorOutput(id string) string {
	words, _ := os.ReadFile(s.path(id, crashFile)) // Usually the file is empty.
	return excerpt.Line(string(words), 300)
}

// putBackOverdue restores the hooks and settings that a killed job changed. Only the process that
// started the job does so unasked, since merely looking at a job must not write into a project.
func (s *Store) putBackOverdue(ctx context.Context, id string) {
	t, err := s.loadTask(id)
	if report := s.report(id); err != nil || report == nil || len(report.NotPutBack) == 0 {
		return
	}
	e, err := s.evidence.Open(t.Evidence)
	if err == nil {
		err = e.PutBackOverdue(ctx)
	}
	faultlog.Record(s.state, "putting back a killed job's settings", err)
}
