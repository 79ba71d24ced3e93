package intercom

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Selector picks the message to reply to. The zero value means the only open ask or, for a reply
// with a status, the only open task.
type Selector struct {
	AskID, ContextID string
	// From is the address of its sender.
	From string
	// Which is oldest or latest.
	Which string
	Team  string
}

// Reply answers a message, in its thread and team. A status ends a task, and makes the reply its result.
func (s *Session) Reply(selector Selector, text string, status Status, attachments ...Attachment) (Receipt, error) {
	draft := Draft{Text: text, Status: status, Attachments: attachments}
	if err := cmp.Or(draft.check(), selector.check()); err != nil {
		return Receipt{}, err
	}
	var receipts []Receipt
	err := s.store.write(func(t *tx) error {
		original, err := s.pick(t, selector, status != "")
		if err != nil {
			return err
		}
		reply := draft.message()
		reply.ReplyTo, reply.Thread, reply.Team = original.ID, cmp.Or(original.Thread, original.ID), original.Team
		switch {
		case status != "" && original.Kind != Task:
			return refuse("status ends a task, and %s is a %s; reply without it, or give the task's contextId", original.ID, original.Kind)
		case !original.Open && (status != "" || selector.AskID != ""):
			return refuse("%s is not open: it was answered or withdrawn; to add something, reply with only its contextId", original.ID)
		case status != "":
			reply.Kind = Result
		}
		if original.Kind != Task || status != "" {
			if err := t.settle(original); err != nil {
				return err
			}
		}
		sender, err := t.peer(original.From.key)
		if err == nil {
			receipts, err = s.post(t, reply, sender)
		}
		return err
	})
	if err != nil {
		return Receipt{}, err
	}
	return receipts[0], nil
}

func (s Selector) check() error {
	switch {
	case s.AskID != "" && s.ContextID != "":
		return refuse("give askId or contextId, not both")
	case s.Which != "" && s.Which != "oldest" && s.Which != "latest":
		return refuse("which must be oldest or latest, not %.40q", s.Which)
	case s.Which != "" && s.AskID+s.ContextID != "":
		return refuse("which chooses among open asks; leave it out when you give askId or contextId")
	}
	return nil
}

func (s *Session) pick(t *tx, selector Selector, endsTask bool) (Message, error) {
	var from Peer
	var err error
	if selector.From != "" {
		if from, err = t.resolve(s.scope, selector.From); err != nil {
			return Message{}, err
		}
	}
	id := cmp.Or(selector.AskID, selector.ContextID)
	if id == "" {
		return s.pickOpen(t, selector, from.key, endsTask)
	}
	m, err := t.message(s.key, id)
	switch {
	case err != nil:
	case m.To.key != s.key:
		err = refuse("you sent %s yourself; reply to mail that you received", m.ID)
	case from.key != 0 && from.key != m.From.key:
		err = refuse("%s is from %q, not from %q; leave `to` out", m.ID, m.From.Name, from.Name)
	case selector.Team != "" && selector.Team != m.Team:
		err = refuse("a reply keeps the team of its message, which is %q; leave `team` out", m.Team)
	}
	return m, err
}

func (s *Session) pickOpen(t *tx, selector Selector, from int64, endsTask bool) (Message, error) {
	open, err := t.messagesAs("'', '', ''", "WHERE open AND recipient = ?1 AND ?2 IN (0, sender) AND ?3 IN ('', team) ORDER BY +seq", s.key, from, selector.Team)
	if err != nil {
		return Message{}, err
	}
	what := map[bool]string{true: "task", false: "ask"}[endsTask]
	open = slices.DeleteFunc(open, func(m Message) bool { return endsTask && m.Kind != Task || !endsTask && !m.ExpectsReply })
	switch senders := senders(open); {
	case len(open) == 0:
		return Message{}, refuse("no open %s matches; reply to any message by its contextId, and end a task with a status", what)
	case len(senders) > 1:
		return Message{}, refuse("there are open %ss from %s; choose by askId, contextId or `to`", what, strings.Join(senders, ", "))
	case len(open) > 1 && selector.Which == "":
		return Message{}, refuse("%s has %d open %ss; choose by askId, contextId or `which`", senders[0], len(open), what)
	case selector.Which == "latest":
		return open[len(open)-1], nil
	}
	return open[0], nil
}

// senders names the first few distinct senders.
func senders(messages []Message) (names []string) {
	for _, m := range messages {
		if name := fmt.Sprintf("%q (id %s)", m.From.Name, m.From.ID); len(names) < maxSuggestions && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
