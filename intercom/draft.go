package intercom

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"agent-intercom/internal/excerpt"
)

// The limits on mail. Sizes are in bytes.
const (
	MaxText        = 256 << 10
	MaxAttachments = 16
	MaxAttachment  = 512 << 10
	MaxMessage     = 1 << 20 // as JSON
	MaxOptions     = 16
	MaxOption      = 1000
	MaxUnread      = 10_000 // per peer
)

// Draft is a message to be sent.
type Draft struct {
	// To is an address, or @team. A NeedsAdvisor question without one goes to the sender of the open task.
	To   string
	Text string
	// Kind defaults to Plain.
	Kind Kind
	// Status is for a Result.
	Status      Status
	Team        string
	Options     []string
	Attachments []Attachment
	// ExpectsReply makes it an ask.
	ExpectsReply bool
	// Quiet mail wakes nobody.
	Quiet bool
}

func (d Draft) check() error {
	const asFile = "put it in a file and send the path"
	switch {
	case isBlank(d.Text):
		return refuse("message must not be blank")
	case len(d.Text) > MaxText:
		return refuse("the message has %d bytes and the limit is %d; %s", len(d.Text), MaxText, asFile)
	case !utf8.ValidString(d.Text):
		return refuse("the message is not UTF-8 text; convert it, or %s", asFile)
	case !slices.Contains([]Kind{"", Plain, Task, NeedsAdvisor, Result}, d.Kind):
		return refuse("kind must be message, task, needs_advisor or result, not %.40q", d.Kind)
	case !slices.Contains([]Status{"", Completed, Failed}, d.Status):
		return refuse("status must be completed or failed, or cancelled for a task that you sent, not %.40q; a note on progress has none", d.Status)
	case d.Kind == Result && d.ExpectsReply:
		return refuse("a result cannot also be a question; send it without waiting")
	case len(d.Options) > 0 && d.Kind != NeedsAdvisor:
		return refuse("options belong to a question of kind needs_advisor")
	case len(d.Options) > MaxOptions || slices.ContainsFunc(d.Options, func(option string) bool { return len(option) > MaxOption }):
		return refuse("the limit is %d options of %d bytes each; put the detail in the message", MaxOptions, MaxOption)
	case len(d.Attachments) > MaxAttachments:
		return refuse("there are %d attachments and the limit is %d; send the rest in another message", len(d.Attachments), MaxAttachments)
	}
	for _, a := range d.Attachments {
		switch {
		case !slices.Contains([]string{"file", "snippet", "context"}, a.Type):
			return refuse("an attachment's type must be file, snippet or context, not %.40q", a.Type)
		case isBlank(a.Name) || utf8.RuneCountInString(a.Name) > MaxName || utf8.RuneCountInString(a.Language) > MaxName:
			return refuse("an attachment needs a name; the limit for that and its language is %d characters", MaxName)
		case len(a.Content) > MaxAttachment:
			return refuse("attachment %q has %d bytes and the limit is %d; %s", a.Name, len(a.Content), MaxAttachment, asFile)
		}
	}
	if size := excerpt.Size(d); size > MaxMessage {
		return refuse("the whole message has %d bytes as JSON and the limit is %d; %s", size, MaxMessage, asFile)
	}
	return nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func (d Draft) message() Message {
	ask := d.ExpectsReply || d.Kind == NeedsAdvisor
	return Message{Kind: cmp.Or(d.Kind, Plain), Status: d.Status, Team: BareTeam(d.Team), Text: d.Text, Options: d.Options,
		Attachments: d.Attachments, ExpectsReply: ask, Open: ask || d.Kind == Task, Quiet: d.Quiet}
}
