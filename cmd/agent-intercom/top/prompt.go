package top

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"agent-intercom/cmd/agent-intercom/show"
)

// prompt takes a text, or a y. It holds its own target, so that nothing that happens meanwhile can redirect it.
type prompt struct {
	label, text string
	// question and options are shown above it. An option's number stands for the option.
	question string
	options  []string
	// confirms makes one key decide, and filters makes each key change the filter.
	confirms, filters bool
	// submit runs away from the keyboard, and says what came of it.
	submit func(text string) (string, error)
	// then, in place of submit, gives the next prompt.
	then func(text string) *prompt
}

func (m *model) typeKey(key tea.KeyPressMsg) tea.Cmd {
	p := m.prompt
	switch name := key.String(); {
	case p.confirms && strings.EqualFold(name, "y"):
		m.prompt, m.notice = nil, notice{text: "Stopping…"}
		return p.run
	case p.confirms, name == "esc", name == "ctrl+c":
		m.edit("")
		m.prompt = nil
	case name == "enter" && p.filters:
		m.prompt = nil
	case name == "enter" && strings.TrimSpace(p.text) == "":
	case name == "enter" && p.then != nil:
		m.prompt = p.then(strings.TrimSpace(p.text))
	case name == "enter":
		m.prompt = nil
		return p.run
	case name == "backspace":
		_, size := utf8.DecodeLastRuneInString(p.text)
		m.edit(p.text[:len(p.text)-size])
	case name == "ctrl+w":
		m.edit(strings.TrimRightFunc(strings.TrimRightFunc(p.text, unicode.IsSpace), func(r rune) bool { return !unicode.IsSpace(r) }))
	case name == "ctrl+u":
		m.edit("")
	default:
		m.edit(p.text + key.Text)
	}
	return nil
}

func (m *model) edit(text string) {
	if m.prompt.text = text; m.prompt.filters {
		m.filter = text
		m.refill()
	}
}

// pasted mends line ends: a terminal pastes them as carriage returns.
func pasted(text string) string { return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) }

func (p *prompt) run() tea.Msg {
	text := p.text
	if n, err := strconv.Atoi(strings.TrimSpace(text)); err == nil && 1 <= n && n <= len(p.options) {
		text = p.options[n-1]
	}
	outcome, err := p.submit(text)
	switch {
	case err == nil:
		return notice{text: outcome}
	case p.confirms:
		return failed(err)
	}
	return notice{text: err.Error(), failed: true, retry: p}
}

func failed(err error) notice { return notice{text: err.Error(), failed: true} }

func (m *model) promptLines() (lines []string) {
	p, screen := m.prompt, m.screen()
	if p.question != "" {
		lines = append([]string{screen.Paint(show.Yellow, strings.Repeat("─", m.width))}, m.wrapped(show.Plain, show.Gist(p.question), 3)...)
	}
	for i, option := range p.options[:min(len(p.options), max(0, m.height-minHeight+4))] {
		lines = append(lines, " "+screen.Option(i, option))
	}
	label := " " + screen.Paint(show.Bold, ansi.Truncate(show.Line(p.label), m.width*2/3, "…")+":") + " "
	if p.confirms {
		return append(lines, label+"y/n")
	}
	return append(lines, label+show.Tail(show.Line(p.text), m.width-ansi.StringWidth(label)-2)+screen.Paint(show.Reverse, " "))
}
