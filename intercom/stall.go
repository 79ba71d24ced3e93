package intercom

import (
	"fmt"
	"strings"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/excerpt"
)

// This file tells the sender of an open ask or task when its receiver has stopped working on it. The receiver's own
// server reports what its host says. A receiver that has gone cannot, so the sender's server or the relay looks for that.

// maxDetail is how many bytes of an error or a closing text a notice quotes.
const maxDetail = 2000

// Blocked tells those who wait for the session that it waits for its user. since is when that began, in
// Unix milliseconds, and what names the dialog. Each sender is told once, however often it is called.
func (s *Session) Blocked(since int64, what string) error {
	text := withDetail("The receiver is waiting for its user at a dialog or a question, and cannot go on until a person answers there.", "It waits on", what)
	return s.store.reportStalls(Blocked, text, func(t *tx) ([]Message, error) {
		return t.untold(owed, "s.status = 'blocked' AND told_at >= ?2", s.key, since)
	})
}

// TurnEnd is what a host says of a turn that has ended. Times are Unix milliseconds.
type TurnEnd struct {
	Began, Ended int64
	// Woken means that mail began the turn, and nobody typed in it.
	Woken bool
	// ClosingText is the last that the model said.
	ClosingText string
	// Error is set if the turn failed.
	Error string
}

// TurnEnded answers an ask with the turn's closing text, if that can have only this meaning, and tells those who
// still wait that the session has failed or is idle. A second call for the same turn does nothing.
func (s *Session) TurnEnded(turn TurnEnd) error {
	if turn.Error != "" {
		text := withDetail("The receiver's turn failed, and it has stopped. A message to it starts another.", "The error", turn.Error)
		return s.store.reportStalls(Failed, text, func(t *tx) ([]Message, error) {
			return t.untold(owed+" AND sent_at <= ?2", "s.status = 'failed' AND told_at >= ?2", s.key, turn.Ended)
		})
	}
	if err := s.answerWithClosingText(turn); err != nil {
		return err
	}
	text := withDetail("The receiver ended its turn without answering. Write to it, or cancel.", "Its closing text", turn.ClosingText)
	return s.store.reportStalls(Idle, text, func(t *tx) ([]Message, error) {
		// The session has read the message, or was woken for it and did not. It is not idle if it will be
		// woken again: by mail that came during the turn, or by a peer that it is waiting for itself.
		const resting = owed + ` AND sent_at <= ?2 AND (shown OR ?4 AND NOT quiet AND sent_at <= ?3)
			AND NOT EXISTS (SELECT 1 FROM messages w INDEXED BY messages_waking WHERE w.recipient = ?1 AND NOT w.shown AND NOT w.quiet AND w.sent_at > ?3)
			AND NOT EXISTS (SELECT 1 FROM messages w INDEXED BY messages_awaited WHERE w.open AND w.sender = ?1 AND w.seq > m.seq)`
		// A sender is told again only after it has written again.
		const told = `s.status = 'idle' AND NOT EXISTS (SELECT 1 FROM messages w
			WHERE w.recipient = ?1 AND w.seq > m.seq AND w.sender = m.sender AND w.sent_at > told_at AND w.sent_at <= ?2)`
		return t.untold(resting, told, s.key, turn.Ended, turn.Began, turn.Woken)
	})
}

func withDetail(text, label, detail string) string {
	detail = strings.TrimSpace(detail)
	if detail == "" {
		return text
	}
	return fmt.Sprintf("%s %s: %s", text, label, excerpt.Of(detail, maxDetail))
}

const goneText = "The receiver's session has ended. What you sent stays open for it, or for a new session with its name, until you cancel it."

// reportGone tells of the receivers that have gone, among the open messages that a condition selects, in which ?1 is arg.
func (s *Store) reportGone(condition string, arg any) error {
	return s.reportStalls(Gone, goneText, func(t *tx) ([]Message, error) {
		open, err := t.untold(condition+" AND r.role != 'shell'", "s.status = 'gone'", arg)
		var stalled []Message
		alive := map[int64]bool{}
		for _, m := range open {
			if _, known := alive[m.To.key]; !known {
				receiver, err := t.peer(m.To.key)
				if err != nil {
					return nil, err
				}
				alive[m.To.key] = receiver.alive()
			}
			if !alive[m.To.key] {
				stalled = append(stalled, m)
			}
		}
		return stalled, err
	})
}

// untold lists the open messages that a condition selects and that have a local receiver, less those whose row s in stalls
// meets told. A job takes any mail from its advisor for an instruction, and a broker's peer knows no notices, so neither is told.
func (t *tx) untold(condition, told string, args ...any) ([]Message, error) {
	return t.messagesWith(noBody, `WHERE `+condition+` AND sender != recipient
		AND r.transport = '' AND f.role != 'job' AND (f.transport = '' OR f.machine != '')
		AND NOT EXISTS (SELECT 1 FROM stalls s WHERE s.seq = m.seq AND `+told+`) ORDER BY seq`, args...)
}

// reportStalls sends a notice about each message that find returns. It takes the write lock only if there is one.
func (s *Store) reportStalls(status Status, text string, find func(*tx) ([]Message, error)) error {
	stalled, err := read(s, find)
	if err != nil || len(stalled) == 0 {
		return err
	}
	return s.write(func(t *tx) error {
		stalled, err := find(t)
		if err != nil {
			return err
		}
		return t.tellSenders(stalled, status, text)
	})
}

// tellSenders sends one notice for each sender and receiver among some open messages, oldest first.
// The notice replies to the newest, and names the others.
func (t *tx) tellSenders(stalled []Message, status Status, text string) error {
	type pair struct{ from, to int64 }
	ids := map[pair][]string{}
	newest := map[pair]int64{}
	for _, m := range stalled {
		newest[pair{m.From.key, m.To.key}] = m.seq
	}
	for _, m := range stalled {
		if err := t.withdrawNotices(m); err != nil {
			return err
		}
		if err := t.noteTold(m, status); err != nil {
			return err
		}
		parties := pair{m.From.key, m.To.key}
		if m.seq != newest[parties] {
			ids[parties] = append(ids[parties], m.ID)
			continue
		}
		notice := Message{From: m.To, To: m.From, Kind: Notice, Status: status, Text: text}
		if others := ids[parties]; len(others) > 0 {
			notice.Text += "\nAlso open there: " + excerpt.List(others)
		}
		if err := t.insertNotice(notice, m); err != nil {
			return err
		}
	}
	return nil
}

// insertNotice stores a notice about a message.
func (t *tx) insertNotice(notice, about Message) error {
	notice = notice.inReplyTo(about)
	notice.Hops, notice.Chain = about.Hops+1, about.Chain+1
	return t.insert(&notice)
}

func (t *tx) noteTold(m Message, status Status) error {
	return t.Exec("INSERT OR REPLACE INTO stalls VALUES (?, ?, ?)", m.seq, status, t.now)
}

// noteStallInReceipt spares a sender the notice of what its receipt already says.
func (t *tx) noteStallInReceipt(m Message, recipient Peer) error {
	switch {
	case !m.Open || recipient.Remote():
		return nil
	case !recipient.Online:
		return t.noteTold(m, Gone)
	case recipient.Activity == presence.Blocked:
		return t.noteTold(m, Blocked)
	}
	return nil
}

// withdrawNotices takes the notices that a message's receiver was blocked or idle out of its sender's unread mail,
// since they no longer hold. That a session failed or ended stays true.
func (t *tx) withdrawNotices(m Message) error {
	if m.From.Remote() {
		return nil
	}
	return t.Exec(`UPDATE messages SET read_at = ?1, quiet = 1 WHERE thread != '' AND thread = ?2 AND reply_to = ?3
		AND +recipient = ?4 AND kind = 'notice' AND status IN ('blocked', 'idle') AND read_at = 0`, t.now, m.threadID(), m.ID, m.From.key)
}
