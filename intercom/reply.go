package intercom

// Reply answers a message, in its thread and team. Completed or Failed ends a task, and makes the reply its result.
func (s *Session) Reply(selector Selector, text string, status Status, attachments ...Attachment) (Receipt, error) {
	if err := selector.check(); err != nil {
		return Receipt{}, err
	}
	if selector.namesTeam() {
		return Receipt{}, refuse("a reply goes to one peer, and not to %.40s; send the team a new message instead", selector.Party)
	}
	draft := Draft{Text: text, Status: status, Attachments: attachments}
	if err := draft.check(); err != nil {
		return Receipt{}, err
	}
	reply := draft.message()
	if status != "" {
		reply.Kind = Result
	}
	return written(s.store, func(t *tx) (Receipt, error) {
		original, err := s.pick(t, selector, status != "")
		if err == nil && status != "" {
			original, err = t.taskBehind(original, "recipient = ?1", s.key)
		}
		switch {
		case err != nil:
			return Receipt{}, err
		case status != "" && original.Kind != Task:
			return Receipt{}, refuse("a status ends a task, and %s is no task; give the task's id, or reply without a status", original.ID)
		case !original.Open && (status != "" || selector.MustBeOpen && original.ExpectsReply):
			return Receipt{}, AddToThread.refuse("%s is not open: it was answered or cancelled", original.ID)
		}
		return s.answer(t, original, reply)
	})
}

// taskBehind returns the task in whose thread m is a plain message, such as a note or advice, if that task meets
// a condition of find. Otherwise it returns m.
func (t *tx) taskBehind(m Message, condition string, arg any) (Message, error) {
	if m.Kind != Plain || m.ExpectsReply || m.Thread == "" {
		return m, nil
	}
	task, err := t.find(m.Thread, condition+" AND kind = 'task'", arg)
	if IsUnknownMessage(err) {
		return m, nil
	}
	return task, err
}

// answer posts a reply to the sender of original, and closes original if the reply finishes it.
func (s *Session) answer(t *tx, original, reply Message) (Receipt, error) {
	sender, err := t.peer(original.From.key)
	if err != nil {
		return Receipt{}, err
	}
	if sender, err = t.successorOf(sender); err != nil {
		return Receipt{}, err
	}
	var finished *Message
	if original.Open && reply.finishes(original) {
		finished = &original
		if err := t.close(original); err != nil {
			return Receipt{}, err
		}
	}
	if original.To.key == s.key { // Whoever has replied to a message need not read it.
		if err := t.show(true, original); err != nil {
			return Receipt{}, err
		}
	}
	return s.post(t, reply.inReplyTo(original), sender, finished)
}

// close ends an ask or task. The notices about it that its sender has not read are then out of date.
func (t *tx) close(m Message) error {
	t.touched[m.To.key], t.touched[m.From.key] = true, true
	if err := t.Exec("UPDATE messages SET open = 0 WHERE seq = ?", m.seq); err != nil {
		return err
	}
	return t.withdrawNotices(m)
}

// StepIn answers an open ask that was put to another peer, under the session's own name.
// The ask is closed. It stays unread if it was, and otherwise that peer is told.
func (s *Session) StepIn(id, text string) (Receipt, error) {
	draft := Draft{Text: text}
	if err := draft.check(); err != nil {
		return Receipt{}, err
	}
	return written(s.store, func(t *tx) (Receipt, error) {
		ask, err := t.find(id, inScope, s.scope)
		switch {
		case err != nil:
			return Receipt{}, err
		case !ask.Open || ask.Kind == Task:
			return Receipt{}, refuse("%s is not an open question; it may just have been answered", ask.ID)
		case !ask.OthersMayAnswer():
			return Receipt{}, refuse("only %q can answer that", ask.To.Name)
		}
		if ask.Shown && ask.To.key != s.key {
			notice := Message{Kind: Notice, Status: Cancelled, Text: "I have answered this in your place.", Quiet: true}
			if _, err := s.postTo(t, notice.inReplyTo(ask), ask.To); err != nil {
				return Receipt{}, err
			}
		}
		return s.answer(t, ask, draft.message())
	})
}

// OthersMayAnswer reports whether StepIn can answer the message in its recipient's place.
func (m Message) OthersMayAnswer() bool {
	remoteJob := m.From.Role == Job && m.From.Remote() // It would turn the answer down, and its advisor would no longer be asked.
	return m.Kind != Task && !m.To.Remote() && !m.From.onBroker() && !remoteJob
}

func (s *Session) pick(t *tx, selector Selector, endsTask bool) (Message, error) {
	from, err := s.otherParty(t, selector)
	if err != nil {
		return Message{}, err
	}
	if selector.ID == "" {
		return s.pickOpen(t, selector, from, endsTask)
	}
	m, err := t.find(selector.ID, ofPeer, s.key)
	if err != nil {
		return Message{}, err
	}
	if m.To.key != s.key {
		return Message{}, refuse("you sent %s yourself; reply to mail that you received", m.ID)
	}
	return m, selector.agrees(m, from, "from", m.From)
}

// pickOpen chooses for a reply without an id. One with a status is for a task. One without is for an ask or, if
// no ask is open, a note on a task. Mail that the session has not been shown is never chosen, as it cannot be meant.
func (s *Session) pickOpen(t *tx, selector Selector, from Peer, endsTask bool) (Message, error) {
	if err := s.checkNoUnseenCancel(t); err != nil {
		return Message{}, err
	}
	open, err := t.messagesWith(noBody, "WHERE "+owed+" AND ?2 IN (0, sender) ORDER BY seq", s.key, from.key)
	if err != nil {
		return Message{}, err
	}
	var asks, tasks []Message
	unseen := false
	for _, m := range open {
		switch {
		case !selector.allowsTeam(m):
		case !m.seen():
			unseen = true
		case m.Kind == Task:
			tasks = append(tasks, m)
		default:
			asks = append(asks, m)
		}
	}
	wanted := "ask"
	if endsTask {
		wanted = "task"
	}
	switch {
	case !endsTask && len(asks) > 0:
		return selector.choose(asks, "from", senderOf)
	case len(tasks) == 0 && unseen:
		return Message{}, ReadFirst.refuse("no open %s that you have read matches", wanted)
	case len(tasks) == 0:
		return Message{}, NameMessage.refuse("no open %s matches", wanted)
	}
	task, err := selector.choose(tasks, "from", senderOf)
	if err != nil || endsTask || from.key != 0 {
		return task, err
	}
	return task, s.checkNoteIsForTask(t, task)
}

// checkNoUnseenCancel refuses while the session may believe that something is open which is not. A reply that is
// meant for that would go to whatever else is open.
func (s *Session) checkNoUnseenCancel(t *tx) error {
	cancelled, err := column[string](t, `SELECT reply_to FROM messages INDEXED BY messages_unread
		WHERE recipient = ? AND read_at = 0 AND NOT shown AND kind = 'notice' AND status = 'cancelled'`, s.key)
	for _, id := range cancelled {
		_, err := t.find(id, "recipient = ?1 AND shown", s.key)
		if err == nil {
			return ReadFirst.refuse("%s is no longer open, and you have not read why", id)
		}
		if !IsUnknownMessage(err) {
			return err
		}
	}
	return err
}

// seen reports whether the recipient's model has been given the message. A job's question is quiet if
// the call that waits for the job returns it.
func (m Message) seen() bool { return m.Shown || m.Quiet && m.From.Role == Job }

// checkNoteIsForTask refuses a note on a task if the session has since read mail from somebody else, whom it may be meant for.
func (s *Session) checkNoteIsForTask(t *tx, task Message) error {
	others, err := t.messagesWith(noBody, `WHERE recipient = ?1 AND seq > ?2 AND sender != ?3 AND shown AND kind != 'notice'
		ORDER BY seq DESC LIMIT 1`, s.key, task.seq, task.From.key)
	if err != nil || len(others) == 0 {
		return err
	}
	return NameMessage.refuse("no open ask matches, and this could be a note on task %s from %q or a reply to %s from %q",
		task.ID, task.From.Name, others[0].ID, others[0].From.Name)
}
