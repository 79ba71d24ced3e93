package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"agent-intercom/intercom/nats"
	"agent-intercom/intercom/nats/wire"
)

const (
	// requestPatience is how long the server has to answer a small request.
	requestPatience = 5 * time.Second
	// slowestLink, in bytes a second, decides how much longer a large one may take.
	slowestLink = 16 << 10
)

// connection is one connection to the server. Its context ends with it, and has the cause.
type connection struct {
	link nats.Link
	conn *natsgo.Conn
	js   jetstream.JetStream
	ctx  context.Context
	end  context.CancelCauseFunc
}

func connect(ctx context.Context, folder nats.Folder, link nats.Link) (*connection, error) {
	c := &connection{link: link}
	c.ctx, c.end = context.WithCancelCause(ctx)
	var err error
	c.conn, err = Dial(folder, link,
		// The server does not answer what it does not permit, so without this a request would only time out.
		natsgo.ErrorHandler(func(_ *natsgo.Conn, _ *natsgo.Subscription, err error) { c.end(err) }),
		natsgo.ClosedHandler(func(*natsgo.Conn) { c.end(fmt.Errorf("the connection to %s was lost", link.Address())) }))
	if err == nil {
		c.js, err = jetstream.New(c.conn, jetstream.WithDefaultTimeout(requestPatience))
	}
	if err != nil {
		c.end(err)
		return nil, err
	}
	return c, nil
}

func (c *connection) close() {
	c.end(nil)
	c.conn.Close()
}

// explain gives the reason why the connection ended, in place of the error of a request that this cut short.
func (c *connection) explain(err error) error {
	switch {
	case err != nil && c.ctx.Err() != nil:
		return context.Cause(c.ctx)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s does not answer", c.link.Address())
	}
	return err
}

// patience is the context of a request that carries size bytes.
func (c *connection) patience(size int) (context.Context, context.CancelFunc) {
	return context.WithTimeout(c.ctx, requestPatience+time.Duration(size/slowestLink)*time.Second)
}

// publish returns once the server has stored data.
func (c *connection) publish(subject string, data []byte, options ...jetstream.PublishOpt) error {
	ctx, cancel := c.patience(len(data))
	defer cancel()
	_, err := c.js.Publish(ctx, subject, data, options...)
	return c.explain(err)
}

func isMailboxFull(err error) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && strings.Contains(refusal.Description, "maximum messages per subject")
}

// publishMakingStreams is publish to one of this machine's own streams, which a cluster may have lost.
func (c *connection) publishMakingStreams(subject string, data []byte) error {
	err := c.publish(subject, data)
	if !errors.Is(err, jetstream.ErrNoStreamResponse) {
		return err
	}
	if err := c.makeStreams(); err != nil {
		return err
	}
	return c.publish(subject, data)
}

// request returns the server's reply, which is expected to have about size bytes.
func (c *connection) request(subject string, size int) (*natsgo.Msg, error) {
	ctx, cancel := c.patience(size)
	defer cancel()
	reply, err := c.conn.RequestWithContext(ctx, subject, nil)
	return reply, c.explain(err)
}

// lastStored makes a request for the last message of a subject. Having no answer counts as having no message.
func (c *connection) lastStored(request string, size int) (data []byte, held bool) {
	reply, err := c.request(request, size)
	if err != nil || reply.Header.Get("Status") != "" {
		return nil, false
	}
	return reply.Data, true
}

// lastSent returns the latest batch from this machine that is still in another's mailbox. If it misses one, that mail is
// only sent again.
func (c *connection) lastSent(machine string, size int) (data []byte, held bool) {
	return c.lastStored(wire.LastSent(machine, c.link.Machine), size)
}

// online lists the machines that are online. The jetstream package would first ask for the stream's details,
// which a machine is not allowed to see.
func (c *connection) online() ([]string, error) {
	reply, err := c.request(wire.ListOnline, 0)
	if err != nil {
		return nil, err
	}
	var list struct {
		Consumers []string            `json:"consumers"`
		Error     *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(reply.Data, &list); err != nil {
		return nil, err
	}
	if list.Error != nil {
		return nil, list.Error
	}
	return list.Consumers, nil
}

func isStreamMissing(err error) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.ErrorCode == jetstream.JSErrCodeStreamNotFound
}

// makeStreams makes the machine's mailbox and the rosters on a cluster. A hub makes them itself.
func (c *connection) makeStreams() error {
	for _, config := range []jetstream.StreamConfig{wire.RostersConfig(), wire.MailboxConfig(c.link.Machine)} {
		if c.conn.ConnectedClusterName() != "" {
			config.Replicas = 3
		}
		if err := wire.EnsureStream(c.ctx, c.js, config); err != nil {
			return fmt.Errorf("the stream %s is missing, and could not be made: %w", config.Name, c.explain(err))
		}
	}
	return nil
}
