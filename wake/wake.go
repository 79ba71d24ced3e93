// Package wake watches a session's mark and tells the session of its mail.
package wake

import (
	"context"
	"errors"
	"time"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/hosts"
)

const (
	// listenGrace lets a call that is waiting for mail take it before a notice is spent on it.
	listenGrace = 250 * time.Millisecond
	// waiterGrace is how soon a monitor looks again after it has left a notice to a waiter.
	waiterGrace = 250 * time.Millisecond
	retryDelay  = 500 * time.Millisecond
)

// loop is the watch that every route shares.
type loop struct {
	seat    presence.Seat
	route   presence.Route
	watcher *presence.Watcher
	// over ends the loop. It may be nil.
	over func(presence.Owner) bool
	// tell gives a notice. Any error but host.ErrNotSent ends the loop.
	tell func(notice string) error

	// waitingSince is when mail was first seen that a waiting call has yet to take. retryAt follows a notice that was not sent.
	waitingSince, retryAt time.Time
}

func (l *loop) run(ctx context.Context) error {
	return l.watcher.Until(ctx, func(next *presence.Next) (bool, error) {
		next.On(string(l.seat))
		owner := l.seat.Owner().Read()
		if l.over != nil && l.over(owner) {
			return true, nil
		}
		if owner.Box == "" {
			return false, nil
		}
		next.On(string(owner.Box))
		wait, err := l.announce(owner)
		next.After(wait)
		return false, err
	})
}

// announce gives a notice if one is due, and says when to look again.
func (l *loop) announce(owner presence.Owner) (wait time.Duration, err error) {
	mark, now := owner.Box.Mark().Read(), time.Now()
	if mark.Oldest == 0 || !mark.Listening {
		l.waitingSince = time.Time{}
	} else if l.waitingSince.IsZero() {
		l.waitingSince = now
	}
	if wait := max(l.waitingSince.Add(listenGrace).Sub(now), l.retryAt.Sub(now)); wait > 0 {
		return wait, nil
	}
	// Without its server, the session could not read what it was woken for.
	if mark.Oldest == 0 || !owner.Box.Alive().Held() {
		return 0, nil
	}
	turn := l.seat.Turn().Read()
	if hosts.Of(owner.Host).Obstacle(owner.Native, turn, l.route) != "" {
		return 0, nil
	}
	// A notice now would lead the turn into a dialog, or could replace the closing text that is to be an answer.
	if turn.Busy && turn.MailAsks || mark.ClosingAnswers(turn) {
		return 0, nil
	}
	// Claude Code takes a waiter's notice at once, but collects a monitor's lines for a fifth of a second.
	if l.route == presence.Monitor && l.seat.Waker(presence.Waiter).Held() {
		return waiterGrace, nil
	}
	var due bool
	var before presence.Notice
	recordErr := owner.Box.Notice().Update(func(n *presence.Notice) {
		before = *n
		wait = n.Hold(mark, turn, now)
		if wait == 0 {
			due, wait = n.Give(mark, now, false)
		}
		if due {
			n.Route = l.route
		}
	})
	if recordErr != nil {
		due, wait = false, retryDelay // A notice that cannot be counted would be given without end.
	}
	if !due {
		return wait, nil
	}
	notice := mark.Text(owner.Host)
	if turn != (presence.Turn{}) && !turn.Busy { // Without events, nobody would hear the closing text.
		notice += presence.ClosingRule
	}
	err = l.tell(notice)
	if errors.Is(err, host.ErrNotSent) {
		l.retryAt = time.Now().Add(retryDelay)
		_ = owner.Box.Notice().Update(func(n *presence.Notice) { *n = before }) // If this fails, a reminder follows.
		return retryDelay, nil
	}
	return 0, err
}
