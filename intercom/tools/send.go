package tools

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/host"
)

const defaultAskTimeout = 45 * time.Second

// SendArgs are the arguments of intercom_send.
type SendArgs struct {
	To          string                `json:"to,omitempty" jsonschema:"Peer name or id, or @team. Only needs_advisor may omit it, to ask your task's sender"`
	Message     string                `json:"message"`
	Kind        intercom.Kind         `json:"kind,omitempty" enum:"message,task,needs_advisor,result"`
	Options     []string              `json:"options,omitempty" jsonschema:"Choices for needs_advisor"`
	Attachments []intercom.Attachment `json:"attachments,omitempty"`
	Team        string                `json:"team,omitempty"`
}

func (a SendArgs) draft() intercom.Draft {
	return intercom.Draft{To: a.To, Text: a.Message, Kind: a.Kind, Options: a.Options, Attachments: a.Attachments, Team: a.Team}
}

// Sent is the result of intercom_send and intercom_reply. For a team, Recipients says what Outcome would.
type Sent struct {
	OK        bool   `json:"ok"`
	MessageID string `json:"message_id"`
	To        string `json:"to"`
	Team      string `json:"team,omitempty"`
	Outcome
	Recipients []Recipient `json:"recipients,omitempty"`
	// Unlisted counts the recipients that did not fit.
	Unlisted int `json:"more_recipients,omitempty"`
}

// Outcome says what stored mail will do.
type Outcome struct {
	// Delivery is waking, online (but not woken), offline, or broker (on its way to a foreign peer).
	Delivery string `json:"delivery,omitempty"`
	Note     string `json:"note,omitempty"`
}

// Recipient is one member's copy of mail to a team.
type Recipient struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	MessageID string `json:"message_id"`
	Outcome
}

func outcome(r intercom.Receipt) Outcome {
	switch {
	case r.Peer.Host == host.Broker:
		return crossing(r)
	case !r.Peer.Online && r.Peer.Host == host.Shell:
		return Outcome{"offline", "stored; it is read with `" + host.Product + " inbox`"}
	case !r.Peer.Online && r.Peer.Host == host.Job:
		return Outcome{"offline", "stored, but the job has stopped and will not read it; use continue_task"}
	case !r.Peer.Online:
		return Outcome{"offline", "stored; the peer gets it when it returns"}
	case r.PastHops > 0:
		return Outcome{"online", fmt.Sprintf("stored, but it wakes nobody: this conversation is past %d hops with no person typing. Stop, and tell your user", r.PastHops)}
	case r.Peer.Route == "":
		return Outcome{"online", "stored, but the peer cannot be woken: " + r.Peer.Obstacle}
	case r.Peer.Route == presence.Hook:
		return Outcome{"online", "stored; the peer is told at its turn's next step, but nothing wakes it if that turn was interrupted"}
	case r.Peer.Unseen:
		return Outcome{"waking", "nobody sees that session, so it may only read its project and answer"}
	}
	return Outcome{Delivery: "waking"}
}

func crossing(r intercom.Receipt) Outcome {
	o := Outcome{"broker", "stored; intercom_history says whether it arrived"}
	if !r.Peer.Online {
		o = Outcome{"offline", "stored; it is sent when this session and the peer are both on the broker"}
	}
	if r.Kind == intercom.Task {
		o.Note += ". This peer cannot end a task, so it is not tracked: the result comes as plain mail"
	}
	if r.PastHops > 0 {
		o.Note += fmt.Sprintf(". This conversation is past %d hops with no person typing, so an answer will not wake you. Stop, and tell your user", r.PastHops)
	}
	return o
}

func sent(r intercom.Receipt, to string) Sent {
	if strings.TrimSpace(to) == "" {
		to = r.To.ID
	}
	return Sent{OK: true, MessageID: r.ID, To: strings.TrimSpace(to), Team: r.Team, Outcome: outcome(r)}
}

// Send stores a message and says what will come of it.
func (d Desk) Send(_ context.Context, args SendArgs) (Sent, error) {
	receipts, err := d.Session.Send(args.draft())
	if err != nil {
		return Sent{}, err
	}
	result := sent(receipts[0], args.To)
	if !strings.HasPrefix(result.To, "@") {
		return result, nil
	}
	recipients := each(receipts, func(r intercom.Receipt) Recipient { return Recipient{r.To.ID, r.To.Name, r.ID, outcome(r)} })
	return excerpt.Fit(d.Limit, len(recipients), func(n int) Sent {
		result.Outcome, result.Recipients, result.Unlisted = Outcome{}, recipients[:n], len(recipients)-n
		return result
	}), nil
}

// ReplyArgs are the arguments of intercom_reply.
type ReplyArgs struct {
	Message     string                `json:"message"`
	AskID       string                `json:"askId,omitempty"`
	ContextID   string                `json:"contextId,omitempty"`
	Status      intercom.Status       `json:"status,omitempty" enum:"completed,failed" jsonschema:"Ends a task"`
	To          string                `json:"to,omitempty"`
	Which       string                `json:"which,omitempty" enum:"oldest,latest"`
	Team        string                `json:"team,omitempty"`
	Attachments []intercom.Attachment `json:"attachments,omitempty"`
}

// Reply answers a message.
func (d Desk) Reply(_ context.Context, args ReplyArgs) (Sent, error) {
	selector := intercom.Selector{AskID: args.AskID, ContextID: args.ContextID, From: args.To, Which: args.Which, Team: args.Team}
	receipt, err := d.Session.Reply(selector, args.Message, args.Status, args.Attachments...)
	return sent(receipt, ""), err
}

// AskArgs are the arguments of intercom_ask.
type AskArgs struct {
	SendArgs
	TimeoutMS *int64 `json:"timeout_ms,omitempty" min:"1" max:"3600000" jsonschema:"Default 45000"`
}

// Asked is the result of intercom_ask.
type Asked struct {
	OK        bool            `json:"ok"`
	MessageID string          `json:"message_id"`
	Ended     intercom.Ending `json:"ended"`
	Reply     *Reply          `json:"reply,omitempty"`
	Reason    string          `json:"reason,omitempty"`
	Outcome
}

// Failed is true when there is no reply yet.
func (a Asked) Failed() bool { return !a.OK }

// Reply is what a peer wrote back to an ask.
type Reply struct {
	ID        string `json:"id"`
	From      Party  `json:"from"`
	Timestamp int64  `json:"timestamp"`
	ReplyTo   string `json:"replyTo,omitempty"`
	Content   Body   `json:"content"`
}

// Ask sends a question and waits.
func (d Desk) Ask(ctx context.Context, args AskArgs) (Asked, error) {
	timeout, err := askTimeout(args.TimeoutMS)
	if err != nil {
		return Asked{}, err
	}
	answer, err := d.Session.Ask(ctx, args.draft(), timeout)
	if err != nil {
		return Asked{}, err
	}
	const stays = ". The ask stays open and its answer will come as mail; do not repeat it"
	result, m := Asked{MessageID: answer.Question.ID, Ended: answer.Ending}, answer.Message
	switch answer.Ending {
	case intercom.TimedOut:
		result.Reason, result.Outcome = fmt.Sprintf("no answer within %v%s", timeout, stays), outcome(answer.Question)
	case intercom.Offline:
		result.Reason = "the peer is offline" + stays
	case intercom.Bounced:
		result.Reason = "the Agent Intercom broker refused the ask: " + answer.Question.Crossing.Cause
	case intercom.Interrupted:
		result.Reason = "a peer has asked you something: call intercom_pending and answer it" + stays
	case intercom.WroteBack:
		result.Note = "the peer wrote back without ending the ask or task, which stays open"
		fallthrough
	case intercom.Answered:
		result.OK = true
		result.Reply = new(excerpt.Fit(d.Limit-envelope, d.Limit, func(n int) Reply { return Reply{m.ID, party(m.From), m.SentAt, m.ReplyTo, body(m, n)} }))
		if result.Reply.Content.isCut() {
			result.Note = strings.TrimPrefix(result.Note+". "+cutNote, ". ")
		}
	}
	return result, nil
}

func askTimeout(given *int64) (time.Duration, error) {
	const variable = "PI_INTERCOM_ASK_TIMEOUT_MS"
	if given != nil {
		return duration("timeout_ms", *given, 1)
	}
	if value := os.Getenv(variable); value != "" {
		ms, _ := strconv.ParseInt(value, 10, 64) // What is no number is zero, and refused.
		return duration(variable, ms, 1)
	}
	return defaultAskTimeout, nil
}

func duration(name string, ms, least int64) (time.Duration, error) {
	if most := intercom.MaxWait.Milliseconds(); ms < least || ms > most {
		return 0, fmt.Errorf("%s must be from %d to %d (an hour)", name, least, most)
	}
	return time.Duration(ms) * time.Millisecond, nil
}
