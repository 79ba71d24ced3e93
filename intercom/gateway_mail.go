package intercom

import (
	"cmp"
	"database/sql"
	"errors"
	"slices"

	"agent-intercom/intercom/presence"
)

// MaxRemoteUnread is how full an inbox may be for mail from remote peers. The rest is kept for local ones.
const MaxRemoteUnread = MaxUnread / 2

// ErrConflict means that a remote peer has used the id of an earlier message for another.
var ErrConflict = errors.New("that id belongs to a different message")

// Queue is the session's mail that waits for one peer of a broker.
type Queue struct {
	// To is the peer's id on the broker.
	To string
	// OtherScope means that the roster does not say whether the peer is there.
	OtherScope bool
	Box        presence.Box

	oldest int64
}

// Outgoing is a message on its way to a broker.
type Outgoing struct {
	Message
	// Answers is the broker's id of the ask that it replies to, if it does.
	Answers string
}

// Outbox lists the queues that have mail, from the one that has waited longest.
func (g *Gateway) Outbox() ([]Queue, error) {
	s := g.session
	found, err := read(s.store, func(t *tx) ([]Queue, error) {
		return rows(t, func(q *Queue) []any { return fields(&q.To, &q.OtherScope, &q.Box, &q.oldest) },
			`SELECT remote_id, scope != ?2, box,
				(SELECT min(seq) FROM messages INDEXED BY messages_unread WHERE recipient = key AND read_at = 0 AND sender = ?1) AS oldest
			FROM peers WHERE machine = '' AND remote_id != '' AND transport = ?3 AND unread > 0 AND oldest IS NOT NULL ORDER BY oldest`,
			s.key, s.scope, g.transport)
	})
	for i := range found {
		found[i].Box = s.store.root.Box(string(found[i].Box))
	}
	return found, err
}

// Next is the oldest message in a queue.
func (g *Gateway) Next(queue Queue) (Outgoing, error) {
	return read(g.session.store, func(t *tx) (Outgoing, error) {
		m, err := first(t.messages("WHERE seq = ?", queue.oldest))
		if err != nil {
			return Outgoing{}, err
		}
		answers, err := value[string](t, `SELECT ifnull(max(remote_id), '') FROM deliveries JOIN messages USING (seq)
			WHERE seq = ? AND expects_reply AND sender = ?`, parseID(m.ReplyTo), m.To.key)
		return Outgoing{m, answers}, err
	})
}

// Record stores a message's Delivery. From Delivered on, the message leaves the outbox.
func (g *Gateway) Record(out Outgoing) error {
	return g.session.store.write(func(t *tx) error {
		m := out.Message
		if err := t.saveDelivery(m); err != nil || m.Delivery.Progress.pending() {
			return err
		}
		t.durable = true
		// A broker carries no hop count. We keep one for its peer, so that the limit also ends a conversation with it.
		return t.setDepth(m.To.key, depth{m.Hops, m.Chain})
	})
}

// pending reports whether a transport still has work to do on a message.
func (p Progress) pending() bool { return p == Queued || p == Sent }

// saveDelivery stores the Delivery of mail to a remote peer, and takes it out of the outbox once that is final.
func (t *tx) saveDelivery(m Message) error {
	d := m.Delivery
	err := t.Exec(`INSERT INTO deliveries (seq, remote_id, progress, cause) VALUES (?1, ?2, ?3, ?4)
		ON CONFLICT DO UPDATE SET remote_id = ?2, progress = ?3, cause = ?4, outbox = iif(?5, outbox, '')`,
		m.seq, d.RemoteID, d.Progress, d.Cause, d.Progress.pending())
	if err != nil || d.Progress.pending() {
		return err
	}
	return t.Exec("UPDATE messages SET read_at = iif(read_at, read_at, ?), quiet = 1, open = open AND ? WHERE seq = ?", t.now, d.Progress != Undelivered, m.seq)
}

// Receive stores mail from a broker, unless it has it already, and returns when it is on disk. Of the draft it takes the text,
// attachments, team and ExpectsReply. The two ids are the broker's; answers is that of an ask of ours, or empty.
func (g *Gateway) Receive(from BrokerPeer, id, answers string, draft Draft) error {
	s, m := g.session, draft.message()
	return s.store.write(func(t *tx) error {
		t.durable = true                    // Also for a repeat, since the first may have been cut short before its flush.
		sender, _ := g.findPeer(t, from.ID) // One that is not found has sent nothing before.
		earlier, err := t.byRemoteID(id, sender.key, s.key)
		if err == nil && (earlier.Text != m.Text || !slices.Equal(earlier.Attachments, m.Attachments)) {
			return ErrConflict
		}
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		self, err := t.peer(s.key)
		if err != nil {
			return err
		}
		if self.Unread >= MaxRemoteUnread {
			return refuse("there are %d unread messages, so mail from the broker is not taken until some are read", self.Unread)
		}
		if sender, err = g.savePeer(t, from, otherScope); err != nil {
			return err
		}
		var finished *Message
		if question, err := t.byRemoteID(answers, s.key, sender.key); err == nil {
			m.ReplyTo, m.Thread, m.Team = question.ID, question.threadID(), cmp.Or(m.Team, question.Team)
			if question.Open {
				finished = &question
			}
			if err := t.closeAnswered(question); err != nil {
				return err
			}
		}
		m.From, m.To = sender.Party, self.Party
		if err := t.stamp(&m, sender, self, finished); err != nil {
			return err
		}
		if err := t.insert(&m); err != nil {
			return err
		}
		return t.Exec("INSERT INTO deliveries (seq, remote_id, progress, cause) VALUES (?, ?, '', '')", m.seq, id)
	})
}

// closeAnswered closes an ask or task that a remote peer has answered, and so must have read.
func (t *tx) closeAnswered(m Message) error {
	if err := t.close(m); err != nil {
		return err
	}
	return t.show(true, m)
}

// byRemoteID finds mail between two peers by its id on the broker.
func (t *tx) byRemoteID(id string, sender, recipient int64) (Message, error) {
	return first(t.messages(`WHERE seq IN (SELECT seq FROM deliveries WHERE remote_id != '' AND remote_id = ?)
		AND +sender = ? AND +recipient = ?`, id, sender, recipient))
}
