package top

import (
	"context"
	"errors"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
)

// actions are what the keys do. They may run in the background, so they have no access to the model.
type actions struct {
	ctx     context.Context
	session *intercom.Session
	jobs    *executor.Store
	self    string
}

// act does what a key means for a subject. A prompt opens at once, since the keys that follow are its text.
func (m *model) act(key string, on subject) tea.Cmd {
	a, screen := m.actions, m.pageScreen()
	var err error
	switch key {
	case "enter":
		return inBackground(func() (tea.Msg, error) { return a.details(on, screen) })
	case "d":
		return inBackground(func() (tea.Msg, error) { return a.diff(on) })
	case "s":
		m.prompt = a.send(on)
	case "a":
		m.prompt, err = a.answer(on)
	case "c":
		m.prompt, err = a.cancel(on)
	case "p", "b", "u":
		m.prompt, err = a.decide(key, on)
	}
	if err != nil {
		m.notice = failed(err)
	}
	return nil
}

func inBackground(step func() (tea.Msg, error)) tea.Cmd {
	return func() tea.Msg {
		msg, err := step()
		if err != nil {
			return failed(err)
		}
		return msg
	}
}

// send writes to the selected peer or sender, or else first asks who it is for.
func (a actions) send(on subject) *prompt {
	to := func(address, name string) *prompt {
		return &prompt{label: "To " + name, submit: func(text string) (string, error) {
			receipts, err := a.session.Send(intercom.Draft{To: address, Text: text})
			if err != nil {
				return "", err
			}
			return outcome(view.SentOf(address, view.Whole, receipts...)), nil
		}}
	}
	switch {
	case on.peer != nil:
		return to(on.peer.ID, on.peer.Name)
	case on.claim != nil:
		return to(on.claim.Holder.ID, on.claim.Holder.Name)
	case on.mail != nil && on.mail.From.ID == a.self:
		return to(on.mail.To.ID, on.mail.To.Name)
	case on.mail != nil:
		return to(on.mail.From.ID, on.mail.From.Name)
	}
	return &prompt{label: "To whom (a name or @team)", then: func(address string) *prompt { return to(address, address) }}
}

func outcome(sent view.Sent) string {
	switch {
	case sent.Recipients != nil:
		return "Sent to " + show.Count(len(sent.Recipients), "peer") + "."
	case sent.Note == "":
		return "Sent. The peer is being woken."
	}
	return "The message is " + sent.Note + "."
}

func (a actions) answer(on subject) (*prompt, error) {
	switch {
	case on.job != nil && on.job.State.Asking(): // By mail, a job would take an answer only from its advisor.
		return a.answerJob(*on.job)
	case !on.asks():
		return nil, errors.New("no question is open")
	}
	ask := on.mail
	p := &prompt{label: "Answer " + ask.From.Name, question: ask.Text, options: ask.Options}
	switch {
	case ask.To.ID == a.self:
		var status intercom.Status
		if ask.Kind == intercom.Task {
			p.label, status = "Report the task as completed", intercom.Completed
		}
		p.submit = func(text string) (string, error) {
			receipt, err := a.session.Reply(intercom.Selector{ID: ask.ID, MustBeOpen: true}, text, status)
			return outcome(view.SentOf("", view.Whole, receipt)), err
		}
	case !ask.OthersMayAnswer():
		return nil, fmt.Errorf("only %s can answer that", ask.To.Name)
	default:
		p.label += " in place of " + ask.To.Name
		p.submit = func(text string) (string, error) {
			_, err := a.session.StepIn(ask.ID, text)
			return "Answered.", err
		}
	}
	return p, nil
}

func (a actions) answerJob(job executor.Job) (*prompt, error) {
	question, err := a.jobs.Question(job)
	if err != nil {
		return nil, err
	}
	return &prompt{label: "Answer " + job.Name(), question: question.Text, options: question.Options, submit: func(text string) (string, error) {
		now, err := a.jobs.Job(a.ctx, job.ID)
		if err != nil {
			return "", err
		}
		if now.Questions != job.Questions {
			return "", errors.New("that question has been answered meanwhile, and the job has asked another; press Esc")
		}
		return "Answered.", a.jobs.Answer(a.ctx, job.ID, text)
	}}, nil
}

func (a actions) cancel(on subject) (*prompt, error) {
	switch {
	case on.job != nil && !on.job.State.Ended():
		return a.cancelJob(*on.job), nil
	case on.mail != nil && on.mail.Open:
		return a.cancelMail(on.mail.Message), nil
	case on.claim != nil:
		return a.breakClaim(*on.claim), nil
	}
	return nil, errors.New("select a job that has not ended, an open task or ask, or a claim")
}

func (a actions) cancelMail(m intercom.Message) *prompt {
	label := fmt.Sprintf("Cancel what %s sent to %s?", m.From.Name, m.To.Name)
	return &prompt{label: label, question: m.Text, confirms: true, submit: func(string) (string, error) {
		_, err := a.session.Cancel(intercom.Selector{ID: m.ID}, "")
		return "Cancelled.", err
	}}
}

func (a actions) cancelJob(job executor.Job) *prompt {
	return &prompt{label: "Cancel " + job.Name() + "? Its changes stay.", confirms: true, submit: func(string) (string, error) {
		after, err := a.jobs.Cancel(a.ctx, job.ID, "")
		return fmt.Sprintf("%s is %s.", job.Name(), after.State), err
	}}
}
