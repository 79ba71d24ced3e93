package intercom

import (
	"cmp"
	"strings"
)

// Receipt is a message that is on disk, and its recipient as it was just before.
type Receipt struct {
	Message
	Peer Peer
	// PastHops is the limit on the length of a conversation, if the message is past it and therefore quiet.
	PastHops int
}

// Send stores a message, and returns a receipt for each recipient: one, unless it is for a team.
func (s *Session) Send(draft Draft) ([]Receipt, error) {
	if err := draft.check(); err != nil {
		return nil, err
	}
	message := draft.message()
	return written(s.store, func(t *tx) ([]Receipt, error) {
		recipients, err := s.address(t, strings.TrimSpace(draft.To), &message)
		if err != nil {
			return nil, err
		}
		return s.postToEach(t, message, recipients)
	})
}

// address finds the recipients, and gives the message its team and thread.
func (s *Session) address(t *tx, to string, m *Message) ([]Peer, error) {
	if team, ok := strings.CutPrefix(to, "@"); ok {
		return s.addressTeam(t, team, m)
	}
	var peer Peer
	var err error
	if to != "" || m.Kind != NeedsAdvisor {
		if peer, err = s.recipient(t, to); err != nil {
			return nil, err
		}
	}
	if m.Kind == NeedsAdvisor {
		if peer, err = s.advisor(t, peer, m); err != nil {
			return nil, err
		}
	}
	if peer.key == s.key && m.ExpectsReply {
		return nil, refuse("you cannot ask yourself: nobody would be free to answer")
	}
	if m.Kind == Result {
		tasks, err := s.tasksFrom(t, peer)
		if err != nil {
			return nil, err
		}
		if len(tasks) > 0 {
			return nil, EndByReply.refuse("that would leave the task from %q open", peer.Name)
		}
	}
	if m.Thread == "" {
		m.Team, err = s.teamWith(t, peer, m.Team)
	}
	return []Peer{peer}, err
}

// advisor puts a question in the thread of the task that it is about, and returns who is to be
// asked: named, or if that is nobody, the task's sender.
func (s *Session) advisor(t *tx, named Peer, question *Message) (Peer, error) {
	tasks, err := s.tasksFrom(t, named)
	if err != nil {
		return named, err
	}
	if len(tasks) == 0 && named.key != 0 {
		return named, nil
	}
	if len(tasks) == 0 {
		return named, NameRecipient.refuse("you have no open task whose sender could be asked")
	}
	if senders := partyNames(tasks, senderOf); len(senders) > 1 {
		return named, NameRecipient.refuse("you have open tasks from %s", strings.Join(senders, ", "))
	}
	task := tasks[0]
	if question.Team == "" || question.Team == task.Team {
		question.Thread, question.Team = task.threadID(), task.Team
	}
	return t.peer(task.From.key)
}

// tasksFrom lists, newest first, the open tasks that the session has been shown from a peer, or from anyone.
func (s *Session) tasksFrom(t *tx, sender Peer) ([]Message, error) {
	return t.messagesWith(noBody, "WHERE "+owed+" AND shown AND kind = 'task' AND ?2 IN (0, sender) ORDER BY seq DESC", s.key, sender.key)
}

func (s *Session) postToEach(t *tx, m Message, recipients []Peer) ([]Receipt, error) {
	receipts := make([]Receipt, len(recipients))
	for i, recipient := range recipients {
		var err error
		if receipts[i], err = s.post(t, m, recipient, nil); err != nil {
			return nil, err
		}
	}
	return receipts, nil
}

func (s *Session) postTo(t *tx, m Message, recipient Party) (Receipt, error) {
	peer, err := t.peer(recipient.key)
	if err != nil {
		return Receipt{}, err
	}
	return s.post(t, m, peer, nil)
}

// post stores what the session writes to a peer. finished is the ask or task that m answers or ends, or nil.
func (s *Session) post(t *tx, m Message, recipient Peer, finished *Message) (Receipt, error) {
	// A full inbox must not keep an ask or task from ending. Such mail is bounded by what is open.
	if recipient.Unread >= MaxUnread && finished == nil && m.Status != Cancelled {
		return Receipt{}, refuse("%q has %d unread messages, which is the limit; it must read some first", recipient.Name, MaxUnread)
	}
	self, err := t.peer(s.key)
	if err != nil {
		return Receipt{}, err
	}
	if err := s.checkLink(recipient, m); err != nil {
		return Receipt{}, err
	}
	if !s.store.traits(recipient.Party).Tasks {
		m.Open = m.ExpectsReply // A task would stay open for good, since the recipient has no way to end it.
	}
	recipient.probe() // This must come before the commit, since a waiter exits when it wakes its session.
	if err := t.stamp(&m, self, recipient, finished); err != nil {
		return Receipt{}, err
	}
	m.From, m.To, m.via = self.Party, recipient.Party, cmp.Or(m.via, recipient.via)
	if err := t.insert(&m); err != nil {
		return Receipt{}, err
	}
	if err := t.noteStallInReceipt(m, recipient); err != nil {
		return Receipt{}, err
	}
	if m.Open && s.box.Mark().Read().LatestOwed != 0 { // The sender now waits, and needs no reminder of what it owes.
		t.touched[s.key] = true
	}
	receipt := Receipt{Message: m, Peer: recipient, PastHops: s.store.limitPassed(m)}
	return receipt, t.Exec("UPDATE peers SET active_at = ? WHERE key = ?", t.now, s.key)
}

// insert stores a message, and gives it its time and, unless it came with one, its id.
func (t *tx) insert(m *Message) (err error) {
	m.seq, err = value[int64](t, "SELECT ifnull(max(seq), 0) + 1 FROM messages")
	if err != nil {
		return err
	}
	if m.ID == "" {
		m.ID = newMessageID(m.seq)
	}
	m.SentAt = t.now
	if m.From.Machine == "" { // The sender's limit counts, as it does on one machine. Another machine has applied it already.
		m.Quiet = m.Quiet || t.store.limitPassed(*m) > 0
	}
	t.durable = true
	err = t.Exec(`INSERT INTO messages (seq, id, sent_at, sender, recipient, kind, status, team, reply_to, thread, via, hops, chain,
		expects_reply, quiet, open, options, attachments, text) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		m.seq, m.ID, m.SentAt, m.From.key, m.To.key, m.Kind, m.Status, m.Team, m.ReplyTo, m.Thread, m.via, m.Hops, m.Chain,
		m.ExpectsReply, m.Quiet, m.Open, listText(m.Options), listText(m.Attachments), m.Text)
	if err != nil {
		return err
	}
	if !m.To.Remote() {
		t.touched[m.To.key] = true
		return nil
	}
	t.outgoing[m.To.Transport] = true
	return t.Exec("INSERT INTO deliveries (seq, remote_id, progress, cause, outbox) VALUES (?, '', ?, '', ?)", m.seq, Queued, m.To.Machine)
}
