package executor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"agent-intercom/executor/sandbox"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/lock"
)

const (
	keepFor    = 14 * 24 * time.Hour
	keepAtMost = 200
	pruneEvery = time.Hour
)

// pruneIfDue is the last thing that a job's process does, when nobody waits for it.
func (s *Store) pruneIfDue(ctx context.Context) {
	stamp := filepath.Join(s.jobs, ".pruned")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Abs() < pruneEvery {
		return
	}
	if os.WriteFile(stamp, []byte("\n"), 0o600) == nil {
		faultlog.Record(s.state, "pruning jobs", errors.Join(s.prune(ctx), sandbox.PruneCaches(keepFor)))
	}
}

// prune forgets old jobs. One that is parked, or has work that was never applied, stays.
func (s *Store) prune(ctx context.Context) error {
	jobs, err := s.List(ctx)
	kept := map[string]bool{} // the sessions of newer jobs
	var forgotten []string
	for i, job := range jobs {
		old := i >= keepAtMost || time.Since(job.FinishedAt) > keepFor
		if job.State.Ended() && old && s.forget(ctx, job) == nil {
			forgotten = append(forgotten, job.SessionID)
		} else {
			kept[job.SessionID] = true
		}
	}
	for _, session := range slices.Compact(slices.Sorted(slices.Values(forgotten))) {
		if !kept[session] {
			err = errors.Join(err, s.forgetSession(session))
		}
	}
	return err
}

func (s *Store) forget(ctx context.Context, job Job) error {
	job, t, alive, err := s.takeOver(ctx, job.ID)
	if err != nil {
		return err
	}
	defer lock.Release(alive)
	if job.ChangeState != HandedOver {
		if err := s.evidence.Remove(ctx, t.Evidence); err != nil {
			return err
		}
	}
	return errors.Join(os.Remove(s.path(job.ID)+".json"), os.Remove(job.LogPath), os.RemoveAll(s.path(job.ID)))
}

func (s *Store) forgetSession(id string) error {
	session, err := tryLock(s.sessionLock(id), lock.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Release(session)
	return errors.Join(sandbox.Forget(id), os.Remove(s.sessionLock(id)))
}
