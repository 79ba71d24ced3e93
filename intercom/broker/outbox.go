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
	// maxFlights is half of the broker's limit, which also counts what an earlier connection left unacknowledged.
	maxFlights = 32
	// Nothing tells us when a broker has room again, or when a peer in another scope is back. So we try again after a rest.
	rest        = time.Second
	longestRest = time.Minute
)

// flight is a message that the broker has been sent.
type flight struct {
	parcel   intercom.Parcel
	message  *message
	sentAt   time.Time
	accepted bool
}

// dispatch sends the next message that can go, or says how long until the rate lets one. It sends none while the broker
// has yet to accept the last, so that we know which frame it means if it hangs up. A fault of the store leaves the mail for the next look.
func (l *link) dispatch() (wait time.Duration, err error) {
	busy := l.roster == nil || len(l.flights) >= maxFlights
	for _, f := range l.flights {
		busy = busy || !f.accepted
	}
	if busy {
		return 0, nil
	}
	outbox, _ := l.gateway.Outbox()
	for _, to := range outbox {
		if l.flights[to.BrokerID] != nil || time.Now().Before(l.resting[to.BrokerID]) || !l.reaches(to) {
			continue
		}
		parcel, err := l.gateway.Next(to)
		if err != nil {
			continue
		}
		m := outgoing(parcel, cmp.Or(parcel.Crossing.BrokerID, parcel.ID))
		data, err := frame.Encode(request{Type: "send", To: to.BrokerID, Message: m})
		if err != nil {
			return 0, err
		}
		full := l.full
		if wait := connectionRate.take(&full, cost(data), time.Now()); wait > 0 {
			return wait, nil
		}
		var theirs time.Duration
		_ = to.Box.Pace().Update(func(full *int64) { theirs = recipientRate.take(full, 1, time.Now()) }) // Else our own rate must do.
		if theirs > 0 {
			wait = min(cmp.Or(wait, theirs), theirs)
			continue
		}
		if parcel.Crossing = (intercom.Crossing{BrokerID: m.ID, Progress: intercom.Sent}); l.gateway.Record(parcel) != nil {
			continue
		}
		l.full, l.flights[to.BrokerID] = full, &flight{parcel: parcel, message: m, sentAt: time.Now()}
		delete(l.resting, to.BrokerID)
		return 0, l.put(data)
	}
	return wait, nil
}

// reaches reports whether mail for this id can go to nobody else: the broker tries an id that is absent as a name, and
// then as a prefix.
func (l *link) reaches(to intercom.Addressee) bool {
	if _, present := l.roster[to.BrokerID]; present {
		return true
	}
	for id, s := range l.roster {
		if strings.HasPrefix(id, to.BrokerID) || strings.EqualFold(s.Name, to.BrokerID) {
			return false
		}
	}
	return to.Distant
}

// land takes in the broker's word on a message, and says whether it was one of ours.
func (l *link) land(e event) (bool, error) {
	for to, f := range l.flights {
		if f.message.ID != e.MessageID {
			continue
		}
		if f.accepted = f.accepted || e.Accepted || e.Type == "delivery_accepted"; e.Type == "delivery_accepted" {
			return true, nil
		}
		delete(l.flights, to)
		if e.Type == "delivery_failed" {
			l.fail(to, f, e.Code)
			return true, nil
		}
		l.record(to, f, intercom.Delivered, "")
		if !f.message.ExpectsReply {
			return true, nil
		}
		// It stays answerable, and no longer bars a question from them, which our asker would stop to answer.
		return true, l.write(request{Type: "defer_ask", RequestID: e.MessageID, MessageID: e.MessageID})
	}
	return false, nil
}

func (l *link) fail(to string, f *flight, code string) {
	if mark := simpler(f.message, code); mark != "" {
		f.parcel.Crossing.BrokerID += mark
		l.record(to, f, intercom.Queued, code)
		return
	}
	switch code {
	case "SESSION_NOT_FOUND", "AMBIGUOUS_TARGET", "TOO_MANY_PENDING_DELIVERIES":
		l.resting[to] = time.Now().Add(rest)
		if _, listed := l.roster[to]; !listed {
			l.resting[to] = time.Now().Add(min(rest+time.Since(time.UnixMilli(f.parcel.SentAt))/10, longestRest))
			l.noteChange(to)
		}
		l.record(to, f, intercom.Queued, code)
	case "RECIPIENT_DISCONNECTED", "SENDER_DISCONNECTED", "SENDER_NOT_FOUND":
		l.resting[to] = time.Now().Add(rest)
		l.lose(to, f, code)
	case "DELIVERY_TIMEOUT", "DUPLICATE_MESSAGE_ID":
		// A paused recipient still finds it in its socket, and not all of them drop a second copy.
		l.record(to, f, intercom.Unconfirmed, code)
	default:
		l.record(to, f, intercom.Undelivered, code)
	}
}

// abandon settles what was on its way when the connection ended.
func (l *link) abandon(cause error) {
	for to, f := range l.flights {
		if code, refused := errors.AsType[refusal](cause); refused && !f.accepted && code == "INVALID_REQUEST" {
			l.record(to, f, intercom.Undelivered, string(code))
		} else {
			l.lose(to, f, "the connection to the broker ended")
		}
	}
}

// lose leaves a message to go again under the same id, by which the broker and the recipient know a repeat.
func (l *link) lose(to string, f *flight, cause string) {
	if l.losses[f.parcel.ID]++; l.losses[f.parcel.ID] < maxLosses {
		l.record(to, f, intercom.Sent, cause)
	} else {
		l.record(to, f, intercom.Unconfirmed, cause)
	}
}

func (l *link) record(to string, f *flight, progress intercom.Progress, cause string) {
	f.parcel.Crossing.Progress, f.parcel.Crossing.Cause = progress, cause
	if l.gateway.Record(f.parcel) != nil {
		l.resting[to] = time.Now().Add(rest) // It goes again, and the broker repeats its word.
	} else if progress != intercom.Queued && progress != intercom.Sent {
		delete(l.losses, f.parcel.ID)
	}
}
