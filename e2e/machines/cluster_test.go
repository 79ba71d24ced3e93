package machines_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"agent-intercom/e2e/fleet"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/nats/wire"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

const serverReady = "Server is ready"

// stock is a world that has the stock NATS server, built from its Go module, and a certificate for it.
type stock struct {
	*rig.World
	t                    *testing.T
	program, certificate string
}

func newStock(t *testing.T) stock {
	t.Helper()
	t.Parallel()
	w := rig.New(t)
	w.Patience = 10 * time.Minute // The first build compiles the server.
	s := stock{World: w, t: t, program: rig.Program("../stock/nats-server"), certificate: w.Path("tls.pem")}
	w.WithGoCaches().With("CGO_ENABLED=0").Run("go", "-C", rig.Repo(), "build", "-o", s.program, "github.com/nats-io/nats-server/v2")
	w.Patience = rig.Patience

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

func (s stock) freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.Check(err)
	defer listener.Close()
	return listener.Addr().String()
}

func (s stock) start(name, address, settings string) *fleet.Process {
	s.Write(name+".conf", fmt.Sprintf("server_name: %s\nlisten: %s\njetstream { store_dir: %q }\n%s", name, address, s.Path(name), settings))
	server := fleet.NewProcess(s.t, s.World, s.program, "-c", name+".conf")
	server.Start(serverReady)
	return server
}

const withTLS = "tls { cert_file: tls.pem, key_file: tls.key }\n"

func TestAServerThatIsNotFitIsRefused(t *testing.T) {
	s := newStock(t)
	plain, small := s.freeAddress(), s.freeAddress()
	s.start("plain", plain, "max_payload: 2MB")
	s.start("small", small, withTLS+"authorization { user: me, password: hunter2 }")
	link := func(server string, more ...string) string {
		said := fails(t, s.World, append([]string{"link", "--name", "desk", "--server", server}, more...)...)
		if strings.Contains(said, "hunter") {
			t.Errorf("the password was printed: %s", said)
		}
		return said
	}
	expect.Has(t, link("nats://"+plain), "does not offer TLS")
	expect.Has(t, link("me:hunter2@"+small), "certificate")
	expect.Has(t, link("me:hunter3@"+small, "--tlsca", "tls.pem"), "refuses this machine's credentials")
	expect.Has(t, link("me:hunter2@"+small, "--tlsca", "tls.pem"), "max_payload")
	expect.Has(t, link("me:hunter%2@"+small), "URL")
	expect.Has(t, s.Run(host.Product, "link"), "not linked")
}

// The desk has a user that may do anything. The laptop's has only the permissions that --prepare prints.
func TestAClusterLosesItsLeader(t *testing.T) {
	s := newStock(t)
	narrow, err := json.Marshal(wire.PermissionsOf("laptop"))
	s.Check(err)
	clients := []string{s.freeAddress(), s.freeAddress(), s.freeAddress()}
	routes := []string{s.freeAddress(), s.freeAddress(), s.freeAddress()}
	servers := map[string]*fleet.Process{}
	for i, name := range []string{"a", "b", "c"} {
		servers[name] = s.start(name, clients[i], withTLS+fmt.Sprintf(`max_payload: 2MB
			cluster { name: team, listen: %s, routes: ["nats://%s"] }
			authorization { users: [{user: admin, password: secret}, {user: laptop, password: secret, permissions: %s}] }`,
			routes[i], strings.Join(routes, `", "nats://`), strings.ReplaceAll(string(narrow), `\u003e`, ">")))
	}
	urls := func(user string) string {
		return "tls://" + user + ":secret@" + strings.Join(clients, ",tls://"+user+":secret@")
	}
	link := func(user, name string, more ...string) []string {
		return append([]string{"link", "--name", name, "--server", urls(user), "--tlsca", s.certificate}, more...)
	}
	desk, laptop := &fleet.Machine{World: rig.New(t)}, &fleet.Machine{World: rig.New(t)}
	s.Until("the cluster to form", func() bool { return desk.Try("", host.Product, link("admin", "desk")...).Status == 0 })
	expect.Has(t, fails(t, laptop.World, link("laptop", "laptop")...), "INTERCOM_ROSTERS", "could not be made")
	var printed wire.Permissions
	s.Check(decode(s.Run(host.Product, link("admin", "laptop", "--prepare")...), &printed))
	expect.Equal(t, "permissions", printed, wire.PermissionsOf("laptop"))
	laptop.Run(host.Product, link("laptop", "laptop")...)

	tireless(desk, laptop)
	lead, worker := join(desk, "lead"), join(laptop, "worker")
	streams := bothWays(t, &lead, &worker)
	expect.Has(t, fails(t, s.World, link("admin", "laptop")...), "--take-over")
	admin, err := natsgo.Connect(urls("admin"), natsgo.RootCAs(s.certificate), natsgo.MaxReconnects(-1))
	s.Check(err)
	defer admin.Close()
	js, err := jetstream.New(admin)
	s.Check(err)
	rounds, each := 1, 25
	if *long {
		rounds, each = 10, 250
	}
	for range rounds {
		var leader string
		s.Until("a leader", func() bool {
			if mailbox, err := js.Stream(t.Context(), wire.Mailbox("laptop")); err == nil && len(mailbox.CachedInfo().Cluster.Replicas) == 2 {
				leader = mailbox.CachedInfo().Cluster.Leader
			}
			return leader != ""
		})
		for _, stream := range streams {
			stream.send(each)
		}
		servers[leader].Kill()
		for _, stream := range streams {
			stream.send(each)
		}
		for _, stream := range streams {
			stream.finish()
		}
		servers[leader].Start(serverReady)
	}

	// A mailbox that is deleted comes back, if its machine may make it.
	s.Until("the mailbox to be deleted", func() bool { return js.DeleteStream(t.Context(), wire.Mailbox("desk")) == nil })
	streams[1].send(each)
	streams[1].finish()
}
