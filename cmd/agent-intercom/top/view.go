package top

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/inert"
)

const minWidth, minHeight = 40, 14

func (m *model) View() tea.View {
	var lines []string
	switch {
	case m.width < minWidth || m.height < minHeight:
		lines = []string{fmt.Sprintf("top needs %d×%d", minWidth, minHeight)}
	case m.page != nil:
		lines = m.frame(m.pageHead(), m.pageBody())
	default:
		lines = m.frame(m.head(), m.paneBodies())
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	view.AltScreen = true
	return view
}

func (m *model) frame(head string, body []string) []string {
	body = append(body, make([]string, m.height)...)[:m.bodyHeight()]
	lines := slices.Concat([]string{head}, body, m.foot())
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "…")
	}
	return lines
}

func (m *model) bodyHeight() int { return m.height - 1 - len(m.foot()) }

func (m *model) head() string {
	var online, unread int
	doing := map[string]int{}
	viewer := "as " + inert.Line(m.name)
	for _, peer := range m.overview.Peers {
		if peer.ID == m.self && peer.Unread > 0 {
			viewer = fmt.Sprintf("as %s (%d unread)", inert.Line(m.name), peer.Unread)
		}
		unread += peer.Unread
		if peer.Online && peer.Role == intercom.Agent {
			online++
			doing[peer.Activity]++
		}
	}
	counts := fmt.Sprintf("  %d online · %d busy · %d unread · %d open", online, doing[presence.Busy], unread, m.overview.OpenCount)
	if blocked := doing[presence.Blocked]; blocked > 0 {
		counts = "  " + m.screen().Paint(show.Red, fmt.Sprint(blocked, " blocked")) + " ·" + counts[1:]
	}
	if m.filter != "" {
		counts = "  filter: " + m.screen().Paint(show.Yellow, inert.Line(m.filter))
	}
	return m.spread(m.screen().Paint(show.Bold, " Agent Intercom")+counts, viewer)
}

// spread puts an aside at the right edge, if there is room.
func (m *model) spread(left, aside string) string {
	if room := m.width - ansi.StringWidth(left) - ansi.StringWidth(aside) - 1; room > 1 {
		return left + strings.Repeat(" ", room) + m.screen().Paint(show.Dim, aside)
	}
	return left
}

func (m *model) foot() []string {
	var lines []string
	if m.notice.text != "" {
		style := show.Green
		if m.notice.failed {
			style = show.Red
		}
		lines = m.wrapped(style, show.Gist(m.notice.text), 3)
	}
	switch {
	case m.prompt != nil:
		return append(lines, m.promptLines()...)
	case lines != nil:
		return lines
	case m.page != nil:
		return []string{m.hints(m.page.hints()...)}
	}
	return []string{m.hints("tab pane", "enter open", "a answer", "s send", "d diff", "c cancel", "/ filter", "q quit")}
}

// wrapped is the first lines of a text, set in by one cell.
func (m *model) wrapped(style show.Style, text string, most int) []string {
	lines := strings.Split(ansi.Wrap(text, m.width-3, ""), "\n")
	if len(lines) > most {
		lines = lines[:most]
		lines[most-1] += "…"
	}
	for i, line := range lines {
		lines[i] = " " + m.screen().Paint(style, line)
	}
	return lines
}

func (m *model) hints(hints ...string) (line string) {
	for _, hint := range hints {
		key, meaning, _ := strings.Cut(hint, " ")
		line += " " + m.screen().Paint(show.Bold, key) + " " + m.screen().Paint(show.Dim, meaning) + " "
	}
	return strings.TrimSuffix(line, " ")
}

// heights shares the screen's rows among the panes, one row at a time. The pane in focus gets two in each round.
func (m *model) heights() (heights [paneCount]int) {
	free := m.bodyHeight()
	for i, p := range m.panes {
		if !m.hidden(i) {
			free--
		}
		if p.header != nil && len(p.rows) > 0 {
			free--
		}
	}
	for given := true; given; {
		given = false
		for _, i := range []int{m.focus, peersPane, mailPane, openPane, jobsPane, claimsPane} {
			if free > 0 && heights[i] < m.need(i) {
				heights[i]++
				free--
				given = true
			}
		}
	}
	return heights
}

// need is how many rows a pane can use. Out of focus the jobs' pane shows few ended jobs, to leave room for the conversation.
func (m *model) need(index int) int {
	const endedShown = 2
	rows := m.panes[index].rows
	if index == jobsPane && m.focus != jobsPane {
		if ended := slices.IndexFunc(rows, func(r row) bool { return r.job.State.Ended() }); ended >= 0 {
			return min(len(rows), ended+endedShown)
		}
	}
	return len(rows)
}

func (m *model) paneBodies() (lines []string) {
	for i, height := range m.heights() {
		if !m.hidden(i) {
			lines = append(lines, m.paneBody(&m.panes[i], height, i == m.focus)...)
		}
	}
	if len(m.overview.Peers) == 0 {
		lines = append(append(lines, ""), m.wrapped(show.Dim, show.NobodyHere, 2)...)
	}
	return lines
}

func (m *model) paneBody(p *pane, height int, focused bool) []string {
	at := p.at()
	p.top = max(0, min(max(p.top, at-height+1), at, len(p.rows)-height))
	lines := []string{m.rule(p, height, focused)}
	if height == 0 {
		return lines
	}
	var table [][]string
	if p.header != nil {
		table = append(table, p.header)
	}
	first := len(table)
	for _, r := range p.rows[p.top : p.top+height] {
		table = append(table, r.cells)
	}
	for i, line := range show.Align(table, m.width-2) {
		switch {
		case i < first:
			line = " " + m.screen().Paint(show.Dim, line)
		case focused && p.top+i-first == at:
			line = m.screen().Paint(show.Reverse, show.Fit(">"+ansi.Strip(line), m.width))
		default:
			line = " " + line
		}
		lines = append(lines, line)
	}
	return lines
}

func (m *model) rule(p *pane, height int, focused bool) string {
	count := fmt.Sprint(len(p.rows))
	switch {
	case len(p.rows) == 0:
		count = "none"
	case 0 < height && height < len(p.rows):
		count = fmt.Sprintf("%d-%d of %d", p.top+1, p.top+height, len(p.rows))
	}
	style, stroke := show.Dim, "─"
	if focused {
		style, stroke = show.Blue, "━"
	}
	rest := max(0, m.width-len(p.title)-len(count)-4)
	screen := m.screen()
	return screen.Paint(style, stroke) + " " + screen.Paint(show.Bold, p.title) + " " + screen.Paint(style, count+" "+strings.Repeat(stroke, rest))
}
