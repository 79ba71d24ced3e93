package top

import (
	"errors"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
	"agent-intercom/executor/evidence"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/host"
	"agent-intercom/internal/inert"
)

const diffBytes, logBytes = 1 << 20, 64 << 10

func (a actions) diff(on subject) (tea.Msg, error) {
	if on.job == nil {
		return nil, errors.New("there is no job")
	}
	diff, err := a.jobs.Diff(a.ctx, *on.job, executor.OneJob, evidence.Cursor{}, diffBytes)
	text := inert.Text(diff.Text)
	switch {
	case diff.Next != nil:
		text += fmt.Sprintf("\nThere is more: %s jobs diff %s", host.Product, on.job.Name())
	case text == "":
		text = "No file has changed in the turns that it has finished."
	}
	return &page{subject: on, title: "Diff of " + on.job.Name(), text: text, diff: true}, err
}

func (a actions) details(on subject, screen show.Screen) (tea.Msg, error) {
	switch {
	case on.mail != nil:
		whole, err := a.session.AnyMessage(on.mail.ID)
		return &page{subject: on, title: "Message", text: screen.Record(view.RecordOf(whole, view.Whole))}, err
	case on.job != nil:
		return a.jobPage(*on.job, screen), nil
	case on.peer != nil:
		peer := on.peer
		return &page{subject: on, title: inert.Line(peer.Name), text: facts(screen, []fact{
			{"Id", peer.ID}, {"Host", peer.Label()}, {"Model", peer.Model}, {"Folder", show.Folder(peer.Cwd)}, {"Doing", peer.Summary},
			{"Active", show.Clock(peer.ActiveAt)}, {"Version", peer.Version}, {"Woken by", string(peer.Route)}, {"No wake", peer.Obstacle},
			{"Blocked", string(peer.Blocked)}, {"Tool", peer.Doing.Tool}, {"Files", strings.Join(peer.Doing.Files, ", ")},
		})}, nil
	}
	return nil, nil
}

func (a actions) jobPage(job executor.Job, screen show.Screen) *page {
	return &page{subject: subject{job: &job}, title: job.Name(), log: true, text: facts(screen, []fact{
		{"State", string(job.State)}, {"Task", job.Prompt}, {"Folder", show.Folder(job.Cwd)}, {"Caller", job.Caller}, {"Error", job.Worded(show.JobRemedies).Error},
	}) + "\n" + inert.Text(strings.TrimSpace(a.jobs.Log(job, nil, logBytes).Text))}
}

type fact struct{ label, value string }

func facts(screen show.Screen, all []fact) (text string) {
	for _, f := range all {
		if f.value != "" {
			text += screen.Paint(show.Dim, show.Fit(f.label, 9)) + show.Gist(f.value) + "\n"
		}
	}
	return text
}
