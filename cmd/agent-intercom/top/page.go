package top

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
)

// page is a text that covers the panes. Its title and text are escaped already.
type page struct {
	subject
	title, text string
	// diff colours the lines, and wraps them exactly.
	diff bool
	// log marks a job's log, which is read again as it grows.
	log bool
	top int

	wrapped []styled
	width   int
}

type styled struct {
	style show.Style
	text  string
}

func (p *page) lines(width int) []styled {
	if width == p.width {
		return p.wrapped
	}
	p.width, p.wrapped = width, nil
	for line := range strings.Lines(strings.ReplaceAll(p.text, "\t", "    ")) {
		line, style := strings.TrimSuffix(line, "\n"), show.Plain
		if p.diff {
			style, line = diffStyle(line), ansi.Hardwrap(line, width-2, true)
		} else {
			line = ansi.Wrap(line, width-2, "")
		}
		for piece := range strings.SplitSeq(line, "\n") {
			p.wrapped = append(p.wrapped, styled{style, piece})
		}
	}
	return p.wrapped
}

func diffStyle(line string) show.Style {
	for _, start := range []styled{{show.Bold, "diff "}, {show.Cyan, "@@"}, {show.Green, "+"}, {show.Red, "-"}} {
		if strings.HasPrefix(line, start.text) {
			return start.style
		}
	}
	return show.Plain
}

// hints name the keys that mean something on this page.
func (p *page) hints() []string {
	hints := []string{"↑↓ scroll"}
	if p.asks() {
		hints = append(hints, "a answer")
	}
	if p.peer != nil || p.mail != nil {
		hints = append(hints, "s send")
	}
	if p.job != nil && !p.diff {
		hints = append(hints, "d diff")
	}
	if p.job != nil && !p.job.State.Ended() {
		hints = append(hints, "c cancel")
	}
	if p.job != nil && p.job.ChangeState == executor.Unapplied && !p.job.State.Live() {
		hints = append(hints, "p apply", "b branch")
	}
	if p.job != nil && !p.job.State.Live() && !p.job.ReadOnly && p.job.ChangeState != executor.Undone {
		hints = append(hints, "u undo")
	}
	return append(hints, "q back")
}

// pageScreen is the room within a page's margins.
func (m *model) pageScreen() show.Screen {
	screen := m.screen()
	screen.Width -= 2
	return screen
}

// renewPage keeps a page's job current. A log that was read to its end stays at its end.
func (m *model) renewPage() {
	if m.page == nil || m.page.job == nil {
		return
	}
	job := m.jobNamed(m.page.job.Name())
	if job == nil {
		return
	}
	m.page.job = job
	if !m.page.log {
		return
	}
	if fresh := m.jobPage(*job, m.pageScreen()); fresh.text != m.page.text {
		from, to := m.inSight()
		fresh.top = from
		if to == len(m.page.wrapped) {
			fresh.top = max(0, len(fresh.lines(m.width))-m.bodyHeight())
		}
		m.page = fresh
	}
}

// inSight is the range of the page's lines on the screen.
func (m *model) inSight() (from, to int) {
	count := len(m.page.lines(m.width))
	from = max(0, min(m.page.top, count-m.bodyHeight()))
	return from, min(count, from+m.bodyHeight())
}

func (m *model) pageHead() string {
	from, to := m.inSight()
	return m.spread(" "+m.screen().Paint(show.Bold, m.page.title), fmt.Sprintf("%d-%d of %d", min(from+1, to), to, len(m.page.wrapped)))
}

func (m *model) pageBody() (lines []string) {
	from, to := m.inSight()
	for _, line := range m.page.wrapped[from:to] {
		lines = append(lines, " "+m.screen().Paint(line.style, line.text))
	}
	return lines
}
