package brokertest

import (
	"cmp"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"time"

	"agent-intercom/internal/frame"
)

type delivery struct {
	id       string
	from, to *Conn
	message  Message
}

type ask struct {
	to       string
	deferred bool
}

// ExpireAsks ends the life of every open ask, and tells their recipients.
func (b *Broker) ExpireAsks() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, open := range b.asks {
		if c := b.byID(open.to); c != nil {
			c.Send(Frame{Type: "ask_cancelled", MessageID: key[1], Reason: "expired"})
		}
	}
	clear(b.asks)
}

func (b *Broker) deferAsk(id string, open *ask) {
	if c := b.byID(open.to); c != nil && !open.deferred {
		c.Send(Frame{Type: "ask_deferred", MessageID: id})
	}
	open.deferred = true
}

func (b *Broker) send(from *Conn, f Frame) error {
	m := *f.Message
	if err := m.check(); err != nil {
		return err
	}
	if earlier := b.delivered[[2]string{from.Session.ID, m.ID}]; earlier != nil && reflect.DeepEqual(earlier.message, m) {
		from.Send(Frame{Type: "delivery_accepted", MessageID: m.ID, DeliveryID: earlier.id})
		from.Send(Frame{Type: "delivered", MessageID: m.ID, DeliveryID: earlier.id})
		return nil
	}
	to, code := b.route(from, f.To)
	if code == "" {
		code = b.objection(from, to, m)
	}
	if code != "" {
		from.Send(Frame{Type: "delivery_failed", MessageID: m.ID, Code: code, Reason: "refused"})
		return nil
	}
	b.count++
	d := &delivery{id: "d" + strconv.Itoa(b.count), from: from, to: to, message: m}
	forwarded, err := frame.Encode(Frame{Type: "message", DeliveryID: d.id, From: &from.Session, Message: &m})
	if err != nil || len(forwarded)-4 > maxFrame {
		return errors.New("the forwarded frame would cost its recipient the connection")
	}
	if b.deliveries[d.id] = d; m.ExpectsReply {
		b.asks[[2]string{from.Session.ID, m.ID}] = &ask{to: to.Session.ID}
	}
	from.Send(Frame{Type: "delivery_accepted", MessageID: m.ID, DeliveryID: d.id})
	to.SendRaw(forwarded)
	time.AfterFunc(cmp.Or(b.options.AckTimeout, 8*time.Second), func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.deliveries[d.id] != nil {
			b.finish(d, "DELIVERY_TIMEOUT")
		}
	})
	return nil
}

// route tries an exact id in any scope, then a name, then the start of an id.
func (b *Broker) route(from *Conn, to string) (*Conn, string) {
	for _, match := range []func(*Conn) bool{
		func(c *Conn) bool { return c.Session.ID == to },
		func(c *Conn) bool { return c.Scope == from.Scope && strings.EqualFold(c.Session.Name, to) },
		func(c *Conn) bool { return c.Scope == from.Scope && strings.HasPrefix(c.Session.ID, to) },
	} {
		if found := b.matching(match); len(found) == 1 {
			return found[0], ""
		} else if len(found) > 1 {
			return nil, "AMBIGUOUS_TARGET"
		}
	}
	return nil, "SESSION_NOT_FOUND"
}

func (b *Broker) objection(from, to *Conn, m Message) string {
	unacknowledged := 0
	for _, d := range b.deliveries {
		if d.from.Session.ID == from.Session.ID {
			unacknowledged++
		}
	}
	question := b.asks[[2]string{to.Session.ID, m.ReplyTo}]
	switch {
	case b.options.NoTeams && m.Content.Team != "":
		return "INVALID_MESSAGE"
	case b.delivered[[2]string{from.Session.ID, m.ID}] != nil:
		return "DUPLICATE_MESSAGE_ID"
	case unacknowledged >= 64:
		return "TOO_MANY_PENDING_DELIVERIES"
	case m.ReplyTo != "" && (question == nil || question.to != from.Session.ID):
		return "INVALID_REPLY_TARGET"
	}
	asked := 0
	for key, open := range b.asks {
		if key[0] == from.Session.ID {
			asked++
		}
		switch {
		case !m.ExpectsReply:
		case asked >= 64:
			return "TOO_MANY_PENDING_ASKS"
		case key[0] == from.Session.ID && open.to == to.Session.ID:
			return "ASK_ALREADY_PENDING"
		case key[0] == to.Session.ID && open.to == from.Session.ID && !open.deferred:
			return "MUTUAL_ASK"
		}
	}
	return ""
}

func (b *Broker) acknowledge(c *Conn, f Frame) error {
	if f.Type == "message_rejected" && (f.Code != "CONFLICTING_MESSAGE_ID" || units(f.Reason) > 1024) {
		return errors.New("bad rejection")
	}
	if d := b.deliveries[f.DeliveryID]; d != nil && d.to == c {
		b.finish(d, f.Code)
	}
	return nil
}

// finish ends a delivery, in failure if there is a code.
func (b *Broker) finish(d *delivery, code string) {
	delete(b.deliveries, d.id)
	key := [2]string{d.from.Session.ID, d.message.ID}
	if code != "" {
		delete(b.asks, key)
		d.from.Send(Frame{Type: "delivery_failed", MessageID: d.message.ID, Accepted: true, Code: code, Reason: "failed"})
		return
	}
	b.delivered[key] = d
	delete(b.asks, [2]string{d.to.Session.ID, d.message.ReplyTo})
	d.from.Send(Frame{Type: "delivered", MessageID: d.message.ID, DeliveryID: d.id})
}
