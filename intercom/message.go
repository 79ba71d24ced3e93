package intercom

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"agent-intercom/internal/host"
)

// Kind says what a message asks of its recipient.
type Kind string

// The kinds of message.
const (
	Plain        Kind = "message"
	Task         Kind = "task"          // open until a reply with a status
	NeedsAdvisor Kind = "needs_advisor" // always an ask
	Result       Kind = "result"
)

// Status is how a task ended.
type Status string

// The ends of a task.
const (
	Completed Status = "completed"
	Failed    Status = "failed"
)

// Attachment is inline text that travels with a message.
type Attachment struct {
	Type     string `json:"type" enum:"file,snippet,context"`
	Name     string `json:"name"`
	Content  string `json:"content"`
	Language string `json:"language,omitempty"`
}

// Party is one end of a message.
type Party struct {
	ID, Name string
	Host     host.Kind
	key      int64
}

// Message is stored mail. SentAt is in Unix milliseconds.
type Message struct {
	ID       string
	SentAt   int64
	From, To Party
	Kind     Kind
	Status   Status
	Team     string
	// ReplyTo is the message that this one answers, and Thread the first of their thread. Both may be empty.
	ReplyTo, Thread string
	Hops            int
	ExpectsReply    bool
	// Open is true of an ask until it is answered, and of a task until it has a result.
	Open bool
	// Quiet mail wakes nobody.
	Quiet       bool
	Shown, Read bool
	Text        string
	Options     []string
	Attachments []Attachment
	// Crossing is set in mail to a foreign peer, from the first try on.
	Crossing Crossing

	seq int64
	via string // only on its way in
}

// messageID holds the position, so that it needs no index, and the time, so that no other store repeats it.
func messageID(sentAt, seq int64) string {
	return strconv.FormatInt(sentAt, 36) + "-" + strconv.FormatInt(seq, 36)
}

// position is the place of the message with this id, which may be given as an askId or contextId.
func position(id string) (seq int64, bare string, err error) {
	bare = strings.TrimPrefix(strings.TrimPrefix(id, "ask-"), "ctx-")
	_, digits, _ := strings.Cut(bare, "-")
	if seq, err = strconv.ParseInt(digits, 36, 64); err != nil {
		return 0, "", unknownMessage(id)
	}
	return seq, bare, nil
}

func unknownMessage(id string) error {
	return refuse("you have no message %.60q; take an id from your pending mail or history", id)
}

// messages selects by the rest of a query on the table m.
func (t *tx) messages(rest string, args ...any) ([]Message, error) {
	return t.messagesAs("options, attachments, text", rest, args...)
}

// headings is messages with only the start of each text, for lists that may be long.
func (t *tx) headings(rest string, args ...any) ([]Message, error) {
	return t.messagesAs(`options, iif(attachments = '', '',
		(SELECT json_group_array(json_set(value, '$.content', substr(value ->> 'content', 1, 2000))) FROM json_each(attachments))),
		substr(text, 1, 2000)`, rest, args...)
}

func (t *tx) messagesAs(body, rest string, args ...any) ([]Message, error) {
	found, err := rows(t, func(m *Message) []any {
		return []any{&m.seq, &m.SentAt, &m.From.key, &m.From.ID, &m.From.Name, &m.From.Host, &m.To.key, &m.To.ID, &m.To.Name, &m.To.Host,
			&m.Kind, &m.Status, &m.Team, &m.ReplyTo, &m.Thread, &m.Hops, &m.ExpectsReply, &m.Open, &m.Quiet, &m.Shown, &m.Read,
			list[string]{&m.Options}, list[Attachment]{&m.Attachments}, &m.Text}
	}, `SELECT seq, sent_at, f.key, f.id, f.name, f.host, r.key, r.id, r.name, r.host,
		kind, status, team, reply_to, thread, hops, expects_reply, open, quiet, shown, read_at != 0, `+body+`
		FROM messages m CROSS JOIN peers f ON f.key = sender CROSS JOIN peers r ON r.key = recipient `+rest, args...)
	for i := range found {
		m := &found[i]
		m.ID = messageID(m.SentAt, m.seq)
		if m.To.Host == host.Broker || m.Read && !m.Shown { // The second is for a foreign peer that has since become ours.
			err = cmp.Or(err, t.loadCrossing(m))
		}
	}
	return found, err
}

// message finds mail that the peer sent or received.
func (t *tx) message(peer int64, id string) (Message, error) {
	seq, bare, err := position(id)
	if err != nil {
		return Message{}, err
	}
	found, err := first(t.messages("WHERE seq = ?1 AND ?2 IN (sender, recipient)", seq, peer))
	if errors.Is(err, sql.ErrNoRows) || err == nil && found.ID != bare {
		return Message{}, unknownMessage(id)
	}
	return found, err
}

// list is a column that holds a JSON array, or nothing for an empty one.
type list[T any] struct{ items *[]T }

func (l list[T]) Scan(column any) error {
	if text, _ := column.(string); text != "" {
		return json.Unmarshal([]byte(text), l.items)
	}
	return nil
}

func listText[T any](items []T) string {
	if len(items) == 0 {
		return ""
	}
	text, _ := json.Marshal(items) // Strings always marshal.
	return string(text)
}
