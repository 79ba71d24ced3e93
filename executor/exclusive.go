package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"agent-intercom/executor/evidence"
	"agent-intercom/internal/fspath"
	"agent-intercom/internal/lock"
)

// lockForJob locks the job's session and, if asked, the user's tree.
func (s *Store) lockForJob(ctx context.Context, job Job, withTree bool) ([]*os.File, error) {
	session, err := s.lockSession(ctx, job)
	if err != nil || !withTree {
		return []*os.File{session}, err
	}
	tree, err := s.lockProject(ctx, job.Cwd)
	if err != nil {
		lock.Release(session)
		return nil, err
	}
	return append(tree, session), nil
}

func (s *Store) sessionLock(sessionID string) string {
	return filepath.Join(s.locks, "session-"+sessionID)
}

func (s *Store) lockSession(ctx context.Context, job Job) (*os.File, error) {
	if err := os.MkdirAll(filepath.Join(s.locks, queueDir), 0o700); err != nil {
		return nil, unwritable(err)
	}
	file, err := tryLock(s.sessionLock(job.SessionID), lock.Exclusive)
	if errors.Is(err, lock.ErrHeld) {
		holder := s.holder(ctx, func(j Job) bool { return j.SessionID == job.SessionID })
		return nil, fmt.Errorf("session %s is in use by %s; wait for it with task_status, or cancel it", job.SessionID, holder)
	}
	return file, unwritable(err)
}

func (s *Store) lockProject(ctx context.Context, cwd string) ([]*os.File, error) {
	project, err := evidence.Locate(ctx, cwd)
	if err != nil {
		return nil, err
	}
	locks, err := s.lockTree(project.Root)
	if errors.Is(err, lock.ErrHeld) {
		holder := s.holder(ctx, func(j Job) bool {
			other, _ := evidence.Locate(ctx, j.Cwd) // If it has gone, it is not the holder.
			return j.WritesProject() && other.Root != "" && (fspath.Within(other.Root, project.Root) || fspath.Within(project.Root, other.Root))
		})
		return nil, fmt.Errorf("%s is locked: %s is writing there; let it finish, cancel it, or start new work with isolate: true", project.Root, holder)
	}
	return locks, err
}

func (s *Store) holder(ctx context.Context, holds func(Job) bool) string {
	jobs, _ := s.List(ctx) // The name is a courtesy.
	if job, ok := lastOf(jobs, func(j Job) bool { return j.State.Live() && holds(j) }); ok {
		return fmt.Sprintf("%s (%s)", job.Name(), job.State)
	}
	return "another job"
}
