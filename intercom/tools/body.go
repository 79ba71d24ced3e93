package tools

import (
	"slices"

	"agent-intercom/intercom"
	"agent-intercom/internal/excerpt"
)

// envelope is room for what surrounds the lists and bodies of a result.
const envelope = 600

const cutNote = "Where there is a next_offset, intercom_history({id, offset}) gives the rest; add attachment (from 1) for an attachment's"

// Body is what a peer wrote. A text with a NextOffset was cut there.
type Body struct {
	Kind        intercom.Kind   `json:"kind"`
	Status      intercom.Status `json:"status,omitempty"`
	Team        string          `json:"team,omitempty"`
	Text        string          `json:"text"`
	NextOffset  *int            `json:"next_offset,omitempty"`
	Options     []string        `json:"options,omitempty"`
	Attachments []Attachment    `json:"attachments"`
}

// Attachment is an attachment, or a piece of one.
type Attachment struct {
	intercom.Attachment
	NextOffset *int `json:"next_offset,omitempty"`
}

// body shows a message with no text longer than limit bytes.
func body(m intercom.Message, limit int) Body {
	b := Body{Kind: m.Kind, Status: m.Status, Team: m.Team}
	b.Text, b.NextOffset = cut(m.Text, limit)
	b.Options = each(m.Options, func(option string) string {
		option, _ = cut(option, limit)
		return option
	})
	b.Attachments = each(m.Attachments, func(whole intercom.Attachment) Attachment {
		a := Attachment{Attachment: whole}
		a.Name, _ = cut(a.Name, limit)
		a.Language, _ = cut(a.Language, limit)
		a.Content, a.NextOffset = cut(a.Content, limit)
		return a
	})
	return b
}

func (b Body) isCut() bool {
	return b.NextOffset != nil || slices.ContainsFunc(b.Attachments, func(a Attachment) bool { return a.NextOffset != nil })
}

// Party is a sender or a recipient. An Origin of shell means a command, which an agent can run too;
// one of broker means a peer of an Agent Intercom broker.
type Party struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Origin string `json:"origin"`
}

func party(p intercom.Party) Party { return Party{p.ID, p.Name, origin(p.Host)} }

// page gathers items while they fit. Its first is cut to size if need be, so that paging always moves on.
type page[T any] struct {
	items []T
	room  int
}

func newPage[T any](room int) *page[T] { return &page[T]{items: []T{}, room: room} }

// add takes build(limit), or else says that the page is full.
func (p *page[T]) add(limit int, build func(limit int) T) bool {
	item := build(limit)
	if excerpt.Size(item) > p.room {
		if len(p.items) > 0 {
			return false
		}
		item = excerpt.Fit(p.room, limit, build)
	}
	p.items, p.room = append(p.items, item), p.room-excerpt.Size(item)-1
	return true
}
