package intercom

import (
	"cmp"
	"database/sql"
	"errors"
	"io"
	"strings"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
)

const (
	// otherScope is that of a foreign peer who wrote from a scope that we cannot see. No session can be in it.
	otherScope = "?"
	// aliasSuffix ends the address of a foreign peer whose own id is taken, or is none that we could show.
	aliasSuffix = "@broker"
	maxCwd      = 1024
	// maxSeen bounds the files that a broker can make us hold open. It is twice what one can have connected.
	maxSeen = 256
)

// Carrier takes a session's mail to foreign peers: those of an Agent Intercom broker.
type Carrier interface {
	// Check refuses a message that the broker's limits would not let through.
	Check(Message) error
	// Wake says, without blocking, that there is new mail in the outbox.
	Wake()
	// Teams are those that the foreign peers have formed.
	Teams() []ForeignTeam
	// State says whether the session is on the broker, and if not why. It is empty while there is no broker.
	State() string
}

// Foreigner is a peer as a broker describes it. Times are Unix milliseconds.
type Foreigner struct {
	ID, Name, Cwd, Model, Status string
	PID                          int
	StartedAt, ActiveAt          int64
}

// Gateway is the store as a session's carrier uses it. It is for one goroutine.
type Gateway struct {
	session *Session
	// seen has the foreign peers that this gateway keeps online, by their ids at the broker.
	seen map[string]sighting
}

type sighting struct {
	box  presence.Box
	key  int64
	lock io.Closer
}

// Attach lets the session write to foreign peers. Call it before the session is shared.
func (s *Session) Attach(carrier Carrier) *Gateway {
	s.carrier = carrier
	return &Gateway{session: s, seen: map[string]sighting{}}
}

// BrokerState is the State of the session's carrier, if it has one.
func (s *Session) BrokerState() string {
	if s.carrier == nil {
		return ""
	}
	return s.carrier.State()
}

// Update records who is in the session's scope at the broker, and who has left it. Our own sessions are passed over.
func (g *Gateway) Update(present []Foreigner, left []string) error {
	return g.session.store.write(func(t *tx) error {
		for _, id := range left {
			if gone, ok := g.seen[id]; ok {
				// Said as well as let go, since a suspended session keeps its lock.
				if err := t.Exec("UPDATE peers SET joined = 0 WHERE key = ? AND host = ?", gone.key, host.Broker); err != nil {
					return err
				}
				_ = gone.lock.Close()
				delete(g.seen, id)
			}
		}
		for _, who := range present {
			ours, err := t.peerByID(who.ID)
			if err == nil && ours.Host != host.Broker && (ours.PID == who.PID || ours.alive()) {
				continue
			}
			if _, err := g.meet(t, who, g.session.scope); err != nil {
				return err
			}
		}
		return nil
	})
}

// Sees reports whether the gateway keeps the peer with this id online.
func (g *Gateway) Sees(id string) bool { return g.seen[id].lock != nil }

// Disconnect stops vouching for the foreign peers. They stay online while another session does.
func (g *Gateway) Disconnect() {
	for _, peer := range g.seen {
		_ = peer.lock.Close()
	}
	clear(g.seen)
	g.session.store.root.Stir()
}

// meet stores what the broker says of a peer, and keeps it online. With otherScope, a known peer stays in its
// scope, unless that is ours and the roster lacks it.
func (g *Gateway) meet(t *tx, who Foreigner, scope string) (Peer, error) {
	peer, err := t.foreignPeer(who.ID)
	if errors.Is(err, sql.ErrNoRows) {
		peer, err = t.enrol(peer.ID)
	} else if scope == otherScope && (peer.Scope != g.session.scope || g.Sees(who.ID)) {
		scope = peer.Scope
	}
	if err != nil {
		return peer, err
	}
	if known, ok := g.seen[who.ID]; known.box != peer.box && (ok || len(g.seen) < maxSeen) {
		lock, err := peer.box.Seen().Share()
		if err != nil {
			return peer, err
		}
		if ok {
			_ = known.lock.Close()
		}
		g.seen[who.ID] = sighting{peer.box, peer.key, lock}
	}
	name := cmp.Or(oneLine(who.Name, MaxName), peer.ID)
	return peer, t.Exec(`UPDATE peers SET broker_id = ?2, host = ?3, scope = ?4, name = ?5, name_fold = ?6, given_fold = ?6, cwd = ?7,
		model = ?8, summary = ?9, pid = ?10, started_at = ?11, active_at = ?12, joined = 1 WHERE key = ?1`,
		peer.key, who.ID, host.Broker, scope, name, fold(name), oneLine(who.Cwd, maxCwd),
		oneLine(who.Model, MaxName), oneLine(who.Status, MaxSummary), who.PID, who.StartedAt, min(who.ActiveAt, t.now))
}

// foreignPeer finds the peer with this id at the broker, or fails with sql.ErrNoRows and gives the address that it
// should get. That is never one of ours, so a broker can neither speak for our peers nor draw off their mail.
func (t *tx) foreignPeer(id string) (Peer, error) {
	for _, address := range []string{id, presence.FolderName(id) + aliasSuffix} {
		if address == id && (checkID(id) != nil || strings.HasSuffix(id, aliasSuffix)) {
			continue
		}
		peer, err := t.peerByID(address)
		if err != nil {
			return Peer{ID: address}, err
		}
		if peer.Host == host.Broker {
			return peer, nil
		}
	}
	return Peer{}, refuse("there is no address free for the broker's peer %.60q", id)
}
