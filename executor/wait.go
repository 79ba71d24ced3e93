package executor

import (
	"context"
	"errors"
	"fmt"
	"os"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/lock"
)

// Waiter says who waits for a job, and what else they want. The zero value just waits.
type Waiter struct {
	// Peer is who will be given what Wait returns. If that is the job's caller, the job sends no mail about it.
	Peer string
	// Unheard means that nobody will be given it, so the job must send its mail after all.
	Unheard bool
	// OnEvent is given what the job does, from its last question on, or with Replay from the beginning.
	OnEvent func(Event)
	Replay  bool
	// AskUser puts a question for User to the user. If it gives no answer, the question is the caller's.
	AskUser func(context.Context, Job, Question) (answer string)

	pastQuestions bool
	onlyStart     bool
}

// Started waits until a job can be left in the background: it takes mail, and an isolated one no longer
// reads the project. If it has failed by then, peer is given that and gets no mail.
func (s *Store) Started(ctx context.Context, job Job, peer string) (Job, error) {
	now, err := s.Wait(ctx, job.ID, Waiter{Peer: peer, onlyStart: true})
	if now.State == Failed || now.State == Queued {
		return now, err
	}
	return job, err
}

// Wait returns the job once it has ended, has parked, or has a question for the waiter.
// If ctx ends first it returns the job as it stands, with the context's error.
func (s *Store) Wait(ctx context.Context, name string, w Waiter) (Job, error) {
	job, err := s.Job(ctx, name)
	if err != nil {
		return job, err
	}
	id, attends := job.ID, w.Peer != "" && w.Peer == job.Caller
	if attends {
		attending, err := awaitLock(ctx, s.path(id, waitersLock), lock.Shared)
		if err != nil {
			return job, err
		}
		defer lock.Release(attending)
	}
	events := s.follow(job, w)
	for {
		err := s.watcher.Until(ctx, func(next *presence.Next) (bool, error) {
			next.On(s.path(id))
			now, err := s.current(ctx, id)
			if err != nil {
				return false, err
			}
			job = now
			return w.isDone(job), events.drain()
		})
		if err != nil {
			return job, err
		}
		if job.State != Waiting || job.Advisor != User || w.AskUser == nil || !s.askUser(ctx, job, w) {
			break
		}
	}
	if unheard := w.Unheard || w.onlyStart && job.State != Failed; attends && !unheard && ctx.Err() == nil {
		_ = os.WriteFile(s.path(id, seenFile), []byte(news(job)), 0o600) // If this fails, the job also mails its news, which does no harm.
	}
	return job, ctx.Err()
}

func (w Waiter) isDone(job Job) bool {
	switch {
	case w.onlyStart:
		return job.Step != firstStep
	case job.State == Waiting:
		return !w.pastQuestions && (job.Advisor == "" || job.Advisor == User || job.Advisor == w.Peer)
	default:
		return !job.State.Live()
	}
}

// askUser reports whether the question has been closed, by the user or otherwise.
func (s *Store) askUser(ctx context.Context, job Job, w Waiter) bool {
	question, err := s.Question(job)
	if err != nil {
		return false
	}
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	go func() {
		defer withdraw()
		_ = s.watcher.Until(ctx, func(*presence.Next) (bool, error) { // Whatever ends this watch also takes the question back from the user.
			now, err := s.current(ctx, job.ID)
			return now.State != Waiting || now.Questions != job.Questions, err
		})
	}()
	answer := w.AskUser(ctx, job, question)
	return ctx.Err() != nil || answer != "" && s.answer(job, reply{Text: answer}) == nil
}

// news names what the job has to tell. Parking is no news to one who has seen the question.
func news(job Job) string {
	if job.State.Asking() {
		return fmt.Sprint("question ", job.Questions)
	}
	return "end"
}

// attended reports whether a call of the job's caller is waiting for it.
func (s *Store) attended(id string) bool {
	nobody, err := tryLock(s.path(id, waitersLock), lock.Exclusive)
	if err == nil {
		lock.Release(nobody)
	}
	return errors.Is(err, lock.ErrHeld)
}

// heard reports whether a waiting call has given the job's news to its caller. While one waits, so does heard.
func (s *Store) heard(ctx context.Context, job Job) bool {
	for {
		attended := s.attended(job.ID)
		if seen, _ := os.ReadFile(s.path(job.ID, seenFile)); string(seen) == news(job) {
			return true
		}
		if !attended || sleep(ctx, lockRetry) != nil {
			return false
		}
	}
}
