package opencode

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
)

// socketVariable is set by the plugin, for our server alone.
const socketVariable = "AGENT_INTERCOM_OPENCODE_SOCKET"

// windowPatience is how long a wake waits for the window before it is tried again.
const windowPatience = 10 * time.Second

// session is the server's connection to the plugin.
type session struct {
	server host.Server
	// plugin is nil if there is none.
	plugin net.Conn
	// looks counts the requests to report the screen, and looked delivers the numbers of those that have been answered.
	looks  atomic.Int64
	looked chan int

	mu  sync.Mutex
	who host.Identity
	// ready means that it is known what the window shows. Until then it has no address, since it may be about to resume a session.
	ready bool
	// busy means that a turn is under way.
	busy bool
	// target is a notice's prompt without its text.
	target prompt
}

// Open connects to the plugin. Without one, the session is like that of any MCP client.
func (Host) Open(ctx context.Context, server host.Server) host.Session {
	s := &session{server: server, who: host.ServerIdentity(Kind, server.Cwd), ready: true, looked: make(chan int, 16)}
	s.who.Model = string(Kind)
	socket := os.Getenv(socketVariable)
	if socket == "" {
		return s
	}
	plugin, err := net.Dial("unix", socket)
	if err != nil {
		faultlog.Record(host.StateDir(), "connecting to OpenCode's plugin", err)
		return s
	}
	context.AfterFunc(ctx, func() { _ = plugin.Close() })
	s.plugin, s.ready = plugin, false
	s.who.Hidden, s.who.ReportsTurns = noWindow, true
	go s.listen(newWindow(s))
	return s
}

func (s *session) listen(w *window) {
	lines := json.NewDecoder(s.plugin)
	for {
		var line json.RawMessage
		if lines.Decode(&line) != nil {
			break
		}
		var m message
		_ = json.Unmarshal(line, &m) // A field of another type than we know is left empty, and the others are read.
		answer := w.handle(m)
		if m.Look != 0 {
			select {
			case s.looked <- m.Look:
			default: // Wake has given up on these.
			}
		}
		if m.Number != 0 {
			_ = s.send(order{Number: m.Number, Answer: answer}) // If the plugin has gone, the next read fails too.
		}
	}
	s.change(func() { s.who.Hidden, s.ready = noPlugin, true })
}

func (s *session) send(o order) error { return json.NewEncoder(s.plugin).Encode(o) }

// change edits the session under its lock, and has the server look at it.
func (s *session) change(edit func()) {
	s.mu.Lock()
	edit()
	s.mu.Unlock()
	s.server.Changed()
}

func (s *session) Look(host.Turn) host.Identity {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ready {
		return host.Identity{}
	}
	return s.who
}

// CheckCall gives a caller an address, even if the plugin has said nothing yet.
func (s *session) CheckCall(string, json.RawMessage) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ready = true
	return nil
}

func (s *session) Waker() host.Waker {
	if s.plugin == nil {
		return nil
	}
	return s
}

func (*session) Route() host.Route { return pluginRoute }

// Wake leaves a running turn to be told after its next tool call or at its end. OpenCode may file a prompt that arrives
// in mid-turn before a reply that was written without it, and the model then takes it as dealt with.
func (s *session) Wake(ctx context.Context, notice string) error {
	if s.isBusy() {
		return host.ErrNotSent
	}
	refreshed := s.refreshScreen(ctx)
	if !refreshed || s.isBusy() {
		return host.ErrNotSent
	}
	return s.submit(notice)
}

func (s *session) isBusy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.busy
}

// refreshScreen has the window report afresh, since word of a switch to the plan mode or to another session may still be on its way.
func (s *session) refreshScreen(ctx context.Context) bool {
	look := int(s.looks.Add(1))
	if s.send(order{Look: look}) != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, windowPatience)
	defer cancel()
	for {
		select {
		case answered := <-s.looked:
			if answered == look {
				return true
			}
		case <-ctx.Done():
			return false
		}
	}
}

// submit gives a notice to the conversation on screen.
func (s *session) submit(notice string) error {
	s.mu.Lock()
	wake, hidden := s.target, s.who.Hidden
	s.mu.Unlock()
	if hidden != "" {
		return host.ErrNotSent
	}
	wake.Text = notice
	if err := s.send(order{Prompt: &wake}); err != nil {
		return fmt.Errorf("%w: %w", host.ErrNotSent, err)
	}
	return nil
}
