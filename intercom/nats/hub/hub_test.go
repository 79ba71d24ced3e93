package hub_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"agent-intercom/intercom/nats"
	"agent-intercom/intercom/nats/hub"
	"agent-intercom/intercom/nats/register"
	"agent-intercom/intercom/nats/relay"
	"agent-intercom/intercom/nats/wire"
)

const patience = time.Minute

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func receive[T any](t *testing.T, from chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing came")
	}
	return value
}

// startHub runs a hub on loopback until the test ends.
func startHub(t *testing.T) register.Folder {
	t.Helper()
	folder, ended := register.In(t.TempDir()), make(chan error, 1)
	go func() { ended <- hub.Run(t.Context(), folder, "127.0.0.1:0", log.New(t.Output(), "", 0)) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	until(t, "the hub", func() bool {
		_, err := folder.Read()
		return err == nil || len(ended) > 0
	})
	return folder
}

func request(t *testing.T, folder register.Folder, name string) nats.LinkRequest {
	t.Helper()
	invite, err := folder.Invite(name, "", time.Hour)
	check(t, err)
	return nats.LinkRequest{Link: nats.Link{Machine: name, Servers: []string{"tls://" + invite.Address}, Pin: invite.Pin}, Secret: invite.Secret}
}

// client has a linked machine's key, and uses it as it likes.
type client struct {
	*natsgo.Conn
	t        *testing.T
	folder   nats.Folder
	link     nats.Link
	js       jetstream.JetStream
	refusals chan error
}

func linked(t *testing.T, folder register.Folder, name string) *client {
	t.Helper()
	c := &client{t: t, folder: nats.In(t.TempDir()), refusals: make(chan error, 100)}
	check(t, relay.Link(t.Context(), c.folder, request(t, folder, name)))
	var err error
	c.link, err = c.folder.Read()
	check(t, err)
	c.Conn, err = relay.Dial(c.folder, c.link, natsgo.ErrorHandler(func(_ *natsgo.Conn, _ *natsgo.Subscription, err error) { c.refusals <- err }))
	check(t, err)
	t.Cleanup(c.Close)
	c.js, err = jetstream.New(c.Conn, jetstream.WithDefaultTimeout(patience))
	check(t, err)
	return c
}

func (c *client) store(subject, text string) error {
	_, err := c.js.Publish(c.t.Context(), subject, []byte(text))
	return err
}

func (c *client) consume(stream string) chan *natsgo.Msg {
	c.t.Helper()
	config, delivered := wire.ConsumerConfig(stream, c.link.Machine), make(chan *natsgo.Msg, 256)
	_, err := c.Subscribe(config.DeliverSubject, func(message *natsgo.Msg) {
		if message.Reply != "" { // The rest are heartbeats.
			delivered <- message
		}
	})
	check(c.t, err)
	_, err = c.js.CreatePushConsumer(c.t.Context(), stream, config)
	check(c.t, err)
	return delivered
}

func (c *client) expectRefusal(subject string) {
	c.t.Helper()
	if err := receive(c.t, c.refusals); !errors.Is(err, natsgo.ErrPermissionViolation) || !strings.Contains(err.Error(), subject) {
		c.t.Errorf("%s: %v", subject, err)
	}
}

func TestOnlyAnInvitedKeyGetsIn(t *testing.T) {
	folder := startHub(t)
	first, home := request(t, folder, "laptop"), nats.In(t.TempDir())

	wrongPin := first
	wrongPin.Link.Pin = register.Digest(nil)
	if err := relay.Link(t.Context(), home, wrongPin); err == nil || !strings.Contains(err.Error(), "pinned") || home.Linked() {
		t.Errorf("with another pin: %v", err)
	}
	check(t, relay.Link(t.Context(), home, first))
	check(t, relay.Link(t.Context(), home, first)) // The same machine may repeat a link that was cut short.
	if err := relay.Link(t.Context(), nats.In(t.TempDir()), first); err == nil || !strings.Contains(err.Error(), "refuses the invite") {
		t.Errorf("a second machine with the same invite: %v", err)
	}

	link, err := home.Read()
	check(t, err)
	if info, err := os.Stat(home.File(link.NKey)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key's file: %v, %v", info, err)
	}
	known, err := folder.Read()
	check(t, err)
	link.NKey = ""
	for what, option := range map[string]natsgo.Option{
		"no key":               natsgo.Name("nobody"),
		"a secret and no key":  natsgo.Token(request(t, folder, "other").Secret),
		"only the public half": natsgo.Nkey(known.Machines[0].Key, func([]byte) ([]byte, error) { return make([]byte, 64), nil }),
	} {
		if _, err := relay.Dial(home, link, option); !errors.Is(err, natsgo.ErrAuthorization) {
			t.Errorf("%s: %v", what, err)
		}
	}

	plain, err := net.Dial("tcp", known.Address)
	check(t, err)
	defer plain.Close()
	_, err = io.WriteString(plain, "CONNECT {}\r\nPING\r\n")
	check(t, err)
	if said, _ := io.ReadAll(plain); strings.Contains(string(said), "INFO") || strings.Contains(string(said), "PONG") {
		t.Errorf("without TLS the hub said %q", said)
	}
}

func TestAMachineSendsAsItselfAndReadsItsOwn(t *testing.T) {
	folder := startHub(t)
	desk, laptop, rogue := linked(t, folder, "desk"), linked(t, folder, "laptop"), linked(t, folder, "rogue")
	for _, subject := range []string{
		wire.MailSubject("desk", "laptop"), wire.RosterSubject("laptop"), wire.LastSent("desk", "laptop"), wire.Inbox("desk") + "." + wire.Mailbox("desk"),
		wire.CreateConsumer(wire.Mailbox("desk"), "rogue"), wire.CreateConsumer(wire.Mailbox("desk"), "desk"), wire.CreateConsumer(wire.Rosters, "desk"),
		"$JS.API.CONSUMER.DELETE.INTERCOM_MAIL_desk.desk", "$JS.ACK.INTERCOM_MAIL_desk.desk.1.1.1.1.0", "$JS.API.DIRECT.GET.INTERCOM_MAIL_desk",
		"$JS.API.STREAM.MSG.GET.INTERCOM_MAIL_desk", "$JS.API.STREAM.PURGE.INTERCOM_MAIL_desk", "$JS.API.STREAM.CREATE.COPY", "$SYS.REQ.SERVER.PING",
	} {
		check(t, rogue.Publish(subject, nil))
		rogue.expectRefusal(subject)
	}
	for _, subject := range []string{">", "intercom.>", wire.MailSubject("desk", "*"), wire.Inbox("desk") + ".>", wire.Inbox("*") + ".>", "_INBOX.>"} {
		_, err := rogue.SubscribeSync(subject)
		check(t, err)
		rogue.expectRefusal(subject)
	}

	// The server does not check the subject that a request names for its reply, nor the one that a consumer delivers to.
	for _, forged := range []string{wire.MailSubject("desk", "laptop"), wire.RosterSubject("laptop")} {
		check(t, rogue.PublishRequest(wire.MailSubject("rogue", "rogue"), forged, []byte("forged")))
		check(t, rogue.PublishRequest(wire.LastSent("rogue", "rogue"), forged, nil))
	}
	config := wire.ConsumerConfig(wire.Mailbox("rogue"), "rogue")
	config.DeliverSubject = wire.MailSubject("desk", "laptop")
	consumer, err := rogue.js.CreatePushConsumer(t.Context(), wire.Mailbox("rogue"), config)
	check(t, err)
	if got := consumer.CachedInfo().Config.DeliverSubject; !strings.HasPrefix(got, wire.Inbox("rogue")) {
		t.Errorf("the consumer delivers to %s", got)
	}
	check(t, rogue.store(wire.MailSubject("rogue", "rogue"), "the earlier ones have been answered"))

	check(t, laptop.store(wire.MailSubject("desk", "laptop"), "genuine"))
	check(t, desk.store(wire.RosterSubject("desk"), "genuine"))
	for _, stream := range []string{wire.Mailbox("desk"), wire.Rosters} {
		if first := receive(t, desk.consume(stream)); string(first.Data) != "genuine" {
			t.Errorf("%s begins with %q on %s", stream, first.Data, first.Subject)
		}
	}
}

func TestAFloodLeavesRoomForOthers(t *testing.T) {
	folder := startHub(t)
	desk, laptop, rogue := linked(t, folder, "desk"), linked(t, folder, "laptop"), linked(t, folder, "rogue")
	for range wire.MaxStored {
		check(t, rogue.store(wire.MailSubject("desk", "rogue"), "flood"))
	}
	if rogue.store(wire.MailSubject("desk", "rogue"), "flood") == nil {
		t.Error("the mailbox takes more than its limit from one machine")
	}
	if rogue.store(wire.RosterSubject("rogue"), strings.Repeat("x", wire.MaxRoster+1)) == nil {
		t.Error("a roster over the limit was stored")
	}
	rollup := &natsgo.Msg{Subject: wire.MailSubject("desk", "laptop"), Header: natsgo.Header{jetstream.MsgRollup: {jetstream.MsgRollupAll}}}
	if _, err := laptop.js.PublishMsg(t.Context(), rollup); err == nil {
		t.Error("one machine could empty another's mailbox")
	}
	until(t, "the flooder to be cut off", func() bool {
		for range 500 {
			_ = rogue.Publish(wire.MailSubject("desk", "rogue"), nil) // It fails once the connection is cut.
		}
		return rogue.IsClosed()
	})
	check(t, laptop.store(wire.MailSubject("desk", "laptop"), "genuine"))
	for mail := desk.consume(wire.Mailbox("desk")); ; {
		next := receive(t, mail)
		if string(next.Data) == "genuine" {
			break
		}
		check(t, next.Ack())
	}
}

func TestRevokingCutsTheConnectionAndEmptiesTheMailbox(t *testing.T) {
	folder := startHub(t)
	desk, laptop := linked(t, folder, "desk"), linked(t, folder, "laptop")
	check(t, desk.store(wire.MailSubject("laptop", "desk"), "for the old laptop"))
	check(t, laptop.store(wire.MailSubject("desk", "laptop"), "from the old laptop"))
	rosters := desk.consume(wire.Rosters)
	laptop.consume(wire.Rosters)

	check(t, folder.Revoke("laptop"))
	until(t, "the connection to be cut", laptop.IsClosed)
	if _, err := relay.Check(context.Background(), laptop.folder); !errors.Is(err, natsgo.ErrAuthorization) {
		t.Errorf("the revoked key: %v", err)
	}
	if news := receive(t, rosters); news.Subject != wire.RosterSubject("laptop") || len(news.Data) != 0 {
		t.Errorf("the others heard %q on %s", news.Data, news.Subject)
	}

	successor := linked(t, folder, "laptop")
	check(t, desk.store(wire.MailSubject("laptop", "desk"), "new"))
	check(t, successor.store(wire.MailSubject("desk", "laptop"), "new"))
	for _, c := range []*client{desk, successor} {
		if first := receive(t, c.consume(wire.Mailbox(c.link.Machine))); string(first.Data) != "new" {
			t.Errorf("%s got %q", c.link.Machine, first.Data)
		}
	}
}

// Without heartbeats, every idle relay would connect anew again and again.
func TestHeartbeatsReachAMachine(t *testing.T) {
	t.Parallel()
	desk, delivered := linked(t, startHub(t), "desk"), make(chan *natsgo.Msg, 8)
	_, err := desk.ChanSubscribe(wire.ConsumerConfig(wire.Rosters, "desk").DeliverSubject, delivered)
	check(t, err)
	desk.consume(wire.Rosters)
	if got := receive(t, delivered); got.Reply != "" || got.Header.Get("Status") != "100" {
		t.Errorf("%+v", got)
	}
}

func TestADeadConnectionIsAnnounced(t *testing.T) {
	t.Parallel()
	folder := startHub(t)
	desk, laptop := linked(t, folder, "desk"), linked(t, folder, "laptop")
	departures := make(chan *natsgo.Msg, 8)
	_, err := desk.ChanSubscribe(wire.Departures, departures)
	check(t, err)
	desk.consume(wire.Rosters)
	laptop.consume(wire.Rosters)
	check(t, laptop.Flush())
	laptop.Close()
	if gone := wire.LastToken(receive(t, departures).Subject); gone != "laptop" {
		t.Errorf("%s has gone", gone)
	}
	until(t, "the desk alone to be listed, which may be after the advisory", func() bool {
		reply, err := desk.Request(wire.ListOnline, nil, patience)
		check(t, err)
		var online struct{ Consumers []string }
		check(t, json.Unmarshal(reply.Data, &online))
		return strings.Join(online.Consumers, " ") == "desk"
	})
}
