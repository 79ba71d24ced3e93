package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"agent-intercom/intercom"
	"agent-intercom/intercom/view"
)

// SendArgs are the arguments of intercom_send.
type SendArgs struct {
	To          string                `json:"to,omitempty" jsonschema:"Peer name or id, name@machine, or @team. Only needs_advisor may omit it, to ask your task's sender"`
	Message     string                `json:"message"`
	Kind        intercom.Kind         `json:"kind,omitempty" enum:"message,task,needs_advisor,result"`
	Options     []string              `json:"options,omitempty" jsonschema:"Choices for needs_advisor"`
	Attachments []intercom.Attachment `json:"attachments,omitempty"`
	Team        string                `json:"team,omitempty"`

	// These belong to intercom_reply. They are known here so that the refusal can say that.
	Status    string `json:"status,omitempty" unlisted:"true"`
	ReplyTo   string `json:"replyTo,omitempty" unlisted:"true"`
	AskID     string `json:"askId,omitempty" unlisted:"true"`
	ContextID string `json:"contextId,omitempty" unlisted:"true"`
}

func (a SendArgs) draft() (intercom.Draft, error) {
	if a.Status != "" {
		return intercom.Draft{}, errors.New("status is not taken here; a task is ended by a reply that has a status: intercom_reply")
	}
	if a.ReplyTo+a.AskID+a.ContextID != "" {
		return intercom.Draft{}, errors.New("this tool starts a new message, and takes no id; answer a message with intercom_reply")
	}
	draft := intercom.Draft{To: a.To, Text: a.Message, Kind: a.Kind, Options: a.Options, Attachments: a.Attachments, Team: a.Team}
	return draft, checkContents(a.Attachments)
}

// checkContents refuses an attachment that is only a file's name. Its sender would believe that the file had gone along.
func checkContents(attachments []intercom.Attachment) error {
	for _, a := range attachments {
		if a.Type == "file" && a.Content == "" {
			return fmt.Errorf("attachment %.60q has no content, and no file is read for you; give its text, or name the path in the message", a.Name)
		}
	}
	return nil
}

func (c call) send(_ context.Context, args SendArgs) (Sent, error) {
	draft, err := args.draft()
	if err != nil {
		return Sent{}, err
	}
	receipts, err := c.session.Send(draft)
	if err != nil {
		return Sent{}, err
	}
	return view.SentOf(args.To, c.limit, receipts...), nil
}

// ReplyArgs are the arguments of intercom_reply.
type ReplyArgs struct {
	Message     string                `json:"message,omitempty" jsonschema:"Required, except to cancel"`
	AskID       string                `json:"askId,omitempty"`
	ContextID   string                `json:"contextId,omitempty" jsonschema:"Any id of the message, such as message_id"`
	Status      intercom.Status       `json:"status,omitempty" enum:"completed,failed,cancelled" jsonschema:"Ends a task; cancelled is for one you sent"`
	To          string                `json:"to,omitempty"`
	Which       string                `json:"which,omitempty" enum:"oldest,latest"`
	Team        string                `json:"team,omitempty"`
	Attachments []intercom.Attachment `json:"attachments,omitempty"`

	// These are the other names that results give to a message's id.
	ID        string `json:"id,omitempty" unlisted:"true"`
	MessageID string `json:"message_id,omitempty" unlisted:"true"`
	ReplyTo   string `json:"replyTo,omitempty" unlisted:"true"`
}

func (c call) reply(_ context.Context, args ReplyArgs) (Sent, error) {
	id, err := oneMessage(args.AskID, args.ContextID, args.ID, args.MessageID, args.ReplyTo)
	if err != nil {
		return Sent{}, err
	}
	if err := checkContents(args.Attachments); err != nil {
		return Sent{}, err
	}
	selector := intercom.Selector{ID: id, MustBeOpen: args.AskID != "", Party: strings.TrimSpace(args.To), Which: args.Which, Team: args.Team}
	if args.Status == intercom.Cancelled || strings.EqualFold(string(args.Status), "canceled") {
		receipts, err := c.session.Cancel(selector, args.Message, args.Attachments...)
		if err != nil {
			return Sent{}, err
		}
		return view.SentOf("", c.limit, receipts...), nil
	}
	receipt, err := c.session.Reply(selector, args.Message, args.Status, args.Attachments...)
	if err != nil {
		return Sent{}, err
	}
	return view.SentOf("", c.limit, receipt), nil
}

// AskArgs are the arguments of intercom_ask.
type AskArgs struct {
	SendArgs
	TimeoutMS *int64 `json:"timeout_ms,omitempty" min:"1" max:"3600000" jsonschema:"Default 45000"`
}

func (a AskArgs) timeout() (time.Duration, error) {
	if a.TimeoutMS == nil {
		return intercom.AskTimeout()
	}
	return waitTime("timeout_ms", *a.TimeoutMS, 1)
}

func (c call) ask(ctx context.Context, args AskArgs) (Asked, error) {
	draft, err := args.draft()
	if err != nil {
		return Asked{}, err
	}
	timeout, err := args.timeout()
	if err != nil {
		return Asked{}, err
	}
	answer, err := c.session.Ask(ctx, draft, withinCall(ctx, timeout))
	if err != nil {
		return Asked{}, err
	}
	asked := view.AskedOf(answer, c.limit)
	if asked.Question != nil {
		asked.Reason += ": answer its question with intercom_reply"
	}
	if asked.StaysOpen() {
		asked.Reason = sentences(asked.Reason, "Your ask stays open and its answer will come as mail; do not repeat it")
	}
	if asked.Reply != nil && asked.Reply.Content.IsCut() || asked.Question != nil && asked.Question.IsCut() {
		asked.Note = sentences(asked.Note, cutNote)
	}
	return asked, nil
}
