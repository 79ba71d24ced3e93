package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"agent-intercom/executor/evidence"
	"agent-intercom/executor/grok"
	"agent-intercom/intercom"
	"agent-intercom/intercom/inbox"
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
	err := p.store.watcher.Until(ctx, func(next *inbox.Next) (bool, error) {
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

// join puts the job on the intercom. A job that needs no other peer can do without.
func (p *process) join(ctx context.Context) (err error) {
	r := &p.task.Request
	p.mail, err = p.store.openMailbox(ctx, p.job, *r, p.journal)
	named := r.Advisor != "" && r.Advisor != User
	if err != nil && !named {
		p.task.warn(fmt.Sprintf("The job is not on the intercom, so it gets and sends no mail: %v.", err))
		return nil
	}
	if err != nil {
		return err
	}
	if named {
		advisor, err := p.mail.session.Resolve(r.Advisor)
		if err != nil {
			return fmt.Errorf("advisor: %w", err)
		}
		if r.Advisor = advisor.ID; advisor.ID == r.Caller {
			r.Advisor = ""
		}
		p.update(func(job *Job) { job.Advisor = r.Advisor })
	}
	steerers := []string{r.Caller}
	if named {
		steerers = append(steerers, r.Advisor)
	}
	p.mail.listen(func(m intercom.Message) { p.receive(ctx, m, p.mail.isFrom(m, steerers)) })
	return nil
}

// receive acts on one message. Only the caller and the advisor may steer.
func (p *process) receive(ctx context.Context, m intercom.Message, maySteer bool) {
	p.mu.Lock()
	job, session := p.job, p.grok
	p.mu.Unlock()
	if !maySteer {
		p.mail.reply(m, "This job takes instructions only from its caller and its advisor, so your message was not passed on.")
		return
	}
	parts := []string{m.Text}
	for _, a := range m.Attachments {
		parts = append(parts, a.Name+":\n"+fenced(a.Content))
	}
	text := strings.Join(parts, "\n\n")
	if asked, ok := p.mail.answers(m); ok {
		if err := p.store.answer(asked, reply{Text: text}); err != nil {
			p.mail.reply(m, "Your answer came too late: "+err.Error())
		}
		return
	}
	p.journal.add(Event{Type: CorrectionEvent, Text: excerpt.Of(text, keptOutput)})
	if session == nil || job.State == Waiting || session.Interject(ctx, correctionPrompt(text)) != nil {
		p.mu.Lock()
		p.corrections = append(p.corrections, correctionPrompt(text))
		p.mu.Unlock()
	}
	switch {
	case job.State == Waiting:
		p.mail.reply(m, "Taken as a correction. The job still waits for an answer to its question: use intercom_reply or continue_task.")
	case m.Open:
		p.mail.reply(m, "Passed to Grok as a correction. For the job's progress and result, use task_status.")
	}
}

func (p *process) corrected() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.corrections) > 0
}

// withCorrections adds those that came while Grok was not in a turn.
func (p *process) withCorrections(prompt string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	parts := p.corrections
	if p.corrections = nil; prompt != "" {
		parts = append([]string{prompt}, parts...)
	}
	return strings.Join(parts, "\n\n")
}
