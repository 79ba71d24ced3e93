package intercom

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"os"
	"strconv"
	"time"

	"agent-intercom/intercom/presence"
)

// Ending is why an ask stopped waiting. After any but Answered, Bounced and Dropped it can still be answered, by mail.
type Ending string

// The endings.
const (
	Answered    Ending = "answered"
	WroteBack   Ending = "wrote_back"  // the peer sent a plain message, or a note on a task
	Interrupted Ending = "interrupted" // somebody asked the asker
	Offline     Ending = "offline"
	PeerBlocked Ending = "blocked" // the peer waits for its user
	PeerFailed  Ending = "errored" // the peer's turn ended with an error
	PeerIdle    Ending = "idle"    // the peer ended its turn without answering
	Stopped     Ending = "stopped" // the conversation is past the hop limit, so the peer was not woken
	TimedOut    Ending = "timeout"
	Bounced     Ending = "failed"    // the far side refused the question
	Dropped     Ending = "cancelled" // somebody cancelled the question
)

// endingOfNotice has the ending for each status that a notice about a question can have.
var endingOfNotice = map[Status]Ending{Gone: Offline, Blocked: PeerBlocked, Failed: PeerFailed, Idle: PeerIdle, Refused: Bounced, Cancelled: Dropped}

// A killed peer writes no file, so the watcher cannot see it go. An ask checks the peer's lock this often.
const deathCheck = 200 * time.Millisecond

// Answer is what came of an ask.
type Answer struct {
	Question Receipt
	Ending   Ending
	// Message is what ended the wait, now read: the peer's words, a notice, or the ask that interrupted. It may be empty.
	Message Message
}

// AskTimeout is how long an ask waits unless its caller says otherwise.
func AskTimeout() (time.Duration, error) {
	const variable = "PI_INTERCOM_ASK_TIMEOUT_MS"
	text := os.Getenv(variable)
	if text == "" {
		return 45 * time.Second, nil
	}
	ms, err := strconv.ParseInt(text, 10, 64)
	if err != nil || ms < 1 || ms > MaxWait.Milliseconds() {
		return 0, refuse("%s must be from 1 to %d (an hour)", variable, MaxWait.Milliseconds())
	}
	return time.Duration(ms) * time.Millisecond, nil
}

// Ask sends a question and waits for the answer. An incoming ask ends the wait, so peers that ask each other
// in a circle cannot all block: whoever is asked last is free to answer.
func (s *Session) Ask(ctx context.Context, draft Draft, timeout time.Duration) (Answer, error) {
	stop, err := s.listen()
	if err != nil {
		return Answer{}, err
	}
	defer stop()
	draft.ExpectsReply = true
	receipts, err := s.Send(draft)
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{Question: receipts[0], Ending: TimedOut}
	switch {
	case answer.Question.PastHops > 0:
		answer.Ending = Stopped
		return answer, nil
	case answer.Question.Peer.Activity == presence.Blocked:
		answer.Ending = PeerBlocked
		return answer, nil
	}
	err = s.wait(ctx, timeout, func(t *tx, next *presence.Next) (bool, error) {
		next.After(deathCheck)
		err := s.lookForAnswer(t, &answer)
		return answer.Ending != TimedOut, err
	})
	if err != nil {
		return answer, err
	}
	err = s.takeAnswer(ctx, &answer)
	return answer, err
}

// endsWait selects the mail that ends the wait of the peer ?1, whose question at position ?2 has the id ?3 and went to the peer ?4.
const endsWait = `WHERE recipient = ?1 AND seq > ?2 AND (
		-- A reply or a notice, unless it was withdrawn.
		reply_to = ?3 AND (shown OR read_at = 0)
		-- A notice that stands for several open messages, and so replies to another.
		OR sender = ?4 AND kind = 'notice' AND (shown OR read_at = 0)
			AND EXISTS (SELECT 1 FROM stalls s WHERE s.seq = ?2 AND s.status = m.status AND s.told_at = m.sent_at)
		-- Anybody's question.
		OR expects_reply AND open
		-- A plain message from the receiver.
		OR sender = ?4 AND reply_to = '' AND NOT expects_reply AND kind NOT IN ('task', 'notice') AND via NOT LIKE '@%')
	ORDER BY reply_to = ?3 DESC, kind = 'notice', reply_to = ?3 AND kind = 'result' DESC, seq LIMIT 1`

func (s *Session) lookForAnswer(t *tx, answer *Answer) error {
	question, err := first(t.messagesWith(noBody, "WHERE seq = ?", answer.Question.seq))
	if err != nil {
		return err
	}
	answer.Question.Delivery, answer.Question.Shown = question.Delivery, question.Shown
	receiver, err := t.peer(question.To.key)
	if err != nil {
		return err
	}
	gone := receiver.hasGone() // This is looked at before the mail, since a peer may answer and then exit.
	if receiver.Machine != "" && !answer.Question.Peer.hasGone() {
		gone = false // A roster can overtake the answer. That machine also sends a notice, which cannot.
	}
	m, err := first(t.messages(endsWait, s.key, question.seq, question.ID, receiver.key))
	answer.Message = m
	switch {
	case errors.Is(err, sql.ErrNoRows) && question.Delivery.Progress == Undelivered:
		answer.Ending = Bounced
	case errors.Is(err, sql.ErrNoRows) && gone:
		answer.Ending = Offline
	case errors.Is(err, sql.ErrNoRows):
	case err != nil:
		return err
	case m.Kind == Notice:
		answer.Ending = cmp.Or(endingOfNotice[m.Status], WroteBack)
	case m.ReplyTo == question.ID && m.finishes(question):
		answer.Ending = Answered
	case m.ExpectsReply:
		answer.Ending = Interrupted
	default:
		answer.Ending = WroteBack
	}
	return nil
}

// hasGone reports whether the peer has left the conversation, so that nobody should wait for it.
func (p *Peer) hasGone() bool {
	switch {
	case p.Role == Shell: // It answers by a command that is yet to be run.
		return false
	case p.Machine != "": // The link may come back in time, so only the word of the peer's machine counts.
		return !p.joined
	}
	return !p.alive()
}

// takeAnswer records that the asker has been given what ended its wait, so that it does not also come as mail.
func (s *Session) takeAnswer(ctx context.Context, answer *Answer) error {
	if answer.Message.ID == "" && answer.Ending != Offline {
		return nil
	}
	return s.store.write(func(t *tx) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if answer.Message.ID == "" { // Upkeep may have seen the receiver go too, and sent its notice meanwhile.
			if err := s.lookForAnswer(t, answer); err != nil {
				return err
			}
		}
		if answer.Message.ID == "" {
			return t.noteTold(answer.Question.Message, Gone)
		}
		return s.give(t, true, []Message{answer.Message})
	})
}
