package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
)

func (m *model) refill() {
	wanted := strings.ToLower(m.filter)
	fill := func(index int, title string, header []string, rows []row) {
		p := &m.panes[index]
		p.title, p.header, p.follows = title, header, index == mailPane
		p.rows = slices.DeleteFunc(rows, func(r row) bool {
			return wanted != "" && !strings.Contains(strings.ToLower(r.whole+" "+ansi.Strip(strings.Join(r.cells, " "))), wanted)
		})
	}
	fill(peersPane, "Peers", show.PeerColumns(), m.peerRows())
	fill(jobsPane, "Jobs", []string{"JOB", "STATE", "TIME", "TOKENS", "STEP", "TASK"}, m.jobRows())
	fill(openPane, "Open asks and tasks", nil, m.mailRows(m.overview.Open))
	fill(mailPane, "Conversation", nil, m.mailRows(m.overview.Recent))
	fill(claimsPane, "Claims", show.ClaimColumns(), m.claimRows())
	if m.hidden(m.focus) {
		m.moveFocus(1)
	}
}

// peerRows leaves local jobs to their own pane, and the viewer to the head line.
func (m *model) peerRows() (rows []row) {
	for _, peer := range m.overview.Peers {
		if (peer.Role != intercom.Job || peer.Remote()) && peer.ID != m.self {
			rows = append(rows, row{subject{peer: &peer}, peer.ID, m.screen().Peer(view.SessionOf(peer)), peer.ID + " " + peer.Cwd})
		}
	}
	return rows
}

// jobRows has the unfinished jobs first.
func (m *model) jobRows() []row {
	var going, ended []row
	for _, job := range m.jobList {
		step := job.Step
		if !job.State.Live() {
			step = cmp.Or(job.Worded(show.JobRemedies).Error, string(job.ChangeState))
		}
		r := row{subject{job: &job}, job.ID, []string{m.screen().Paint(show.Cyan, job.Name()), m.jobState(job.State),
			job.Duration().Round(time.Second).String(), tokens(job.TotalTokens), show.Gist(step), show.Gist(job.Prompt)}, job.Cwd}
		if job.State.Ended() {
			ended = append(ended, r)
		} else {
			going = append(going, r)
		}
	}
	return append(going, ended...)
}

func (m *model) jobState(state executor.State) string {
	styles := map[executor.State]show.Style{executor.Running: show.Blue, executor.Waiting: show.Yellow, executor.Parked: show.Yellow,
		executor.Completed: show.Green, executor.Failed: show.Red}
	return m.screen().Paint(styles[state], string(state))
}

func tokens(n int) string {
	if n < 10_000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%dk", (n+500)/1000)
}

func (m *model) mailRows(messages []intercom.Tracked) []row {
	screen, now := m.screen(), time.Now()
	party := func(p view.Party) string {
		mark := ansi.StringWidth(screen.Party(view.Party{Origin: p.Origin}))
		p.Name = ansi.Truncate(p.Name, max(m.width/5-mark, 4), "…")
		return screen.Party(p)
	}
	rows := make([]row, len(messages))
	for i, message := range messages {
		r := view.RecordOf(message, 4*m.width)
		at, layout := time.UnixMilli(r.SentAt), "15:04"
		if now.Sub(at) > 20*time.Hour {
			layout = "Jan 2"
		}
		mark := " "
		if r.State != intercom.Read && r.State != intercom.Withdrawn && r.State != intercom.Delivered {
			mark = screen.Paint(show.Yellow, "●")
		}
		text := strings.TrimSpace(screen.Kind(r.Body, message.ExpectsReply, r.ReplyTo != "") + " " + show.Gist(r.Text))
		about := subject{mail: &messages[i]}
		if message.From.Role == intercom.Job {
			about.job = m.jobNamed(message.From.ID)
		}
		rows[i] = row{about, r.ID,
			[]string{screen.Paint(show.Dim, at.Format(layout)), party(r.From), "→ " + party(r.To), mark + " " + text},
			message.From.Name + " " + message.To.Name + " " + message.Text}
	}
	return rows
}

// jobNamed is nil if there is none.
func (m *model) jobNamed(name string) *executor.Job {
	if at := slices.IndexFunc(m.jobList, func(job executor.Job) bool { return job.Name() == name }); at >= 0 {
		return &m.jobList[at]
	}
	return nil
}
