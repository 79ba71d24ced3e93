package plugin

import (
	"context"
	"errors"
	"log"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"agent-intercom/hooks"
	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/transports"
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
	// nativeMu keeps the calls of native apart. Unlike mu, it is never held during a write to the store, which may have to wait.
	nativeMu sync.Mutex
	// turns also gives a call its session without a wait for mu. It is nil while there is no session.
	turns atomic.Pointer[turns]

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
	naming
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

// greet answers a client's handshake: with what its model should be told beyond the instructions, and with a suffix for our version.
func (m *member) greet(client string) (advice, suffix string) {
	m.open(client)
	m.mu.Lock()
	defer m.mu.Unlock()
	if suffixer, ok := m.native.(host.VersionSuffixer); ok {
		suffix = suffixer.VersionSuffix()
	}
	_, waitsForID := errors.AsType[*intercom.InUseError](m.failure)
	if m.failure != nil && !waitsForID {
		return "", suffix
	}
	needs := m.host.Advice(m.who.Native, m.seat.Turn().Read(), m.seat.Route(m.host.Traits().Kind))
	if needs.NeverSetUp {
		advice = needs.Setup + "\n"
	}
	if m.waker() == nil {
		advice += needs.Monitor
	}
	return advice, suffix
}

// current is the session that a call comes from. It tries once more to join, if that had failed.
func (m *member) current(ctx context.Context) (*intercom.Session, error) {
	m.open(mcptool.Client(ctx)) // The newest protocol has no handshake.
	if err := m.checkCall(ctx); err != nil {
		return nil, err
	}
	if turns := m.turns.Load(); turns != nil {
		turns.beforeCall()
		return turns.session, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.session == nil {
		m.follow()
	}
	return m.session, m.failure
}

func (m *member) checkCall(ctx context.Context) error {
	checker, ok := m.native.(host.CallChecker)
	if !ok {
		return nil
	}
	m.nativeMu.Lock()
	defer m.nativeMu.Unlock()
	return checker.CheckCall(mcptool.Call(ctx))
}

// report handles an event that the host has told the server of.
func (m *member) report(event host.Event) host.Decision {
	m.mu.Lock()
	if m.seat == "" || event.Session != "" && event.Session != m.who.ID {
		m.follow()
	}
	event.Seat = m.who.Seat
	m.mu.Unlock()
	if event.Seat == "" {
		return host.Decision{}
	}
	defer m.lookSoon()
	return hooks.Decide(m.root, m.host, event)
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
	m.followName()
	owner := presence.Owner{Peer: m.joinedAs.ID, Box: m.session.Box(), Host: m.host.Traits().Kind, Native: m.who.Native,
		GivenName: m.givenName(), Abandoned: m.who.Abandoned, Closed: m.who.Closed, ShownAt: m.shownAt,
		ConfiguredID: m.settings.ID, ConfiguredName: m.settings.Name}
	m.succeeded("telling the hooks of a session", m.seat.Owner().Update(func(stored *presence.Owner) { *stored = owner }))
	if missed := m.who.Missed; missed.Kind != host.Ignored {
		missed.Seat = m.who.Seat
		hooks.Decide(m.root, m.host, missed)
	}
	m.turns.Load().follow()
}

// look asks the host who the session is. The answer may depend on the hooks' record, which only the answer locates.
func (m *member) look() {
	m.nativeMu.Lock()
	defer m.nativeMu.Unlock()
	if m.seat == "" {
		m.who = m.native.Look(presence.Turn{})
		if m.who.Seat == "" {
			return
		}
		m.fromParent = m.startedByNamesake()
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
	m.session, m.joinedAs, m.published, m.inherited = session, m.identity(), "", ""
	m.turns.Store(newTurns(ctx, session, m.seat))
	m.leave = func() {
		m.turns.Store(nil)
		stop()
		session.Close()
		m.session = nil
	}
	go session.Upkeep(ctx)
	if waker := m.waker(); waker != nil {
		wake.Start(ctx, m.seat, waker, m.store.Watcher())
	}
	return nil
}

func (m *member) waker() host.Waker {
	m.nativeMu.Lock()
	defer m.nativeMu.Unlock()
	return m.native.Waker()
}

// finish lets the last mail for remote peers leave before the process ends.
func (m *member) finish() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.session != nil {
		m.session.Close()
	}
}
