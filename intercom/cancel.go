package intercom

import (
	"slices"
)

// Cancel takes back an open ask or task, and returns the receipt of the notice to each receiver. The text may be empty.
// A person at a shell address may cancel anyone's in the scope, and then the sender is told too.
//
// Each member of a team has its own copy of a task. All are cancelled, unless the selector names one by its id or its receiver.
func (s *Session) Cancel(selector Selector, text string, attachments ...Attachment) ([]Receipt, error) {
	if err := selector.check(); err != nil {
		return nil, err
	}
	if isBlank(text) {
		text = "Cancelled. No more work on it and no reply are wanted."
	}
	draft := Draft{Text: text, Attachments: attachments}
	if err := draft.check(); err != nil {
		return nil, err
	}
	notice := draft.message()
	notice.Kind, notice.Status = Notice, Cancelled
	return written(s.store, func(t *tx) ([]Receipt, error) {
		originals, err := s.pickToCancel(t, selector)
		if err != nil {
			return nil, err
		}
		receipts := make([]Receipt, len(originals))
		for i, original := range originals {
			receipts[i], err = s.cancel(t, original, notice.inReplyTo(original))
			if err != nil {
				return nil, err
			}
		}
		return receipts, nil
	})
}

func (s *Session) cancel(t *tx, original, notice Message) (Receipt, error) {
	switch {
	case original.From.key == s.key:
	case original.From.Role == Job: // It would take the notice for its answer.
		return Receipt{}, refuse("%s is a job's question; answer it, or cancel the job", original.ID)
	case s.role != Shell:
		return Receipt{}, refuse("only its sender, %q, can cancel %s; to give a task up, end it as failed", original.From.Name, original.ID)
	default:
		if _, err := s.postTo(t, notice, original.From); err != nil {
			return Receipt{}, err
		}
	}
	if err := t.withdraw(original); err != nil {
		return Receipt{}, err
	}
	// A receiver that never saw it has nothing to stop. Only its own machine knows that of a remote one.
	notice.Quiet = !original.Shown && !original.To.Remote() || original.To.key == s.key
	return s.postTo(t, notice, original.To)
}

func (s *Session) pickToCancel(t *tx, selector Selector) ([]Message, error) {
	_, allCopies := cutPrefixes(selector.ID)
	if selector.namesTeam() {
		if selector.Team != "" && BareTeam(selector.Team) != BareTeam(selector.Party) {
			return nil, OmitTeam.refuse("mail to %s belongs to that team", selector.Party)
		}
		selector.Team, selector.Party, allCopies = selector.Party, "", true
	}
	to, err := s.otherParty(t, selector)
	if err != nil {
		return nil, err
	}
	if selector.ID == "" {
		return s.pickAwaited(t, selector, to, allCopies)
	}
	m, err := s.findToCancel(t, selector.ID)
	if err != nil {
		return nil, err
	}
	var open []Message
	switch {
	case allCopies && m.sentToTeam():
		open, err = t.openCopies(m, to)
	case m.Open:
		open = []Message{m}
	}
	if err != nil {
		return nil, err
	}
	if len(open) == 0 {
		return nil, refuse("%s is no open task or ask; it may just have ended", m.ID)
	}
	return open, selector.agrees(open[0], to, "for", open[0].To)
}

// findToCancel takes a notice or a note to stand for the task or ask that it is about.
func (s *Session) findToCancel(t *tx, id string) (Message, error) {
	visible, viewer := ofPeer, any(s.key)
	if s.role == Shell {
		visible, viewer = inScope, s.scope
	}
	m, err := t.find(id, visible, viewer)
	switch {
	case err != nil:
		return Message{}, err
	case m.Kind == Notice && m.ReplyTo != "":
		return t.find(m.ReplyTo, visible, viewer)
	}
	return t.taskBehind(m, visible, viewer)
}

// openCopies lists the open copies of a task that was sent to a team: that of one member or, for the zero Peer, all.
func (t *tx) openCopies(m Message, member Peer) ([]Message, error) {
	return t.messagesWith(noBody, "WHERE "+awaited+` AND ?2 IN (0, recipient) AND via = ?3 AND sent_at = ?4
		AND text = (SELECT text FROM messages WHERE seq = ?5) ORDER BY seq`, m.From.key, member.key, m.via, m.SentAt, m.seq)
}

// pickAwaited chooses among the open tasks that the session has sent or, if there is none, its asks.
// The copies of a task for a team count as one.
func (s *Session) pickAwaited(t *tx, selector Selector, to Peer, onlyToTeam bool) ([]Message, error) {
	open, err := t.messagesWith(noBody, "WHERE "+awaited+" AND ?2 IN (0, recipient) ORDER BY seq", s.key, to.key)
	if err != nil {
		return nil, err
	}
	open = slices.DeleteFunc(open, func(m Message) bool { return !selector.allowsTeam(m) || onlyToTeam && !m.sentToTeam() })
	if len(open) == 0 {
		return nil, refuse("no open task or ask that you sent matches; to give up a task that you were sent, end it as failed")
	}
	if slices.ContainsFunc(open, func(m Message) bool { return m.Kind == Task }) {
		open = slices.DeleteFunc(open, func(m Message) bool { return m.Kind != Task })
	}
	if m := selector.among(open); m.sentToTeam() && to.key == 0 {
		copies, err := t.openCopies(m, to)
		switch {
		case err != nil || len(copies) == len(open) || onlyToTeam && selector.Which != "":
			return copies, err
		case onlyToTeam:
			return nil, ChooseMessage.refuse("there are several open tasks for %s", m.via)
		}
	}
	m, err := selector.choose(open, "for", recipientOf)
	return []Message{m}, err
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
