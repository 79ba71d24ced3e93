package intercom

import (
	"cmp"
	"slices"

	"agent-intercom/internal/sqlite"
)

// Overview is a scope at one moment. Its messages have only the start of their text.
type Overview struct {
	// Peers are those online, and then those offline for whom mail waits.
	Peers []Peer
	// Recent and Open are the latest messages, and the latest open asks and tasks, each oldest first.
	Recent, Open []Passing
	OpenCount    int

	// revision changes with each commit: by others, and by this process.
	revision [2]int64
}

// Overview lists at most limit messages of each sort. While the database is as it was for last, they are those of last.
func (s *Session) Overview(limit int, last Overview) (Overview, error) {
	if s.store.db.Replaced() {
		return last, sqlite.ErrReplaced
	}
	view, err := read(s.store, func(t *tx) (view Overview, err error) {
		const open = "FROM messages m INDEXED BY messages_awaited WHERE open AND " + inScope
		latest := func(from string) []Passing {
			found, failure := t.headings("WHERE seq IN (SELECT seq "+from+" ORDER BY seq DESC LIMIT ?2) ORDER BY seq", s.scope, limit)
			err = cmp.Or(err, failure)
			return t.withProgress(found)
		}
		view = last
		versionErr := t.Scan(fields(&view.revision[0], &view.revision[1]), "SELECT data_version, total_changes() FROM pragma_data_version")
		view.Peers, err = t.peers("WHERE (joined OR unread) AND scope = ? ORDER BY key", s.scope)
		if err = cmp.Or(versionErr, err); err != nil || view.revision == last.revision {
			return view, err
		}
		view.Recent, view.Open = latest("FROM messages m WHERE "+inScope), latest(open)
		return view, cmp.Or(err, t.Scan(fields(&view.OpenCount), "SELECT count(*) "+open, s.scope))
	})
	view.Peers = present(view.Peers)
	return view, err
}

// Everyone lists the peers of all scopes that are online, or for whom mail waits.
func (s *Store) Everyone() ([]Peer, error) {
	peers, err := read(s, func(t *tx) ([]Peer, error) { return t.peers("WHERE joined OR unread ORDER BY key") })
	return present(peers), err
}

// present probes peers, and keeps those online and then those with unread mail.
func present(peers []Peer) []Peer {
	var online, offline []Peer
	for _, peer := range peers {
		if peer.probe(); peer.Online {
			online = append(online, peer)
		} else if peer.Unread > 0 {
			offline = append(offline, peer)
		}
	}
	return slices.Concat(online, offline)
}
