package machines_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agent-intercom/e2e/fleet"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom"
	"agent-intercom/intercom/nats"
	"agent-intercom/intercom/view"
	"agent-intercom/internal/check"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
	"agent-intercom/internal/program"
)

func TestAnUnlinkedMachinePaysNothing(t *testing.T) {
	t.Parallel()
	m := fleet.NewMachine(t, "desk")
	w := m.World
	join(m, "alice").send("alice", "a note to myself")
	expect.Has(t, w.Run(host.Product, "link"), "not linked")
	expect.Has(t, w.Run(host.Product, "unlink"), "not linked")
	if len(m.Relays()) > 0 || w.Exists(fleet.StateDir(w)+"/link") {
		t.Error("a relay or its folder exists")
	}

	// The first build downloads the modules of just the packages that it compiles.
	list := []string{"-C", rig.Repo(), "list", "-deps"}
	for _, name := range program.Everyday {
		list = append(list, "./cmd/"+name)
	}
	packages := w.WithGoCaches().Run("go", list...)
	expect.Has(t, packages, "agent-intercom/intercom/nats\n")
	if strings.Contains(packages, "nats-io") {
		t.Error("an everyday program links NATS")
	}
}

func TestMistakesInLinkingAreExplained(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	expect.Has(t, fails(t, w, "hub", "invite", "laptop"), "hub --listen")
	expect.Has(t, fails(t, w, "hub"), "--listen")
	expect.Has(t, fails(t, w, "link", "--creds", "a", "--nkey", "b"), "creds nkey")
	expect.Has(t, fails(t, w, "hub", "--listen", "4222"), "HOST:PORT")
	w.Write("marked.nk", "\ufeffSUA\r\n")
	expect.Has(t, fails(t, w, "link", "--name", "laptop", "--server", "tls://127.0.0.1:1", "--nkey", "marked.nk"), "marked.nk", "byte-order mark")

	hub := fleet.StartHub(t)
	expect.Has(t, fails(t, hub.World, "hub", "--listen", "127.0.0.1:0"), "running", "already")
	expect.Has(t, fails(t, w, "hub", "--listen", hub.Address), "address already in use")
	expect.Has(t, fails(t, hub.World, "hub", "invite", "My Laptop"), "small letter")
	expect.Has(t, fails(t, hub.World, "hub", "revoke", "nobody"), "hub list")

	expect.Has(t, fails(t, hub.World, "hub", "invite", "laptop", "--address", "127.0.0.1:99999"), "HOST:PORT")
	expect.Has(t, fails(t, hub.World, "hub", "invite", "laptop", "--address", "0.0.0.0:4222"), "only for listening")
	for _, password := range []string{`hunter"2`, "hunter 2", "hunter,2", "1/hunter", "1#hunter"} {
		said := fails(t, w, "link", "--name", "laptop", "--server", "tls://localhost:"+password+"@"+hub.Address)
		expect.Has(t, said, "escaped")
		expect.Lacks(t, said, "hunter")
	}

	expired := strings.TrimSpace(hub.Run(host.Product, "hub", "invite", "late", "--expires", "1ns"))
	expect.Has(t, fails(t, w, "link", expired), "used, revoked or expired")
	expect.Equal(t, "the hub's list", hub.Run(host.Product, "hub", "list"), "late\texpired\n")
	invite := hub.Run(host.Product, "hub", "invite", "laptop")
	expect.Equal(t, "lines in an invite", strings.Count(invite, "\n"), 1)
	expect.Has(t, fails(t, w, "link", invite[:len(invite)-9]), "not a whole invite")

	said := w.Run(host.Product, "link", "`"+strings.TrimSpace(invite)+"`")
	expect.Has(t, said, "laptop", "round trip")
	expect.Has(t, fails(t, rig.New(t), "link", invite), "used, revoked or expired")
	expect.Has(t, fails(t, hub.World, "hub", "invite", "laptop"), "hub revoke laptop")
	expect.Has(t, fails(t, w, "link", hub.Run(host.Product, "hub", "invite", "other")), "linked as laptop")
	hub.Run(host.Product, "link", hub.Run(host.Product, "hub", "invite", "server")) // The hub's own machine takes part.
	hub.Until("both to be online", func() bool {
		w.Run(host.Product, "link")
		hub.Run(host.Product, "link")
		return hub.Run(host.Product, "hub", "list") == "laptop\tonline\nother\tinvited\nserver\tonline\n"
	})

	keys, err := filepath.Glob(fleet.StateDir(w) + "/link/*.key")
	if err != nil || len(keys) != 1 {
		t.Fatalf("keys: %v, %v", keys, err)
	}
	said += w.Run(host.Product, "link", "--json") + doctor(w) + hub.Log() + w.Read(fleet.StateDir(w)+"/link/link.json")
	if strings.Contains(said, w.Read(keys[0])) {
		t.Error("the machine's key was printed")
	}
}

// doctor runs without the hosts on its PATH, since it would start each of them.
func doctor(w *rig.World, flags ...string) string {
	withoutHosts := w.With("PATH=" + filepath.Dir(rig.Program(host.Product)) + ":/usr/bin:/bin")
	return withoutHosts.Try("", host.Product, append([]string{"doctor"}, flags...)...).Stdout
}

func linkFinding(t *testing.T, w *rig.World) check.Finding {
	t.Helper()
	var report struct{ Checks []check.Finding }
	w.Check(decode(doctor(w, "--json"), &report))
	for _, finding := range report.Checks {
		if finding.Check == "link" {
			return finding
		}
	}
	t.Fatalf("doctor does not check the link: %+v", report)
	return check.Finding{}
}

// assign gives a task, and waits until both machines know that it has been read.
func (p peer) assign(receiver peer, address string) (id string) {
	id = call[view.Sent](p, "send", args{"to": address, "kind": "task", "message": "a long job"}).MessageID
	receiver.awaitMail(1)
	p.awaitState(id, intercom.Read)
	return id
}

func TestRevokingCutsAMachineOff(t *testing.T) {
	hub, desk, laptop := pair(t)
	lead, worker := join(desk, "lead"), join(laptop, "worker")
	lead.sees("worker@laptop", true)
	worker.sees("lead@desk", true)
	if found := linkFinding(t, laptop.World); found.Verdict != check.OK || !strings.Contains(found.Detail, " ms") {
		t.Errorf("%+v", found)
	}
	task := worker.assign(lead, "lead@desk")

	hub.Run(host.Product, "hub", "revoke", "laptop")
	expect.Equal(t, "the task's end", lead.awaitMail(1)[0].Status, intercom.Cancelled)
	worker.sees("lead@desk", false)
	lead.sees("worker@laptop", false)
	expect.Has(t, worker.send("lead@desk", "let me in").Note, "waiting")
	expect.Has(t, fails(t, laptop.World, "link"), "Waiting for desk: 1 message", "revoked")
	if found := linkFinding(t, laptop.World); found.Verdict != check.Fail || !strings.Contains(found.Detail, "revoked") {
		t.Errorf("%+v", found)
	}
	id := lead.send("worker@laptop", "anybody there?").MessageID
	expect.Has(t, lead.awaitState(id, intercom.Undelivered).Cause, "no longer linked")
	if notice := lead.awaitMail(1); len(notice) != 1 || notice[0].Status != intercom.Refused {
		t.Errorf("%+v", notice)
	}

	// A new invite under the same name keeps what waited on the machine, and ends there what the others have cancelled.
	hub.Link("laptop", laptop.World, laptop.Cable)
	expect.Equal(t, "mail", lead.awaitMail(1)[0].Text, "let me in")
	if notice := worker.awaitMail(1)[0]; notice.Status != intercom.Cancelled || notice.ReplyTo != task {
		t.Errorf("%+v", notice)
	}
}

func TestUnlinkingEndsWhatWasOpen(t *testing.T) {
	lead, worker, _, laptop := acquainted(t)
	lead.assign(worker, "worker@laptop")
	expect.Equal(t, "unlink", laptop.Run(host.Product, "unlink"), "This machine is unlinked.\n")
	for _, p := range []peer{lead, worker} {
		expect.Equal(t, "status", p.awaitMail(1)[0].Status, intercom.Cancelled)
	}
	expect.Has(t, worker.Try("intercom_send", args{"to": "lead@desk", "message": "hello?"}).Text, "not linked")
	laptop.Until("the relay to end", func() bool { return len(laptop.Relays()) == 0 })
	if keys, _ := filepath.Glob(fleet.StateDir(laptop.World) + "/link/*.key"); len(keys) > 0 {
		t.Errorf("%v is left", keys)
	}
}

func TestAnUnlinkThatWasCutShortIsFinishedByTheNext(t *testing.T) {
	lead, worker, _, laptop := acquainted(t)
	lead.assign(worker, "worker@laptop")
	folder := nats.In(fleet.StateDir(laptop.World))
	laptop.Write(folder.File("mine.key"), "a key that the user keeps here")
	_, err := folder.BeginUnlink()
	laptop.Check(err)

	expect.Equal(t, "unlink", laptop.Run(host.Product, "unlink"), "This machine is unlinked.\n")
	for _, p := range []peer{lead, worker} {
		expect.Equal(t, "status", p.awaitMail(1)[0].Status, intercom.Cancelled)
	}
	keys, _ := filepath.Glob(folder.File("*.key"))
	expect.Equal(t, "the keys that are left", keys, []string{folder.File("mine.key")})
	expect.Has(t, laptop.Run(host.Product, "unlink"), "not linked")
}

func TestMailThatUnlinkReturnedDoesNotArrive(t *testing.T) {
	lead, worker, desk, laptop := acquainted(t)
	laptop.Cable.Cut()
	id := lead.send("worker@laptop", "taken back").MessageID
	lead.awaitState(id, intercom.Sent)
	desk.Run(host.Product, "unlink")
	lead.awaitState(id, intercom.Undelivered)

	laptop.KillRelay() // What the cable holds for the old connection is lost with it.
	laptop.Cable.Reset()
	laptop.Cable.Mend()
	// The refusal shows that the laptop has heard of the unlink, and `link` that it has emptied its mailbox.
	worker.awaitState(worker.send("lead@desk", "hello?").MessageID, intercom.Undelivered)
	laptop.Run(host.Product, "link")
	if mail := worker.awaitMail(1); len(mail) != 1 || mail[0].Status != intercom.Refused {
		t.Errorf("%+v", mail)
	}
}

func TestARefusalAtTheFarEndComesBack(t *testing.T) {
	lead, worker, _, laptop := acquainted(t)
	// The laptop begins a new store while the desk cannot hear of it.
	worker.Close()
	laptop.Cable.Cut()
	laptop.KillRelay()
	laptop.Until("the relay to end", func() bool { return len(laptop.Relays()) == 0 })
	stores, _ := filepath.Glob(fleet.StateDir(laptop.World) + "/intercom.db*")
	for _, file := range stores {
		laptop.Check(os.Remove(file))
	}
	id := lead.send("worker@laptop", "still there?").MessageID
	lead.awaitState(id, intercom.Sent)
	laptop.Cable.Mend()
	newcomer := join(laptop, "newcomer")

	if notice := lead.awaitMail(1)[0]; notice.Status != intercom.Refused || notice.ReplyTo != id {
		t.Errorf("%+v", notice)
	}
	expect.Has(t, lead.awaitState(id, intercom.Undelivered).Cause, "no longer has that peer")
	lead.sees("newcomer@laptop", true)
	lead.send("newcomer@laptop", "welcome")
	expect.Equal(t, "the mail after a refusal", texts(newcomer.awaitMail(1)), []string{"welcome"})
}
