package brokertest

import (
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"agent-intercom/internal/frame"
)

// Patience is how long a wait may take. It is long, for busy machines.
const Patience = 90 * time.Second

// Peer is a session of another adapter. Like those, it acknowledges without pacing itself, and keeps every copy that it gets.
type Peer struct {
	// Paused peers get mail and do not acknowledge it.
	Paused atomic.Bool

	t    T
	conn net.Conn

	mu     sync.Mutex
	frames []Frame
}

// Join registers a peer in a scope, which may be empty.
func (b *Broker) Join(id, name, scope string) *Peer {
	b.t.Helper()
	conn, err := net.Dial("unix", b.Socket)
	if err != nil {
		b.t.Fatalf("%v", err)
	}
	p := &Peer{t: b.t, conn: conn}
	go p.listen()
	p.Write(Frame{Type: "register", Protocol: "pi-intercom", Version: 4, SessionID: id, ScopeID: scope,
		Session: &Session{Name: name, Cwd: "/theirs", Model: "pi", Status: "idle", PID: 1, StartedAt: 1, LastActivity: 1}})
	Until(b.t, id+" registers", func() bool { return len(p.Frames("registered")) > 0 })
	return p
}

func (p *Peer) listen() {
	for {
		var f Frame
		if frame.Read(p.conn, maxFrame, &f) != nil {
			return
		}
		acknowledge := f.Type == "message" && !p.Paused.Load()
		p.mu.Lock()
		if p.frames = append(p.frames, f); acknowledge {
			p.Write(Frame{Type: "message_received", DeliveryID: f.DeliveryID})
		}
		p.mu.Unlock()
	}
}

// Write sends a frame, unless the broker has gone.
func (p *Peer) Write(f Frame) { _ = frame.Write(p.conn, f) }

// Leave hangs up.
func (p *Peer) Leave() { _ = p.conn.Close() }

// Frames returns those of the given types that the peer has got so far.
func (p *Peer) Frames(types ...string) []Frame {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.frames), func(f Frame) bool { return !slices.Contains(types, f.Type) })
}

// Mail waits until the peer has got n messages, and returns all that it has.
func (p *Peer) Mail(n int) (mail []Message) {
	p.t.Helper()
	Until(p.t, "mail reaches the broker's peer", func() bool { return len(p.Frames("message")) >= n })
	for _, f := range p.Frames("message") {
		mail = append(mail, *f.Message)
	}
	return mail
}

// Send sends a message and waits for its fate: "" if it was delivered, else the broker's code.
func (p *Peer) Send(to string, m Message) (code string) {
	p.t.Helper()
	before := len(p.Frames("delivered", "delivery_failed"))
	m.Timestamp = 1
	p.Write(Frame{Type: "send", To: to, Message: &m})
	Until(p.t, "the broker says what became of "+m.ID, func() bool { return len(p.Frames("delivered", "delivery_failed")) > before })
	return p.Frames("delivered", "delivery_failed")[before].Code
}

// Text is a plain message.
func Text(id, text string) Message { return Message{ID: id, Content: Content{Text: text}} }

// Until waits for a condition. What says what is awaited.
func Until(t T, what string, holds func() bool) {
	t.Helper()
	began := time.Now()
	for !holds() {
		if time.Since(began) > Patience {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(min(100*time.Microsecond+time.Since(began)/10, 50*time.Millisecond))
	}
}
