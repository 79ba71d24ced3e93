package broker

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agent-intercom/intercom"
	"agent-intercom/internal/frame"
)

// A message that the broker refuses for one of its parts goes again without it, under an id that ends in the mark of
// that part. So the id, which is stored, says how to make the same message after a restart.
const (
	noReplyTo = "~r"
	noAsk     = "~a"
	noTeam    = "~t"
)

// outgoing is our mail as it goes to the broker under this id.
func outgoing(mail intercom.Outgoing, id string) *message {
	m := &message{ID: id, Timestamp: float64(mail.SentAt), ReplyTo: mail.Answers, ExpectsReply: mail.ExpectsReply,
		Content: content{Attachments: mail.Attachments, Team: mail.Team}}
	var lines []string
	if strings.Contains(id, noReplyTo) {
		m.ReplyTo, lines = "", append(lines, "[Reply to your earlier question]")
	}
	if strings.Contains(id, noAsk) {
		m.ExpectsReply, lines = false, append(lines, "[Question: answer with a message]")
	}
	if strings.Contains(id, noTeam) {
		m.Content.Team, lines = "", append(lines, "[Team: "+mail.Team+"]")
	}
	switch mail.Kind {
	case intercom.Task:
		lines = append(lines, "[Task: reply when it is done]")
	case intercom.NeedsAdvisor:
		lines = append(lines, "[Needs advice]")
	case intercom.Notice: // The only one that a broker's peer gets.
		lines = append(lines, "[Cancelled]")
	case intercom.Result:
		lines = append(lines, strings.TrimSuffix("[Result: "+string(mail.Status), ": ")+"]")
	}
	lines = append(lines, mail.Text)
	for i, option := range mail.Options {
		lines = append(lines, fmt.Sprintf("Option %d: %s", i+1, option))
	}
	m.Content.Text = strings.Join(lines, "\n")
	return m
}

// partToDrop is the mark of the part that m could go without, after a refusal with this code. It is empty if there is none.
func partToDrop(m *message, code string) string {
	switch {
	case m.ReplyTo != "" && code == "INVALID_REPLY_TARGET":
		return noReplyTo
	case m.ExpectsReply && (code == "MUTUAL_ASK" || code == "ASK_ALREADY_PENDING" || code == "TOO_MANY_PENDING_ASKS"):
		return noAsk
	case m.Content.Team != "" && code == "INVALID_MESSAGE": // Brokers before 0.15 have no teams.
		return noTeam
	}
	return ""
}

// Check refuses a message that would be too large in any form that it may take.
func (*Bridge) Check(m intercom.Message) error {
	const asFile = "put it in a file and send the path"
	var marks string
	if m.ReplyTo != "" {
		marks += noReplyTo
	}
	if m.ExpectsReply {
		marks += noAsk
	}
	if m.Team != "" {
		marks += noTeam
	}
	longest := outgoing(intercom.Outgoing{Message: m}, marks)
	data, err := frame.Encode(longest)
	switch size := len(longest.Content.Text); {
	case size > maxText:
		return fmt.Errorf("on the broker, the limit on a text is %d bytes, and with its headings this has %d; %s", maxText, size, asFile)
	case len(data) > maxFrame-maxEnvelope:
		return fmt.Errorf("on the broker, the limit on a message is %d bytes as JSON, and this has %d; %s", maxFrame-maxEnvelope, len(data), asFile)
	case slices.ContainsFunc(m.Attachments, func(a intercom.Attachment) bool { return !isID(a.Name) }):
		return fmt.Errorf("on the broker, the limit on an attachment's name is %d UTF-16 units; shorten it", nameLength)
	}
	return err
}

// incoming is what we store of a message from the broker.
func incoming(e event) (intercom.Draft, error) {
	c := e.Message.Content
	if e.misshapen || !isID(e.From.ID) || !isID(e.Message.ID) || len(c.Attachments) > intercom.MaxAttachments {
		return intercom.Draft{}, errors.New("the broker sent a message that breaks its protocol")
	}
	draft := intercom.Draft{Text: c.Text, ExpectsReply: e.Message.ExpectsReply, Attachments: c.Attachments}
	for i := range draft.Attachments {
		if a := &draft.Attachments[i]; a.Type != "file" && a.Type != "snippet" {
			a.Type = "context"
		}
	}
	if intercom.IsTeamName(c.Team) {
		draft.Team = c.Team
	}
	return draft, nil
}
