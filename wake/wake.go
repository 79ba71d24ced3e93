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

	unheardSince, retryAt time.Time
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
		l.unheardSince = time.Time{}
	} else if l.unheardSince.IsZero() {
		l.unheardSince = now
	}
	if wait := max(l.unheardSince.Add(listenGrace).Sub(now), l.retryAt.Sub(now)); wait > 0 {
		return wait, nil
	}
	// Without its server, the session could not read what it was woken for.
	if mark.Oldest == 0 || !owner.Box.Alive().Held() {
		return 0, nil
	}
	if hosts.Of(owner.Host).Obstacle(owner.Native, l.seat.Turn().Read(), l.route) != "" {
		return 0, nil
	}
	var due bool
	var before presence.Notice
	recordErr := owner.Box.Notice().Update(func(n *presence.Notice) {
		before = *n
		due, wait = n.Claim(mark, now, false)
	})
	if recordErr != nil {
		due, wait = false, retryDelay // A notice that cannot be counted would be given without end.
	}
	if !due {
		return wait, nil
	}
	err = l.tell(mark.Text(owner.Host))
	if errors.Is(err, host.ErrNotSent) {
		l.retryAt = time.Now().Add(retryDelay)
		_ = owner.Box.Notice().Update(func(n *presence.Notice) { *n = before }) // Failing that, a reminder follows.
		return retryDelay, nil
	}
	return 0, err
}
