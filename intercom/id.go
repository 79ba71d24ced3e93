package intercom

import (
	"database/sql"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A result also gives a message's id with one of these in front. Every form means the same message.
const (
	AskPrefix     = "ask-"
	ContextPrefix = "ctx-"
	// CopiesPrefix marks the id of a task that was sent to a team. To Cancel it means every member's copy, and elsewhere the first.
	CopiesPrefix = "all-"
)

// newMessageID is eight random characters, which keep the ids of different machines apart, and then the
// message's position in the store, by which it is found without an index.
func newMessageID(seq int64) string {
	const least = 36 * 36 * 36 * 36 * 36 * 36 * 36
	return messageID(least+rand.Int64N(35*least), seq)
}

func messageID(tag, seq int64) string {
	return strconv.FormatInt(tag, 36) + "-" + strconv.FormatInt(seq, 36)
}

// storedID is the id of a message in the store. Mail from version 1 of the schema has none of its own.
func storedID(id string, sentAt, seq int64) string {
	if id == "" {
		return messageID(sentAt, seq)
	}
	return id
}

// BareID is a message's id, given in any of its forms.
func BareID(id string) string {
	bare, _ := cutPrefixes(id)
	return bare
}

func cutPrefixes(id string) (bare string, allCopies bool) {
	id = strings.TrimPrefix(strings.TrimSpace(id), AskPrefix)
	return strings.CutPrefix(strings.TrimPrefix(id, ContextPrefix), CopiesPrefix)
}

// parseID returns the position that a bare id names in the store that made it, or zero if it is no id.
func parseID(id string) int64 {
	head, tail, _ := strings.Cut(id, "-")
	tag, tagErr := strconv.ParseInt(head, 36, 64)
	seq, seqErr := strconv.ParseInt(tail, 36, 64)
	if tagErr != nil || seqErr != nil || seq < 1 || messageID(tag, seq) != id || BareID(id) != id {
		return 0
	}
	return seq
}

// position is where in this store the message with this id is, or would be if it had not been pruned.
func (t *tx) position(id string) (int64, error) {
	id = BareID(id)
	seq, err := value[int64](t, "SELECT seq FROM arrivals WHERE id = ?", id)
	if errors.Is(err, sql.ErrNoRows) {
		seq, err = parseID(id), nil
	}
	if err == nil && seq == 0 {
		return 0, unknownMessage(id)
	}
	return seq, err
}

// cursor is position for an id that a page starts from. Its message may have been pruned, but a word that only looks
// like an id is refused, since it would skip mail in silence.
func (t *tx) cursor(id string) (int64, error) {
	seq, err := t.position(id)
	if err != nil {
		return 0, err
	}
	next, err := first(t.messagesWith(noBody, "WHERE seq >= ? ORDER BY seq LIMIT 1", seq))
	if errors.Is(err, sql.ErrNoRows) || err == nil && next.seq == seq && next.ID != BareID(id) {
		return 0, unknownMessage(id)
	}
	return seq, err
}

// find returns the message with this id, if it meets a condition on the table m in which ?1 is arg.
func (t *tx) find(id, condition string, arg any) (Message, error) {
	seq, err := t.position(id)
	if err != nil {
		return Message{}, err
	}
	m, err := first(t.messages("WHERE "+condition+" AND seq = ?2", arg, seq))
	if errors.Is(err, sql.ErrNoRows) || err == nil && m.ID != BareID(id) {
		return Message{}, unknownMessage(id)
	}
	return m, err
}

// The conditions for find.
const (
	ofPeer    = `?1 IN (sender, recipient)`
	inScope   = `EXISTS (SELECT 1 FROM peers WHERE key IN (m.sender, m.recipient) AND scope = ?1)`
	ofMachine = `EXISTS (SELECT 1 FROM peers WHERE key IN (m.sender, m.recipient) AND machine = ?1)`
)

func unknownMessage(id string) error {
	return FindMessage.refuse("there is no message %.60q that you can see", id)
}

// IsUnknownMessage reports whether err means that an id names no message.
func IsUnknownMessage(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Remedy == FindMessage
}
