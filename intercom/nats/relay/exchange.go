package relay

import (
	"bytes"
	"context"
	"sync"

	natsgo "github.com/nats-io/nats.go"

	"agent-intercom/intercom"
	"agent-intercom/intercom/nats"
	"agent-intercom/intercom/nats/wire"
)

// exchange is a relay's work on one connection. All that it holds is rebuilt from the store and the server on the next.
type exchange struct {
	*connection
	relay   *relay
	store   *intercom.Store
	mail    *intercom.Relay
	local   *localWatch
	running sync.WaitGroup
	// advisories say, in the server's order, that a machine has come or gone.
	advisories chan *natsgo.Msg
	departed   departures
	// announced is the roster that the server has.
	announced []byte
	// current is closed once the rosters and the mail that were waiting at the start are stored.
	current chan struct{}

	mu       sync.Mutex
	senders  map[string]*sender
	present  []string
	unlinked map[string]bool
}

// exchange connects, and returns the reason why the connection has ended.
func (r *relay) exchange(ctx context.Context) error {
	c, err := connect(ctx, r.folder, r.link)
	if err != nil {
		return err
	}
	x := &exchange{connection: c, relay: r, store: r.store, mail: r.mail, local: r.local,
		advisories: make(chan *natsgo.Msg, 1024), departed: departures{},
		senders: map[string]*sender{}, unlinked: map[string]bool{}, current: make(chan struct{})}
	if err := x.start(); err != nil {
		c.end(err)
	}
	<-c.ctx.Done()
	c.close()
	x.running.Wait()
	return context.Cause(c.ctx)
}

// do runs work beside the rest. An error ends the connection.
func (x *exchange) do(work func() error) {
	x.running.Go(func() {
		if err := work(); err != nil {
			x.end(err)
		}
	})
}

func (x *exchange) start() error {
	if last, held := x.lastStored(wire.LastRoster(x.link.Machine), 0); held && len(last) == 0 { // This machine had been revoked.
		if err := x.mail.CancelOpen(); err != nil {
			return err
		}
	}
	// The roster goes first, or the others would show an earlier one as online.
	roster, err := x.mail.Local()
	if err != nil {
		return err
	}
	if err := x.announce(roster); err != nil {
		return err
	}
	for _, subject := range []string{wire.Arrivals, wire.Departures} {
		if _, err := x.conn.ChanSubscribe(subject, x.advisories); err != nil {
			return err
		}
	}
	rosters, err := x.consume(wire.Rosters)
	if err != nil {
		return err
	}
	mail, err := x.consume(wire.Mailbox(x.link.Machine))
	if err != nil {
		return err
	}
	if _, err := x.conn.Subscribe(wire.MailboxClosed(x.link.Machine), func(*natsgo.Msg) { x.end(x.dropped()) }); err != nil {
		return err
	}
	if err := x.refreshPresence(); err != nil {
		return err
	}
	x.do(func() error { return x.fetchRosters(rosters) })
	x.do(func() error { return x.fetchMail(mail, rosters) })
	x.running.Go(func() {
		if x.await(rosters.caughtUp) && x.await(mail.caughtUp) {
			close(x.current)
			x.relay.setState(func(state *nats.RelayState) { *state = nats.RelayState{Connected: true} })
		}
	})
	x.do(func() error { return x.each(x.local.changed, x.sendMail) })
	x.do(func() error { return x.each(x.local.surveyed, x.sendSurvey) })
	return nil
}

// await waits until done is closed. It is false if the connection ends first.
func (x *exchange) await(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-x.ctx.Done():
		return false
	}
}

// each does work now, and again whenever a signal is raised.
func (x *exchange) each(raised signal, work func() error) error {
	for {
		if err := work(); err != nil {
			return err
		}
		select {
		case <-raised:
		case <-x.ctx.Done():
			return nil
		}
	}
}

// sendMail wakes the sender for each machine that has mail waiting.
func (x *exchange) sendMail() error {
	waiting, err := x.mail.Waiting()
	for _, machine := range waiting {
		if !x.isUnlinked(machine) {
			x.sender(machine).news.raise()
		} else if err := x.mail.Forget(machine); err != nil { // It is a reply to mail that came before the machine left.
			return err
		}
	}
	return err
}

func (x *exchange) sendSurvey() error {
	latest := x.local.latest.Load()
	if latest == nil {
		return nil
	}
	for machine := range latest.read {
		x.sender(machine).news.raise()
	}
	return x.announce(latest.roster)
}

// announce publishes the roster if it has changed.
func (x *exchange) announce(roster intercom.Roster) error {
	data := encodeRoster(roster)
	if bytes.Equal(data, x.announced) {
		return nil
	}
	x.announced = data
	return x.publishMakingStreams(wire.RosterSubject(x.link.Machine), data)
}

// sender returns the sender for a machine, which it starts on first use.
func (x *exchange) sender(machine string) *sender {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.senders[machine] == nil {
		x.senders[machine] = newSender(x, machine)
		x.do(x.senders[machine].run)
	}
	return x.senders[machine]
}
