package intercom

import (
	"slices"
	"strings"
)

// cancel takes back an open ask or task, and tells its receiver. A person at a shell address may cancel
// anyone's in the scope, and then the sender is told too.
func (s *Session) cancel(selector Selector, draft Draft) (Receipt, error) {
	if strings.TrimSpace(draft.Text) == "" {
		draft.Text = "Cancelled. No more work on it and no reply are wanted."
	}
	draft.Status = ""
	if err := draft.check(); err != nil {
		return Receipt{}, err
	}
	notice := draft.message()
	notice.Kind, notice.Status = Notice, Cancelled
	return written(s.store, func(t *tx) (Receipt, error) {
		original, err := s.pickToCancel(t, selector)
		if err != nil {
			return Receipt{}, err
		}
		if err := t.withdraw(original); err != nil {
			return Receipt{}, err
		}
		notice := notice.inReplyTo(original)
		if original.From.key != s.key {
			if _, err := s.postTo(t, notice, original.From); err != nil {
				return Receipt{}, err
			}
		}
		// A receiver that never saw it has nothing to stop. Only its own machine knows that of a remote one.
		notice.Quiet = !original.Shown && !original.To.Remote() || original.To.key == s.key
		return s.postTo(t, notice, original.To)
	})
}

func (s *Session) postTo(t *tx, m Message, recipient Party) (Receipt, error) {
	peer, err := t.peer(recipient.key)
	if err != nil {
		return Receipt{}, err
	}
	return s.post(t, m, peer, nil)
}

func (s *Session) pickToCancel(t *tx, selector Selector) (Message, error) {
	to, err := s.otherParty(t, selector)
	if err != nil {
		return Message{}, err
	}
	if selector.ID == "" {
		return s.pickAwaited(t, selector, to)
	}
	find := func(id string) (Message, error) {
		if s.role == Shell {
			return t.find(id, inScope, s.scope)
		}
		return t.find(id, ofPeer, s.key)
	}
	m, err := find(selector.ID)
	if err == nil && m.Kind == Notice && m.ReplyTo != "" { // A notice stands for the task that it is about.
		m, err = find(m.ReplyTo)
	}
	switch {
	case err != nil:
		return Message{}, err
	case !m.Open:
		return Message{}, refuse("%s is no open task or ask; it may just have ended", m.ID)
	case m.From.Role == Job && m.From.key != s.key: // It would take the notice for its answer.
		return Message{}, refuse("%s is a job's question; answer it, or cancel the job", m.ID)
	case m.From.key != s.key && s.role != Shell:
		return Message{}, refuse("only its sender, %q, can cancel %s; to give a task up, end it as failed", m.From.Name, m.ID)
	}
	return m, selector.agrees(m, to, "for", m.To)
}

// pickAwaited chooses among the open tasks that the session has sent or, if there is none, its asks.
func (s *Session) pickAwaited(t *tx, selector Selector, to Peer) (Message, error) {
	open, err := t.messagesWith(noBody, "WHERE "+awaited+" AND ?2 IN (0, recipient) ORDER BY seq", s.key, to.key)
	if err != nil {
		return Message{}, err
	}
	open = slices.DeleteFunc(open, func(m Message) bool { return selector.Team != "" && !sameTeam(selector.Team, m.Team) })
	if len(open) == 0 {
		return Message{}, refuse("no open task or ask that you sent matches")
	}
	if slices.ContainsFunc(open, func(m Message) bool { return m.Kind == Task }) {
		open = slices.DeleteFunc(open, func(m Message) bool { return m.Kind != Task })
	}
	return choose(open, selector.Which, "for", recipientOf)
}

// Withdraw closes every ask and task that this peer has sent, without waking their receivers.
func (s *Session) Withdraw() error {
	return s.store.write(func(t *tx) error {
		open, err := t.messagesWith(noBody, "WHERE "+awaited, s.key)
		if err != nil {
			return err
		}
		for _, m := range open {
			if err := t.withdraw(m); err != nil {
				return err
			}
			if m.To.Machine == "" {
				continue
			}
			// The other machine closes its copy when this arrives.
			notice := Message{From: m.From, To: m.To, Kind: Notice, Status: Cancelled, Text: "Withdrawn.", Quiet: true}
			if err := t.insertNotice(notice, m); err != nil {
				return err
			}
		}
		return nil
	})
}

// withdraw closes an ask or task, and takes it out of a local receiver's unread mail.
func (t *tx) withdraw(m Message) error {
	if err := t.close(m); err != nil || m.To.Remote() {
		return err
	}
	return t.Exec("UPDATE messages SET read_at = ?, quiet = 1 WHERE seq = ? AND read_at = 0", t.now, m.seq)
}
