package intercom

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tree"
	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host"
	"agent-intercom/internal/lock"
)

// Role is what stands behind an address.
type Role string

// The roles.
const (
	Agent Role = "agent" // a session with a model
	Shell Role = "shell" // the commands of a person or a script
	Job   Role = "job"   // a run of the executor
)

// Party says who a peer is. It is also one end of a message.
type Party struct {
	ID, Name string
	Role     Role
	// Host is the program that an agent runs in. It is empty for the other roles, and where a transport does not tell.
	Host host.Kind
	// Transport is the name of the transport that reaches the peer, or empty for a local one.
	Transport string
	// Machine is set for a peer of another machine's store. Its ID and Name then end in @Machine.
	Machine string

	key int64
}

// Remote reports whether a transport carries the peer's mail.
func (p Party) Remote() bool { return p.Transport != "" }

// LocalAgent reports whether the peer is an agent's session on this machine.
func (p Party) LocalAgent() bool { return p.Role == Agent && !p.Remote() }

// Label is the one word that best says what the peer is: its host, or else its role or its transport.
func (p Party) Label() string {
	if p.Role != Agent {
		return string(p.Role)
	}
	return cmp.Or(string(p.Host), p.Transport)
}

// onBroker reports whether the peer is reached through a Gateway, and so chose its own id.
func (p Party) onBroker() bool { return p.Remote() && p.Machine == "" }

func (p *Party) fields() []any {
	return fields(&p.key, &p.ID, &p.Name, &p.Role, &p.Host, &p.Transport, &p.Machine)
}

// Peer is an address that has joined at some time. Times are Unix milliseconds.
type Peer struct {
	Party
	Scope               string
	Cwd, Model, Version string
	Summary             string
	PID                 int
	StartedAt, ActiveAt int64
	Unread              int
	Online              bool
	// MachineAbsent means that the peer's machine cannot be reached.
	MachineAbsent bool
	// Reach is filled in for an online peer, by Peers and in a Receipt.
	presence.Reach
	// Doing is filled in for an online peer of this machine, in a list of peers.
	Doing tree.Doing

	box       presence.Box
	seat      presence.Seat
	mirror    presence.Mirror
	relayLock string
	// remoteID is the peer's id on its broker, or its key on its machine.
	remoteID  string
	givenName string
	reported  presence.Reach
	depth     depth
	depthAt   int64
	joined    bool
	successor int64
	// via is the @team or former id by which the peer was found, if it was.
	via string
}

// peers selects by the rest of a query on the table p. It leaves Online unset.
func (t *tx) peers(rest string, args ...any) ([]Peer, error) {
	found, err := rows(t, func(p *Peer) []any {
		return append(p.fields(), &p.Scope, &p.Cwd, &p.Model, &p.Version, &p.Summary, &p.PID, &p.StartedAt, &p.ActiveAt, &p.Unread,
			&p.box, &p.seat, &p.mirror, &p.remoteID, &p.givenName, jsonColumn{&p.reported}, &p.depth.hops, &p.depth.chain, &p.depthAt,
			&p.joined, &p.successor, &p.MachineAbsent)
	}, `SELECT key, id, p.name, role, host, transport, machine, scope, cwd, model, version, summary, pid, started_at, active_at, unread,
		box, seat, mirror, remote_id, given_fold, reach, depth, chain, depth_at,
		joined, ifnull(successor, 0), machine != '' AND machine IN absent_machines FROM peers p `+rest, args...)
	for i := range found {
		p := &found[i] // The store holds names and not paths, so that the state folder can be moved.
		p.box = t.store.root.Box(string(p.box))
		p.mirror = cmp.Or(p.mirror, p.box.Mirror())
		if p.seat != "" {
			p.seat = t.store.root.Seat(string(p.seat))
		}
		if p.Machine != "" {
			p.relayLock = RelayLock(t.store.root, p.Transport)
		}
	}
	return found, err
}

func (t *tx) peer(key int64) (Peer, error) { return first(t.peers("WHERE key = ?", key)) }

// fewPeers is peers for a query that finds few or none. It finds their keys first, since a statement with
// all of a peer's columns is slow to prepare, and slow to run even if it has no row.
func (t *tx) fewPeers(rest string, args ...any) ([]Peer, error) {
	keys, err := column[int64](t, "SELECT key FROM peers "+rest, args...)
	if err != nil {
		return nil, err
	}
	found := make([]Peer, len(keys))
	for i, key := range keys {
		if found[i], err = t.peer(key); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// peerByID also knows the ids that a peer had before. Its error is sql.ErrNoRows if there is none.
func (t *tx) peerByID(id string) (Peer, error) {
	peer, err := first(t.fewPeers("WHERE id = ?1 UNION ALL SELECT peer FROM former_ids WHERE id = ?1", id))
	if peer.ID != id {
		peer.via = id
	}
	return peer, err
}

// Seat is the folder of the peer's host session, or empty.
func (p *Peer) Seat() presence.Seat { return p.seat }

// Box is the folder of the peer's mirror and marks.
func (p *Peer) Box() presence.Box { return p.box }

// alive asks the lock of the process that answers for the peer: its own, the relay, or a session that sees it on a broker.
func (p *Peer) alive() bool {
	switch {
	case p.Machine != "":
		return p.joined && !p.MachineAbsent && lock.Held(p.relayLock)
	case p.onBroker():
		return p.joined && p.box.Seen().Held()
	}
	return p.box.Alive().Held()
}

// probe fills in Online and Reach, which the database does not know of a local peer.
func (p *Peer) probe() {
	p.Online = p.alive()
	switch {
	case !p.Online:
		p.MachineAbsent = p.MachineAbsent || p.Machine != "" && p.joined // Then it is this machine's relay that is not running.
	case p.Remote():
		p.Reach = p.reported
	case p.Role == Job: // It reads its mail all the time.
		p.Reach = presence.Reach{Activity: presence.Busy, Route: presence.Wait}
	default:
		p.Reach = p.box.Reach(p.seat)
	}
}

// Peers lists a scope's online peers in the order that they first joined, and then, if asked,
// the offline ones from the most recent.
func (s *Store) Peers(scope string, offline bool) ([]Peer, error) {
	query := "WHERE joined AND scope = ? ORDER BY key"
	if offline {
		query = "WHERE scope = ? ORDER BY key"
	}
	found, err := read(s, func(t *tx) ([]Peer, error) { return t.peers(query, scope) })
	online, gone := splitByPresence(found)
	if !offline {
		return online, err
	}
	slices.SortStableFunc(gone, latestFirst)
	return append(online, gone...), err
}

// splitByPresence probes each peer.
func splitByPresence(peers []Peer) (online, offline []Peer) {
	for _, peer := range peers {
		peer.probe()
		if peer.Online && !peer.Remote() {
			peer.Doing = tree.DoingOf(peer.box, peer.Cwd)
		}
		if peer.Online {
			online = append(online, peer)
		} else {
			offline = append(offline, peer)
		}
	}
	return online, offline
}

func latestFirst(a, b Peer) int { return cmp.Compare(b.ActiveAt, a.ActiveAt) }

// Within says which peers of a scope a listing is about.
type Within string

// The choices. The zero value means Anywhere.
const (
	Anywhere       Within = "machine"
	SameDirectory  Within = "directory"
	SameRepository Within = "repo"
)

// Listing selects the peers of a session's scope.
type Listing struct {
	Within Within
	// Self and Offline add the session itself, and the peers that are offline.
	Self, Offline bool
}

// List returns peers in the order of Peers.
func (s *Session) List(listing Listing) ([]Peer, error) {
	self, err := s.Self()
	if err != nil {
		return nil, err
	}
	var near func(Peer) bool
	switch listing.Within {
	case "", Anywhere:
		near = func(Peer) bool { return true }
	case SameDirectory:
		near = func(p Peer) bool { return p.Machine == "" && self.Cwd != "" && p.Cwd == self.Cwd }
	case SameRepository:
		top := fspath.Repository(self.Cwd)
		near = func(p Peer) bool { return p.Machine == "" && top != "" && fspath.Repository(p.Cwd) == top }
	default:
		return nil, refuse("scope must be machine, directory or repo, not %.40q", listing.Within)
	}
	peers, err := s.store.Peers(self.Scope, listing.Offline)
	return slices.DeleteFunc(peers, func(p Peer) bool { return !near(p) || p.key == s.key && !listing.Self }), err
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
