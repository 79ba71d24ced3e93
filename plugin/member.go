package plugin

import (
	"cmp"
	"context"
	"errors"
	"log"
	"sync"
	"time"

	"agent-intercom/intercom"
	"agent-intercom/intercom/broker"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
	"agent-intercom/internal/mcptool"
	"agent-intercom/wake"
)

// followEvery is how often the host is looked at: it tells nobody of a new title.
const followEvery = 500 * time.Millisecond

// member keeps a host's session on the intercom, under the id and name that it should have.
type member struct {
	life     context.Context
	settings settings
	assumed  host.Kind

	mu     sync.Mutex
	native *native
	seat   presence.Seat
	leader string // the socket, if a leader hosts the session
	store  *intercom.Store
	// session is nil while failure says why.
	session  *intercom.Session
	failure  error
	bridge   *broker.Bridge
	leave    func()
	joinedAs intercom.Identity
	title    string
	// sibling is the seat of the session in this Grok that has the configured id in our place.
	sibling presence.Seat
}

// start joins as a session of this client, once, and returns what the model should be told beyond the instructions.
func (m *member) start(client string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.native == nil {
		kind := host.FromClient(client)
		if kind == host.Other {
			kind = cmp.Or(m.assumed, kind)
		}
		m.native = newNative(kind, client)
		m.seat = presence.Root(host.StateDir()).Seat(m.native.identity.Seat)
		if kind == host.Grok {
			m.leader = host.LeaderSocket(m.settings.leaderSocket)
		}
		m.follow()
		go m.keepFollowing()
	}
	if _, waiting := errors.AsType[*intercom.InUseError](m.failure); m.interjects() || m.failure != nil && !waiting {
		return ""
	}
	return m.seat.MonitorOffer(m.native.owner)
}

func (m *member) interjects() bool { return m.leader != "" && m.settings.leaderSocket != "off" }

// current is the session that a call comes from. It tries once more to join, if that had failed.
func (m *member) current(ctx context.Context) (*intercom.Session, error) {
	m.mu.Lock()
	if m.native == nil { // The newest protocol has no handshake.
		m.mu.Unlock()
		m.start(mcptool.Client(ctx))
		m.mu.Lock()
	}
	defer m.mu.Unlock()
	if m.session == nil {
		m.follow()
	}
	return m.session, m.failure
}

func (m *member) keepFollowing() {
	tick := time.NewTicker(followEvery)
	defer tick.Stop()
	for m.life.Err() == nil {
		<-tick.C
		m.mu.Lock()
		if m.follow(); m.bridge != nil {
			m.bridge.Look()
		}
		m.mu.Unlock()
	}
}

// follow brings the peer into line with the host.
func (m *member) follow() {
	if m.native.refresh != nil {
		m.native.refresh(m.seat)
	}
	if m.sibling != "" && m.succeedsSibling() {
		m.sibling = ""
	}
	if m.session != nil && m.identity() != m.joinedAs {
		m.move()
	}
	if m.store != nil && m.store.Replaced() {
		if m.session != nil {
			m.leave()
		}
		_ = m.store.Close() // Nobody will open that file again.
		m.store = nil
	}
	if m.session == nil {
		failure := m.join()
		if failure != nil && (m.failure == nil || m.failure.Error() != failure.Error()) {
			log.Print(failure)
		}
		if m.failure = failure; failure != nil {
			return
		}
	}
	if title := m.native.title; title != "" && title != m.title && m.session.Rename(title) == nil {
		m.title = title
	}
	m.native.owner.Peer, m.native.owner.Box = m.joinedAs.ID, m.session.Box()
	_ = m.seat.Owner().Update(func(owner *presence.Owner) { *owner = m.native.owner }) // Tried again on the next tick.
}

// move gives up an identity that no longer applies. After Claude's /clear, the peer moves along with its mail.
func (m *member) move() {
	if who := m.identity(); who.Host == host.Claude {
		moved, err := m.session.Readdress(who.ID)
		if moved {
			m.joinedAs = who
		}
		if moved || err != nil {
			return
		}
	}
	m.leave()
}

// identity is who the session should be now. What was configured is for the session that a window shows.
func (m *member) identity() intercom.Identity {
	who := m.native.identity
	if who.Scope = m.settings.scope; m.sibling == "" && !m.native.abandoned {
		who.ID, who.Name, who.Mirror = cmp.Or(m.settings.id, who.ID), cmp.Or(m.settings.name, who.Name), m.settings.mirror
	}
	return who
}

func (m *member) join() (err error) {
	if m.store == nil {
		if m.store, err = intercom.Open(m.life, host.StateDir()); err != nil {
			return err
		}
	}
	session, err := m.store.Join(m.identity())
	if inUse, ok := errors.AsType[*intercom.InUseError](err); ok && m.settings.id != "" && m.isSibling(inUse.Seat) {
		m.sibling = inUse.Seat
		session, err = m.store.Join(m.identity())
	}
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(m.life)
	m.session, m.joinedAs, m.title = session, m.identity(), ""
	if m.settings.bridge == "on" {
		m.bridge = broker.Start(session, broker.Socket())
	}
	m.leave = func() {
		stop()
		m.closeBridge()
		session.Close()
		m.session = nil
	}
	go session.Upkeep(ctx)
	if m.interjects() {
		wake.Leader(ctx, m.seat, m.leader, m.store.Watcher())
	}
	return nil
}

// finish lets the last mail for a broker's peers leave before the process ends.
func (m *member) finish() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closeBridge()
}

func (m *member) closeBridge() {
	if m.bridge != nil {
		m.bridge.Close()
		m.bridge = nil
	}
}

// isSibling reports whether seat is that of another session in the same Grok process: under one
// leader, or before /new. Those have the same variables without anybody having chosen that.
func (m *member) isSibling(seat presence.Seat) bool {
	other := seat.Owner().Read()
	inGrok := m.leader != "" || other.Window == other.Process
	return inGrok && seat != m.seat && other.Process == m.native.owner.Process
}

// succeedsSibling reports whether this session has replaced its sibling in a window, and that one has let the id go.
func (m *member) succeedsSibling() bool {
	other, window := m.sibling.Owner().Read(), m.native.owner.Window
	return window != host.Process{} && other.Window == window && other.Peer != m.settings.id
}
