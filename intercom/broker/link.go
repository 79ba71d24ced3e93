package broker

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"agent-intercom/intercom"
	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/frame"
)

// link is one connection to a broker. One goroutine does all but the reading.
type link struct {
	*Bridge
	conn net.Conn
	// file is the socket as it was when we connected.
	file os.FileInfo
	// full is the state of connectionRate.
	full int64

	// self is the session as the broker knows it.
	self         session
	registeredAt time.Time
	// roster is nil until the broker has listed it. It includes our own sessions.
	roster map[string]session
	// changed are the ids whose place in the roster the store has yet to hear of.
	changed   map[string]bool
	nextStore time.Time

	// flights has the one message that may be on its way to each recipient, which keeps their order.
	flights map[string]*flight
	// resting says until when a recipient is left alone after a setback.
	resting map[string]time.Time
}

func newLink(b *Bridge, conn net.Conn, file os.FileInfo) *link {
	return &link{Bridge: b, conn: conn, file: file, changed: map[string]bool{}, flights: map[string]*flight{}, resting: map[string]time.Time{}}
}

// refusal is the code of an error frame, after which the broker closes the connection.
type refusal string

func (r refusal) Error() string {
	if r == "SESSION_ID_IN_USE" {
		return "another program has this session's id at the broker; if that is the Agent Intercom plugin, uninstall it"
	}
	return "the broker refused with " + string(r)
}

func (l *link) serve(ctx context.Context) error {
	events, ended := make(chan event), make(chan error, 1)
	go func() {
		for input := bufio.NewReader(l.conn); ; {
			e, err := readEvent(input)
			if err != nil {
				ended <- fmt.Errorf("the connection to the broker ended: %w", err)
				return
			}
			select {
			case events <- e:
			case <-ctx.Done():
				return
			}
		}
	}()
	tick := time.NewTicker(lookEvery)
	defer tick.Stop()
	var rosterDue, mailDue <-chan time.Time
	closing, err := l.closing, l.register()
	for err == nil {
		look := true
		select {
		case e := <-events:
			look, err = l.handle(e)
		case err = <-ended:
		case <-tick.C:
			err = l.review()
		case <-rosterDue:
			rosterDue = nil
			l.storeRoster()
		case <-l.mail:
		case <-mailDue:
		case <-closing:
			closing = nil
		}
		if len(l.changed) > 0 && rosterDue == nil {
			rosterDue = time.After(time.Until(l.nextStore))
		}
		if err != nil || !look {
			continue
		}
		var wait time.Duration
		if wait, err = l.dispatch(); wait > 0 {
			mailDue = time.After(wait)
		} else if closing == nil && len(l.flights) == 0 {
			break
		}
	}
	return err
}

// describe is the session as the broker should know it.
func describe(self intercom.Peer) session {
	return session{ID: self.ID, Name: self.Name, Status: cmp.Or(self.Summary, self.Activity, "idle"),
		Cwd: cmp.Or(self.Cwd, "/"), Model: cmp.Or(self.Model, string(self.Host)),
		PID: float64(self.PID), StartedAt: float64(self.StartedAt), LastActivity: float64(self.ActiveAt)}.clipped()
}

func (l *link) register() error {
	self, err := l.session.Self()
	if err != nil {
		return err
	}
	l.self, l.registeredAt = describe(self), time.Now()
	// The same for each process that is this peer, so that one displaces a connection that an earlier one left behind.
	details := l.self
	details.ID, details.Instance = "", filepath.Base(string(l.session.Box()))
	return l.write(request{Type: "register", Protocol: protocol, Version: version, SessionID: self.ID, ScopeID: self.Scope, Session: &details})
}

// review ends a connection that is no longer of use, and tells the broker what has changed in the session.
func (l *link) review() error {
	if file, err := os.Stat(l.socket); err != nil || !os.SameFile(file, l.file) {
		return cmp.Or(err, errors.New("another broker has taken the socket"))
	}
	silent := l.roster == nil && time.Since(l.registeredAt) > l.patience
	for _, f := range l.flights {
		silent = silent || time.Since(f.sentAt) > l.patience
	}
	if silent {
		return errors.New("the broker does not answer")
	}
	self, err := l.session.Self()
	if err != nil {
		return err
	}
	switch now := describe(self); {
	case now.ID != l.self.ID:
		return errors.New("the session has a new id")
	case l.roster != nil && (now.Name != l.self.Name || now.Status != l.self.Status):
		l.self = now
		return l.write(request{Type: "presence", Name: now.Name, Status: now.Status})
	}
	return nil
}

// handle takes in a frame, and says whether mail may be able to leave because of it. An ask that they cancel or that
// expires needs nothing done: it stays answerable, as ours do.
func (l *link) handle(e event) (look bool, err error) {
	e.Code = excerpt.Line(e.Code, 64)
	switch e.Type {
	case "error":
		return false, refusal(e.Code)
	case "registered":
		return false, l.write(request{Type: "list", RequestID: "roster"})
	case "sessions":
		if l.roster != nil {
			return false, nil
		}
		l.roster = map[string]session{}
		for _, s := range e.Sessions {
			l.note(s)
		}
		l.storeRoster()
		l.setState("connected")
		l.settled()
		return true, nil
	case "session_joined", "presence_update":
		l.note(e.Session)
	case "session_left":
		if _, known := l.roster[e.SessionID]; known {
			delete(l.roster, e.SessionID)
			l.noteChange(e.SessionID)
		}
	case "message":
		return false, l.receive(e)
	case "delivery_accepted", "delivered", "delivery_failed":
		return l.land(e)
	}
	return false, nil
}

// receive acknowledges mail once it is on disk. For what it cannot store, the protocol has only silence: the sender is
// then told of a timeout.
func (l *link) receive(e event) error {
	if l.changed[e.From.ID] {
		l.storeRoster()
	}
	draft, err := incoming(e)
	if err == nil && (draft.Text != "" || draft.ExpectsReply || e.Message.ReplyTo != "" || len(draft.Attachments) > 0) {
		err = l.gateway.Receive(e.From.foreigner(), e.Message.ID, e.Message.ReplyTo, draft)
	}
	switch {
	case err == nil && isID(e.DeliveryID):
		return l.write(request{Type: "message_received", DeliveryID: e.DeliveryID})
	case errors.Is(err, intercom.ErrConflict) && isID(e.DeliveryID):
		return l.write(request{Type: "message_rejected", DeliveryID: e.DeliveryID, Code: "CONFLICTING_MESSAGE_ID", Reason: err.Error()})
	}
	l.await(1) // All the same, so that no flood has the store to itself.
	return nil
}

// write waits for the connection's rate. Mail of ours does not: it steps aside, so acknowledgements go first.
func (l *link) write(r request) error {
	data, err := frame.Encode(r)
	if err != nil {
		return err
	}
	l.await(cost(data))
	return l.put(data)
}

func (l *link) await(tokens int64) {
	for wait := time.Duration(1); wait > 0; time.Sleep(wait) {
		wait = connectionRate.take(&l.full, tokens, time.Now())
	}
}

func (l *link) put(data []byte) error {
	_ = l.conn.SetWriteDeadline(time.Now().Add(l.patience)) // It fails only where the write will.
	_, err := l.conn.Write(data)
	return err
}
