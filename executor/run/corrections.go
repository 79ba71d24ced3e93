package run

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"agent-intercom/executor"
	"agent-intercom/executor/remedy"
	"agent-intercom/intercom"
	"agent-intercom/internal/excerpt"
)

// join puts the job on the intercom. A job that needs no other peer can do without.
func (p *process) join(ctx context.Context) error {
	r := &p.Task.Request
	peer, err := p.Join(ctx)
	named := r.Advisor != "" && r.Advisor != executor.User
	if err != nil && !named {
		p.Task.Warn(fmt.Sprintf("The job is not on the intercom, so it gets and sends no mail: %v.", err))
		return nil
	}
	if err != nil {
		return err
	}
	p.mail = &mailbox{Peer: peer, stopListening: func() {}, asked: map[string]sentQuestion{}}
	if named {
		advisor, err := peer.Session.Resolve(r.Advisor)
		if err != nil {
			return fmt.Errorf("advisor: %w", err)
		}
		r.Advisor = advisor.ID
		if advisor.ID == r.Caller {
			r.Advisor = ""
		}
		p.Update(func(job *executor.Job) { job.Advisor = r.Advisor })
	}
	instructors := []string{r.Caller}
	if named {
		instructors = append(instructors, r.Advisor)
	}
	p.mail.listen(func(m intercom.Message) { p.receive(ctx, m, p.mail.isFrom(m, instructors)) })
	return nil
}

// receive acts on one message. Only the caller and the advisor may instruct the job.
func (p *process) receive(ctx context.Context, m intercom.Message, mayInstruct bool) {
	p.mu.Lock()
	job, session := p.Job(), p.session
	p.mu.Unlock()
	if !mayInstruct {
		p.mail.reply(m, "This job takes instructions only from its caller and its advisor, so your message was not passed on.")
		return
	}
	parts := []string{m.Text}
	for _, a := range m.Attachments {
		parts = append(parts, a.Name+":\n"+fenced(a.Content))
	}
	text := strings.Join(parts, "\n\n")
	if asked, ok := p.mail.answers(m); ok {
		if m.Kind == intercom.Notice {
			p.askCallerInstead(asked, m.Text)
		} else if err := p.Answer(asked.job, text); err != nil {
			p.mail.reply(m, "Your answer came too late: "+err.Error())
		}
		return
	}
	p.Log(executor.Event{Type: executor.CorrectionEvent, Text: excerpt.Of(text, executor.KeptOutput)})
	if session == nil || job.State == executor.Waiting || session.Interject(ctx, correctionPrompt(text)) != nil {
		p.mu.Lock()
		p.corrections = append(p.corrections, correctionPrompt(text))
		p.mu.Unlock()
	}
	wording := p.mail.WordsFor(m.From.ID)
	switch {
	case job.State == executor.Waiting:
		p.mail.reply(m, wording.Say("Taken as a correction. The job still waits for an answer to its question.", remedy.AnswerQuestion.With(job.Name())))
	case m.Open:
		p.mail.reply(m, wording.Say("Passed to Grok as a correction.", remedy.Wait.With(job.Name())))
	}
}

// askCallerInstead makes the caller the advisor, after a notice that a question to another machine was refused or cancelled.
func (p *process) askCallerInstead(asked sentQuestion, notice string) {
	p.mail.LogError(errors.New(notice))
	p.Update(func(job *executor.Job) { job.Advisor = "" })
	p.mail.ask(asked.job, asked.job.Caller, asked.Question, false)
}

func (p *process) corrected() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.corrections) > 0
}

// withCorrections adds to a prompt the corrections that came while the worker was not in a turn.
func (p *process) withCorrections(prompt string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	parts := p.corrections
	p.corrections = nil
	if prompt != "" {
		parts = append([]string{prompt}, parts...)
	}
	return strings.Join(parts, "\n\n")
}
