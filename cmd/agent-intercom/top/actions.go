package top

import (
	"context"
	"errors"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
	"agent-intercom/executor/evidence"
	"agent-intercom/intercom"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
)

const diffBytes, logBytes = 1 << 20, 64 << 10

// actions are what the keys do. They run beside the dashboard, and touch nothing of it.
type actions struct {
	ctx  context.Context
	desk tools.Desk
	jobs *executor.Store
	self string
}

func (m *model) act(key string, on subject) tea.Cmd {
	a, screen := m.actions, m.screen()
	var step func() (tea.Msg, error)
	switch key {
	case "s": // At once, since the keys that follow are its text.
		m.prompt = a.send(on)
		return nil
	case "a":
		p, err := a.answer(on)
		if m.prompt = p; err != nil {
			m.notice = failed(err)
		}
		return nil
	case "c":
		if on.job == nil || on.job.State.Ended() {
			m.notice = failed(errors.New("select a job that has not ended"))
		} else {
			m.prompt = a.cancel(*on.job)
		}
		return nil
	case "enter":
		step = func() (tea.Msg, error) { return a.details(on, screen) }
	case "d":
		step = func() (tea.Msg, error) { return a.diff(on) }
	default:
		return nil
	}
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
			return outcome(a.desk.Send(a.ctx, tools.SendArgs{To: address, Message: text}))
		}}
	}
	switch {
	case on.peer != nil:
		return to(on.peer.ID, on.peer.Name)
	case on.mail != nil && on.mail.From.ID == a.self:
		return to(on.mail.To.ID, on.mail.To.Name)
	case on.mail != nil:
		return to(on.mail.From.ID, on.mail.From.Name)
	}
	return &prompt{label: "To whom (a name or @team)", then: func(address string) *prompt { return to(address, address) }}
}

func outcome(sent tools.Sent, err error) (string, error) {
	if sent.Recipients != nil {
		return "Sent to " + show.Count(len(sent.Recipients), "peer") + ".", err
	}
	return "Sent, " + show.Screen{}.Delivery(sent.Outcome), err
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
		reply := tools.ReplyArgs{AskID: ask.ID}
		if ask.Kind == intercom.Task {
			p.label, reply.Status = "Report the task as completed", intercom.Completed
		}
		p.submit = func(text string) (string, error) {
			reply.Message = text
			return outcome(a.desk.Reply(a.ctx, reply))
		}
	case ask.Kind == intercom.Task, ask.To.Host == host.Broker, ask.From.Host == host.Broker:
		return nil, fmt.Errorf("only %s can answer that", ask.To.Name)
	default:
		p.label += " in place of " + ask.To.Name
		p.submit = func(text string) (string, error) {
			_, err := a.desk.Session.StepIn(ask.ID, text)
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

func (a actions) cancel(job executor.Job) *prompt {
	return &prompt{label: "Cancel " + job.Name() + "? Its changes stay", confirms: true, submit: func(string) (string, error) {
		after, err := a.jobs.Cancel(a.ctx, job.ID, "")
		return fmt.Sprintf("%s is %s.", job.Name(), after.State), err
	}}
}

func (a actions) diff(on subject) (tea.Msg, error) {
	if on.job == nil {
		return nil, errors.New("there is no job")
	}
	diff, err := a.jobs.Diff(a.ctx, *on.job, evidence.Cursor{}, diffBytes)
	text := show.Text(diff.Text)
	switch {
	case diff.Next != nil:
		text += fmt.Sprintf("\nThere is more: %s jobs diff %s", host.Product, on.job.Name())
	case text == "":
		text = "No file has changed in the turns that it has finished."
	}
	return &page{subject: on, title: "Diff of " + on.job.Name(), text: text, diff: true}, err
}

func (a actions) details(on subject, screen show.Screen) (tea.Msg, error) {
	p := &page{subject: on}
	fact := func(label, value string) {
		if value != "" {
			p.text += screen.Paint(show.Dim, show.Fit(label, 9)) + show.Line(value) + "\n"
		}
	}
	switch {
	case on.mail != nil:
		whole, err := a.desk.Session.AnyMessage(on.mail.ID)
		p.title, p.text = "Message", screen.Record(tools.RecordOf(whole.Message, whole.Progress, a.desk.Limit))
		return p, err
	case on.job != nil:
		p.title = on.job.Name()
		fact("State", string(on.job.State))
		fact("Task", on.job.Prompt)
		fact("Folder", show.Folder(on.job.Cwd))
		fact("Caller", on.job.Caller)
		fact("Error", on.job.Error)
		p.text += "\n" + show.Text(strings.TrimSpace(a.jobs.Log(*on.job, nil, logBytes).Text))
	case on.peer != nil:
		p.title = show.Line(on.peer.Name)
		fact("Id", on.peer.ID)
		fact("Host", string(on.peer.Host))
		fact("Model", on.peer.Model)
		fact("Folder", show.Folder(on.peer.Cwd))
		fact("Doing", on.peer.Summary)
		fact("Active", show.Clock(on.peer.ActiveAt))
		fact("Version", on.peer.Version)
		fact("Woken by", string(on.peer.Route))
		fact("No wake", on.peer.Obstacle)
	default:
		return nil, nil
	}
	return p, nil
}
