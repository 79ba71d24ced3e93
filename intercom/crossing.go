package intercom

import (
	"cmp"
	"database/sql"
	"errors"
	"slices"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// The steps of mail to a foreign peer, after Queued. A broker does not tell when it is read.
const (
	Sent        Progress = "sent"        // to the broker
	Delivered   Progress = "delivered"   // the recipient has acknowledged it
	Unconfirmed Progress = "unconfirmed" // it may have arrived, and is not sent again
	Undelivered Progress = "failed"      // it has not arrived, and will not
)

// MaxForeignUnread is how full a session's inbox may be for foreign mail. The rest is kept for our own peers.
const MaxForeignUnread = MaxUnread / 2

// ErrConflict means that a foreign peer has used the id of an earlier message for another.
var ErrConflict = errors.New("that id belongs to a different message")

// Crossing is how far a message has got with the broker.
type Crossing struct {
	// BrokerID is the message's id there, or empty before the first try.
	BrokerID string
	Progress Progress
	// Cause says why it got no further.
	Cause string
}

// Addressee is a foreign peer for whom the session has mail.
type Addressee struct {
	BrokerID string
	// Distant means that it is in another scope, so that the roster does not say whether it is there.
	Distant bool
	Box     presence.Box

	oldest int64
}

// Parcel is mail on its way to a foreign peer.
type Parcel struct {
	Message
	// Answers is the broker's id of the ask that it replies to, if it does.
	Answers string
}

// checkReach refuses a foreign peer to a session that has no carrier.
func (s *Session) checkReach(peer Peer) error {
	if peer.Host == host.Broker && s.carrier == nil {
		return refuse("%q is on the Agent Intercom broker, which shell commands, jobs and sessions with AGENT_INTERCOM_BRIDGE=off "+
			"are not connected to; only an agent session with the bridge on can write to it", peer.Name)
	}
	return nil
}

// export fits a message to a foreign recipient, or refuses it.
func (s *Session) export(recipient Peer, m *Message) error {
	if err := s.checkReach(recipient); err != nil {
		return err
	}
	if err := s.carrier.Check(*m); err != nil {
		return refuse("%q is on the Agent Intercom broker, where %v; put it in a file and send the path", recipient.Name, err)
	}
	m.Open = m.ExpectsReply // A task would stay open for good: they have no way to end one.
	s.carrier.Wake()        // It reads the outbox once this transaction has let go of the store.
	return nil
}

// Outbox lists those whose mail has yet to cross, from the one that has waited longest.
func (g *Gateway) Outbox() ([]Addressee, error) {
	s := g.session
	found, err := read(s.store, func(t *tx) ([]Addressee, error) {
		return rows(t, func(a *Addressee) []any { return fields(&a.BrokerID, &a.Distant, &a.Box, &a.oldest) },
			`SELECT broker_id, scope != ?2, box,
				(SELECT min(seq) FROM messages INDEXED BY messages_unread WHERE recipient = key AND read_at = 0 AND sender = ?1) AS oldest
			FROM peers WHERE broker_id != '' AND unread > 0 AND oldest IS NOT NULL ORDER BY oldest`, s.key, s.scope)
	})
	for i := range found {
		found[i].Box = s.store.root.Box(string(found[i].Box))
	}
	return found, err
}

// Next is the oldest mail for one of the Outbox.
func (g *Gateway) Next(to Addressee) (Parcel, error) {
	return read(g.session.store, func(t *tx) (parcel Parcel, err error) {
		if parcel.Message, err = first(t.messages("WHERE seq = ?", to.oldest)); err != nil {
			return parcel, err
		}
		question, _, _ := position(parcel.ReplyTo) // Zero if it is no reply.
		err = t.Scan(fields(&parcel.Answers), "SELECT ifnull(max(broker_id), '') FROM crossings JOIN messages USING (seq) WHERE seq = ? AND expects_reply", question)
		return parcel, err
	})
}

// Record stores a parcel's Crossing. From Delivered on, the parcel leaves the outbox.
func (g *Gateway) Record(parcel Parcel) error {
	return g.session.store.write(func(t *tx) error {
		m := parcel.Message
		if err := t.saveCrossing(m); err != nil || m.Crossing.Progress == Queued || m.Crossing.Progress == Sent {
			return err
		}
		t.durable = true
		// Their answer is one hop deeper, so that the hop limit also ends a conversation with them.
		return cmp.Or(
			t.Exec("UPDATE peers SET depth = ?, depth_at = ? WHERE key = ?", m.Hops, t.now, m.To.key),
			t.Exec("UPDATE messages SET read_at = ?, quiet = 1, open = open AND ? WHERE seq = ?", t.now, m.Crossing.Progress != Undelivered, m.seq))
	})
}

// Receive stores foreign mail, unless it has it already, and returns when it is on disk. Of the draft it takes the text,
// attachments, team and ExpectsReply. The two ids are the broker's; answers is that of an ask of ours, or empty.
func (g *Gateway) Receive(from Foreigner, id, answers string, draft Draft) error {
	s, m := g.session, draft.message()
	return s.store.write(func(t *tx) error {
		t.durable = true                    // Also for a repeat: the first may have been cut short before its flush.
		sender, _ := t.foreignPeer(from.ID) // A stranger has sent nothing before.
		earlier, err := t.crossed(id, sender.key, s.key)
		switch {
		case err == nil && (earlier.Text != m.Text || !slices.Equal(earlier.Attachments, m.Attachments)):
			return ErrConflict
		case !errors.Is(err, sql.ErrNoRows):
			return err
		}
		self, err := t.peer(s.key)
		if err != nil || self.Unread >= MaxForeignUnread {
			return cmp.Or(err, refuse("there are %d unread messages, so mail from the broker is not taken until some are read", self.Unread))
		}
		if sender, err = g.meet(t, from, otherScope); err != nil {
			return err
		}
		if question, err := t.crossed(answers, s.key, sender.key); err == nil {
			m.ReplyTo, m.Thread, m.Team = question.ID, cmp.Or(question.Thread, question.ID), cmp.Or(m.Team, question.Team)
			if err := t.settle(question); err != nil {
				return err
			}
		}
		receipts, err := (&Session{store: s.store, key: sender.key}).post(t, m, self)
		if err != nil {
			return err
		}
		receipts[0].Crossing.BrokerID = id
		return t.saveCrossing(receipts[0].Message)
	})
}

// crossed finds mail between two peers by its id at the broker.
func (t *tx) crossed(brokerID string, sender, recipient int64) (Message, error) {
	return first(t.messages("WHERE seq IN (SELECT seq FROM crossings WHERE broker_id = ?) AND +sender = ? AND +recipient = ?", brokerID, sender, recipient))
}

func (t *tx) saveCrossing(m Message) error {
	return t.Exec("INSERT OR REPLACE INTO crossings VALUES (?, ?, ?, ?)", m.seq, m.Crossing.BrokerID, m.Crossing.Progress, m.Crossing.Cause)
}

// loadCrossing fills in the Crossing of mail that has been tried on a broker.
func (t *tx) loadCrossing(m *Message) error {
	c := &m.Crossing
	if err := t.Scan(fields(&c.BrokerID, &c.Progress, &c.Cause), "SELECT broker_id, progress, cause FROM crossings WHERE seq = ?", m.seq); !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	return nil
}
