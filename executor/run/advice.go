package run

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"agent-intercom/executor"
	"agent-intercom/executor/evidence"
	"agent-intercom/executor/worker"
	"agent-intercom/intercom"
	"agent-intercom/internal/excerpt"
)

// askDuringTurn answers Grok's ask_user_question, so that the same turn goes on.
func (p *process) askDuringTurn(ctx context.Context, questions []worker.Question) (string, error) {
	p.working.Lock()
	defer p.working.Unlock()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	p.clock.Stop()
	answer, err := p.ask(ctx, askedQuestion(questions))
	if err != nil {
		// The worker is stopped, since it would go on with a guess if it were told that there is no answer.
		p.stop(cmp.Or(context.Cause(ctx), err))
		return "", errors.Join(err, p.session.Close())
	}
	p.clock.Reset(p.Task.Request.Timeout())
	return p.withCorrections(answer), nil
}

// ask puts a question to the advisor and waits. If no answer comes in time, the error is ErrParked.
func (p *process) ask(ctx context.Context, q executor.Question) (string, error) {
	if err := p.record(ctx, evidence.Meanwhile); err != nil {
		return "", err
	}
	q.Text, q.Options = excerpt.Of(q.Text, executor.KeptOutput), q.Options[:min(len(q.Options), intercom.MaxOptions)]
	for i, option := range q.Options {
		q.Options[i] = excerpt.Line(option, intercom.MaxOption)
	}
	p.LogQuestion(q)

	ctx, answered := context.WithCancel(ctx)
	var asking sync.WaitGroup
	defer p.mail.withdraw()
	defer asking.Wait()
	defer answered()
	if err := p.publishQuestion(ctx, &asking); err != nil {
		return "", err
	}
	answer, err := p.AwaitAnswer(ctx)
	if err != nil {
		return "", err
	}
	p.Log(executor.Event{Type: executor.AnswerEvent, Text: excerpt.Of(answer, executor.KeptOutput)})
	p.Enter(executor.Running, "answered")
	return answer, p.record(ctx, evidence.Worker)
}

// publishQuestion lets waiters see the question, and wakes the advisor unless one of them hands it over.
func (p *process) publishQuestion(ctx context.Context, asking *sync.WaitGroup) error {
	p.Update(func(j *executor.Job) { j.Questions++ })
	job := p.Job()
	q, to, attended := p.Task.Question, job.Advisor, false
	if to == "" || to == executor.User {
		to, attended = job.Caller, p.Attended()
	}
	quiet := attended && job.Advisor != executor.User // A question for the user is not put to the caller yet.
	if quiet {
		p.Task.Question.AskID = p.mail.ask(job, to, q, true)
	}
	if err := p.SaveTask(); err != nil {
		return err
	}
	job.State = executor.Waiting
	p.Update(func(j *executor.Job) { j.State, j.Step = executor.Waiting, excerpt.Line(q.Text, 200) })
	asking.Go(func() { // The advisor is woken only after the state is saved, since it may answer at once.
		heard := attended && p.Heard(ctx, job)
		if ctx.Err() == nil && (!heard || !quiet) {
			p.mail.withdraw()
			p.mail.ask(job, to, q, heard)
		}
	})
	return nil
}
