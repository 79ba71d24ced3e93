package relay

import (
	"fmt"
	"slices"
	"time"

	"agent-intercom/intercom"
	"agent-intercom/intercom/nats"
	"agent-intercom/intercom/nats/register"
	"agent-intercom/intercom/nats/wire"
)

// fetch passes what a stream delivers to take. The goroutine that fetches rosters also follows who is online,
// so that those two never undo each other in the store.
func (x *exchange) fetch(from delivery, take func(machine string, data []byte) error, presenceChanged signal) error {
	if from.waiting == 0 {
		x.caughtUp()
	}
	for {
		select {
		case <-x.ctx.Done():
			return nil
		case <-presenceChanged:
			if err := x.refreshPresence(); err != nil {
				return err
			}
		case message := <-from.messages:
			// What cannot be taken is dropped, so that it does not hold up other machines. Its sender still has the mail.
			if machine := wire.LastToken(message.Subject); machine != x.link.Machine && register.CheckName(machine) == nil {
				x.store.LogFault("taking what machine "+machine+" sent", take(machine, message.Data))
			}
			if err := message.Ack(); err != nil {
				return x.explain(err)
			}
			if from.wasLastWaiting(message) {
				x.caughtUp()
			}
		}
	}
}

func (x *exchange) caughtUp() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.behind--
	if x.behind == 0 {
		close(x.current)
		x.relay.setState(func(state *nats.RelayState) { *state = nats.RelayState{Connected: true} })
	}
}

func (x *exchange) takeBatch(machine string, data []byte) error {
	b, err := decodeBatch(data)
	if err != nil {
		return err
	}
	if !x.isPresent(machine) { // An advisory may have been lost.
		x.presenceChanged.raise()
	}
	s := x.sender(machine)
	if !s.allowance.AllowN(time.Now(), 1+len(b.Mail)) {
		return fmt.Errorf("it sends more than %d messages a second, so some wait until it sends them again", maxRate)
	}
	answer, err := apply(x.mail, machine, b)
	if err != nil {
		return err
	}
	s.take(answer, b.Missing)
	return nil
}

// apply stores what a batch says, and returns what its sender must be told.
func apply(mail *intercom.Relay, machine string, b batch) (answer batch, err error) {
	// Reports go first: an answer must not wake its reader while the question still shows as on its way.
	reports := b.Reports
	for _, id := range b.Read {
		reports = append(reports, intercom.Report{ID: id, Progress: intercom.Read})
	}
	if len(reports) > 0 {
		if err := mail.Record(machine, reports); err != nil {
			return answer, err
		}
	}
	if len(b.Mail) > 0 {
		if answer.Reports, err = mail.Receive(machine, b.Mail); err != nil {
			return answer, err
		}
	}
	answer.Missing, answer.Heard = len(answer.Reports) < len(b.Mail), b.Read
	if len(b.Heard) > 0 {
		err = mail.Reported(machine, b.Heard)
	}
	return answer, err
}

func (x *exchange) takeRoster(machine string, data []byte) error {
	x.mu.Lock()
	x.unlinked[machine] = len(data) == 0
	x.mu.Unlock()
	if len(data) == 0 {
		return x.mail.Forget(machine)
	}
	roster, err := decodeRoster(data)
	if err != nil {
		return err
	}
	return x.mail.SetRoster(machine, roster, x.isPresent(machine))
}

// refreshPresence asks the server who is online. An advisory only says when to ask.
func (x *exchange) refreshPresence() error {
	online, err := x.online()
	if err != nil {
		return err
	}
	if !slices.Contains(online, x.link.Machine) {
		return x.dropped()
	}
	x.mu.Lock()
	before := x.present
	x.present = online
	for machine, s := range x.senders {
		if slices.Contains(online, machine) && !slices.Contains(before, machine) {
			s.arrived.raise()
		}
	}
	x.mu.Unlock()
	if slices.Equal(before, online) {
		return nil
	}
	return x.mail.SetReachable(online)
}

func (x *exchange) dropped() error {
	return fmt.Errorf("%s has dropped this machine's consumer; if this goes on, another machine has a copy of this one's link", x.link.Address())
}

func (x *exchange) isPresent(machine string) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Contains(x.present, machine)
}
