package relay

import (
	"context"
	"errors"
	"time"

	"agent-intercom/intercom"
	"agent-intercom/intercom/nats"
	"agent-intercom/intercom/nats/wire"
	"agent-intercom/internal/lock"
)

// Unlink stops the relay, returns waiting mail to its senders, tells the other machines if it can, and deletes the key.
// A second call finishes one that was cut short.
func Unlink(ctx context.Context, folder nats.Folder) (departure nats.Departure, err error) {
	store, err := intercom.Open(ctx, folder.StateDir())
	if err != nil {
		return departure, err
	}
	defer store.Close()
	link, err := folder.BeginUnlink() // The relay sees this, and ends.
	if err != nil {
		return departure, err
	}
	stopping, cancel := context.WithTimeoutCause(ctx, 30*time.Second, errors.New("the relay does not end, and may be suspended; end it, and unlink again"))
	defer cancel()
	stopped, err := lock.Wait(stopping, folder.RelayLock(), lock.Exclusive)
	if err != nil {
		return departure, err
	}
	defer stopped.Close()
	mail, err := store.Relay(nats.Name, link.Machine)
	if err != nil {
		return departure, err
	}
	defer mail.Close()
	if err := mail.Forget(""); err != nil {
		return departure, err
	}
	departure.Announced = link.Machine != "" && announceDeparture(ctx, folder, link) == nil
	if err := removeKeys(folder, ""); err != nil {
		return departure, err
	}
	return departure, folder.EndUnlink()
}

func announceDeparture(ctx context.Context, folder nats.Folder, link nats.Link) error {
	c, err := connect(ctx, folder, link)
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.publish(wire.RosterSubject(link.Machine), nil); err != nil {
		return err
	}
	_ = c.js.DeleteConsumer(ctx, wire.Rosters, link.Machine) // This frees the name at once. The server would in a moment.
	return nil
}
