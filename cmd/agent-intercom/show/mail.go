package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/inert"
)

// Clock is a time in Unix milliseconds, with its date unless that is today.
func Clock(ms int64) string {
	at := time.UnixMilli(ms)
	if at.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return at.Format(time.TimeOnly)
	}
	return at.Format(time.DateTime)
}

// Party is a sender or recipient, marked if it is a shell address or a remote peer.
func (s Screen) Party(p view.Party) string {
	name := s.Paint(Cyan, inert.Line(p.Name))
	if p.Origin != view.Local {
		name += s.Paint(Dim, " ("+p.Origin+")")
	}
	return name
}

// Kind is a word for what a message wants or brings. It is empty for plain mail.
func (s Screen) Kind(body view.Body, asks, replies bool) string {
	switch {
	case body.Kind == intercom.Notice:
		return s.Paint(Red, "notice: "+string(body.Status))
	case body.Status == intercom.ClosingText:
		return s.Paint(Blue, "closing text")
	case body.Status == intercom.Failed:
		return s.Paint(Red, "failed")
	case body.Kind == intercom.Result:
		return s.Paint(Green, cmp.Or(string(body.Status), "result"))
	case body.Kind == intercom.Task:
		return s.Paint(Magenta, "task")
	case body.Kind == intercom.NeedsAdvisor:
		return s.Paint(Yellow, string(body.Kind))
	case asks:
		return s.Paint(Yellow, "ask")
	case replies:
		return s.Paint(Blue, "reply")
	}
	return ""
}

// Record is a message under a heading that names both ends.
func (s Screen) Record(r view.Record) string {
	state := string(r.State)
	if r.Cause != "" {
		state += " (" + inert.Line(r.Cause) + ")"
	}
	if r.Open {
		state += ", open"
	}
	return s.heading(r.SentAt, s.Party(r.From)+" → "+s.Party(r.To), s.Kind(r.Body, r.Open, r.ReplyTo != ""), r.Team, s.Paint(Dim, state), r.ID) +
		s.Indent(s.Body(r.Body))
}

// Entry is received mail under a heading that names its sender.
func (s Screen) Entry(e view.Entry) string {
	return s.heading(e.ReceivedAt, s.Party(e.From), s.Kind(e.Body, e.ExpectsReply, e.ReplyTo != ""), e.Team, "", e.ContextID) +
		s.Indent(s.Body(e.Body))
}

func (s Screen) heading(at int64, parties, kind, team, state, id string) string {
	if team != "" {
		team = "@" + team
	}
	words := []string{s.Paint(Dim, Clock(at)), parties, kind, team, state, s.Paint(Dim, intercom.BareID(id))}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), "  ") + "\n"
}

// Body is a message's text, options and attachments, with a final line end.
func (s Screen) Body(b view.Body) string {
	var text strings.Builder
	text.WriteString(strings.TrimRight(inert.Text(b.Text), "\n"))
	if b.NextOffset != nil {
		text.WriteString("…")
	}
	text.WriteString("\n")
	for i, option := range b.Options {
		text.WriteString(s.Option(i, option) + "\n")
	}
	for _, a := range b.Attachments {
		text.WriteString(s.Paint(Dim, fmt.Sprintf("── %s: %s", a.Type, inert.Line(a.Name))) + "\n" + Screen{}.Indent(inert.Text(a.Content)))
	}
	return text.String()
}

// Option is one of a question's choices, numbered from 1.
func (s Screen) Option(index int, option string) string {
	return s.Paint(Yellow, fmt.Sprintf("%d.", index+1)) + " " + Gist(option)
}

// Delivery says what stored mail will do.
func (s Screen) Delivery(outcome view.Outcome) string {
	if outcome.Note == "" {
		return s.Paint(Green, outcome.Delivery)
	}
	return s.Paint(Yellow, outcome.Delivery) + ": " + inert.Line(outcome.Note)
}
