package intercom

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// Ending is why an ask stopped waiting. After any but Answered and Bounced it can still be answered, by mail.
type Ending string

// The endings.
const (
	Answered    Ending = "answered"
	WroteBack   Ending = "wrote_back"  // the peer sent a plain message, or a note on a task
	Interrupted Ending = "interrupted" // somebody asked the asker
	Offline     Ending = "offline"
	TimedOut    Ending = "timeout"
	Bounced     Ending = "failed" // a broker refused it
)

// A death causes no event.
const deathCheck = 200 * time.Millisecond

// Answer is what came of an ask.
type Answer struct {
	Question Receipt
	Ending   Ending
	// Message is what the peer wrote, now read; or the ask that interrupted, still unread.
	Message Message
}

// Ask sends a question and waits for the answer. An incoming ask ends the wait, and so no ring of
// askers can block for good: whoever is asked last is free to answer.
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
	err = s.wait(ctx, timeout, func(t *tx, next *presence.Next) (bool, error) {
		next.After(deathCheck)
		err := s.lookForAnswer(t, &answer)
		return answer.Ending != TimedOut, err
	})
	if err == nil && (answer.Ending == Answered || answer.Ending == WroteBack) {
		err = s.store.write(func(t *tx) error { return cmp.Or(s.show(t, true, answer.Message), ctx.Err()) })
	}
	return answer, err
}

func (s *Session) lookForAnswer(t *tx, answer *Answer) error {
	question := answer.Question
	// A shell address is answered by a command that is yet to be run. This goes first, since a peer may answer and exit.
	gone := question.Peer.Host != host.Shell && !question.Peer.alive()
	m, err := first(t.messages(`WHERE recipient = ?1 AND seq > ?2
		AND (reply_to = ?3 OR expects_reply OR sender = ?4 AND reply_to = '' AND kind != 'task' AND via NOT LIKE '@%')
		ORDER BY reply_to = ?3 DESC, seq LIMIT 1`, s.key, question.seq, question.ID, question.Peer.key))
	switch answer.Message = m; {
	case errors.Is(err, sql.ErrNoRows):
		if gone {
			answer.Ending = Offline
		}
		if question.Peer.Host == host.Broker {
			if err = t.loadCrossing(&answer.Question.Message); answer.Question.Crossing.Progress == Undelivered {
				answer.Ending = Bounced
			}
			return err
		}
	case err != nil:
		return err
	case m.ReplyTo == question.ID && (question.Kind != Task || m.Status != ""):
		answer.Ending = Answered
	case m.ExpectsReply:
		answer.Ending = Interrupted
	default:
		answer.Ending = WroteBack
	}
	return nil
}

// Withdraw closes every ask and task that this peer has sent, and takes them out of their recipients' unread mail.
func (s *Session) Withdraw() error {
	return s.store.write(func(t *tx) error {
		open, err := t.headings("WHERE open AND sender = ?", s.key)
		for _, m := range open {
			err = cmp.Or(err, t.settle(m))
		}
		return err
	})
}

// settle closes an ask or task. Whoever has answered one need not read it.
func (t *tx) settle(m Message) error {
	t.touched[m.To.key] = true
	return t.Exec("UPDATE messages SET open = 0, shown = 1, read_at = iif(read_at, read_at, ?) WHERE seq = ?", t.now, m.seq)
}
