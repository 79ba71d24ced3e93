package plugin

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/faultlog"
)

// dialogPatience is how long a dialog stays open before those who wait are told. A user who is at the window answers sooner.
const dialogPatience = 3 * time.Second

// turns hands what a session's events have shown to the intercom, which tells those who wait for the session.
// It is safe for concurrent use.
type turns struct {
	life    context.Context
	session *intercom.Session
	seat    presence.Seat

	watching atomic.Bool

	mu sync.Mutex
	// reported is the time, in Unix milliseconds, up to which the ends of turns have been handed over.
	reported int64
}

// newTurns leaves earlier turns to the server that had the session then.
func newTurns(life context.Context, session *intercom.Session, seat presence.Seat) *turns {
	return &turns{life: life, session: session, seat: seat, reported: seat.Turn().Read().EndedAt}
}

// follow is called on every tick.
func (t *turns) follow() {
	turn := t.seat.Turn().Read()
	t.reportEnd(turn)
	since := max(turn.BlockedAt, turn.EndedAt)
	if dialog := t.session.Box().Dialog(turn); dialog != "" && time.Since(time.UnixMilli(since)).Abs() > dialogPatience {
		t.record("reporting a blocked session", t.session.Blocked(since, string(dialog)))
	}
}

// beforeCall reports the last turn's end first. Otherwise mail that this turn reads would count as left unanswered by that one.
func (t *turns) beforeCall() {
	turn := t.seat.Turn().Read()
	t.reportEnd(turn)
	if turn.ByMail && !t.watching.Swap(true) {
		go t.watch(turn.BeganAt)
	}
}

// watch reports the end of a turn that mail began at once, since an asker may be waiting for its closing text.
// It watches for no longer than that, because a user has few inotify instances.
func (t *turns) watch(began int64) {
	defer t.watching.Store(false)
	var watcher presence.Watcher
	defer watcher.Close()
	_ = watcher.Until(t.life, func(next *presence.Next) (bool, error) { // It fails only when the session is left.
		next.On(string(t.seat))
		turn := t.seat.Turn().Read()
		t.reportEnd(turn)
		return !turn.ByMail || turn.BeganAt != began, nil
	})
}

func (t *turns) reportEnd(turn presence.Turn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if turn.EndedAt <= t.reported {
		return
	}
	var err error
	if ending := t.seat.Ending().Read(); ending.EndedAt > t.reported {
		err = t.session.TurnEnded(intercom.TurnEnd{Began: ending.BeganAt, Ended: ending.EndedAt, Woken: ending.ByMail,
			ClosingText: ending.ClosingText, Error: ending.Error})
	}
	t.record("reporting the end of a turn", err)
	if err == nil {
		t.reported = turn.EndedAt
	}
}

func (t *turns) record(work string, err error) {
	faultlog.Record(string(t.session.Store().Root()), work, err)
}
