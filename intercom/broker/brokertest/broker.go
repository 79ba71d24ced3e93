// Package brokertest is a broker of protocol version 4 for tests, and peers to put on it. It is stricter than the
// real ones: whatever would make any of them or their clients hang up fails the test. It shares no code with the bridge.
package brokertest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"agent-intercom/internal/frame"
)

// T is the part of *testing.T that the broker needs.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// Options says what sort of broker it is.
type Options struct {
	// NoTeams makes it one from before 0.15, which refuses a message with a team.
	NoTeams bool
	// AckTimeout defaults to the protocol's 8 seconds.
	AckTimeout time.Duration
	// Intercept sees each well-formed frame first, and returns true if it has dealt with it. It must not call the Broker.
	Intercept func(from *Conn, f Frame) bool
}

// Broker listens on a socket.
type Broker struct {
	Socket string

	t        T
	options  Options
	listener net.Listener
	serving  sync.WaitGroup

	mu         sync.Mutex
	stopped    bool
	conns      []*Conn
	deliveries map[string]*delivery
	// delivered has the payload and delivery of each message, and asks the open ones, by sender and id.
	delivered map[[2]string]*delivery
	asks      map[[2]string]*ask
	count     int
	faults    []string
}

// Conn is the broker's end of a connection.
type Conn struct {
	net.Conn
	// Session has an ID once the client has registered.
	Session Session
	Scope   string

	tokens   float64
	refilled time.Time
	out      chan []byte
}

// Start starts a broker, which is stopped when the test ends.
func Start(t T, socket string, options Options) *Broker {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(socket), 0o700) // Listen says what went wrong.
	_ = os.Remove(socket)
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatalf("%v", err)
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false)
	b := &Broker{Socket: socket, t: t, options: options, listener: listener,
		deliveries: map[string]*delivery{}, delivered: map[[2]string]*delivery{}, asks: map[[2]string]*ask{}}
	b.serving.Go(b.accept)
	t.Cleanup(func() {
		if b.Kill(); len(b.faults) > 0 {
			t.Fatalf("a client broke the protocol:\n%s", strings.Join(b.faults, "\n"))
		}
	})
	return b
}

// Kill ends the broker as a signal would: without a word, and leaving its socket behind.
func (b *Broker) Kill() {
	b.mu.Lock()
	b.stopped = true
	_ = b.listener.Close()
	for _, c := range b.conns {
		_ = c.Close()
	}
	b.mu.Unlock()
	b.serving.Wait()
}

// Session returns the session with this id and its scope. Its ID is empty if there is none.
func (b *Broker) Session(id string) (session Session, scope string) {
	b.With(id, func(c *Conn) { session, scope = c.Session, c.Scope })
	return session, scope
}

// With runs do on the connection of the session with this id, if there is one.
func (b *Broker) With(id string, do func(*Conn)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c := b.byID(id); c != nil {
		do(c)
	}
}

// Send queues a frame for the client.
func (c *Conn) Send(value any) {
	data, _ := frame.Encode(value) // Tests send what can be encoded.
	c.SendRaw(data)
}

// SendRaw queues bytes for the client. Nil hangs up, after what went before.
func (c *Conn) SendRaw(data []byte) { c.out <- data }

func (b *Broker) accept() {
	for {
		conn, err := b.listener.Accept()
		if err != nil {
			return
		}
		c := &Conn{Conn: conn, tokens: 240, refilled: time.Now(), out: make(chan []byte, 1<<16)}
		b.mu.Lock()
		if b.conns = append(b.conns, c); b.stopped {
			_ = c.Close()
		}
		b.mu.Unlock()
		b.serving.Go(func() { b.serve(c) })
		b.serving.Go(func() {
			for data := <-c.out; data != nil; data = <-c.out {
				_, _ = c.Write(data) // The reader sees the end.
			}
			_ = c.Close()
		})
	}
}

func (b *Broker) serve(c *Conn) {
	_ = c.SetReadDeadline(time.Now().Add(time.Second)) // To register in. On a busy machine, missing it is no fault.
	for err := error(nil); err == nil; {
		var raw json.RawMessage
		err = frame.Read(c, maxFrame, &raw)
		_ = c.SetReadDeadline(time.Time{})
		b.mu.Lock()
		if err == nil {
			err = b.handle(c, raw)
		}
		if err != nil {
			if !slices.ContainsFunc([]error{io.EOF, net.ErrClosed, syscall.ECONNRESET, os.ErrDeadlineExceeded, errRefused}, func(end error) bool { return errors.Is(err, end) }) {
				b.faults = append(b.faults, fmt.Sprintf("%s: %v in %.300s", c.Session.ID, err, raw))
			}
			b.drop(c)
		}
		b.mu.Unlock()
	}
}

var errRefused = errors.New("refused")

func (b *Broker) handle(c *Conn, raw []byte) error {
	c.tokens = min(240, c.tokens+120*time.Since(c.refilled).Seconds()) - float64((len(raw)+8191)/8192)
	if c.refilled = time.Now(); c.tokens < 0 {
		return errors.New("RATE_LIMITED")
	}
	f, err := decode(raw)
	if err != nil {
		return err
	}
	if (c.Session.ID == "") != (f.Type == "register") {
		return errors.New("register must come first, and once")
	}
	if b.options.Intercept != nil && b.options.Intercept(c, f) {
		return nil
	}
	switch f.Type {
	case "register":
		return b.register(c, f)
	case "list":
		answer := Frame{Type: "sessions", RequestID: f.RequestID}
		for _, other := range b.scope(c.Scope) {
			answer.Sessions = append(answer.Sessions, other.Session)
		}
		c.Send(answer)
	case "presence":
		c.Session.Name, c.Session.Status = cmp.Or(f.Name, c.Session.Name), cmp.Or(f.Status, c.Session.Status)
		b.announce(c, Frame{Type: "presence_update", Session: &c.Session})
		return c.Session.check()
	case "send":
		return b.send(c, f)
	case "message_received", "message_rejected":
		return b.acknowledge(c, f)
	case "defer_ask":
		if open := b.asks[[2]string{c.Session.ID, f.MessageID}]; open != nil {
			b.deferAsk(f.MessageID, open)
		}
		c.Send(Frame{Type: "ask_control_result", RequestID: f.RequestID, MessageID: f.MessageID})
	}
	return nil
}

func (b *Broker) register(c *Conn, f Frame) error {
	session := *f.Session
	if f.Protocol != "pi-intercom" || f.Version != 4 || !regexp.MustCompile(`^([A-Za-z0-9_-]{16,128})?$`).MatchString(f.ScopeID) {
		return errors.New("bad registration")
	}
	if err := session.check(); err != nil {
		return err
	}
	if holder := b.byID(f.SessionID); holder != nil {
		if holder.Session.instance != session.Instance || session.Instance == "" {
			c.Send(Frame{Type: "error", Code: "SESSION_ID_IN_USE"})
			return errRefused
		}
		b.drop(holder)
	}
	if len(b.matching(func(*Conn) bool { return true })) >= 128 {
		c.Send(Frame{Type: "error", Code: "TOO_MANY_SESSIONS"})
		return errRefused
	}
	session.ID, session.Origin, session.TrustedLocal = f.SessionID, "local", true
	session.instance, session.Instance = session.Instance, ""
	c.Session, c.Scope = session, f.ScopeID
	c.Send(Frame{Type: "registered", SessionID: session.ID, Protocol: f.Protocol, Version: f.Version})
	b.announce(c, Frame{Type: "session_joined", Session: &session})
	return nil
}

func (b *Broker) drop(c *Conn) {
	if !slices.Contains(b.conns, c) {
		return
	}
	c.SendRaw(nil)
	b.conns = slices.DeleteFunc(b.conns, func(other *Conn) bool { return other == c })
	if c.Session.ID == "" || b.stopped {
		return
	}
	for _, d := range b.deliveries {
		if d.to == c {
			b.finish(d, "RECIPIENT_DISCONNECTED")
		}
	}
	for key, open := range b.asks {
		if key[0] == c.Session.ID || open.to == c.Session.ID {
			b.deferAsk(key[1], open)
		}
	}
	b.announce(c, Frame{Type: "session_left", SessionID: c.Session.ID})
}

func (b *Broker) announce(about *Conn, f Frame) {
	for _, c := range b.scope(about.Scope) {
		if c != about {
			c.Send(f)
		}
	}
}

func (b *Broker) matching(match func(*Conn) bool) []*Conn {
	return slices.DeleteFunc(slices.Clone(b.conns), func(c *Conn) bool { return c.Session.ID == "" || !match(c) })
}

func (b *Broker) scope(scope string) []*Conn {
	return b.matching(func(c *Conn) bool { return c.Scope == scope })
}

func (b *Broker) byID(id string) *Conn {
	if found := b.matching(func(c *Conn) bool { return c.Session.ID == id }); len(found) > 0 {
		return found[0]
	}
	return nil
}
