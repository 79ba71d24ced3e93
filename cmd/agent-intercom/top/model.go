package top

import (
	"reflect"
	"slices"

	tea "charm.land/bubbletea/v2"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
)

// The panes, from the top.
const (
	peersPane = iota
	jobsPane
	openPane
	mailPane
	claimsPane
	paneCount
)

type model struct {
	actions
	name          string
	width, height int

	overview intercom.Overview
	jobList  []executor.Job
	filter   string
	panes    [paneCount]pane
	focus    int

	// A page covers the panes, and a prompt takes every key. Either may be nil.
	page    *page
	prompt  *prompt
	notice  notice
	failure error
}

// notice is what came of an action. If that failed, retry gives the user's text back.
type notice struct {
	text   string
	failed bool
	retry  *prompt
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		m.refill()
	case intercom.Overview:
		bell := bellIfBlocked(m.overview.Peers, msg.Peers)
		// An overview comes at least once a second, so it also updates the times and logs of unfinished jobs.
		if !reflect.DeepEqual(m.overview, msg) || slices.ContainsFunc(m.jobList, func(job executor.Job) bool { return !job.State.Ended() }) {
			m.overview = msg
			m.refill()
		}
		m.renewPage()
		return m, bell
	case []executor.Job:
		m.jobList = msg
		m.refill()
		m.renewPage()
	case *page:
		m.page, m.notice = msg, notice{}
	case notice:
		// Actions can end out of order, and news of an earlier success must not hide a failure.
		if msg.failed || !m.notice.failed {
			m.notice = msg
		}
		if m.prompt == nil {
			m.prompt = msg.retry
		}
	case broken:
		m.failure = msg.err
		return m, tea.Quit
	case tea.PasteMsg:
		if m.prompt != nil && !m.prompt.confirms {
			m.prompt.line.insert(pasted(msg.Content))
			m.edited()
		}
	case tea.KeyPressMsg:
		return m, m.press(msg)
	}
	return m, nil
}

// bellIfBlocked rings the terminal's bell if a peer is blocked that was not before.
func bellIfBlocked(before, now []intercom.Peer) tea.Cmd {
	for _, peer := range now {
		wasBlocked := func(p intercom.Peer) bool { return p.ID == peer.ID && p.Activity == presence.Blocked }
		if peer.Activity == presence.Blocked && !slices.ContainsFunc(before, wasBlocked) {
			return tea.Raw("\a")
		}
	}
	return nil
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	m.notice = notice{}
	switch name := key.String(); {
	case m.prompt != nil:
		return m.typeKey(key)
	case name == "ctrl+c", name == "q" && m.page == nil:
		return tea.Quit
	case name == "?":
		m.page = &page{title: "Keys", text: Keys + "\n\n  ● marks a message that its recipient has not read."}
	case m.page != nil:
		return m.pageKey(name)
	default:
		return m.paneKey(name)
	}
	return nil
}

func (m *model) paneKey(key string) tea.Cmd {
	focused := &m.panes[m.focus]
	switch key {
	case "tab":
		m.moveFocus(1)
	case "shift+tab":
		m.moveFocus(-1)
	case "/":
		m.prompt = &prompt{label: "Filter", line: line{before: m.filter}, filters: true}
	case "esc":
		m.filter = ""
		m.refill()
	default:
		if to, moves := move(key, focused.at(), m.heights()[m.focus], len(focused.rows)); moves {
			focused.choose(to)
			break
		}
		return m.act(key, m.subject(key))
	}
	return nil
}

// subject is what a key acts on. That is the selection or, if the key means nothing there, the next question or the selected job.
func (m *model) subject(key string) subject {
	selected := m.panes[m.focus].selected()
	switch {
	case key == "a" && !selected.asks():
		if question, found := m.nextQuestion(); found {
			return question
		}
	case key == "c" && (selected.asks() || selected.claim != nil):
	case slices.Contains([]string{"d", "c", "p", "b", "u"}, key) && selected.job == nil:
		return m.panes[jobsPane].selected()
	}
	return selected
}

// nextQuestion is the oldest that was put to the viewer, or else to anyone.
func (m *model) nextQuestion() (_ subject, found bool) {
	open := slices.Clone(m.panes[openPane].rows)
	slices.Reverse(open) // The pane has the newest first.
	questions := slices.DeleteFunc(append(open, m.panes[jobsPane].rows...), func(r row) bool {
		return !r.asks() || r.mail != nil && r.mail.Kind == intercom.Task
	})
	if len(questions) == 0 {
		return subject{}, false
	}
	own := slices.IndexFunc(questions, func(r row) bool { return r.mail != nil && r.mail.To.ID == m.self })
	return questions[max(own, 0)].subject, true
}

func (m *model) pageKey(key string) tea.Cmd {
	if key == "q" || key == "esc" {
		m.page = nil
		return nil
	}
	height := m.bodyHeight()
	places := max(1, len(m.page.lines(m.width))-height+1)
	if key == "space" {
		key = "pgdown"
	}
	if to, moves := move(key, m.page.top, height, places); moves {
		m.page.top = to
		return nil
	}
	return m.act(key, m.page.subject)
}

// move returns the position after a key, in a list of count lines of which page are on the screen.
func move(key string, at, page, count int) (to int, moves bool) {
	step, moves := map[string]int{"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -page, "pgdown": page, "home": -count, "g": -count, "end": count, "G": count}[key]
	return max(0, min(at+step, count-1)), moves
}

func (m *model) screen() show.Screen { return show.Screen{Width: m.width, Colour: true} } // The renderer obeys NO_COLOR.
