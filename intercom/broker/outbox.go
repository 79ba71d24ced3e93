package broker

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"agent-intercom/intercom"
	"agent-intercom/internal/frame"
)

const (
	// maxLosses is how often a connection may end with a message on its way before the message is taken for the cause.
	maxLosses = 3
	// maxInTransit is half of the broker's limit, which also counts what an earlier connection left unacknowledged.
	maxInTransit = 32
	// Nothing tells us when a broker has room again, or when a peer in another scope is back. So we try again after a pause.
	pause        = time.Second
	longestPause = time.Minute
)

// transit is a message that the broker has been sent.
type transit struct {
	mail     intercom.Outgoing
	message  *message
	sentAt   time.Time
	accepted bool
}

// dispatch sends the next message that can go, or says how long until the rate lets one. It sends none while the broker
// has yet to accept the last, so that we know which frame it means if it hangs up. A fault of the store leaves the mail for the next look.
func (c *connection) dispatch() (wait time.Duration, err error) {
	busy := c.roster == nil || len(c.inTransit) >= maxInTransit
	for _, f := range c.inTransit {
		busy = busy || !f.accepted
	}
	if busy {
		return 0, nil
	}
	outbox, err := c.gateway.Outbox()
	c.logFault(err)
	for _, queue := range outbox {
		if c.inTransit[queue.To] != nil || time.Now().Before(c.pausedUntil[queue.To]) || !c.reaches(queue) {
			continue
		}
		mail, err := c.gateway.Next(queue)
		if err != nil {
			c.logFault(err)
			continue
		}
		m := outgoing(mail, cmp.Or(mail.Delivery.RemoteID, mail.ID))
		data, err := frame.Encode(request{Type: "send", To: queue.To, Message: m})
		if err != nil {
			return 0, err
		}
		full := c.full
		if wait := connectionRate.take(&full, cost(data), time.Now()); wait > 0 {
			return wait, nil
		}
		var theirs time.Duration
		_ = queue.Box.Pace().Update(func(full *int64) { theirs = recipientRate.take(full, 1, time.Now()) }) // If this fails, only our own rate applies.
		if theirs > 0 {
			wait = min(cmp.Or(wait, theirs), theirs)
			continue
		}
		mail.Delivery = intercom.Delivery{RemoteID: m.ID, Progress: intercom.Sent}
		if err := c.gateway.Record(mail); err != nil {
			c.logFault(err)
			continue
		}
		c.full, c.inTransit[queue.To] = full, &transit{mail: mail, message: m, sentAt: time.Now()}
		delete(c.pausedUntil, queue.To)
		return 0, c.put(data)
	}
	return wait, nil
}

// reaches reports whether mail for this id can go to nobody else: the broker tries an id that is absent as a name, and
// then as a prefix.
func (c *connection) reaches(queue intercom.Queue) bool {
	if _, present := c.roster[queue.To]; present {
		return true
	}
	for id, s := range c.roster {
		if strings.HasPrefix(id, queue.To) || strings.EqualFold(s.Name, queue.To) {
			return false
		}
	}
	return queue.OtherScope
}

// takeReport records what the broker says of a message, and says whether it was one of ours.
func (c *connection) takeReport(e event) (bool, error) {
	for to, f := range c.inTransit {
		if f.message.ID != e.MessageID {
			continue
		}
		f.accepted = f.accepted || e.Accepted || e.Type == "delivery_accepted"
		if e.Type == "delivery_accepted" {
			return true, nil
		}
		delete(c.inTransit, to)
		if e.Type == "delivery_failed" {
			c.fail(to, f, e.Code)
			return true, nil
		}
		c.record(to, f, intercom.Delivered, "")
		if !f.message.ExpectsReply {
			return true, nil
		}
		// It stays answerable, and no longer bars a question from them, which our asker would stop to answer.
		return true, c.write(request{Type: "defer_ask", RequestID: e.MessageID, MessageID: e.MessageID})
	}
	return false, nil
}

func (c *connection) fail(to string, f *transit, code string) {
	if mark := partToDrop(f.message, code); mark != "" {
		f.mail.Delivery.RemoteID += mark
		c.record(to, f, intercom.Queued, code)
		return
	}
	switch code {
	case "SESSION_NOT_FOUND", "AMBIGUOUS_TARGET", "TOO_MANY_PENDING_DELIVERIES":
		c.pausedUntil[to] = time.Now().Add(pause)
		if _, listed := c.roster[to]; !listed {
			c.pausedUntil[to] = time.Now().Add(min(pause+time.Since(time.UnixMilli(f.mail.SentAt))/10, longestPause))
			c.noteChange(to)
		}
		c.record(to, f, intercom.Queued, code)
	case "RECIPIENT_DISCONNECTED", "SENDER_DISCONNECTED", "SENDER_NOT_FOUND":
		c.pausedUntil[to] = time.Now().Add(pause)
		c.lose(to, f, code)
	case "DELIVERY_TIMEOUT", "DUPLICATE_MESSAGE_ID":
		// A paused recipient still finds it in its socket, and not all of them drop a second copy.
		c.record(to, f, intercom.Unconfirmed, code)
	default:
		c.record(to, f, intercom.Undelivered, code)
	}
}

// abandon records what became of the mail that was on its way when the connection ended.
func (c *connection) abandon(cause error) {
	for to, f := range c.inTransit {
		if code, refused := errors.AsType[refusal](cause); refused && !f.accepted && code == "INVALID_REQUEST" {
			c.record(to, f, intercom.Undelivered, string(code))
		} else {
			c.lose(to, f, "the connection to the broker ended")
		}
	}
}

// lose leaves a message to go again under the same id, by which the broker and the recipient know a repeat.
func (c *connection) lose(to string, f *transit, cause string) {
	c.losses[f.mail.ID]++
	if c.losses[f.mail.ID] < maxLosses {
		c.record(to, f, intercom.Sent, cause)
	} else {
		c.record(to, f, intercom.Unconfirmed, cause)
	}
}

func (c *connection) record(to string, f *transit, progress intercom.Progress, cause string) {
	f.mail.Delivery.Progress, f.mail.Delivery.Cause = progress, cause
	if err := c.gateway.Record(f.mail); err != nil {
		c.logFault(err)
		c.pausedUntil[to] = time.Now().Add(pause) // It is sent again, and the broker repeats its report.
	} else if progress != intercom.Queued && progress != intercom.Sent {
		delete(c.losses, f.mail.ID)
	}
}
