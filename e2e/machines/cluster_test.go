package machines_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"agent-intercom/e2e/fleet"
	"agent-intercom/intercom"
	"agent-intercom/intercom/nats/wire"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
)

func TestAServerThatIsNotFitIsRefused(t *testing.T) {
	s := newStock(t)
	_, plain := s.start("plain", "max_payload: 2MB")
	_, small := s.start("small", withTLS+"authorization { user: me, password: hunter2 }")
	link := func(server string, more ...string) string {
		said := fails(t, s.World, append([]string{"link", "--name", "desk", "--server", server}, more...)...)
		expect.Lacks(t, said, "hunter")
		return said
	}
	expect.Has(t, link("nats://"+plain), "does not offer TLS")
	expect.Has(t, link("me:hunter2@"+small), "certificate")
	expect.Has(t, link("me:hunter3@"+small, "--tlsca", "tls.pem"), "refuses this machine's credentials")
	expect.Has(t, link("me:hunter2@"+small, "--tlsca", "tls.pem"), "max_payload")
	expect.Has(t, link("me:hunter%2@"+small), "URL")
	expect.Has(t, s.Run(host.Product, "link"), "not linked")
}

// keyPair makes an NKey, and returns it with its public half and its seed.
func (s *stock) keyPair(kind nkeys.PrefixByte) (key nkeys.KeyPair, public string, seed []byte) {
	key, err := nkeys.CreatePair(kind)
	s.Check(err)
	public, err = key.PublicKey()
	s.Check(err)
	seed, err = key.Seed()
	s.Check(err)
	return key, public, seed
}

// operator writes team.creds, and returns the settings of a server that accepts its user.
func (s *stock) operator() string {
	sign := func(claims jwt.Claims, issuer nkeys.KeyPair) string {
		token, err := claims.Encode(issuer)
		s.Check(err)
		return token
	}
	operatorKey, operator, _ := s.keyPair(nkeys.PrefixByteOperator)
	_, system, _ := s.keyPair(nkeys.PrefixByteAccount)
	teamKey, team, _ := s.keyPair(nkeys.PrefixByteAccount)
	_, user, seed := s.keyPair(nkeys.PrefixByteUser)
	creds, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(user), teamKey), seed)
	s.Check(err)
	s.Write("team.creds", strings.ReplaceAll(string(creds), "\n", "\r\n"))
	teamClaims := jwt.NewAccountClaims(team)
	teamClaims.Limits.MemoryStorage, teamClaims.Limits.DiskStorage = jwt.NoLimit, jwt.NoLimit
	return fmt.Sprintf("operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload { %[2]s: %s, %s: %s }",
		sign(jwt.NewOperatorClaims(operator), operatorKey), system, sign(jwt.NewAccountClaims(system), operatorKey), team, sign(teamClaims, operatorKey))
}

// The paths are relative, and the relay runs in another folder. A link succeeds only once the relay has connected too.
func TestEachKindOfCredentialsGetsIn(t *testing.T) {
	s := newStock(t)
	_, user, seed := s.keyPair(nkeys.PrefixByteUser)
	s.Write("user.nk", string(seed)+"\r\n")
	for name, c := range map[string]struct{ settings, flags, refusal string }{
		"nkey":  {fit + "authorization { users: [{nkey: " + user + "}] }", "--nkey user.nk", "refuses this machine's credentials"},
		"creds": {fit + s.operator(), "--creds team.creds", "refuses this machine's credentials"},
		"certificate": {"max_payload: 2MB\ntls { cert_file: tls.pem, key_file: tls.key, ca_file: tls.pem, verify: true }",
			"--tlscert tls.pem --tlskey tls.key", "cannot connect"},
	} {
		_, address := s.start(name, c.settings)
		link := []string{"link", "--name", "desk", "--server", address, "--tlsca", "tls.pem"}
		expect.Has(t, fails(t, s.World, link...), c.refusal)
		expect.Has(t, s.Run(host.Product, append(link, strings.Fields(c.flags)...)...), address, "round trip")
	}
}

func TestAnAdministratorPreparesAndRevokesAMachine(t *testing.T) {
	s := newStock(t)
	s.start("one", fit+s.narrowUsers())
	desk, laptop := fleet.NewMachine(t, "desk"), fleet.NewMachine(t, "laptop")
	desk.Run(host.Product, s.link("admin", "desk")...)
	expect.Has(t, fails(t, laptop.World, s.link("limited", "laptop")...), "INTERCOM_ROSTERS", "could not be made")
	var printed wire.Permissions
	s.Check(decode(s.Run(host.Product, s.link("admin", "laptop", "--prepare")...), &printed))
	expect.Equal(t, "permissions", printed, wire.PermissionsOf("laptop"))
	laptop.Run(host.Product, s.link("limited", "laptop")...)
	expect.Has(t, fails(t, s.World, s.link("admin", "laptop")...), "--take-over")
	lead, worker := join(desk, "lead"), join(laptop, "worker")
	lead.sees("worker@laptop", true)

	// A message is sent between the steps by which the manual revokes a machine.
	worker.Close()
	laptop.KillRelay()
	admin := s.admin()
	s.Check(admin.DeleteStream(t.Context(), wire.Mailbox("laptop")))
	id := lead.send("worker@laptop", "returned").MessageID
	desk.Until("the relay to miss the mailbox", func() bool {
		return strings.Contains(fmt.Sprint(faultlog.Read(fleet.StateDir(desk.World))), "sending to machine laptop")
	})
	_, err := admin.Publish(t.Context(), wire.RosterSubject("laptop"), nil)
	s.Check(err)
	lead.awaitState(id, intercom.Undelivered)

	s.Run(host.Product, s.link("admin", "laptop", "--prepare")...)
	worker = join(laptop, "worker")
	lead.sees("worker@laptop", true)
	lead.send("worker@laptop", "welcome back")
	expect.Equal(t, "mail", texts(worker.awaitMail(1)), []string{"welcome back"})
}

// The server withholds every advisory about the desk, as a cluster may lose them. So the laptop is not told that
// the desk has come, and the desk is not told that its mailbox has gone.
func TestLostAdvisoriesAreMadeUpFor(t *testing.T) {
	s := newStock(t)
	s.start("one", fit+s.users(args{"subscribe": args{"deny": "$JS.EVENT.ADVISORY.CONSUMER.*.*.desk"}}))
	desk, laptop := fleet.NewMachine(t, "desk"), fleet.NewMachine(t, "laptop")
	worker, lead := join(laptop, "worker"), join(desk, "lead")
	laptop.Run(host.Product, s.link("limited", "laptop")...)
	desk.Run(host.Product, s.link("limited", "desk")...)
	s.Check(s.admin().DeleteStream(t.Context(), wire.Mailbox("desk")))

	worker.sees("lead@desk", true)
	worker.send("lead@desk", "hello")
	expect.Equal(t, "mail", texts(lead.awaitMail(1)), []string{"hello"})
}

func TestAClusterLosesItsLeader(t *testing.T) {
	s := newStock(t)
	routes := []string{fleet.FreeAddress(), fleet.FreeAddress(), fleet.FreeAddress()}
	servers := map[string]*fleet.Process{}
	for i, name := range []string{"a", "b", "c"} {
		cluster := fmt.Sprintf(`cluster { name: team, listen: %s, routes: ["nats://%s"] }`, routes[i], strings.Join(routes, `", "nats://`))
		servers[name], _ = s.start(name, fit+s.narrowUsers()+cluster)
	}
	desk, laptop := fleet.NewMachine(t, "desk"), fleet.NewMachine(t, "laptop")
	// A cluster refuses requests, or leaves them unanswered, until it has elected its leaders.
	insist := func(m *fleet.Machine, line []string) {
		m.Until(fmt.Sprint(line), func() bool { return m.Try("", host.Product, line...).Status == 0 })
	}
	s.Until("the cluster to form", func() bool { return strings.Contains(servers["c"].Log(), "metadata leader") })
	insist(desk, s.link("admin", "desk"))
	insist(desk, s.link("admin", "laptop", "--prepare"))
	insist(laptop, s.link("limited", "laptop"))

	desk.LiftHopLimit()
	laptop.LiftHopLimit()
	lead, worker := join(desk, "lead"), join(laptop, "worker")
	streams := bothWays(t, &lead, &worker)
	js := s.admin()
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
