package mail_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
)

// settle is long enough for a notice that should not come to have come.
const settle = 600 * time.Millisecond

func TestMonitorSpeaksOncePerBurstAndOnlyOfNewMail(t *testing.T) {
	w := newWorld(t)
	alice, bob := join(w, "alice"), join(w, "bob")
	alice.send("bob", "looked at already")
	call[tools.Pending](bob, "pending", args{})
	m := startMonitor(w, bob.native)
	alice.sees(bob.id, idleWith(presence.Monitor))
	duplicate := startMonitor(w, bob.id)
	w.Until("the duplicate to exit", duplicate.exited)
	lines := func(want int) {
		t.Helper()
		w.Until(fmt.Sprint(want, " lines"), func() bool { return len(m.printed()) >= want })
		if time.Sleep(settle); len(m.printed()) != want || duplicate.printed() != nil {
			t.Fatalf("it printed %q, and the duplicate %q", m.printed(), duplicate.printed())
		}
	}
	lines(0)

	for range 10 {
		if sent := alice.send("bob", "secret words"); sent.Delivery != "waking" {
			t.Fatalf("%+v", sent)
		}
	}
	lines(1)
	bob.read()
	ask := bob.ask(alice, "question")
	alice.read()
	replied := time.Now()
	call[tools.Sent](alice, "reply", args{"message": "taken by the wait"})
	asked(t, ask)
	soFar := 1
	if time.Since(replied) > 250*time.Millisecond { // A monitor leaves mail to a wait for only that long, and the machine is busy.
		time.Sleep(settle)
		soFar = len(m.printed())
	}
	lines(soFar)

	bob.ask(alice, "a wait that lasts")
	join(w, "carol").send("bob", "not for that wait")
	lines(soFar + 1)
	if all := strings.Join(m.printed(), ""); strings.Contains(all, "secret") || strings.Contains(all, "alice") {
		t.Errorf("it printed %q", all)
	}
}

func TestMonitorCarriesOnOverAServerRestart(t *testing.T) {
	w := newWorld(t)
	alice, bob := join(w, "alice"), join(w, "bob")
	m := startMonitor(w, bob.native)
	alice.sees(bob.id, idleWith(presence.Monitor))
	bob.Kill()
	alice.send("bob", "while it was down")
	if time.Sleep(settle); m.printed() != nil {
		t.Errorf("with no server to read from, it printed %q", m.printed())
	}
	resume(w, bob.native, "bob")
	w.Until("the notice", func() bool { return len(m.printed()) == 1 })

	kill(w, m.Process.Pid)
	w.Until("the monitor to go", m.exited)
	successor := startMonitor(w, bob.native)
	w.Until("its successor to repeat it", func() bool { return len(successor.printed()) == 1 })
}

func TestHelperNamesABadCommandAndAHookNeverFails(t *testing.T) {
	w := newWorld(t)
	for _, arguments := range [][]string{{}, {"mointor"}, {"monitor"}, {"monitor", "id", "--socket"}} {
		if out := w.Try("", host.WakeProgram, arguments...); out.Status != 1 || !strings.Contains(out.Stderr, "Usage") {
			t.Errorf("%q: %+v", arguments, out)
		}
	}
	w.Write("file", "")
	for _, input := range []string{"", "not JSON", `{"sessionId":5}`, `{"sessionId":"s","hookEventName":"stop"}`} {
		if out := w.With("AGENT_INTERCOM_HOME="+w.Path("file")).Try(input, host.WakeProgram, "hook"); out != (rig.Outcome{}) {
			t.Errorf("%q: %+v", input, out)
		}
	}
}
