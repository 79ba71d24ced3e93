package intercom

import (
	"cmp"
	"database/sql"
	"errors"
	"io"
	"strings"

	"agent-intercom/intercom/presence"
)

const (
	// otherScope is the scope of a broker's peer who wrote from one that we cannot see. No session can be in it.
	otherScope = "?"
	maxCwd     = 1024
	// maxSeen bounds the files that a broker can make us hold open. It is twice the peers that one can have.
	maxSeen = 256
)

// Gateway is the store as a transport uses it if each session has its own connection to a broker, whose peers
// are other programs with ids of their own. It is for one goroutine.
type Gateway struct {
	session   *Session
	transport string
	// seen has the peers that this gateway keeps online, by their ids on the broker.
	seen map[string]seenPeer
}

type seenPeer struct {
	box  presence.Box
	key  int64
	lock io.Closer
}

// BrokerPeer is a peer as a broker describes it. Times are Unix milliseconds.
type BrokerPeer struct {
	ID, Name, Cwd, Model, Status string
	PID                          int
	StartedAt, ActiveAt          int64
}

// Gateway returns the session's side of the transport with this name.
func (s *Session) Gateway(transport string) *Gateway {
	return &Gateway{session: s, transport: transport, seen: map[string]seenPeer{}}
}

// Update records who is in the session's scope on the broker, and who has left it. Our own sessions are passed over.
func (g *Gateway) Update(present []BrokerPeer, left []string) error {
	return g.session.store.write(func(t *tx) error {
		for _, id := range left {
			gone, ok := g.seen[id]
			if !ok {
				continue
			}
			// Mark the peer offline in the database too: a suspended session may still hold its lock.
			if err := t.Exec("UPDATE peers SET joined = 0 WHERE key = ? AND transport = ?", gone.key, g.transport); err != nil {
				return err
			}
			_ = gone.lock.Close()
			delete(g.seen, id)
		}
		for _, who := range present {
			local, err := t.peerByID(who.ID)
			if err == nil && !local.Remote() && (local.Role == Shell || local.PID == who.PID || local.alive()) {
				continue
			}
			if _, err := g.savePeer(t, who, g.session.scope); err != nil {
				return err
			}
		}
		return nil
	})
}

// Sees reports whether the gateway keeps the peer with this id online.
func (g *Gateway) Sees(id string) bool { return g.seen[id].lock != nil }

// Disconnect stops keeping the broker's peers online. They stay so while another session's gateway sees them.
func (g *Gateway) Disconnect() {
	for _, peer := range g.seen {
		_ = peer.lock.Close()
	}
	clear(g.seen)
	g.session.store.root.SignalChange()
}

// savePeer stores what the broker says of a peer, and keeps it online. With otherScope, a known peer stays in its
// scope, unless that is ours and the roster lacks it.
func (g *Gateway) savePeer(t *tx, who BrokerPeer, scope string) (Peer, error) {
	peer, err := g.findPeer(t, who.ID)
	if errors.Is(err, sql.ErrNoRows) {
		peer, err = t.enrol(peer.ID)
	} else if scope == otherScope && (peer.Scope != g.session.scope || g.Sees(who.ID)) {
		scope = peer.Scope
	}
	if err != nil {
		return Peer{}, err
	}
	if err := g.keepOnline(who.ID, peer); err != nil {
		return Peer{}, err
	}
	name := cmp.Or(oneLine(who.Name, MaxName), peer.ID)
	return peer, t.Exec(`UPDATE peers SET remote_id = ?2, transport = ?3, scope = ?4, name = ?5, name_fold = ?6, given_fold = ?6, cwd = ?7,
		model = ?8, summary = ?9, pid = ?10, started_at = ?11, active_at = ?12, joined = 1 WHERE key = ?1`,
		peer.key, who.ID, g.transport, scope, name, fold(name), oneLine(who.Cwd, maxCwd),
		oneLine(who.Model, MaxName), oneLine(who.Status, MaxSummary), who.PID, who.StartedAt, min(who.ActiveAt, t.now))
}

func (g *Gateway) keepOnline(id string, peer Peer) error {
	earlier, known := g.seen[id]
	if earlier.box == peer.box || !known && len(g.seen) >= maxSeen {
		return nil
	}
	lock, err := peer.box.Seen().Share()
	if err != nil {
		return err
	}
	if known {
		_ = earlier.lock.Close()
	}
	g.seen[id] = seenPeer{peer.box, peer.key, lock}
	return nil
}

// findPeer finds the peer with this id on the broker, or fails with sql.ErrNoRows and gives the address that it should get.
// That is its id or, if another peer has it, id@transport. So a broker can neither speak for others nor get their mail.
func (g *Gateway) findPeer(t *tx, id string) (Peer, error) {
	suffix := "@" + g.transport
	addresses := []string{id, presence.FolderName(id) + suffix}
	if checkID(id) != nil || strings.HasSuffix(id, suffix) {
		addresses = addresses[1:]
	}
	for _, address := range addresses {
		peer, err := t.peerByID(address)
		if err != nil {
			return Peer{Party: Party{ID: address}}, err
		}
		if peer.Transport == g.transport {
			return peer, nil
		}
	}
	return Peer{}, refuse("there is no address free for the broker's peer %.60q", id)
}
