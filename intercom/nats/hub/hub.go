// Package hub is a NATS server, embedded and set up for the intercom. It keeps mail only until its receiver fetches it,
// and is never the only copy.
package hub

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"agent-intercom/intercom/nats/register"
	"agent-intercom/intercom/nats/wire"
	"agent-intercom/internal/lock"
)

const startPatience = time.Minute

// hub is a running server and what it knows of its machines.
type hub struct {
	folder register.Folder
	log    *log.Logger
	server *server.Server
	// shared is the account that holds the streams. Only conn, the hub's own connection, is in it.
	shared *server.Account
	ownKey string
	conn   *nats.Conn
	js     jetstream.JetStream
	// ready is closed once machines can be admitted.
	ready chan struct{}

	mu       sync.Mutex
	machines map[string]*machine
	// received is what the server had got from each account at the last check of rates.
	received map[string]server.MsgBytes
}

// Run serves at listen, a HOST:PORT, until ctx ends.
func Run(ctx context.Context, folder register.Folder, listen string, logger *log.Logger) error {
	running, err := lock.Own(folder.Running())
	if errors.Is(err, lock.ErrHeld) {
		return fmt.Errorf("a hub is running in %s already", folder)
	}
	if err != nil {
		return err
	}
	defer running.Close()
	h := &hub{folder: folder, log: logger, ready: make(chan struct{}), machines: map[string]*machine{}, received: map[string]server.MsgBytes{}}
	certificate, err := loadCertificate(folder)
	if err != nil {
		return err
	}
	options, err := h.options(listen, certificate)
	if err != nil {
		return err
	}
	if h.server, err = server.NewServer(options); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	h.server.SetLogger(serverLog{logger, fail}, false, false)
	defer h.server.WaitForShutdown()
	defer h.server.Shutdown()
	if err := h.start(ctx); err != nil {
		return err
	}
	defer h.conn.Close()
	address, err := reachableAt(options.Host, h.server.Addr())
	if err != nil {
		return err
	}
	if err := folder.Announce(address, register.Digest(certificate.Leaf.RawSubjectPublicKeyInfo)); err != nil {
		return err
	}
	return h.serve(ctx, address)
}

func (h *hub) options(listen string, certificate tls.Certificate) (*server.Options, error) {
	host, digits, err := net.SplitHostPort(listen)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	if err != nil || portErr != nil {
		return nil, fmt.Errorf("the address to listen on is HOST:PORT, which %.80q is not", listen)
	}
	options := &server.Options{
		Host:   host,
		Port:   int(port),
		NoSigs: true,

		TLSConfig:                  &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS13},
		TLSHandshakeFirst:          true,
		TLSTimeout:                 10,
		AuthTimeout:                10,
		AlwaysEnableNonce:          true,
		CustomClientAuthentication: h,

		JetStream:  true,
		StoreDir:   string(h.folder),
		SyncAlways: true, // By default JetStream acknowledges what it has not synced.

		MaxPayload:    wire.MaxPayload,
		MaxSubs:       64,
		PingInterval:  10 * time.Second,
		MaxPingsOut:   2,
		WriteDeadline: time.Minute,
	}
	if port == 0 {
		options.Port = server.RANDOM_PORT
	}
	return options, nil
}

// start starts the server, and connects the hub to it.
func (h *hub) start(ctx context.Context) error {
	key, err := nkeys.CreateUser()
	if err != nil {
		return err
	}
	if h.ownKey, err = key.PublicKey(); err != nil {
		return err
	}
	if h.shared, err = h.server.RegisterAccount("intercom"); err != nil {
		return err
	}
	h.server.Start()
	for deadline := time.Now().Add(startPatience); !h.server.ReadyForConnections(50 * time.Millisecond); {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the server did not start in %v", startPatience)
		}
	}
	if err := h.shared.EnableJetStream(nil, nil); err != nil {
		return err
	}
	// An export gives nothing by itself: a machine's account gets only what the hub imports into it.
	if err := errors.Join(h.shared.AddServiceExport(">", nil), h.shared.AddStreamExport(">", nil)); err != nil {
		return err
	}
	if h.conn, err = nats.Connect("", nats.InProcessServer(h.server), nats.Nkey(h.ownKey, key.Sign), nats.Timeout(startPatience)); err != nil {
		return err
	}
	if h.js, err = jetstream.New(h.conn, jetstream.WithDefaultTimeout(startPatience)); err != nil {
		return err
	}
	if err := wire.EnsureStream(ctx, h.js, wire.RostersConfig()); err != nil {
		return err
	}
	return h.subscribe()
}

// serve follows the register, and watches the machines' rates.
func (h *hub) serve(ctx context.Context, address string) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	if err := watcher.Add(string(h.folder)); err != nil {
		return err
	}
	if err := h.refresh(ctx); err != nil {
		return err
	}
	close(h.ready)
	h.log.Printf("listening on %s; invites name it %s", h.server.Addr(), address)
	tick := time.NewTicker(rateCheck)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			if cause := context.Cause(ctx); errors.Is(cause, errServerFailed) {
				return cause
			}
			return nil
		case <-tick.C:
			h.enforceRates()
			continue
		case <-watcher.Events:
		case err := <-watcher.Errors: // An event that was lost may have been for the register.
			h.log.Printf("watching the register: %v", err)
		}
		if err := h.refresh(ctx); err != nil {
			h.log.Printf("following the register: %v", err)
		}
	}
}

// reachableAt is the address for invites. A hub that listens on every interface goes by its host name.
func reachableAt(host string, listening net.Addr) (string, error) {
	_, port, err := net.SplitHostPort(listening.String())
	if err == nil && net.ParseIP(host).IsUnspecified() {
		host, err = os.Hostname()
	}
	return net.JoinHostPort(host, port), err
}
