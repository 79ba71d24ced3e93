package intercom

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// Kind says what a message asks of its recipient.
type Kind string

// The kinds of message.
const (
	Plain        Kind = "message"
	Task         Kind = "task"          // open until a reply with a status
	NeedsAdvisor Kind = "needs_advisor" // always an ask
	Result       Kind = "result"
	Notice       Kind = "notice" // news of the message that it replies to; its Status says what has happened
)

// Status is how a task ended, or what a Notice reports.
type Status string

// The ends of a task. The first two come in a Result, and the third in a Notice.
const (
	Completed Status = "completed"
	Failed    Status = "failed" // In a Notice, the receiver's turn ended with an error and the task is still open.
	Cancelled Status = "cancelled"
)

// What else a Notice reports.
const (
	Blocked Status = "blocked" // the receiver waits for its user
	Gone    Status = "gone"    // the receiver's session has ended
	Idle    Status = "idle"    // the receiver ended its turn without answering
	Refused Status = "refused" // the receiver's machine did not take the message
	// ClaimBroken is about no message: a person has ended claims of its recipient.
	ClaimBroken Status = "claim_broken"
	// These two ask the machine that keeps a team to change the sender's membership.
	joinedTeam Status = "joined"
	leftTeam   Status = "left"
)

// ClosingText marks an answer that its sender did not send, but said at the end of its turn.
const ClosingText Status = "closing_text"

// Progress is how far a message has got.
type Progress string

// The steps of a message. Those from Sent on are for mail that a transport carries.
const (
	Queued      Progress = "queued"
	Notified    Progress = "notified"
	Read        Progress = "read"        // the recipient was shown it, whether or not it marked it
	Withdrawn   Progress = "withdrawn"   // it was cancelled or out of date before the recipient saw it
	Sent        Progress = "sent"        // it has left this machine's store
	Delivered   Progress = "delivered"   // the far side has acknowledged it
	Unconfirmed Progress = "unconfirmed" // it may have arrived, and is not sent again
	Undelivered Progress = "failed"      // it has not arrived, and will not
)

// Delivery is how far a transport has got with a message.
type Delivery struct {
	// RemoteID is the message's id on a broker, or empty before the first try.
	RemoteID string
	Progress Progress
	// Cause says why it got no further.
	Cause string
}

// Attachment is inline text that travels with a message.
type Attachment struct {
	Type     string `json:"type" enum:"file,snippet,context"`
	Name     string `json:"name"`
	Content  string `json:"content"`
	Language string `json:"language,omitempty"`
}

// Message is stored mail. SentAt is in Unix milliseconds.
type Message struct {
	// ID is the same on every machine that has the message.
	ID       string
	SentAt   int64
	From, To Party
	Kind     Kind
	Status   Status
	Team     string
	// ReplyTo is the message that this one answers, and Thread the first of their thread. Both may be empty.
	ReplyTo, Thread string
	// Hops and Chain say how long the conversation has gone on with no person typing. See depth.
	Hops, Chain  int
	ExpectsReply bool
	// Open is true of an ask until it is answered, and of a task until it has ended.
	Open bool
	// Quiet mail wakes nobody.
	Quiet       bool
	Shown, Read bool
	Text        string
	Options     []string
	Attachments []Attachment
	Delivery    Delivery

	seq int64
	// via is the @team or former id that the message was addressed to.
	via string
}

// inReplyTo returns m as a reply to original, in its thread and team.
func (m Message) inReplyTo(original Message) Message {
	m.ReplyTo, m.Thread, m.Team = original.ID, original.threadID(), original.Team
	return m
}

// threadID is the id of the first message in the thread.
func (m Message) threadID() string { return cmp.Or(m.Thread, m.ID) }

// finishes reports whether m, a reply to original, answers that ask or ends that task.
func (m Message) finishes(original Message) bool {
	if original.Kind == Task {
		return m.Kind == Result
	}
	return original.ExpectsReply && m.Kind != Notice
}

// sentToTeam reports whether the message is one member's copy of mail to a team.
func (m Message) sentToTeam() bool { return strings.HasPrefix(m.via, "@") }

// noun is what the message is called in a sentence.
func (m Message) noun() string {
	if m.ExpectsReply && m.Kind != Task {
		return "ask"
	}
	return string(m.Kind)
}

// How much of each message a query loads.
const (
	wholeBody = `options, attachments, text`
	noBody    = `'', '', ''`
	bodyStart = `options, iif(attachments = '', '',
		(SELECT json_group_array(json_set(value, '$.content', substr(value ->> 'content', 1, 2000))) FROM json_each(attachments))),
		substr(text, 1, 2000)`
)

// These conditions select open messages: those that the peer ?1 has received, those that it has sent, and all.
// They name the index, since SQLite would otherwise go through all the mail that the peer ever had.
const (
	owed    = `seq IN (SELECT seq FROM messages INDEXED BY messages_owed WHERE open AND recipient = ?1)`
	awaited = `seq IN (SELECT seq FROM messages INDEXED BY messages_awaited WHERE open AND sender = ?1)`
	anyOpen = `seq IN (SELECT seq FROM messages INDEXED BY messages_awaited WHERE open)`
)

// messages selects by the rest of a query on the table m.
func (t *tx) messages(rest string, args ...any) ([]Message, error) {
	return t.messagesWith(wholeBody, rest, args...)
}

func (t *tx) messagesWith(body, rest string, args ...any) ([]Message, error) {
	found, err := rows(t, func(m *Message) []any {
		return slices.Concat(m.From.fields(), m.To.fields(), fields(&m.seq, &m.ID, &m.SentAt, &m.Kind, &m.Status, &m.Team,
			&m.ReplyTo, &m.Thread, &m.via, &m.Hops, &m.Chain, &m.ExpectsReply, &m.Open, &m.Quiet, &m.Shown, &m.Read,
			&m.Delivery.RemoteID, &m.Delivery.Progress, &m.Delivery.Cause, jsonColumn{&m.Options}, jsonColumn{&m.Attachments}, &m.Text))
	}, `SELECT f.key, f.id, f.name, f.role, f.host, f.transport, f.machine, r.key, r.id, r.name, r.role, r.host, r.transport, r.machine,
		seq, m.id, sent_at, kind, status, team, reply_to, thread, via, hops, m.chain, expects_reply, open, quiet, shown, read_at != 0,
		ifnull(d.remote_id, ''), ifnull(progress, ''), ifnull(cause, ''), `+body+`
		FROM messages m CROSS JOIN peers f ON f.key = sender CROSS JOIN peers r ON r.key = recipient LEFT JOIN deliveries d USING (seq) `+rest, args...)
	for i := range found {
		m := &found[i]
		m.ID = storedID(m.ID, m.SentAt, m.seq)
	}
	return found, err
}

// Tracked is a message and how far it has got.
type Tracked struct {
	Message
	Progress Progress
}

func (t *tx) track(m Message) Tracked {
	switch {
	case m.Shown:
		return Tracked{m, Read}
	case m.Delivery.Progress != "":
		return Tracked{m, m.Delivery.Progress}
	case m.Read:
		return Tracked{m, Withdrawn}
	}
	recipient, err := t.peer(m.To.key)
	if err == nil && !m.Quiet && m.seq <= recipient.box.Notice().Read().Covered {
		return Tracked{m, Notified}
	}
	return Tracked{m, Queued}
}

// jsonColumn reads a column that holds JSON, or nothing for the zero value.
type jsonColumn struct{ into any }

func (c jsonColumn) Scan(column any) error {
	if text, _ := column.(string); text != "" {
		return json.Unmarshal([]byte(text), c.into)
	}
	return nil
}

func jsonText(value any) string {
	text, _ := json.Marshal(value) // We store only strings, numbers and booleans, which always marshal.
	return string(text)
}

func listText[T any](items []T) string {
	if len(items) == 0 {
		return ""
	}
	return jsonText(items)
}
