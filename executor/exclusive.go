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

var errTreeLocked = errors.New("is locked")

// lockToRun locks what a job needs while it has a process.
func (s *Store) lockToRun(ctx context.Context, job Job) ([]*os.File, error) {
	if !job.WritesProject() {
		return s.lockForJob(ctx, job, "")
	}
	project, err := evidence.Locate(ctx, job.Cwd)
	if err != nil {
		return nil, err
	}
	locks, err := s.lockForJob(ctx, job, project.Root)
	if refusal, ok := errors.AsType[*Refusal](err); ok && errors.Is(err, errTreeLocked) {
		refusal.Remedy = WaitOrIsolate // Unlike an apply or an undo, new work can go into a copy.
	}
	return locks, err
}

// lockForJob locks the job's session and, unless root is empty, that working tree.
func (s *Store) lockForJob(ctx context.Context, job Job, root string) ([]*os.File, error) {
	session, err := s.lockSession(ctx, job)
	if err != nil || root == "" {
		return []*os.File{session}, err
	}
	tree, err := s.lockProject(ctx, root)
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
		return nil, refuse(WaitOrCancel, "session %s is in use by %s", job.SessionID, holder)
	}
	return file, unwritable(err)
}

func (s *Store) lockProject(ctx context.Context, root string) ([]*os.File, error) {
	locks, err := s.lockTree(root)
	if errors.Is(err, lock.ErrHeld) {
		holder := s.holder(ctx, func(j Job) bool {
			other, _ := evidence.Locate(ctx, j.Cwd) // If it has gone, it is not the holder.
			return j.WritesProject() && other.Root != "" && (fspath.Within(other.Root, root) || fspath.Within(root, other.Root))
		})
		return nil, refuse(WaitOrCancel, "%s %w: %s is writing there", root, errTreeLocked, holder)
	}
	return locks, err
}

func (s *Store) holder(ctx context.Context, holds func(Job) bool) string {
	jobs, _ := s.List(ctx) // The name is a courtesy.
	if job, ok := lastOf(jobs, func(j Job) bool { return j.State.Live() && holds(j) }); ok {
		return fmt.Sprintf("%s (%s)", job.Name(), job.State)
	}
	return "another job or an apply"
}
