package intercom

import (
	"strings"
	"sync"

	"agent-intercom/internal/excerpt"
)

// answerWithClosingText spares the model the request that a reply would cost.
func (s *Session) answerWithClosingText(turn TurnEnd) error {
	text := strings.ToValidUTF8(strings.TrimSpace(turn.ClosingText), "\uFFFD")
	given := s.given.takeBetween(turn.Began, turn.Ended)
	if !turn.Woken || text == "" || len(given) != 1 || given[0].task {
		return nil
	}
	if len(text) > MaxText {
		text = excerpt.Of(text, MaxText)
	}
	return s.store.write(func(t *tx) error {
		ask, err := t.find(given[0].id, ofPeer, s.key)
		if err != nil || !ask.Open || ask.To.key != s.key {
			return err
		}
		// The closing text means something else if the session has since replied to anything, told the asker
		// something, or begun to wait for a peer.
		meansElse, err := value[bool](t, `SELECT EXISTS (SELECT 1 FROM messages INDEXED BY messages_sent
			WHERE sender = ? AND seq > ? AND sent_at >= ? AND kind != 'notice'
			AND (reply_to != '' OR recipient = ? AND NOT expects_reply OR open))`, s.key, ask.seq, given[0].at, ask.From.key)
		if err != nil || meansElse {
			return err
		}
		_, err = s.answer(t, ask, Message{Kind: Plain, Status: ClosingText, Text: text})
		return err
	})
}

// givenLog has the last few asks and tasks that a session's model was given for the first time.
type givenLog struct {
	mu    sync.Mutex
	items []givenItem
}

type givenItem struct {
	id   string
	task bool
	at   int64
}

func (l *givenLog) add(item givenItem) {
	const kept = 8 // Two in one turn already rule out an answer.
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
	l.items = l.items[max(0, len(l.items)-kept):]
}

// takeBetween returns the items of a turn, and forgets all up to its end.
func (l *givenLog) takeBetween(began, ended int64) []givenItem {
	l.mu.Lock()
	defer l.mu.Unlock()
	var inTurn, later []givenItem
	for _, item := range l.items {
		if item.at > ended {
			later = append(later, item)
		} else if item.at >= began {
			inTurn = append(inTurn, item)
		}
	}
	l.items = later
	return inTurn
}
