package top

import (
	"strings"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/internal/inert"
)

// line is a text that is being typed, on both sides of the cursor.
type line struct{ before, after string }

func (l *line) text() string { return l.before + l.after }

func (l *line) insert(text string) { l.before += text }

func (l *line) press(key tea.KeyPressMsg) {
	_, back := utf8.DecodeLastRuneInString(l.before)
	_, forth := utf8.DecodeRuneInString(l.after)
	switch key.String() {
	case "left":
		l.moveTo(len(l.before) - back)
	case "right":
		l.moveTo(len(l.before) + forth)
	case "home", "ctrl+a":
		l.moveTo(0)
	case "end", "ctrl+e":
		l.moveTo(len(l.text()))
	case "backspace", "ctrl+h":
		l.before = l.before[:len(l.before)-back]
	case "delete":
		l.after = l.after[forth:]
	case "ctrl+w":
		l.before = strings.TrimRightFunc(strings.TrimRightFunc(l.before, unicode.IsSpace), func(r rune) bool { return !unicode.IsSpace(r) })
	case "ctrl+u":
		l.before = ""
	default:
		l.insert(key.Text)
	}
}

func (l *line) moveTo(at int) {
	text := l.text()
	l.before, l.after = text[:at], text[at:]
}

// view keeps the cursor within width cells. The frame cuts what is beyond.
func (l *line) view(screen show.Screen, width int) string {
	rest := inert.Line(l.after) + " "
	_, size := utf8.DecodeRuneInString(rest)
	return show.Tail(inert.Line(l.before), width-3) + screen.Paint(show.Reverse, rest[:size]) + rest[size:]
}
