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

// connection is one connection to a broker. One goroutine does all but the reading.
type connection struct {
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

	// inTransit has the one message that may be on its way to each recipient, which keeps their order.
	inTransit map[string]*transit
	// pausedUntil says until when a recipient is left alone after a setback.
	pausedUntil map[string]time.Time
}

func newConnection(b *Bridge, conn net.Conn, file os.FileInfo) *connection {
	return &connection{Bridge: b, conn: conn, file: file, changed: map[string]bool{}, inTransit: map[string]*transit{}, pausedUntil: map[string]time.Time{}}
}

// refusal is the code of an error frame, after which the broker closes the connection.
type refusal string

func (r refusal) Error() string {
	if r == "SESSION_ID_IN_USE" {
		return "another program has this session's id at the broker; if that is the Agent Intercom plugin, uninstall it"
	}
	return "the broker refused with " + string(r)
}

func (c *connection) serve(ctx context.Context) error {
	events, ended := make(chan event), make(chan error, 1)
	go func() {
		for input := bufio.NewReader(c.conn); ; {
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
	closing, err := c.closing, c.register()
	for err == nil {
		look := true
		select {
		case e := <-events:
			look, err = c.handle(e)
		case err = <-ended:
		case <-tick.C:
			err = c.review()
		case <-rosterDue:
			rosterDue = nil
			c.storeRoster()
		case <-c.mail:
		case <-mailDue:
		case <-closing:
			closing = nil
		}
		if len(c.changed) > 0 && rosterDue == nil {
			rosterDue = time.After(time.Until(c.nextStore))
		}
		if err != nil || !look {
			continue
		}
		var wait time.Duration
		wait, err = c.dispatch()
		if wait > 0 {
			mailDue = time.After(wait)
		} else if closing == nil && len(c.inTransit) == 0 && (c.roster != nil || !c.hasNewMail()) {
			break
		}
	}
	return err
}

// describe is the session as the broker should know it.
func describe(self intercom.Peer) session {
	return session{ID: self.ID, Name: self.Name, Status: cmp.Or(self.Summary, self.Activity, "idle"),
		Cwd: cmp.Or(self.Cwd, "/"), Model: cmp.Or(self.Model, self.Label()),
		PID: float64(self.PID), StartedAt: float64(self.StartedAt), LastActivity: float64(self.ActiveAt)}.clipped()
}

func (c *connection) register() error {
	self, err := c.session.Self()
	if err != nil {
		return err
	}
	c.self, c.registeredAt = describe(self), time.Now()
	// The same for each process that is this peer, so that one displaces a connection that an earlier one left behind.
	details := c.self
	details.ID, details.Instance = "", filepath.Base(string(c.session.Box()))
	return c.write(request{Type: "register", Protocol: protocol, Version: version, SessionID: self.ID, ScopeID: self.Scope, Session: &details})
}

// review ends a connection that is no longer of use, and tells the broker what has changed in the session.
func (c *connection) review() error {
	if file, err := os.Stat(c.socket); err != nil || !os.SameFile(file, c.file) {
		return cmp.Or(err, errors.New("another broker has taken the socket"))
	}
	silent := c.roster == nil && time.Since(c.registeredAt) > c.patience
	for _, f := range c.inTransit {
		silent = silent || time.Since(f.sentAt) > c.patience
	}
	if silent {
		return errors.New("the broker does not answer")
	}
	self, err := c.session.Self()
	if err != nil {
		return err
	}
	switch now := describe(self); {
	case now.ID != c.self.ID:
		return errors.New("the session has a new id")
	case c.roster != nil && (now.Name != c.self.Name || now.Status != c.self.Status):
		c.self = now
		return c.write(request{Type: "presence", Name: now.Name, Status: now.Status})
	}
	return nil
}

// handle takes in a frame, and says whether mail may be able to leave because of it. An ask that they cancel or that
// expires needs nothing done: it stays answerable, as ours do.
func (c *connection) handle(e event) (look bool, err error) {
	e.Code = excerpt.Line(e.Code, 64)
	switch e.Type {
	case "error":
		return false, refusal(e.Code)
	case "registered":
		return false, c.write(request{Type: "list", RequestID: "roster"})
	case "sessions":
		if c.roster != nil {
			return false, nil
		}
		c.roster = map[string]session{}
		for _, s := range e.Sessions {
			c.note(s)
		}
		c.storeRoster()
		c.setState("connected")
		c.firstTryDone()
		return true, nil
	case "session_joined", "presence_update":
		c.note(e.Session)
	case "session_left":
		if _, known := c.roster[e.SessionID]; known {
			delete(c.roster, e.SessionID)
			c.noteChange(e.SessionID)
		}
	case "message":
		return false, c.receive(e)
	case "delivery_accepted", "delivered", "delivery_failed":
		return c.takeReport(e)
	}
	return false, nil
}

// receive acknowledges mail once it is on disk. For what it cannot store, the protocol has only silence: the sender is
// then told of a timeout.
func (c *connection) receive(e event) error {
	if c.changed[e.From.ID] {
		c.storeRoster()
	}
	draft, err := incoming(e)
	if err == nil && (draft.Text != "" || draft.ExpectsReply || e.Message.ReplyTo != "" || len(draft.Attachments) > 0) {
		err = c.gateway.Receive(e.From.peer(), e.Message.ID, e.Message.ReplyTo, draft)
	}
	switch {
	case err == nil && isID(e.DeliveryID):
		return c.write(request{Type: "message_received", DeliveryID: e.DeliveryID})
	case errors.Is(err, intercom.ErrConflict) && isID(e.DeliveryID):
		return c.write(request{Type: "message_rejected", DeliveryID: e.DeliveryID, Code: "CONFLICTING_MESSAGE_ID", Reason: err.Error()})
	}
	c.logFault(err)
	c.await(1) // Mail that is not acknowledged is paced too, so that a flood of it cannot keep the store busy.
	return nil
}

// write waits for the connection's rate. Mail of ours does not: it steps aside, so acknowledgements go first.
func (c *connection) write(r request) error {
	data, err := frame.Encode(r)
	if err != nil {
		return err
	}
	c.await(cost(data))
	return c.put(data)
}

func (c *connection) await(tokens int64) {
	for wait := time.Duration(1); wait > 0; time.Sleep(wait) {
		wait = connectionRate.take(&c.full, tokens, time.Now())
	}
}

func (c *connection) put(data []byte) error {
	_ = c.conn.SetWriteDeadline(time.Now().Add(c.patience)) // It fails only where the write will.
	_, err := c.conn.Write(data)
	return err
}
