package plugin

import (
	"cmp"
	"context"
	"errors"
	"log"
	"os"
	"sync"
	"time"

	"agent-intercom/hooks"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/transports"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/hosts"
	"agent-intercom/internal/mcptool"
	"agent-intercom/plugin/settings"
	"agent-intercom/wake"
)

// followEvery is how often the host is looked at: it tells nobody of a new title.
const followEvery = 500 * time.Millisecond

// errUnknownSession means that the host has not yet said which session this server belongs to.
var errUnknownSession = errors.New("the host has not said which session this is; try again in a moment")

// member keeps a host's session on the intercom, under the id and name that it should have.
type member struct {
	life     context.Context
	settings settings.Settings
	assumed  host.Kind
	root     presence.Root
	// changed asks for a look at the host before the next tick.
	changed chan struct{}

	opening sync.Once
	host    host.Host
	native  host.Session

	mu sync.Mutex
	// who is the host's latest word on the session.
	who   host.Identity
	seat  presence.Seat
	store *intercom.Store
	// session is nil while failure says why.
	session  *intercom.Session
	failure  error
	leave    func()
	joinedAs intercom.Identity
	title    string
	// sibling is the seat of the session in the same host process that has the configured id in our place.
	sibling presence.Seat
}

func newMember(life context.Context, settings settings.Settings, assumed host.Kind) *member {
	return &member{life: life, settings: settings, assumed: assumed, root: presence.Root(host.StateDir()), changed: make(chan struct{}, 1)}
}

// open joins as a session of this client, the first time that it is called.
func (m *member) open(client string) {
	m.opening.Do(func() {
		m.host = hosts.ForClient(client)
		if m.host.Traits().Kind == host.Other {
			m.host = hosts.Of(m.assumed)
		}
		cwd, _ := os.Getwd() // A deleted folder does not stop mail.
		m.mu.Lock()
		defer m.mu.Unlock()
		m.native = m.host.Open(m.life, host.Server{Client: client, Cwd: cwd, Report: m.report, Changed: m.lookSoon})
		m.follow()
		go m.keepFollowing()
	})
}

// greet answers a client's handshake: with what its model should be told beyond the instructions, and with the session's mark.
func (m *member) greet(client string) (advice, mark string) {
	m.open(client)
	m.mu.Lock()
	defer m.mu.Unlock()
	if marked, ok := m.native.(host.Marked); ok {
		mark = marked.Mark()
	}
	_, waitsForID := errors.AsType[*intercom.InUseError](m.failure)
	if m.failure != nil && !waitsForID {
		return "", mark
	}
	needs := m.host.Advice(m.who.Native, m.seat.Turn().Read(), m.seat.Route(m.host.Traits().Kind))
	if needs.NeverSetUp {
		advice = needs.Setup + "\n"
	}
	if m.native.Waker() == nil {
		advice += needs.Monitor
	}
	return advice, mark
}

// current is the session that a call comes from. It tries once more to join, if that had failed.
func (m *member) current(ctx context.Context) (*intercom.Session, error) {
	m.open(mcptool.Client(ctx)) // The newest protocol has no handshake.
	m.mu.Lock()
	defer m.mu.Unlock()
	if checker, ok := m.native.(host.CallChecker); ok {
		if err := checker.CheckCall(mcptool.Call(ctx)); err != nil {
			return nil, err
		}
	}
	if m.session == nil {
		m.follow()
	}
	return m.session, m.failure
}

// report records an event that the host has told the server of.
func (m *member) report(event host.Event) {
	m.mu.Lock()
	if m.seat == "" {
		m.follow()
	}
	event.Seat = m.who.Seat
	m.mu.Unlock()
	if event.Seat != "" {
		hooks.Decide(m.root, m.host, event)
	}
}

func (m *member) lookSoon() {
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

func (m *member) keepFollowing() {
	tick := time.NewTicker(followEvery)
	defer tick.Stop()
	for {
		select {
		case <-m.life.Done():
			return
		case <-tick.C:
		case <-m.changed:
		}
		m.mu.Lock()
		m.follow()
		if m.session != nil {
			m.session.Look()
		}
		m.mu.Unlock()
	}
}

// follow brings the peer into line with the host.
func (m *member) follow() {
	m.look()
	if m.seat == "" {
		m.failure = errUnknownSession
		return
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
		m.failure = failure
		if failure != nil {
			return
		}
	}
	if title := m.who.Title; title != "" && title != m.title && m.session.Rename(title) == nil {
		m.title = title
	}
	owner := presence.Owner{Peer: m.joinedAs.ID, Box: m.session.Box(), Host: m.host.Traits().Kind, Native: m.who.Native}
	faultlog.Record(string(m.root), "telling the hooks of a session", m.seat.Owner().Update(func(stored *presence.Owner) { *stored = owner }))
}

// look asks the host who the session is. The answer may depend on the hooks' record, which only the answer locates.
func (m *member) look() {
	if m.seat == "" {
		m.who = m.native.Look(presence.Turn{})
		if m.who.Seat == "" {
			return
		}
	}
	m.who = m.native.Look(m.root.Seat(m.who.Seat).Turn().Read())
	m.seat = m.root.Seat(m.who.Seat)
}

// move gives up an identity that no longer applies. Where a server follows its window, as after Claude's /clear, the mail moves along.
func (m *member) move() {
	if who := m.identity(); m.host.Traits().MovesMail && who.Seat == m.joinedAs.Seat {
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
	who := intercom.Identity{ID: m.who.Address, Name: m.who.Name, Scope: m.settings.Scope, Host: m.host.Traits().Kind,
		Cwd: m.who.Cwd, Model: cmp.Or(m.settings.Model, m.who.Model), Seat: m.who.Seat}
	if m.sibling == "" && !m.who.Abandoned {
		who.ID, who.Name, who.Mirror = cmp.Or(m.settings.ID, who.ID), cmp.Or(m.settings.Name, who.Name), m.settings.Mirror
	}
	return who
}

func (m *member) join() (err error) {
	if m.store == nil {
		m.store, err = transports.Open(m.life, string(m.root))
		if err != nil {
			return err
		}
	}
	session, err := m.store.Join(m.identity())
	if inUse, ok := errors.AsType[*intercom.InUseError](err); ok && m.settings.ID != "" && m.isSibling(inUse.Seat) {
		m.sibling = inUse.Seat
		session, err = m.store.Join(m.identity())
	}
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(m.life)
	m.session, m.joinedAs, m.title = session, m.identity(), ""
	m.leave = func() {
		stop()
		session.Close()
		m.session = nil
	}
	go session.Upkeep(ctx)
	if waker := m.native.Waker(); waker != nil {
		wake.Start(ctx, m.seat, waker, m.store.Watcher())
	}
	return nil
}

// finish lets the last mail for remote peers leave before the process ends.
func (m *member) finish() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.session != nil {
		m.session.Close()
	}
}

// isSibling reports whether seat is that of another session in the same host process: of another window under one
// leader or daemon, or of this window before /new. Those have the same variables without anybody having chosen that.
func (m *member) isSibling(seat presence.Seat) bool {
	other := seat.Owner().Read()
	holdsSeveral := m.who.Shared || other.Window == other.Process
	return holdsSeveral && seat != m.seat && other.Process == m.who.Process
}

// succeedsSibling reports whether this session has replaced its sibling in a window, and that one has let the id go.
func (m *member) succeedsSibling() bool {
	other, window := m.sibling.Owner().Read(), m.who.Window
	return window != host.Process{} && other.Window == window && other.Peer != m.settings.ID
}
