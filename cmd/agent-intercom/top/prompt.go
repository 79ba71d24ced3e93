package top

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/executor"
	"agent-intercom/intercom"
	"agent-intercom/internal/inert"
)

// prompt takes a text, or a y. It holds its own target, so that nothing that happens meanwhile can redirect it.
type prompt struct {
	label string
	line  line
	// question and options are shown above it. An option's number stands for the option.
	question string
	options  []string
	// confirms makes one key decide, and filters makes each key change the filter.
	confirms, filters bool
	// submit runs in the background, and says what came of it.
	submit func(text string) (string, error)
	// busy is shown while submit runs. With a pageTitle, what came of it opens as a page.
	busy, pageTitle string
	// then is set in place of submit if this prompt leads to another.
	then func(text string) *prompt
}

func (m *model) typeKey(key tea.KeyPressMsg) tea.Cmd {
	p := m.prompt
	text := strings.TrimSpace(p.line.text())
	switch name := key.String(); {
	case p.confirms && strings.EqualFold(name, "y"):
		m.prompt, m.notice = nil, notice{text: cmp.Or(p.busy, "Stopping…")}
		return p.run
	case p.confirms, name == "esc", name == "ctrl+c":
		p.line = line{}
		m.edited()
		m.prompt = nil
	case name != "enter":
		p.line.press(key)
		m.edited()
	case p.filters:
		m.prompt = nil
	case text == "":
	case p.then != nil:
		m.prompt = p.then(text)
	default:
		m.prompt, m.notice = nil, notice{text: p.busy}
		return p.run
	}
	return nil
}

func (m *model) edited() {
	if m.prompt.filters {
		m.filter = m.prompt.line.text()
		m.refill()
	}
}

// pasted restores line ends, which a terminal pastes as carriage returns.
func pasted(text string) string { return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) }

// answer takes a number for the option in that place, unless the number is itself one of the options.
func (p *prompt) answer() string {
	word := strings.TrimSpace(p.line.text())
	named := func(option string) bool { return option == word || strings.HasPrefix(option, word+":") }
	if n, err := strconv.Atoi(word); err == nil && 1 <= n && n <= len(p.options) && !slices.ContainsFunc(p.options, named) {
		return p.options[n-1]
	}
	return p.line.text()
}

func (p *prompt) run() tea.Msg {
	outcome, err := p.submit(p.answer())
	switch {
	case err == nil && p.pageTitle != "":
		return &page{title: p.pageTitle, text: outcome}
	case err == nil:
		return notice{text: outcome}
	case p.confirms:
		return failed(err)
	}
	refused := failed(err)
	refused.retry = p
	return refused
}

func failed(err error) notice {
	if _, ofJob := errors.AsType[*executor.Refusal](err); ofJob {
		return notice{text: show.JobRefusal(err), failed: true}
	}
	return notice{text: intercom.Explain(err, show.Remedy), failed: true}
}

func (m *model) promptLines() (lines []string) {
	p, screen := m.prompt, m.screen()
	if p.question != "" {
		lines = append([]string{screen.Paint(show.Yellow, strings.Repeat("─", m.width))}, m.wrapped(show.Plain, show.Gist(p.question), 3)...)
	}
	for i, option := range p.options[:min(len(p.options), max(0, m.height-minHeight+4))] {
		lines = append(lines, " "+screen.Option(i, option))
	}
	label := " " + screen.Paint(show.Bold, ansi.Truncate(inert.Line(p.label), m.width*2/3, "…"))
	if p.confirms {
		return append(lines, label+" y/n")
	}
	label += ": "
	return append(lines, label+p.line.view(screen, m.width-ansi.StringWidth(label)))
}
