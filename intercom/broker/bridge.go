// Package broker is the transport to an Agent Intercom broker. It keeps each session registered with one while there is
// one, and speaks version 4 of that protocol. It starts no broker, and writes none of the broker's files.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/adrg/xdg"

	"agent-intercom/intercom"
	"agent-intercom/internal/lock"
)

// Name is the transport's name.
const Name = "broker"

const (
	// lookEvery is how often we try a socket that is there or, once connected, look for a change in the session.
	lookEvery = time.Second
	// startWait is how long Connect waits for the roster, so that a first call finds the broker's peers.
	startWait = 200 * time.Millisecond
	// closeWait is how long Close lets mail go on leaving.
	closeWait = 2 * time.Second
	// defaultPatience is how long the broker may leave us without an answer. Its own limit on a delivery is 8 seconds.
	defaultPatience = 15 * time.Second
)

// Transport gives each session a Bridge.
type Transport struct{}

// Traits says that the protocol has no tasks. It has teams, but a tag that was not asked for crashes clients before 0.15.
func (Transport) Traits() intercom.Traits { return intercom.Traits{Name: Name} }

// Connect joins the broker, if there is one.
func (Transport) Connect(session *intercom.Session) intercom.Link {
	on, err := switchedOn()
	if !on {
		return switchedOff{cmp.Or(err, errors.New("it is on the broker, and AGENT_INTERCOM_BRIDGE=off keeps you off that"))}
	}
	dir := cmp.Or(os.Getenv("PI_CODING_AGENT_DIR"), filepath.Join(xdg.Home, ".pi", "agent"))
	return start(session, filepath.Join(dir, "intercom", "broker.sock"), defaultPatience)
}

// CheckSettings refuses a wrong value of AGENT_INTERCOM_BRIDGE.
func (Transport) CheckSettings() error {
	_, err := switchedOn()
	return err
}

func switchedOn() (bool, error) {
	switch value := strings.ToLower(strings.TrimSpace(os.Getenv("AGENT_INTERCOM_BRIDGE"))); value {
	case "", "on":
		return true, nil
	case "off":
		return false, nil
	default:
		return false, fmt.Errorf("AGENT_INTERCOM_BRIDGE must be on or off, not %.40q; change or unset it", value)
	}
}

// switchedOff is the link of a session that must stay off the broker.
type switchedOff struct{ why error }

func (o switchedOff) Check(intercom.Message) error { return o.why }
func (switchedOff) Wake()                          {}
func (switchedOff) Look()                          {}
func (switchedOff) State() string                  { return "" }
func (switchedOff) Close()                         {}

// errShared means that another shell command of the same address has the connection, and carries this one's mail too.
var errShared = errors.New("another command of this address is connected")

// Bridge is one session's link to the broker.
type Bridge struct {
	socket   string
	session  *intercom.Session
	gateway  *intercom.Gateway
	patience time.Duration
	// losses counts, by message, the connections that ended with it on its way.
	losses map[string]int

	state atomic.Pointer[string]
	// wrote means that this process has stored mail for the broker's peers.
	wrote   atomic.Bool
	mail    chan struct{}
	found   chan struct{}
	closing chan struct{}
	// firstTryDone is called once the session is on the broker, or has failed to get there.
	firstTryDone func()
	abort        func()
	done         sync.WaitGroup
}

func start(session *intercom.Session, socket string, patience time.Duration) *Bridge {
	ctx, abort := context.WithCancel(context.Background())
	firstTry, firstTryDone := context.WithTimeout(ctx, startWait)
	b := &Bridge{socket: socket, session: session, gateway: session.Gateway(Name), patience: patience, losses: map[string]int{},
		mail: make(chan struct{}, 1), found: make(chan struct{}, 1), closing: make(chan struct{}), firstTryDone: firstTryDone, abort: abort}
	b.setState("")
	b.done.Go(func() { b.run(ctx) })
	<-firstTry.Done()
	return b
}

// Close leaves the broker, once the mail that can leave now has done so. The rest stays for the session's return.
func (b *Bridge) Close() {
	close(b.closing)
	defer time.AfterFunc(closeWait, b.abort).Stop()
	b.done.Wait()
	b.abort()
}

// Wake says that there is new mail in the outbox.
func (b *Bridge) Wake() {
	b.wrote.Store(true)
	signal(b.mail)
	b.Look() // Nobody else calls this for a job.
}

// Look looks for a broker that has started. Without one the bridge sleeps, since even a timer would show in
// an idle server's CPU time.
func (b *Bridge) Look() {
	if _, err := os.Stat(b.socket); err == nil && b.State() == "" {
		signal(b.found)
	}
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// State says whether the session is on the broker, and if not why. It is empty while there is no broker.
func (b *Bridge) State() string { return *b.state.Load() }

func (b *Bridge) setState(state string) { b.state.Store(&state) }

func (b *Bridge) logFault(err error) { b.session.Store().LogFault("carrying mail for the broker", err) }

// hasNewMail reports whether mail that this process stored may still be in the outbox.
func (b *Bridge) hasNewMail() bool {
	if !b.wrote.Load() {
		return false
	}
	outbox, err := b.gateway.Outbox()
	return err == nil && len(outbox) > 0
}

func (b *Bridge) run(ctx context.Context) {
	for {
		var retry <-chan time.Time
		err := b.connect(ctx)
		if err == nil {
			b.setState("")
		} else {
			b.setState("not connected: " + err.Error())
			retry = time.After(lookEvery)
		}
		b.firstTryDone()
		select {
		case <-b.closing:
			// The command that has the connection may be about to exit without having seen our mail.
			for errors.Is(err, errShared) && ctx.Err() == nil && b.hasNewMail() {
				time.Sleep(10 * time.Millisecond)
				err = b.connect(ctx)
			}
			return
		case <-b.found:
		case <-retry:
		}
	}
}

// connect lasts as long as one connection. It returns nil if there is no socket, or after Close.
func (b *Bridge) connect(ctx context.Context) error {
	socket, err := os.Stat(b.socket)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	// The broker allows an id one connection, and shell commands share theirs.
	only, err := lock.Try(filepath.Join(string(b.session.Box()), "broker.lock"), lock.Exclusive)
	if errors.Is(err, lock.ErrHeld) {
		return errShared
	}
	if err != nil {
		return err
	}
	defer only.Close()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", b.socket)
	if err != nil {
		return err
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	// We hang up without an unregister, which would cancel the open asks.
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer b.gateway.Disconnect()
	c := newConnection(b, conn, socket)
	err = c.serve(ctx)
	c.abandon(err)
	return err
}
