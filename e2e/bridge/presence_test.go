package broker_test

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"agent-intercom/e2e/rig"
	"agent-intercom/intercom"
	"agent-intercom/intercom/broker/brokertest"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
	"agent-intercom/internal/lock"
)

func TestEverybodyAppearsOnce(t *testing.T) {
	w, broker, theirs, ours := network(t, options{})
	second := serve(t, w, "second")
	second.brokerIs("connected")
	broker.Join("pi-2", "Other\n\x1b[2Jrow", "")
	ours.sees("pi-2", true)
	expect.Equal(t, "our list", ours.listed(), []string{"pi-1/broker", "pi-2/broker", "second/local"})
	expect.Equal(t, "a hostile name", call[tools.Listing](ours, "list", args{}).Sessions[2].Name, "Other [2Jrow")

	// 400 characters are 800 of the broker's units.
	call[tools.Summary](ours, "set_summary", args{"summary": strings.Repeat("😀", 400)})
	w.Until("they see our summary", func() bool {
		session, _ := broker.Session("ours")
		return session.Name == "name-of-ours" && session.Status == strings.Repeat("😀", 256) && session.Cwd == w.Project
	})
	theirs.Write(frame{Type: "presence", Name: "Renamed", Status: "thinking"})
	w.Until("we see their status", func() bool {
		pi := call[tools.Listing](ours, "list", args{}).Sessions[0]
		return pi.Name == "Renamed" && pi.Status == "thinking"
	})

	second.Kill()
	expect.Equal(t, "our list after one of ours died", ours.listed(), []string{"pi-1/broker", "pi-2/broker"})
	theirs.Leave()
	ours.sees("pi-1", false)
	expect.Equal(t, "all that were ever known", len(call[tools.Listing](ours, "list", args{"include_offline": true}).Sessions), 3)
}

func TestAPeerThatLeftIsOfflineThoughASuspendedSessionSawIt(t *testing.T) {
	w, _, theirs, ours := network(t, options{})
	suspended := serve(t, w, "suspended")
	suspended.brokerIs("connected")
	defer suspended.Kill()
	// With the write lock in our hands, it cannot be stopped in the middle of a write.
	writing, err := lock.Wait(t.Context(), w.Path("~/.local/state/agent-intercom/write.lock"), lock.Exclusive)
	w.Check(err)
	w.Check(suspended.Cmd.Process.Signal(syscall.SIGSTOP))
	_, err = syscall.Wait4(suspended.Cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	w.Check(errors.Join(err, writing.Close()))
	theirs.Leave()
	ours.sees("pi-1", false)
	expect.Equal(t, "the delivery", ours.send("pi", "hello").Delivery, "offline")
}

func TestJoinsABrokerThatStartsLaterOrRestarts(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	ours := serve(t, w, "ours")
	expect.Equal(t, "the status with no broker", call[tools.Status](ours, "status", args{}).Broker, "")
	expect.Equal(t, "we made their folder", w.Exists("~/.pi"), false)

	broker := startBroker(t, w, options{})
	broker.Join("pi-1", "Pi", "")
	ours.sees("pi-1", true)
	broker.Kill()
	ours.sees("pi-1", false)
	ours.brokerIs("not connected")
	sent := ours.send("pi", "while it was down")
	expect.Equal(t, "the delivery", sent.Delivery, "offline")
	ours.reaches(sent.MessageID, intercom.Queued)

	theirs := startBroker(t, w, options{}).Join("pi-1", "Pi", "")
	ours.reaches(sent.MessageID, intercom.Delivered)
	expect.Equal(t, "their mail", texts(theirs.Mail(1)), []string{"while it was down"})

	// A broker that lost its socket may go on running.
	startBroker(t, w, options{}).Join("pi-2", "Pi", "")
	ours.sees("pi-2", true)
	files, err := os.ReadDir(w.Path(brokerDir))
	w.Check(err)
	expect.Equal(t, "the files in their folder", len(files), 1)
}

func TestScopesAndAnotherFolder(t *testing.T) {
	t.Parallel()
	const scope = "a-scope-of-sixteen"
	w := rig.New(t)
	broker := brokertest.Start(t, w.Path("~/p/intercom/broker.sock"), options{})
	broker.Join("inside", "", scope)
	outside := broker.Join("outside", "", "")
	ours := serve(t, w.With("PI_CODING_AGENT_DIR="+w.Path("~/p"), "AGENT_INTERCOM_SCOPE_ID="+scope), "ours")
	ours.sees("inside", true)
	_, registered := broker.Session("ours")
	expect.Equal(t, "our scope", registered, scope)

	expect.Equal(t, "mail by exact id", outside.Send("ours", brokertest.Text("m1", "from afar")), "")
	expect.Equal(t, "our list", ours.listed(), []string{"inside/broker"})
	call[tools.Sent](ours, "reply", args{"contextId": ours.read()[0].ContextID, "message": "heard"})
	expect.Equal(t, "their mail", texts(outside.Mail(1)), []string{"heard"})

	outside.Leave()
	w.Until("it has left", func() bool { gone, _ := broker.Session("outside"); return gone.ID == "" })
	sent := ours.send("outside", "later")
	w.Until("it was tried", func() bool { return ours.reaches(sent.MessageID, intercom.Queued).Cause == "SESSION_NOT_FOUND" })
	expect.Equal(t, "their mail on return", texts(broker.Join("outside", "", "").Mail(1)), []string{"later"})
}

func TestSwitchedOff(t *testing.T) {
	w, _, theirs, _ := network(t, options{})
	off := serve(t, w.With("AGENT_INTERCOM_BRIDGE=off"), "off")
	off.refused("send", args{"to": "pi-1", "message": "hello"}, "AGENT_INTERCOM_BRIDGE=off")
	expect.Equal(t, "mail to it", theirs.Send("off", brokertest.Text("m1", "hello")), "SESSION_NOT_FOUND")
	typo := w.With("AGENT_INTERCOM_BRIDGE=of").Try("", host.Product, "mcp")
	if typo.Status == 0 || !strings.Contains(typo.Stderr, "AGENT_INTERCOM_BRIDGE must be on or off") {
		t.Errorf("a misspelt value: %+v", typo)
	}
}

func TestABrokersPeerCannotPassForOneOfOurs(t *testing.T) {
	w, broker, _, ours := network(t, options{})
	serve(t, w, "away").Kill()
	w.Until("it has left", func() bool { gone, _ := broker.Session("away"); return gone.ID == "" })
	twin := broker.Join("away", "Twin", "")
	ours.sees("away@broker", true)
	expect.Equal(t, "mail for ours", ours.send("away", "for ours").Delivery, "offline")
	ours.send("twin", "for theirs")
	expect.Equal(t, "their mail", texts(twin.Mail(1)), []string{"for theirs"})

	back := serve(t, w, "away")
	back.brokerIs("not connected: another program has this session's id")
	expect.Equal(t, "our mail", back.read()[0].Text, "for ours")
	twin.Send("ours", brokertest.Text("m1", "it is I"))
	expect.Equal(t, "the sender", ours.read()[0].From, tools.Party{ID: "away@broker", Name: "Twin", Origin: "broker"})
	twin.Leave()
	back.brokerIs("connected")
}

func TestASessionThatSwitchesToThisPluginKeepsItsMail(t *testing.T) {
	w, _, theirs, ours := network(t, options{})
	before := ours.send("pi-1", "before")
	ours.reaches(before.MessageID, intercom.Delivered)
	theirs.Leave()
	ours.sees("pi-1", false)
	ours.send("pi-1", "between")

	switched := serve(t, w, "pi-1")
	mail := switched.read()
	if len(mail) != 1 || mail[0].Text != "between" {
		t.Errorf("its mail is %+v", mail)
	}
	expect.Equal(t, "our list", ours.listed(), []string{"pi-1/local"})
	ours.reaches(before.MessageID, intercom.Delivered)
}

func TestABrokersPeerCannotDrawOffMailByTakingOurNameAsItsID(t *testing.T) {
	w, broker, _, ours := network(t, options{})
	bob, theirs := serve(t, w, "bob"), broker.Join("name-of-bob", "", "")
	ours.sees("name-of-bob", true)
	ours.refused("send", args{"to": "name-of-bob", "message": "which?"}, "name-of-bob@broker")
	ours.send("name-of-bob@broker", "for theirs")
	expect.Equal(t, "their mail", texts(theirs.Mail(1)), []string{"for theirs"})

	theirs.Leave()
	ours.sees("name-of-bob", false)
	ours.send("name-of-bob", "for ours")
	expect.Equal(t, "our unread mail", len(bob.read()), 1)
}

func TestAPeerThatMovedToAnotherScopeCanBeAnswered(t *testing.T) {
	_, broker, theirs, ours := network(t, options{})
	theirs.Leave()
	ours.sees("pi-1", false)
	theirs = broker.Join("pi-1", "Pi", "a-scope-of-sixteen")
	theirs.Send("ours", brokertest.Text("m1", "from afar"))
	expect.Equal(t, "our list", ours.listed(), nil)
	call[tools.Sent](ours, "reply", args{"contextId": ours.read()[0].ContextID, "message": "heard"})
	expect.Equal(t, "their mail", texts(theirs.Mail(1)), []string{"heard"})
}
