package intercom

import (
	"cmp"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

// Peer is an address that has joined at some time. Times are Unix milliseconds.
type Peer struct {
	ID, Name, Scope     string
	Host                host.Kind
	Cwd, Model, Version string
	Summary             string
	PID                 int
	StartedAt, ActiveAt int64
	Unread              int
	Online              bool
	// Reach is filled in for an online peer, by Peers and in a Receipt.
	presence.Reach

	key            int64
	box            presence.Box
	seat           presence.Seat
	mirror         presence.Mirror
	depth, depthAt int64
	joined         bool
	// via is the @team or former id by which the peer was found, if it was.
	via string
}

// peers selects by the rest of a query on the table p. It leaves Online unset.
func (t *tx) peers(rest string, args ...any) ([]Peer, error) {
	found, err := rows(t, func(p *Peer) []any {
		return []any{&p.key, &p.ID, &p.Name, &p.Scope, &p.Host, &p.Cwd, &p.Model, &p.Version, &p.Summary, &p.PID,
			&p.StartedAt, &p.ActiveAt, &p.Unread, &p.box, &p.seat, &p.mirror, &p.depth, &p.depthAt, &p.joined}
	}, `SELECT key, id, p.name, scope, host, cwd, model, version, summary, pid,
		started_at, active_at, unread, box, seat, mirror, depth, depth_at, joined FROM peers p `+rest, args...)
	for i := range found {
		p := &found[i] // The store holds names, so that the state folder can be moved.
		p.box = t.store.root.Box(string(p.box))
		p.mirror = cmp.Or(p.mirror, p.box.Mirror())
		if p.seat != "" {
			p.seat = t.store.root.Seat(string(p.seat))
		}
	}
	return found, err
}

func (t *tx) peer(key int64) (Peer, error) { return first(t.peers("WHERE key = ?", key)) }

// peerByID also knows the ids that a peer had before. Its error is sql.ErrNoRows if there is none.
func (t *tx) peerByID(id string) (Peer, error) {
	peer, err := first(t.peers("WHERE id = ?", id))
	if errors.Is(err, sql.ErrNoRows) {
		peer, err = first(t.peers("WHERE key = (SELECT peer FROM former_ids WHERE id = ?)", id))
		peer.via = id
	}
	return peer, err
}

func first[T any](found []T, err error) (T, error) {
	if len(found) == 0 {
		return *new(T), cmp.Or(err, sql.ErrNoRows)
	}
	return found[0], err
}

// Seat is the folder of the peer's host session, or empty.
func (p *Peer) Seat() presence.Seat { return p.seat }

func (p *Peer) alive() bool {
	if p.Host == host.Broker {
		return p.joined && p.box.Seen().Held()
	}
	return p.box.Alive().Held()
}

// probe fills in what only the peer's files know.
func (p *Peer) probe() {
	if p.Online = p.alive(); !p.Online || p.Host == host.Broker {
		return
	}
	if p.Host == host.Job { // It reads its mail all the time.
		p.Reach = presence.Reach{Activity: "busy", Route: presence.Wait}
		return
	}
	p.Reach = p.box.Reach(p.seat)
}

// Peers lists a scope's online peers in the order that they first joined, and then, if asked,
// the offline ones from the most recent.
func (s *Store) Peers(scope string, offline bool) ([]Peer, error) {
	query := "WHERE joined AND scope = ? ORDER BY key"
	if offline {
		query = "WHERE scope = ? ORDER BY key"
	}
	found, err := read(s, func(t *tx) ([]Peer, error) { return t.peers(query, scope) })
	var online, gone []Peer
	for _, peer := range found {
		if peer.probe(); peer.Online {
			online = append(online, peer)
		} else if offline {
			gone = append(gone, peer)
		}
	}
	slices.SortStableFunc(gone, func(a, b Peer) int { return cmp.Compare(b.ActiveAt, a.ActiveAt) })
	return append(online, gone...), err
}

// Repository is the top of the git working tree that holds dir, or "".
func Repository(dir string) string {
	dir, err := filepath.EvalSymlinks(dir)
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, missing := os.Lstat(filepath.Join(dir, ".git")); missing == nil {
			return dir
		}
	}
	return ""
}

// oneLine makes a name or summary safe to show as one row, of at most limit characters.
func oneLine(text string, limit int) string {
	words := strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	})
	runes := []rune(strings.Join(words, " "))
	return strings.TrimSpace(string(runes[:min(len(runes), limit)]))
}

func fold(name string) string { return strings.ToLower(name) }
