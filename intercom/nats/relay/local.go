package relay

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"

	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/lock"
	"agent-intercom/internal/sqlite"
)

const (
	// surveyDelay gathers changes, so that a burst makes one roster, and mail does not wait behind its making.
	surveyDelay = 100 * time.Millisecond
	// linger is how long a relay stays after it was last needed, so that the commands of a script share one.
	linger = 10 * time.Second
)

// survey is what this machine has to tell the others, besides its mail.
type survey struct {
	roster intercom.Roster
	// read has for each machine the ids of its mail that has been read here, until that machine has heard so.
	read map[string][]string
}

// localWatch follows this machine's sessions and mail by file events and locks, without polling.
type localWatch struct {
	*relay
	// changed is raised by any change of the store, and surveyed once latest has been renewed.
	changed, surveyed signal
	latest            atomic.Pointer[survey]

	events *fsnotify.Watcher
	// followed has the seat of each online peer, by its box. A box comes on ended when its session has ended.
	followed map[presence.Box]presence.Seat
	ended    chan presence.Box
}

func newLocalWatch(r *relay) *localWatch {
	return &localWatch{relay: r, changed: newSignal(), surveyed: newSignal(),
		followed: map[presence.Box]presence.Seat{}, ended: make(chan presence.Box)}
}

// run returns the reason why the relay should end.
func (w *localWatch) run(ctx context.Context) (err error) {
	if w.events, err = fsnotify.NewWatcher(); err != nil {
		return err
	}
	defer w.events.Close()
	if err := errors.Join(w.events.Add(w.store.Root().Changes()), w.events.Add(string(w.folder))); err != nil {
		return err
	}
	due := time.After(0)
	var unneeded <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-unneeded:
			if !lock.InUse(w.folder.UsersLock()) {
				return errUnneeded
			}
			unneeded = time.After(linger)
			continue
		case <-due:
			due, unneeded = nil, nil
			needed, err := w.survey(ctx)
			if errors.Is(err, errLinkChanged) || errors.Is(err, sqlite.ErrReplaced) {
				return err
			}
			if err != nil {
				w.store.LogFault("looking at this machine's peers", err)
				due = time.After(lastRedial)
			} else if !needed {
				unneeded = time.After(linger)
			}
			continue
		case box := <-w.ended:
			w.unfollow(box)
		case <-w.events.Events:
		case err := <-w.events.Errors: // Events were lost, which also means that something has changed.
			w.store.LogFault("watching this machine's peers", err)
		}
		w.changed.raise()
		if due == nil {
			due = time.After(surveyDelay)
		}
	}
}

// survey renews latest, and reports whether the relay is needed.
func (w *localWatch) survey(ctx context.Context) (needed bool, err error) {
	if link, _ := w.folder.Read(); !reflect.DeepEqual(link, w.link) {
		return false, errLinkChanged
	}
	if w.store.Replaced() {
		return false, sqlite.ErrReplaced
	}
	w.store.LogFault("telling other machines of sessions that have ended", w.mail.ReportGone())
	var s survey
	if s.roster, err = w.mail.Local(); err != nil {
		return false, err
	}
	if w.follow(ctx, s.roster) { // A seat may have changed after the roster was made and before its watch began.
		w.store.Root().SignalChange()
	}
	if s.read, err = w.mail.Unreported(maxReports); err != nil {
		return false, err
	}
	w.latest.Store(&s)
	w.surveyed.raise()
	return w.needed(s.roster)
}

// follow watches each online peer for a change of its state, and for its end. It reports whether it has begun a watch.
func (w *localWatch) follow(ctx context.Context, roster intercom.Roster) (began bool) {
	for _, peer := range roster.Peers {
		seat, followed := w.followed[peer.Box]
		if !peer.Online || followed && seat == peer.Seat {
			continue
		}
		if !followed {
			go w.awaitEnd(ctx, peer.Box)
		}
		w.followed[peer.Box] = peer.Seat
		if peer.Seat != "" {
			w.store.LogFault("watching a session", w.events.Add(string(peer.Seat)))
			began = true
		}
	}
	return began
}

func (w *localWatch) unfollow(box presence.Box) {
	seat := w.followed[box]
	delete(w.followed, box)
	if seat != "" && !slices.Contains(slices.Collect(maps.Values(w.followed)), seat) {
		_ = w.events.Remove(string(seat)) // The folder may have gone, and its watch with it.
	}
}

// awaitEnd waits for a session's lock, since a killed session writes no file.
func (w *localWatch) awaitEnd(ctx context.Context, box presence.Box) {
	if taken, err := lock.Wait(ctx, string(box.Alive()), lock.Shared); err == nil {
		_ = taken.Close()
	}
	select {
	case w.ended <- box:
	case <-ctx.Done():
	}
}

func (w *localWatch) needed(roster intercom.Roster) (bool, error) {
	waiting, err := w.mail.Waiting()
	return len(waiting) > 0 || slices.ContainsFunc(roster.Peers, func(p intercom.RemotePeer) bool { return p.Online }), err
}

// stillNeeded reports whether a session or mail has come since run returned.
func (w *localWatch) stillNeeded() bool {
	roster, _ := w.mail.Local() // A store that cannot be read needs no relay.
	needed, _ := w.needed(roster)
	return needed
}
