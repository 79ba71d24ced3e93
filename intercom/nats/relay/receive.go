package relay

import (
	"fmt"
	"slices"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"agent-intercom/intercom"
	"agent-intercom/intercom/nats/register"
	"agent-intercom/intercom/nats/wire"
)

// fetchRosters also follows who is online. One goroutine does both, so that they never undo each other in the store.
func (x *exchange) fetchRosters(rosters *delivery) error {
	var checkDue <-chan time.Time
	if !x.link.ToHub() {
		checkDue = time.Tick(presenceCheck)
	}
	for {
		var err error
		select {
		case <-x.ctx.Done():
			return nil
		case advisory := <-x.advisories:
			err = x.takeAdvisory(advisory.Subject)
		case <-checkDue:
			clear(x.departed)
			err = x.refreshPresence()
		case message := <-rosters.messages:
			err = x.take(rosters, message, x.takeRoster)
		case <-rosters.silence.C:
			err = x.checkSilence(rosters)
		}
		if err != nil {
			return err
		}
	}
}

// fetchMail begins once the rosters that were waiting are stored, since they say which machines are still linked.
func (x *exchange) fetchMail(mail, rosters *delivery) error {
	if !x.await(rosters.caughtUp) {
		return nil
	}
	for {
		var err error
		select {
		case <-x.ctx.Done():
			return nil
		case message := <-mail.messages:
			err = x.take(mail, message, x.takeBatch)
		case <-mail.silence.C:
			err = x.checkSilence(mail)
		}
		if err != nil {
			return err
		}
	}
}

// take passes a message to store, and acknowledges it. One that cannot be stored is dropped, so that it does not hold up
// other machines. Its sender still has the mail.
func (x *exchange) take(from *delivery, message *natsgo.Msg, store func(machine string, data []byte) error) error {
	defer from.count(message)
	if isHeartbeat(message) {
		return nil
	}
	machine := wire.LastToken(message.Subject)
	if machine != x.link.Machine && register.CheckName(machine) == nil {
		x.store.LogFault("taking what machine "+machine+" sent", store(machine, message.Data))
	}
	return x.explain(message.Ack())
}

func (x *exchange) takeBatch(machine string, data []byte) error {
	if x.isUnlinked(machine) { // It has returned this mail to its senders. If it has just linked again, it sends the mail again.
		return nil
	}
	b, err := decodeBatch(data)
	if err != nil {
		return err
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
	reports := slices.Concat(b.Reports, intercom.ReadReports(b.Read))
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
	unlinked := len(data) == 0
	x.mu.Lock()
	x.unlinked[machine] = unlinked
	if s := x.senders[machine]; s != nil && unlinked {
		s.forgotten.raise()
	}
	x.mu.Unlock()
	if unlinked {
		return x.mail.Forget(machine)
	}
	roster, err := decodeRoster(data)
	if err != nil {
		return err
	}
	return x.mail.SetRoster(machine, roster, x.isPresent(machine))
}

func (x *exchange) isUnlinked(machine string) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.unlinked[machine]
}
