package relay

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"agent-intercom/intercom/nats"
	"agent-intercom/intercom/nats/register"
	"agent-intercom/intercom/nats/wire"
)

const dialPatience = 5 * time.Second

var errWrongHub = errors.New("its certificate is not the one that the invite pinned, so it is another server, or a hub that has lost its folder")

// Dial connects to a link's hub or cluster, always by TLS. The connection does not mend itself: whoever finds it closed
// dials again, and so knows that something may have been lost.
func Dial(folder nats.Folder, link nats.Link, extra ...natsgo.Option) (*natsgo.Conn, error) {
	options, err := credentials(folder, link)
	if err != nil {
		return nil, err
	}
	options = append(options,
		natsgo.Name("agent-intercom "+link.Machine),
		natsgo.CustomInboxPrefix(wire.Inbox(link.Machine)+".reply"),
		natsgo.NoReconnect(),
		natsgo.Timeout(dialPatience),
		natsgo.PingInterval(10*time.Second),
		natsgo.MaxPingsOutstanding(2),
		natsgo.ErrorHandler(func(*natsgo.Conn, *natsgo.Subscription, error) {}), // The default one prints.
	)
	conn, err := natsgo.Connect(strings.Join(link.Servers, ","), append(options, extra...)...)
	if err != nil {
		return nil, &DialError{Link: link, Cause: err}
	}
	if limit := conn.MaxPayload(); limit < wire.MaxPayload {
		conn.Close()
		return nil, fmt.Errorf("%s takes messages of %d bytes, which is too few for the largest mail; set max_payload to 2MB or more there", link.Address(), limit)
	}
	return conn, nil
}

// DialError is a failure to connect.
type DialError struct {
	Link  nats.Link
	Cause error
}

func (e *DialError) Unwrap() error { return e.Cause }

func (e *DialError) Error() string {
	address := e.Link.Address()
	switch refused := errors.Is(e.Cause, natsgo.ErrAuthorization); {
	case refused && e.Link.ToHub():
		return fmt.Sprintf("the hub at %s refuses this machine's key, as it does once a machine is revoked", address)
	case refused:
		return fmt.Sprintf("%s refuses this machine's credentials", address)
	case errors.Is(e.Cause, natsgo.ErrSecureConnWanted):
		return fmt.Sprintf("%s does not offer TLS, without which no mail is sent", address)
	case errors.Is(e.Cause, natsgo.ErrNoServers):
		return fmt.Sprintf("nothing answers at %s", address)
	}
	return fmt.Sprintf("cannot connect to %s: %v", address, e.Cause)
}

func credentials(folder nats.Folder, link nats.Link) ([]natsgo.Option, error) {
	options := []natsgo.Option{natsgo.Secure(&tls.Config{MinVersion: tls.VersionTLS12})}
	if link.ToHub() {
		options = []natsgo.Option{natsgo.Secure(pinned(link.Pin)), natsgo.TLSHandshakeFirst()}
	}
	if link.NKey != "" {
		key, err := natsgo.NkeyOptionFromSeed(folder.File(link.NKey))
		if err != nil {
			return nil, fmt.Errorf("cannot use the key in %s: %w", folder.File(link.NKey), err)
		}
		options = append(options, key)
	}
	if link.Creds != "" {
		options = append(options, natsgo.UserCredentials(folder.File(link.Creds)))
	}
	if link.TLSCA != "" {
		options = append(options, natsgo.RootCAs(folder.File(link.TLSCA)))
	}
	if link.TLSCert != "" {
		options = append(options, natsgo.ClientCert(folder.File(link.TLSCert), folder.File(link.TLSKey)))
	}
	return options, nil
}

// pinned trusts one public key. It looks at neither names nor dates, so a hub may move, and a clock may be wrong.
func pinned(pin string) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // VerifyConnection takes the place of the usual checks.
		VerifyConnection: func(state tls.ConnectionState) error {
			if register.Digest(state.PeerCertificates[0].RawSubjectPublicKeyInfo) != pin {
				return errWrongHub
			}
			return nil
		},
	}
}
