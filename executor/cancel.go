package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

// stopTimeout bounds the wait for a job that has been told to stop.
const stopTimeout = time.Minute

// Cancel stops a job and all that it started, and returns its last record. What it changed stays.
// The peer by, if it is the job's caller, is not told again by mail.
func (s *Store) Cancel(ctx context.Context, name, by string) (Job, error) {
	job, err := s.Job(ctx, name)
	if err == nil && job.State.Live() {
		if err = os.WriteFile(s.path(job.ID, ordersDir, cancelFile), nil, 0o600); err == nil {
			job, err = s.stopped(ctx, job, by)
		}
	}
	if err != nil || job.State != Parked {
		return job, err
	}
	err = s.amend(ctx, job.ID, func(parked *Job, _ *Task) error {
		parked.abandon()
		job = *parked
		return nil
	})
	return job, err
}

func (s *Store) stopped(ctx context.Context, job Job, by string) (Job, error) {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	after, err := s.Wait(ctx, job.ID, Waiter{Peer: by, pastQuestions: true})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%s has been told to stop, but its process %d has not after %v; kill it, and the job will read as failed", job.Name(), job.PID, stopTimeout)
	}
	return after, err
}
