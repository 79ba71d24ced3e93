package view

import (
	"cmp"
	"slices"

	"agent-intercom/intercom"
)

// Whole is a limit that cuts no message.
const Whole = 64 << 20

// Body is what a peer wrote. A text with a NextOffset was cut there.
type Body struct {
	// Kind is left out of an ordinary ask in a brief result.
	Kind        intercom.Kind   `json:"kind,omitempty"`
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

// BodyOf shows a message with no text longer than textLimit bytes.
func BodyOf(m intercom.Message, textLimit int) Body {
	b := Body{Kind: m.Kind, Status: m.Status, Team: m.Team}
	b.Text, b.NextOffset = cut(m.Text, textLimit)
	b.Options = each(m.Options, func(option string) string {
		option, _ = cut(option, textLimit)
		return option
	})
	b.Attachments = each(m.Attachments, func(whole intercom.Attachment) Attachment {
		a := Attachment{Attachment: whole}
		a.Name, _ = cut(a.Name, textLimit)
		a.Language, _ = cut(a.Language, textLimit)
		a.Content, a.NextOffset = cut(a.Content, textLimit)
		return a
	})
	return b
}

// IsCut reports whether any text of the body goes on.
func (b Body) IsCut() bool {
	return b.NextOffset != nil || slices.ContainsFunc(b.Attachments, func(a Attachment) bool { return a.NextOffset != nil })
}

// Party is a sender or a recipient.
type Party struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Origin is Local, or shell for a command, which an agent can run too, or else the name of a transport.
	Origin string `json:"origin"`
}

// Local is the origin of an agent or a job on this machine.
const Local = "local"

// PartyOf shows a party.
func PartyOf(p intercom.Party) Party { return Party{p.ID, p.Name, origin(p)} }

func origin(p intercom.Party) string {
	if p.Role == intercom.Shell {
		return cmp.Or(p.Transport, string(p.Role))
	}
	return cmp.Or(p.Transport, Local)
}

// History is a list of mail.
type History struct {
	Messages []Record `json:"messages"`
	// NextBefore is where the next page starts, if there is one.
	NextBefore string `json:"next_before,omitempty"`
	Note       string `json:"note,omitempty"`
}

// Record is mail, sent or received.
type Record struct {
	ID      string            `json:"id"`
	From    Party             `json:"from"`
	To      Party             `json:"to"`
	SentAt  int64             `json:"sent_at"`
	State   intercom.Progress `json:"state"`
	Cause   string            `json:"cause,omitempty"`
	Open    bool              `json:"open,omitempty"`
	ReplyTo string            `json:"replyTo,omitempty"`
	Thread  string            `json:"thread,omitempty"`
	Body
}

// RecordOf shows a message with no text longer than textLimit bytes.
func RecordOf(m intercom.Tracked, textLimit int) Record {
	return Record{ID: m.ID, From: PartyOf(m.From), To: PartyOf(m.To), SentAt: m.SentAt, State: m.Progress, Cause: m.Delivery.Cause,
		Open: m.Open, ReplyTo: m.ReplyTo, Thread: m.Thread, Body: BodyOf(m.Message, textLimit)}
}
