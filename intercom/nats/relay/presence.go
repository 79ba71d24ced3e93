package relay

import (
	"fmt"
	"slices"
	"time"

	"agent-intercom/intercom/nats/wire"
)

// presenceCheck is how often a relay asks a cluster who is online, since an advisory can be lost between its servers.
// A hub is one server, which loses none while the connection lasts.
const presenceCheck = 30 * time.Second

// departures has the machines whose latest advisory said that they have gone. The server sends that advisory
// before it takes the machine off its list, so an answer that comes right after it may still name the machine.
type departures map[string]bool

func (d departures) note(advisory string) { d[wire.LastToken(advisory)] = wire.IsDeparture(advisory) }

func (d departures) takeFrom(online []string) []string {
	return slices.DeleteFunc(online, func(machine string) bool { return d[machine] })
}

func (x *exchange) takeAdvisory(subject string) error {
	x.departed.note(subject)
	x.mu.Lock()
	s := x.senders[wire.LastToken(subject)]
	x.mu.Unlock()
	if s != nil && !wire.IsDeparture(subject) { // A machine that reconnects quickly never shows as absent, but may have a new mailbox.
		s.arrived.raise()
	}
	if len(x.advisories) > 0 { // A burst needs only one request.
		return nil
	}
	return x.refreshPresence()
}

// refreshPresence asks the server who is online.
func (x *exchange) refreshPresence() error {
	online, err := x.online()
	if err != nil {
		return err
	}
	if !slices.Contains(online, x.link.Machine) {
		return x.dropped()
	}
	online = x.departed.takeFrom(online)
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
