package intercom

import (
	"slices"

	"agent-intercom/intercom/tree"
	"agent-intercom/internal/sqlite"
)

// Overview is a scope at one moment. Its messages have only the start of their text.
type Overview struct {
	// Peers are those online, and then those offline for whom mail waits.
	Peers []Peer
	// Recent are the latest messages, oldest first. Open are the latest open asks and tasks, newest first.
	Recent, Open []Tracked
	OpenCount    int
	Claims       []tree.Claim

	// revision changes with each commit: by others, and by this process.
	revision [2]int64
}

// Overview lists at most limit messages of each sort. If the database has not changed since last, they are those of last.
func (s *Session) Overview(limit int, last Overview) (Overview, error) {
	if s.store.db.Replaced() {
		return last, sqlite.ErrReplaced
	}
	view, err := read(s.store, func(t *tx) (Overview, error) {
		view := last
		err := t.Scan(fields(&view.revision[0], &view.revision[1]), "SELECT data_version, total_changes() FROM pragma_data_version")
		if err != nil {
			return last, err
		}
		view.Peers, err = t.peers("WHERE (joined OR unread) AND scope = ? ORDER BY key", s.scope)
		if err != nil || view.revision == last.revision {
			return view, err
		}
		recent, err := t.newest("FROM messages m WHERE "+inScope, s.scope, limit)
		if err != nil {
			return last, err
		}
		slices.Reverse(recent)
		open, err := t.openItems("messages_awaited", inScope, s.scope, limit)
		view.Recent, view.Open, view.OpenCount = t.trackAll(recent), t.trackAll(open.Newest), open.Count
		return view, err
	})
	if err != nil {
		return view, err
	}
	view.Peers = onlineOrAwaited(view.Peers)
	view.Claims, err = s.Claims()
	return view, err
}

func (t *tx) trackAll(messages []Message) []Tracked {
	all := make([]Tracked, len(messages))
	for i, m := range messages {
		all[i] = t.track(m)
	}
	return all
}

// Everyone lists the peers of all scopes that are online, or for whom mail waits.
func (s *Store) Everyone() ([]Peer, error) {
	peers, err := read(s, func(t *tx) ([]Peer, error) { return t.peers("WHERE joined OR unread ORDER BY key") })
	return onlineOrAwaited(peers), err
}

// onlineOrAwaited keeps the peers that are online, and after them those with unread mail.
func onlineOrAwaited(peers []Peer) []Peer {
	online, offline := splitByPresence(peers)
	return append(online, slices.DeleteFunc(offline, func(p Peer) bool { return p.Unread == 0 })...)
}
