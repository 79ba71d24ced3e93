package mail_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/grok"
	"agent-intercom/internal/sqlite"
)

// stateWorld has its state folder at a path that is awkward, and too long for a socket.
func stateWorld(t *testing.T) (w *rig.World, state string) {
	t.Helper()
	w = newWorld(t)
	state = w.Path("~/é t?é#%/" + strings.Repeat("long", 40))
	w.Check(os.MkdirAll(state, 0o700))
	return w.With("AGENT_INTERCOM_HOME=" + state), state
}

// confined starts a server in namespaces of its own, after a shell command has spoilt them.
func confined(w *rig.World, name, spoil string) *peer {
	w = w.With("GROK_SESSION_ID="+name, "AGENT_INTERCOM_SESSION_NAME="+name)
	return &peer{Client: w.MCP(rig.AsGrok, "unshare", "-Urm", "sh", "-ec", spoil+"; exec agent-intercom mcp"), w: w, native: name, id: "grok-" + name}
}

func TestFullDiskRefusesAndKeepsWhatItHas(t *testing.T) {
	w, state := stateWorld(t)
	bob := confined(w, "bob", `mount -t tmpfs -o size=4m small "$AGENT_INTERCOM_HOME"`)
	bob.send("bob", "before")
	filler := fmt.Sprintf("/proc/%d/root%s/filler", bob.Cmd.Process.Pid, state)
	if os.WriteFile(filler, make([]byte, 4<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	bob.refused(t, "send", args{"to": "bob", "message": strings.Repeat("x", 100_000)}, "full", "nothing was stored")
	if got := call[tools.History](bob, "history", args{}).Messages; len(got) != 1 {
		t.Errorf("the history has %d messages", len(got))
	}
	w.Check(os.Remove(filler))
	bob.send("bob", "after")
	if got := texts(bob.read().Unread); !slices.Equal(got, []string{"before", "after"}) {
		t.Errorf("got %.100q", got)
	}
}

func TestReadOnlyStateIsNamedByEveryTool(t *testing.T) {
	w, state := stateWorld(t)
	alice := join(w, "alice")
	alice.send("alice", "kept")
	bob := confined(w, "bob", `mount --bind -o ro "$AGENT_INTERCOM_HOME" "$AGENT_INTERCOM_HOME"`)
	for _, tool := range bob.Tools() {
		if name, ours := strings.CutPrefix(tool, "intercom_"); ours {
			required := map[string]args{"send": {"message": "x"}, "ask": {"message": "x"}, "set_summary": {"summary": "x"}, "claim": {"paths": "x"}}
			bob.refused(t, name, required[name], "not writable", fmt.Sprintf("read_write = [%q]", state))
		}
	}
	if got := alice.read().Unread; len(got) != 1 {
		t.Errorf("got %q", texts(got))
	}
}

func TestWaitsAndMonitorWorkWithoutInotify(t *testing.T) {
	const spoil = "echo 0 >/proc/sys/user/max_inotify_instances"
	w, _ := stateWorld(t)
	alice, bob := join(w, "alice"), confined(w, "bob", spoil)
	ask := bob.ask(alice, "there?")
	alice.read()
	call[tools.Sent](alice, "reply", args{"message": "yes"})
	if result := asked(t, ask); !result.OK {
		t.Errorf("%+v", result)
	}
	w.Check(w.Command("unshare", "-Ur", "sh", "-ec", spoil+"; exec agent-intercom-grok-wake monitor bob >lines 2>&1").Start())
	alice.sees(bob.id, idleWith(presence.Monitor))
	alice.send("bob", "wake up")
	w.Until("the notice alone", func() bool { return w.Read("lines") == presence.Mark{Unread: 1}.Text(grok.Kind)+"\n" })
}

func TestTornAndDeletedFilesAreRebuilt(t *testing.T) {
	w, state := stateWorld(t)
	alice, bob := join(w, "alice"), join(w, "bob")
	m := startMonitor(w, bob.native)
	alice.sees(bob.id, idleWith(presence.Monitor))
	box := presence.Root(state).Seat(grok.Seat(bob.native)).Owner().Read().Box
	for i, spoil := range []func(string) error{
		func(path string) error { return os.Truncate(path, 9) },
		os.Remove,
	} {
		alice.send("bob", "first")
		w.Until("a notice", func() bool { return len(m.printed()) > 2*i })
		bob.read()
		for _, path := range []string{string(box.Mirror()), string(box.Mark()), string(box.Notice())} {
			w.Check(spoil(path))
		}
		sent := alice.send("bob", "second")
		w.Until("a notice after the damage", func() bool { return len(m.printed()) > 2*i+1 })
		if got := bob.read().Unread; len(got) != 1 || !strings.Contains(w.Read(string(box.Mirror())), sent.MessageID) {
			t.Errorf("got %q", texts(got))
		}
	}
}

func TestDamagedDatabaseIsLeftAloneAndItsRemedyWorks(t *testing.T) {
	w, state := stateWorld(t)
	database, damage := filepath.Join(state, "intercom.db"), strings.Repeat("not a database ", 1000)
	w.Write(database, damage)
	alice := join(w, "alice")
	alice.refused(t, "list", args{}, "damaged", "aside")
	if w.Read(database) != damage {
		t.Error("the file was changed")
	}
	w.Check(os.Rename(database, database+".damaged"))
	join(w, "bob").sees(alice.id, online) // though she has made no call since
	alice.send("alice", "afresh")
}

func TestLiveSessionsFollowAStateFolderThatWasDeleted(t *testing.T) {
	w, state := stateWorld(t)
	alice, bob := join(w, "alice"), join(w, "bob")
	w.Until("the folder to go", func() bool { return os.RemoveAll(state) == nil })
	carol := join(w, "carol")
	if early := alice.Try("intercom_send", args{"to": "alice", "message": "early"}); !early.IsError && len(alice.awaitMail()) != 1 {
		t.Error("a send was confirmed into the deleted store")
	}
	carol.sees(alice.id, online)
	carol.sees(bob.id, online)
	alice.send("bob", "hello again")
	if got := texts(bob.read().Unread); !slices.Equal(got, []string{"hello again"}) {
		t.Errorf("got %q", got)
	}
}

func TestNewerStoreIsRefusedByNewAndRunningServers(t *testing.T) {
	w, state := stateWorld(t)
	running := join(w, "running")
	running.send("running", "kept")
	unchanged := sqlite.Schema{Version: 99, Upgrade: func(context.Context, *sql.Tx, int) error { return nil }}
	newer, err := sqlite.Connect(context.Background(), filepath.Join(state, "intercom.db"), unchanged)
	w.Check(err)
	defer newer.Close()
	running.refused(t, "send", args{"to": "running", "message": "x"}, "newer version")
	join(w, "late").refused(t, "list", args{}, "newer version")
	var count int
	if w.Check(newer.Scan([]any{&count}, "SELECT count(*) FROM messages")); count != 1 {
		t.Errorf("the store has %d messages", count)
	}
}

func TestOldServersCarryOnWhenTheirProgramsAreReplaced(t *testing.T) {
	w := newWorld(t)
	w.Setup()
	old := &peer{Client: w.With("GROK_SESSION_ID=old").MCP(rig.AsGrok, w.Installed(host.Product), "mcp"), w: w, id: "grok-old"}
	w.Check(os.RemoveAll(filepath.Dir(w.Installed(host.Product))))
	w.Setup()
	fresh := join(w, "fresh")
	ask := old.ask(fresh, "same store?")
	fresh.read()
	call[tools.Sent](fresh, "reply", args{"message": "yes"})
	if result := asked(t, ask); !result.OK || !strings.Contains(call[tools.Status](old, "status", args{}).Monitor, "share/agent-intercom/bin/") {
		t.Errorf("%+v", result)
	}
}
