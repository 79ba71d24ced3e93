package relay

import (
	"errors"
	"fmt"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"agent-intercom/intercom/nats/wire"
)

// longestSilence is how long a consumer may send nothing, not even a heartbeat.
const longestSilence = 3 * wire.Heartbeat

// delivery is what a consumer delivers.
type delivery struct {
	messages chan *natsgo.Msg
	// silence fires when nothing has come for longestSilence.
	silence *time.Timer
	// waiting counts what was in the stream at the start and has yet to come. caughtUp is closed when that is nothing.
	waiting  uint64
	caughtUp chan struct{}
}

// consume delivers a stream from its start. The consumer is a new one, since an old one would hold back
// what it had delivered to a relay that then died, and deliver later mail first.
func (c *connection) consume(stream string) (*delivery, error) {
	config := wire.ConsumerConfig(stream, c.link.Machine)
	err := c.js.DeleteConsumer(c.ctx, stream, config.Durable)
	if isStreamMissing(err) {
		err = c.makeStreams()
	}
	if err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil, c.explain(err)
	}
	// The channel has room for redeliveries, and for rosters that replace others before those are acknowledged.
	d := &delivery{messages: make(chan *natsgo.Msg, 1024), caughtUp: make(chan struct{})}
	if _, err := c.conn.ChanSubscribe(config.DeliverSubject, d.messages); err != nil {
		return nil, c.explain(err)
	}
	consumer, err := c.js.CreatePushConsumer(c.ctx, stream, config)
	if err != nil {
		return nil, c.explain(err)
	}
	d.silence = time.NewTimer(longestSilence)
	info := consumer.CachedInfo()
	d.waiting = info.NumPending + info.Delivered.Consumer
	if d.waiting == 0 {
		close(d.caughtUp)
	}
	return d, nil
}

// isHeartbeat goes by the lack of a subject for the acknowledgement, since a sender could forge a heartbeat's header.
func isHeartbeat(message *natsgo.Msg) bool { return message.Reply == "" }

// count notes that a message or a heartbeat has been dealt with.
func (d *delivery) count(message *natsgo.Msg) {
	d.silence.Reset(longestSilence)
	if d.waiting == 0 {
		return
	}
	// Messages can leave the stream before they are delivered, so the server's word on what is left overrules the count.
	var left uint64
	if about, err := message.Metadata(); err == nil { // A heartbeat has none, and means that nothing is left.
		left = about.NumPending
	}
	d.waiting = min(d.waiting-1, left)
	if d.waiting == 0 {
		close(d.caughtUp)
	}
}

// checkSilence fails if a silent consumer has gone or has no leader. A cluster often sends no advisory of that:
// when it deletes a stream, it announces only the consumers that are led by the server that leads the stream.
func (c *connection) checkSilence(d *delivery) error {
	// On a slow link, heartbeats may be queued behind large mail. They then arrive before the answer to a ping does.
	ctx, cancel := c.patience(wire.MaxPayload)
	defer cancel()
	if err := c.conn.FlushWithContext(ctx); err != nil {
		return c.explain(err)
	}
	if len(d.messages) > 0 {
		return nil
	}
	return fmt.Errorf("%s has stopped delivering to this machine", c.link.Address())
}
