package machines_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"agent-intercom/e2e/fleet"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/nats/wire"
)

const (
	serverReady = "Server is ready"
	withTLS     = "tls { cert_file: tls.pem, key_file: tls.key }\n"
	// fit has the settings that the manual asks for.
	fit = withTLS + "max_payload: 2MB\n"
)

// stock is a world that has the stock NATS server, built from its Go module, and a certificate for it.
type stock struct {
	*rig.World
	t                    *testing.T
	program, certificate string
	// addresses are those of the servers that have been started.
	addresses []string
}

var buildStock sync.Once

func newStock(t *testing.T) *stock {
	t.Helper()
	t.Parallel()
	w := rig.New(t)
	// The folder above the worlds belongs to this run alone, and is deleted at its end.
	s := &stock{World: w, t: t, program: filepath.Join(filepath.Dir(w.Root), "nats-server"), certificate: w.Path("tls.pem")}
	buildStock.Do(func() {
		// With the launcher's settings, the server's packages are compiled once for this and for the hub.
		builder := w.WithGoCaches().With("CGO_ENABLED=0", "GOFLAGS=-trimpath")
		builder.Patience = 10 * time.Minute
		builder.Run("go", "-C", rig.Repo(), "build", "-ldflags=-s", "-o", s.program, "github.com/nats-io/nats-server/v2")
	})

	public, private, err := ed25519.GenerateKey(nil)
	w.Check(err)
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	template.Subject.CommonName = "nats"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	w.Check(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	w.Check(err)
	w.Write("tls.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	w.Write("tls.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return s
}

// start starts a server, and returns it with its address.
func (s *stock) start(name, settings string) (*fleet.Process, string) {
	address := fleet.FreeAddress()
	s.addresses = append(s.addresses, address)
	s.Write(name+".conf", fmt.Sprintf("server_name: %s\nlisten: %s\njetstream { store_dir: %q }\n%s", name, address, s.Path(name), settings))
	server := fleet.NewProcess(s.t, s.World, s.program, "-c", name+".conf")
	server.Start(serverReady)
	return server, address
}

// users is the setting for two users: admin may do anything, and limited has the given permissions.
func (s *stock) users(permissions any) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false) // The server does not read an escaped >.
	s.Check(encoder.Encode(permissions))
	return fmt.Sprintf("authorization { users: [{user: admin, password: secret}, {user: limited, password: secret, permissions: %s}] }\n", &encoded)
}

// narrowUsers gives the limited user only the permissions that --prepare prints for the laptop.
func (s *stock) narrowUsers() string { return s.users(wire.PermissionsOf("laptop")) }

func (s *stock) urls(user string) string {
	var urls []string
	for _, address := range s.addresses {
		urls = append(urls, "tls://"+user+":secret@"+address)
	}
	return strings.Join(urls, ",")
}

// link is the command line that links a machine to all the servers.
func (s *stock) link(user, machine string, more ...string) []string {
	return append([]string{"link", "--name", machine, "--server", s.urls(user), "--tlsca", s.certificate}, more...)
}

// admin connects as the user that may do anything.
func (s *stock) admin() jetstream.JetStream {
	conn, err := natsgo.Connect(s.urls("admin"), natsgo.RootCAs(s.certificate), natsgo.MaxReconnects(-1), natsgo.Timeout(s.Patience))
	s.Check(err)
	s.t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	s.Check(err)
	return js
}
