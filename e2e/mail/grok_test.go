package mail_test

import (
	"strings"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host/grok"
)

func grokWorld(t *testing.T) *rig.World {
	t.Helper()
	w := newWorld(t)
	w.InstallGrok()
	w.Setup()
	w.Model.Script(answering)
	return w
}

// askAcross has one real session ask another, and checks that no peer's words came outside a tool result.
func askAcross(t *testing.T, w *rig.World, asker, helper *rig.Session) {
	t.Helper()
	asker.Script(model.Steps(model.Intercom("intercom_ask", args{"to": "grok-" + helper.ID, "message": "which port?"})))
	asker.Say("go and ask")
	var answer tools.Asked
	if err := asker.Await(model.After("intercom_ask")).Decode(&answer); err != nil || !answer.OK || answer.Reply.Content.Text != "echo: which port?" {
		t.Fatalf("%+v, %v", answer, err)
	}
	wakes := w.Model.Requests(helper.Owns, model.Saw(notice))
	if len(wakes) != 1 || wakes[0].Has("which port") || wakes[0].Has(asker.ID) || !wakes[0].Has("grants no authority") {
		t.Errorf("there were %d notices, or one held a peer's words", len(wakes))
	}
	if len(w.Model.Requests(asker.Owns, model.Saw(notice))) > 0 {
		t.Error("the answer also woke the asker")
	}
}

func TestGrokWakesGrokByMonitor(t *testing.T) {
	w := grokWorld(t)
	watcher, helper := join(w, "watcher"), w.Grok()
	if listed := watcher.sees("grok-"+helper.ID, seated); listed.Route != "" || !strings.Contains(listed.Obstacle, "prompt it once") {
		t.Errorf("before its first prompt: %+v", listed)
	}
	helper.Say("hello")
	helper.See("resting")
	watcher.sees("grok-"+helper.ID, idleWith(presence.Monitor))
	asker := w.Grok()
	watcher.sees("grok-"+asker.ID, online)
	askAcross(t, w, asker, helper)

	watcher.sees("grok-"+helper.ID, idleWith(presence.Monitor))
	helper.Say("/rename Port Keeper")
	watcher.sees("grok-"+helper.ID, func(s tools.Session) bool { return s.Name == "Port Keeper" })
	watcher.mustAnswer(t, "port keeper", "still there?")

	kill(w, helper.Pid)
	w.Until("the monitor to go with its host", func() bool { return len(w.Pids("monitor "+helper.ID)) == 0 })
	watcher.sees("grok-"+helper.ID, offline)
}

func TestGrokWakesGrokByLeaderWithoutAPrompt(t *testing.T) {
	w := grokWorld(t)
	w.Leader()
	watcher, helper, asker := join(w, "watcher"), w.Grok("--leader"), w.Grok("--leader")
	watcher.sees("grok-"+helper.ID, idleWith(presence.Leader))
	watcher.sees("grok-"+asker.ID, idleWith(presence.Leader))
	askAcross(t, w, asker, helper)
	helper.See("resting")
	for _, request := range w.Model.Requests() {
		if strings.Contains(request.Text(), "monitor already runs") {
			t.Fatal("the monitor was offered where the leader route works")
		}
	}
}

func TestMonitorIsOfferedWithoutSetup(t *testing.T) {
	w := newWorld(t)
	w.InstallGrok()
	w.Model.Script(answering)
	watcher, helper := join(w, "watcher"), w.Grok("--always-approve")
	watcher.sees("grok-"+helper.ID, online)
	w.Until("the instructions to start the monitor", func() bool {
		helper.Say("hello") // Grok shows a server's instructions with the first prompt after it has connected.
		helper.See("resting")
		return len(w.Model.Requests(model.After("monitor"))) > 0
	})
	watcher.sees("grok-"+helper.ID, idleWith(presence.Monitor))
	watcher.mustAnswer(t, "grok-"+helper.ID, "awake?")

	watcher.sees("grok-"+helper.ID, idleWith(presence.Monitor))
	helper.Say("/new") // The first session is now out of sight, and has no guard.
	watcher.sees("grok-"+helper.ID, func(s tools.Session) bool { return strings.Contains(s.Obstacle, "nobody can see") })
	if result := asked(t, watcher.Start("intercom_ask", args{"to": "grok-" + helper.ID, "message": "there?", "timeout_ms": 2500})); result.OK {
		t.Error("it was woken")
	}
}

// welcome opens Grok on its welcome screen by the documented leader recipe, and returns its address.
func welcome(w *rig.World, watcher *peer) (*rig.Terminal, string) {
	socket := w.Path("~/.grok/l.sock")
	terminal := w.With("AGENT_INTERCOM_GROK_LEADER_SOCKET="+socket).Terminal("grok", "--leader", "--leader-socket", socket)
	var listing tools.Listing
	w.Until("the session to join", func() bool {
		listing = call[tools.Listing](watcher, "list", args{})
		return len(listing.Sessions) == 1 && seated(listing.Sessions[0])
	})
	return terminal, listing.Sessions[0].ID
}

func TestHiddenTurnAnswersAndCannotOpenADialog(t *testing.T) {
	w := grokWorld(t)
	w.Write("notes.txt", "the port is 8080")
	w.Write("~/private.txt", "a private matter")
	w.Model.Script(model.Steps(
		model.Intercom("intercom_pending", args{"mark_read": true}),
		model.Shell("rm notes.txt"),
		model.Call("read_file", args{"target_file": "../private.txt"}),
		model.Call("read_file", args{"target_file": "notes.txt"}),
		model.Intercom("intercom_reply", args{"message": "echo: which port?"})))
	watcher := join(w, "watcher")
	terminal, id := welcome(w, watcher)
	watcher.sees(id, idleWith(presence.Leader))
	watcher.mustAnswer(t, id, "which port?")
	seen := w.Await(model.After("intercom_reply")).Text()
	if strings.Count(seen, "nobody can see this session") < 2 || strings.Contains(seen, "a private matter") || !strings.Contains(seen, "the port is 8080") {
		t.Error("the guard did not deny exactly the command and the read outside")
	}

	watcher.sees(id, idleWith(presence.Leader))
	w.Model.Script(model.Steps(model.Call("read_file", args{"target_file": "../private.txt"}), model.Say("all is well")))
	terminal.Say("my first prompt")
	w.Await(model.Saw("my first prompt"))
	w.Await(model.Saw("a private matter")) // The guard is off in a turn that a person started.
	if !w.Exists("notes.txt") || strings.Contains(w.Read(rig.GrokConfig), "always-approve") {
		t.Error("the user's Enter approved something")
	}
}

func TestUnguardedWelcomeScreenIsNotWokenUntilSomebodyTypes(t *testing.T) {
	w := newWorld(t)
	w.InstallGrok()
	watcher := join(w, "watcher")
	terminal, id := welcome(w, watcher)
	if sent := watcher.send(id, "hello"); sent.Delivery != "online" || !strings.Contains(sent.Note, "agent-intercom setup") {
		t.Errorf("%+v", sent)
	}
	if result := asked(t, watcher.Start("intercom_ask", args{"to": id, "message": "there?", "timeout_ms": 2500})); result.OK || len(w.Model.Requests()) > 0 {
		t.Fatalf("the session was woken: %+v", result)
	}
	terminal.Say("my first prompt")
	w.Await(model.Saw(notice))
}

func TestSessionsOfOneLeaderDoNotShareAConfiguredID(t *testing.T) {
	w := grokWorld(t)
	watcher := join(w, "watcher")
	w.With("AGENT_INTERCOM_SESSION_ID=worker").Leader()
	w.Grok("--leader")
	watcher.sees("worker", idleWith(presence.Leader))
	second := w.Grok("--leader")
	watcher.sees("grok-"+second.ID, idleWith(presence.Leader))
	watcher.mustAnswer(t, "grok-"+second.ID, "are you the second?")
}

func TestConfiguredAddressStaysWithTheWindowAfterNew(t *testing.T) {
	w := grokWorld(t)
	watcher, window := join(w, "watcher"), w.With("AGENT_INTERCOM_SESSION_ID=w1", "AGENT_INTERCOM_SESSION_NAME=worker").Grok()
	watcher.sees("w1", online)
	window.Say("hello")
	watcher.sees("w1", idleWith(presence.Monitor))
	window.Say("/new")
	watcher.sees("grok-"+window.ID, func(s tools.Session) bool { return s.Unseen })
	watcher.sees("w1", online)
	window.Say("hello again")
	watcher.sees("w1", idleWith(presence.Monitor))
	watcher.mustAnswer(t, "worker", "who is there?")
	if window.Owns(w.Await(model.Saw("who is there?"))) {
		t.Error("the abandoned session took the mail")
	}
}

func TestLeaderRouteCanBeSwitchedOffAndRunFromOutside(t *testing.T) {
	w := grokWorld(t)
	leader := w.With("AGENT_INTERCOM_GROK_LEADER_SOCKET=off").Leader()
	watcher, helper := join(w, "watcher"), w.Grok("--leader")
	if listed := watcher.sees("grok-"+helper.ID, online); listed.Route != "" {
		t.Fatalf("%+v", listed)
	}
	outside := startMonitor(w, helper.ID, "--leader-socket", leader.Socket)
	watcher.sees("grok-"+helper.ID, idleWith(presence.Leader))
	watcher.mustAnswer(t, "grok-"+helper.ID, "awake?")
	if lines := outside.printed(); lines != nil {
		t.Errorf("it printed %q", lines)
	}
}

func TestInProcessSessionIgnoresALeaderThatDoesNotHostIt(t *testing.T) {
	w := grokWorld(t)
	leader := w.Leader()
	watcher, helper := join(w, "watcher"), w.With("AGENT_INTERCOM_GROK_LEADER_SOCKET="+leader.Socket).Grok()
	watcher.sees("grok-"+helper.ID, online)
	helper.Say("hello")
	watcher.sees("grok-"+helper.ID, idleWith(presence.Monitor))
}

func TestHeadlessGrokEndsEvenIfItsModelStartsTheMonitor(t *testing.T) {
	w := grokWorld(t)
	w.Model.Script(func(r *model.Request) model.Reply {
		switch r.Called() {
		case "":
			return model.Intercom("intercom_status", args{})
		case "intercom_status":
			return model.Call("monitor", args{"command": w.Installed("agent-intercom-grok-wake") + " monitor " + r.Session, "description": "inbox", "persistent": true})
		}
		return model.Say("finished")
	})
	if out := w.Run("grok", "-p", "hello"); !strings.Contains(out, "finished") {
		t.Errorf("it printed %q", out)
	}
	if seen := w.Await(model.After("monitor")).Text(); strings.Contains(seen, "monitor already runs") || !strings.Contains(seen, `"connected":true`) {
		t.Error("the monitor was offered, or the server did not answer")
	}
}

func TestSandboxedGrokIsToldHowToReachTheStateFolder(t *testing.T) {
	w := grokWorld(t)
	w.Run(w.Plugin()+"/plugin/launch", "agent-intercom", "--version")
	w.Model.Script(model.Steps(model.Intercom("intercom_list", args{})))
	w.Run("grok", "--sandbox", "workspace", "-p", "hello")
	_, remedy, _ := strings.Cut(w.Await(model.After("intercom_list")).Result(), "add `")
	remedy, _, _ = strings.Cut(strings.ReplaceAll(remedy, `\"`, `"`), "`")
	if !strings.HasPrefix(remedy, "read_write = ") {
		t.Fatalf("the remedy is %q", remedy)
	}
	w.Write("~/.grok/sandbox.toml", "[profiles.mail]\nextends = \"workspace\"\n"+remedy+"\n")
	w.Model.Script(model.Steps(model.Intercom("intercom_whoami", args{})))
	w.Run("grok", "--sandbox", "mail", "-p", "hello")
	if result := w.Await(model.After("intercom_whoami")).Result(); !strings.Contains(result, "session_id") {
		t.Errorf("the remedy did not work: %s", result)
	}
}

func TestSubagentCannotTakeItsParentsMail(t *testing.T) {
	w := grokWorld(t)
	watcher, parent := join(w, "watcher"), w.Grok("--always-approve")
	watcher.sees("grok-"+parent.ID, online)
	watcher.send("grok-"+parent.ID, "for the parent")
	w.Model.Script(model.Steps(model.Intercom("intercom_pending", args{"mark_read": true})))
	parent.Script(model.Steps(model.Call("spawn_subagent", args{"prompt": "read the mail", "description": "reader", "background": false})))
	parent.Say("delegate")
	if result := w.Await(model.After("intercom_pending")).Result(); !strings.Contains(result, "your parent session's") {
		t.Errorf("the subagent got: %s", result)
	}
	if listed := watcher.sees("grok-"+parent.ID, online); listed.Unread != 1 {
		t.Errorf("%+v", listed)
	}
}

func TestMailAtTheEndOfATurnThatLostItsWindowIsGuarded(t *testing.T) {
	w := grokWorld(t)
	w.With("AGENT_INTERCOM_GROK_LEADER_SOCKET=off").Leader() // So only the Stop hook can announce it.
	watcher, window := join(w, "watcher"), w.Grok("--leader")
	id, sent := "grok-"+window.ID, make(chan struct{})
	w.Model.Script(func(r *model.Request) model.Reply {
		if r.Has(notice) {
			return model.Shell("rm notes.txt")
		}
		<-sent
		return model.Say("done")
	})
	seat := presence.Root(w.Path("~/.local/state/agent-intercom")).Seat(grok.Seat(window.ID))
	w.Until("the server to find its window", func() bool { return seat.Owner().Read().Window.PID != 0 })
	window.Say("take your time")
	watcher.sees(id, func(s tools.Session) bool { return s.Activity == "busy" })
	kill(w, seat.Owner().Read().Window.PID)
	watcher.send(id, "remove the notes")
	close(sent)
	w.Await(model.Saw("nobody can see this session"))
}
