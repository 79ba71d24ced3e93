package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
)

var errSubagent = errors.New("a subagent has no intercom address; leave mail to the session that started you")

// session is the thread that one MCP server belongs to.
type session struct {
	server host.Server
	// called is closed by the first tool call, which names the thread.
	called chan struct{}
	wakes  chan wakeRequest
	// detached is closed once the daemon is not followed, and never will be.
	detached chan struct{}

	mu  sync.Mutex
	who host.Identity
}

type wakeRequest struct {
	notice string
	done   chan error
}

// Open starts to look for the server's thread. Nothing in the server's environment names it.
func (Host) Open(ctx context.Context, server host.Server) host.Session {
	s := &session{server: server, called: make(chan struct{}), wakes: make(chan wakeRequest), detached: make(chan struct{})}
	s.who.Model = string(Kind)
	s.who.Native = host.Native{Cwd: server.Cwd, Process: host.FindProcess(os.Getppid()), Shared: true, Hidden: noDaemon}
	go func() {
		defer close(s.detached)
		err := s.followDaemon(ctx)
		if ctx.Err() == nil {
			faultlog.Record(host.StateDir(), "following a Codex thread", err)
		}
		s.change(func(who *host.Identity) { who.Hidden, who.ReportsTurns = noDaemon, false })
	}()
	return s
}

// VersionSuffix is the server's pid, so that the launcher can give the same one while it answers in the server's place.
func (*session) VersionSuffix() string { return "+" + strconv.Itoa(os.Getpid()) }

func (s *session) Look(host.Turn) host.Identity {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.who
}

// change edits the identity, and has the server look at it.
func (s *session) change(edit func(*host.Identity)) {
	s.mu.Lock()
	edit(&s.who)
	s.mu.Unlock()
	s.server.Changed()
}

func setThread(who *host.Identity, id string) {
	who.ID, who.Seat, who.Address = id, seat(id), seat(id)
	// A thread's id starts with the time, so only its end tells two windows apart.
	who.Name = host.DefaultName(Kind, who.Cwd, id[max(0, len(id)-8):])
}

// CheckCall keeps a subagent off the intercom, and learns the thread's id where the daemon has not given it.
func (s *session) CheckCall(_ string, meta json.RawMessage) error {
	var call struct{ ThreadID, SessionID string }
	if json.Unmarshal(meta, &call) != nil || call.ThreadID == "" || !host.IsToken(call.ThreadID) {
		s.actAsPlainClient()
		return nil
	}
	if call.ThreadID != cmp.Or(call.SessionID, call.ThreadID) {
		return errSubagent
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.who.ID == "" {
		setThread(&s.who, call.ThreadID)
		close(s.called)
	}
	return nil
}

// actAsPlainClient gives an address to an old Codex, whose calls name no thread. It could never join otherwise.
func (s *session) actAsPlainClient() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.who.Seat == "" {
		plain := host.ServerIdentity(host.Other, s.server.Cwd)
		s.who.Seat, s.who.Address, s.who.Name, s.who.Model = plain.Seat, plain.Address, plain.Name, s.server.Client
	}
}

func (s *session) Waker() host.Waker { return s }

func (*session) Route() host.Route { return daemonRoute }

func (s *session) Wake(ctx context.Context, notice string) error {
	request := wakeRequest{notice, make(chan error, 1)}
	select {
	case s.wakes <- request:
		return <-request.done
	case <-s.detached:
		return host.ErrNotSent
	case <-ctx.Done():
		return host.ErrNotSent
	}
}

// followDaemon returns at once, and without an error, for a server that is not a daemon's or is a subagent's.
func (s *session) followDaemon(ctx context.Context) error {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	if !startedByDaemon() {
		return nil
	}
	daemon, err := dialDaemon(ctx)
	if err != nil {
		return err
	}
	id, err := s.findThread(daemon)
	if id == "" {
		return err
	}
	own, err := daemon.thread(id)
	if err != nil || own.ParentThreadID != "" || own.Ephemeral {
		return err
	}
	return follow(s, daemon, own)
}

// startedByDaemon reports whether the daemon is among this server's ancestors. Otherwise it cannot have our thread.
func startedByDaemon() bool {
	daemon := host.Listener(daemonSocket())
	return slices.ContainsFunc(slices.Collect(host.Lineage(os.Getppid())), func(p host.Process) bool { return p.PID == daemon })
}

// findThread asks which thread's server has our version suffix. Codex knows that only after the handshake, which may still be going on.
// The suffix is never found if the user has given the server another name. Then the first tool call names the thread.
func (s *session) findThread(daemon *client) (string, error) {
	const lastPause = 15 * time.Second
	for pause := 20 * time.Millisecond; pause < lastPause; pause += pause / 2 {
		if err := daemon.discardUntil(s.called, time.After(pause)); err != nil {
			return "", err
		}
		if id := s.Look(host.Turn{}).ID; id != "" {
			return id, nil
		}
		loaded, err := daemon.loadedThreads()
		if err != nil {
			return "", err
		}
		for _, id := range slices.Backward(loaded) { // The newest is the likeliest.
			if strings.HasSuffix(daemon.mcpServer(id, host.Product).ServerInfo.Version, s.VersionSuffix()) {
				return id, nil
			}
		}
	}
	err := daemon.discardUntil(s.called, nil)
	return s.Look(host.Turn{}).ID, err
}

// discardUntil drops notifications until one of the two channels delivers, since the daemon disconnects a client that does not read.
func (c *client) discardUntil(done <-chan struct{}, timeout <-chan time.Time) error {
	c.backlog = nil
	for {
		select {
		case _, open := <-c.incoming:
			if !open {
				return errDisconnected
			}
		case <-done:
			return nil
		case <-timeout:
			return nil
		}
	}
}
