package intercom

import (
	"cmp"
	"strings"
	"time"

	"agent-intercom/internal/host"
)

// A conversation that has been silent this long starts again at its first hop.
const quietSpell = 10 * time.Minute

// Receipt is a message that is on disk, and its recipient as it was just before.
type Receipt struct {
	Message
	Peer Peer
	// PastHops is the hop limit, if the message is past it and therefore quiet.
	PastHops int
}

// Send stores a message, and returns a receipt for each recipient: one, unless it is for a team.
func (s *Session) Send(draft Draft) (receipts []Receipt, err error) {
	if err := draft.check(); err != nil {
		return nil, err
	}
	message := draft.message()
	err = s.store.write(func(t *tx) error {
		recipients, err := s.address(t, strings.TrimSpace(draft.To), &message)
		if err == nil {
			receipts, err = s.post(t, message, recipients...)
		}
		return err
	})
	return receipts, err
}

func (d Draft) message() Message {
	ask := d.ExpectsReply || d.Kind == NeedsAdvisor
	return Message{Kind: cmp.Or(d.Kind, Plain), Status: d.Status, Team: d.Team, Text: d.Text, Options: d.Options,
		Attachments: d.Attachments, ExpectsReply: ask, Open: ask || d.Kind == Task, Quiet: d.Quiet}
}

// address finds the recipients, and gives the message its team and thread.
func (s *Session) address(t *tx, to string, m *Message) ([]Peer, error) {
	if team, ok := strings.CutPrefix(to, "@"); ok {
		return s.addressTeam(t, team, m)
	}
	var peer Peer
	var err error
	if to != "" || m.Kind != NeedsAdvisor {
		if peer, err = t.resolve(s.scope, to); err != nil {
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
		if owed, err := s.tasksFrom(t, peer); err != nil || len(owed) > 0 {
			return nil, cmp.Or(err, refuse("that would leave the task from %q open; end it with a reply that has a status", peer.Name))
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
	switch senders := senders(tasks); {
	case err != nil || len(tasks) == 0 && named.key != 0:
		return named, err
	case len(tasks) == 0:
		return named, refuse("you have no open task whose sender could be asked; say who with `to`")
	case len(senders) > 1:
		return named, refuse("you have open tasks from %s; say who is to be asked with `to`", strings.Join(senders, ", "))
	}
	if task := tasks[0]; question.Team == "" || question.Team == task.Team {
		question.Thread, question.Team = cmp.Or(task.Thread, task.ID), task.Team
	}
	return t.peer(tasks[0].From.key)
}

// tasksFrom lists, newest first, the open tasks that the session has been shown from a peer, or from anyone.
func (s *Session) tasksFrom(t *tx, sender Peer) ([]Message, error) {
	return t.headings("WHERE open AND recipient = ?1 AND shown AND kind = 'task' AND ?2 IN (0, sender) ORDER BY +seq DESC", s.key, sender.key)
}

// post stores a copy of m for each recipient.
func (s *Session) post(t *tx, m Message, recipients ...Peer) ([]Receipt, error) {
	self, err := t.peer(s.key)
	if err != nil {
		return nil, err
	}
	m.SentAt, m.From, m.Hops = t.now, self.party(), self.recentDepth(t.now)+1
	receipt := Receipt{Message: m}
	if m.Hops > s.store.maxHops {
		receipt.Quiet, receipt.PastHops = true, s.store.maxHops
	}
	var receipts []Receipt
	for _, receipt.Peer = range recipients {
		if receipt.Peer.Unread >= MaxUnread {
			return nil, refuse("%q has %d unread messages, which is the limit; it must read some first", receipt.Peer.Name, MaxUnread)
		}
		receipt.Peer.probe() // Now, since a waiter ends in the act of waking.
		receipt.To, receipt.via, receipt.Open = receipt.Peer.party(), cmp.Or(m.via, receipt.Peer.via), m.Open
		if receipt.Peer.Host == host.Broker {
			if err := s.export(receipt.Peer, &receipt.Message); err != nil {
				return nil, err
			}
		}
		if err := t.insert(&receipt.Message); err != nil {
			return nil, err
		}
		receipts = append(receipts, receipt)
	}
	return receipts, t.Exec("UPDATE peers SET active_at = ? WHERE key = ?", t.now, s.key)
}

func (t *tx) insert(m *Message) error {
	err := cmp.Or(t.Exec(`INSERT INTO messages (sent_at, sender, recipient, kind, status, team, reply_to, thread, via, hops,
		expects_reply, quiet, open, options, attachments, text) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		m.SentAt, m.From.key, m.To.key, m.Kind, m.Status, m.Team, m.ReplyTo, m.Thread, m.via, m.Hops,
		m.ExpectsReply, m.Quiet, m.Open, listText(m.Options), listText(m.Attachments), m.Text),
		t.Scan([]any{&m.seq}, "SELECT last_insert_rowid()"))
	m.ID = messageID(m.SentAt, m.seq)
	t.touched[m.To.key], t.durable = true, true
	return err
}

func (p *Peer) party() Party { return Party{ID: p.ID, Name: p.Name, Host: p.Host, key: p.key} }

// recentDepth is the most hops of the mail that the peer has read since a person typed there or it fell quiet.
func (p *Peer) recentDepth(now int64) int {
	idle := (time.Duration(now-p.depthAt) * time.Millisecond).Abs()
	if p.depth == 0 || p.Host == host.Shell || idle >= quietSpell || p.typedAt(now) > p.depthAt {
		return 0
	}
	return int(p.depth)
}

// typedAt is when a person last typed in the peer's session, or zero. A time to come is that of a clock since set back.
func (p *Peer) typedAt(now int64) int64 {
	if p.seat != "" {
		if at := p.seat.Turn().Read().TypedAt; at <= now {
			return at
		}
	}
	return 0
}
