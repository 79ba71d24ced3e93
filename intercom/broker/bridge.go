// Package broker keeps a session registered with an Agent Intercom broker while there is one, and carries mail between
// the two. It speaks version 4 of that protocol. It starts no broker, and writes none of the broker's files.
package broker

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/adrg/xdg"

	"agent-intercom/intercom"
)

const (
	// lookEvery is how often we try a socket that is there or, once connected, look for a change in the session.
	lookEvery = time.Second
	// firstLook is how long Start waits for the roster, so that a first call finds the foreign peers.
	firstLook = 200 * time.Millisecond
	// lastCall is how long Close lets mail go on leaving.
	lastCall = 2 * time.Second
)

// Socket is where a broker listens.
func Socket() string {
	return filepath.Join(cmp.Or(os.Getenv("PI_CODING_AGENT_DIR"), filepath.Join(xdg.Home, ".pi", "agent")), "intercom", "broker.sock")
}

// Bridge is one session's carrier.
type Bridge struct {
	socket  string
	session *intercom.Session
	gateway *intercom.Gateway
	// patience is how long the broker may leave us without an answer. Its own limit on a delivery is 8 seconds.
	patience time.Duration
	// losses counts, by message, the connections that ended with it on its way.
	losses map[string]int

	state   atomic.Pointer[string]
	mail    chan struct{}
	found   chan struct{}
	closing chan struct{}
	// settled is called once the session is on the broker, or has failed to get there.
	settled func()
	abort   func()
	done    sync.WaitGroup
}

// Start gives the session a bridge to the broker at socket, until Close. Call it before the session is shared.
func Start(session *intercom.Session, socket string) *Bridge {
	return start(session, socket, 15*time.Second)
}

func start(session *intercom.Session, socket string, patience time.Duration) *Bridge {
	ctx, abort := context.WithCancel(context.Background())
	unsettled, settled := context.WithTimeout(ctx, firstLook)
	b := &Bridge{socket: socket, session: session, patience: patience, losses: map[string]int{},
		mail: make(chan struct{}, 1), found: make(chan struct{}, 1), closing: make(chan struct{}), settled: settled, abort: abort}
	b.gateway = session.Attach(b)
	b.setState("")
	b.done.Go(func() { b.run(ctx) })
	<-unsettled.Done()
	return b
}

// Close leaves the broker, once the mail that can leave now has done so. The rest stays for the session's return.
func (b *Bridge) Close() {
	close(b.closing)
	defer time.AfterFunc(lastCall, b.abort).Stop()
	b.done.Wait()
	b.abort()
}

// Wake says that there is new mail in the outbox.
func (b *Bridge) Wake() { signal(b.mail) }

// Look looks for a broker that has started. Without one the bridge sleeps, since even a timer's waking would show in
// an idle server's CPU time. So its owner calls this about twice a second, when it is awake anyway.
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

func (b *Bridge) run(ctx context.Context) {
	for {
		var retry <-chan time.Time
		if err := b.visit(ctx); err == nil {
			b.setState("")
		} else {
			b.setState("not connected: " + err.Error())
			retry = time.After(lookEvery)
		}
		b.settled()
		select {
		case <-b.closing:
			return
		case <-b.found:
		case <-retry:
		}
	}
}

// visit lasts as long as one connection. It returns nil if there is no socket, or after Close.
func (b *Bridge) visit(ctx context.Context) error {
	socket, err := os.Stat(b.socket)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", b.socket)
	if err != nil {
		return err
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	// Without an unregister, which would cancel the open asks.
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer b.gateway.Disconnect()
	l := newLink(b, conn, socket)
	err = l.serve(ctx)
	l.abandon(err)
	return err
}
