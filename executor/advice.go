package executor

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"agent-intercom/executor/evidence"
	"agent-intercom/executor/grok"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/excerpt"
)

// askDuringTurn answers Grok's ask_user_question, so that the same turn goes on.
func (p *process) askDuringTurn(ctx context.Context, questions []grok.Question) (string, error) {
	p.working.Lock()
	defer p.working.Unlock()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	p.clock.Stop()
	answer, err := p.ask(ctx, askedQuestion(questions))
	if err != nil {
		// Told that there is no answer, Grok would go on with a guess.
		p.stop(cmp.Or(context.Cause(ctx), err))
		return "", errors.Join(err, p.grok.Close())
	}
	p.clock.Reset(p.task.Request.timeout())
	return p.withCorrections(answer), nil
}

// ask puts a question to the advisor and waits. If no answer comes in time, the error is errParked.
func (p *process) ask(ctx context.Context, q Question) (string, error) {
	if err := p.record(ctx, evidence.Meanwhile); err != nil {
		return "", err
	}
	q.Text, q.Options = excerpt.Of(q.Text, keptOutput), q.Options[:min(len(q.Options), intercom.MaxOptions)]
	for i, option := range q.Options {
		q.Options[i] = excerpt.Line(option, intercom.MaxOption)
	}
	p.journal.add(Event{Type: QuestionEvent, Text: q.String()})
	p.task.Question, p.task.EventsAsked = q, p.journal.size()

	ctx, answered := context.WithCancel(ctx)
	var asking sync.WaitGroup
	defer p.mail.withdraw()
	defer asking.Wait()
	defer answered()
	job, err := p.publishQuestion(ctx, &asking)
	if err != nil {
		return "", err
	}
	answer, err := p.awaitAnswer(ctx, job)
	if err != nil {
		return "", err
	}
	p.journal.add(Event{Type: AnswerEvent, Text: excerpt.Of(answer, keptOutput)})
	p.enter(Running, "answered")
	return answer, p.record(ctx, evidence.Worker)
}

// publishQuestion lets waiters see the question, and wakes the advisor unless one of them hands it over.
func (p *process) publishQuestion(ctx context.Context, asking *sync.WaitGroup) (job Job, err error) {
	p.update(func(j *Job) {
		j.Questions++
		job = *j
	})
	q, to, attended := p.task.Question, job.Advisor, false
	if to == "" || to == User {
		to, attended = job.Caller, p.store.attended(job.ID)
	}
	quiet := attended && job.Advisor != User // While the user is being asked, the caller owes nothing.
	if quiet {
		p.task.Question.AskID = p.mail.ask(job, to, q, true)
	}
	if err := p.save(); err != nil {
		return job, err
	}
	job.State = Waiting
	p.update(func(j *Job) { j.State, j.Step = Waiting, excerpt.Line(q.Text, 200) })
	asking.Go(func() { // Only now, since whoever is woken may call continue_task at once.
		heard := attended && p.store.heard(ctx, job)
		if ctx.Err() == nil && (!heard || !quiet) {
			p.mail.withdraw()
			p.mail.ask(job, to, q, heard)
		}
	})
	return job, nil
}

func (p *process) awaitAnswer(ctx context.Context, job Job) (string, error) {
	parking := time.AfterFunc(parkAfter(), func() {
		if err := p.store.answer(job, reply{}); err != nil && !exists(p.store.answerPath(job)) {
			p.stop(err)
		}
	})
	defer parking.Stop()
	var answer reply
	err := p.store.watcher.Until(ctx, func(next *presence.Next) (bool, error) {
		next.On(p.store.path(job.ID, ordersDir))
		if !exists(p.store.answerPath(job)) {
			return false, nil
		}
		return true, readJSON(p.store.answerPath(job), &answer)
	})
	if err == nil && answer.Text == "" {
		err = errParked
	}
	if answer.Checks != nil {
		p.task.Request.Checks = *answer.Checks
		p.task.expectVerify()
	}
	return answer.Text, err
}
