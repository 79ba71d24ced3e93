package wire

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// MaxPayload is the max_payload that a server needs. It has room for the largest message and its envelope.
	MaxPayload = 2 << 20
	// MaxRoster bounds a roster, in bytes.
	MaxRoster = 512 << 10
	// MaxStored is how many batches one machine can have waiting in another's mailbox. More waits at the sender.
	// The count is kept for each sender, so that a flood leaves the others their room.
	MaxStored = 128
	// Heartbeat is how often the server tells a machine that an idle consumer still works.
	Heartbeat = 5 * time.Second
	// maxUnacknowledged bounds what a relay has in memory, and what a slow link has queued.
	maxUnacknowledged = 8
	// departureDelay is how long a machine still counts as online after its connection has gone.
	departureDelay = 2 * time.Second
)

// MailboxConfig describes a machine's mailbox. A batch leaves it once the machine has acknowledged it.
func MailboxConfig(machine string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:                 Mailbox(machine),
		Subjects:             []string{MailSubject(machine, "*")},
		Retention:            jetstream.WorkQueuePolicy,
		MaxMsgsPerSubject:    MaxStored,
		MaxMsgSize:           MaxPayload,
		Discard:              jetstream.DiscardNew,
		DiscardNewPerSubject: true,
		AllowDirect:          true,
		Duplicates:           time.Second, // The receiver's store drops repeats, so the server need not remember ids.
	}
}

// RostersConfig describes the stream of rosters.
func RostersConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:              Rosters,
		Subjects:          []string{RosterSubject("*")},
		MaxMsgsPerSubject: 1,
		MaxMsgSize:        MaxRoster,
		AllowDirect:       true,
		Duplicates:        time.Second,
	}
}

// ConsumerConfig describes a machine's consumer of its mailbox or of the rosters. The server pushes to it, so nothing polls.
func ConsumerConfig(stream, machine string) jetstream.ConsumerConfig {
	return jetstream.ConsumerConfig{
		Durable:           machine,
		DeliverSubject:    Inbox(machine) + "." + stream,
		AckPolicy:         jetstream.AckExplicitPolicy,
		AckWait:           10 * time.Second,
		MaxAckPending:     maxUnacknowledged,
		IdleHeartbeat:     Heartbeat,
		InactiveThreshold: departureDelay,
		MemoryStorage:     true,
	}
}

// EnsureStream makes a stream unless one of its name exists, whose settings an administrator may have changed.
func EnsureStream(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) error {
	_, err := js.CreateStream(ctx, config)
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil
	}
	return err
}
