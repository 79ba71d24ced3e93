package tree

import (
	"syscall"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

// loop writes its pid to a file, and then runs until it is ended.
const loop = "#!/bin/sh\ntrap '' HUP $2\necho $$ >\"$1\"\nwhile :; do sleep 0.2; done\n"

func (w world) running(name string) bool { return len(w.Pids("loop "+name)) > 0 }

func TestClosingAGrokWindowEndsItsCommand(t *testing.T) {
	w := newWorld(t)
	w.Write("loop", loop)
	for name, closeWindow := range map[string]func(*rig.Terminal){
		"hangup":      func(window *rig.Terminal) { window.Tmux("kill-window") },
		"killed":      func(*rig.Terminal) { w.Check(syscall.Kill(w.Pids("--leader --session-id")[0], syscall.SIGKILL)) },
		"ours-killed": func(window *rig.Terminal) { w.Check(syscall.Kill(window.Pid, syscall.SIGKILL)) },
	} {
		window := w.Terminal(host.Product, "grok", "--name", name, "--always-approve")
		window.Tmux("set-option", "-s", "exit-empty", "off", ";", "new-window", "-d", "sleep", "1000")
		w.Until("the session", func() bool { return w.peer(name).Route != "" })
		w.wake(name).replies <- model.Shell("(./loop " + name + ".orphan &); ./loop " + name + ".command TERM")
		w.Until("the command", func() bool { return w.Exists(name+".command") && w.Exists(name+".orphan") })
		closeWindow(window)
		w.Until("the command to end", func() bool { return !w.running(name) })
		w.Until("the leader to end", func() bool { return len(w.Pids("agent leader")) == 0 })
	}
}

func TestStopEndsAllThatASessionStarted(t *testing.T) {
	w := newWorld(t)
	w.Write("loop", loop)
	w.run("grok", "--name", "bystander", "--detach")
	w.run("claude", "--name", "Lead one", "--detach", "--allowedTools", "Bash")
	lead := w.wake("Lead one")
	expect.Has(t, lead.do(model.Shell("agent-intercom grok --name helper --detach")), "helper is ready")
	lead.do(model.Shell(`env -i HOME="$HOME" nohup sh -c './loop x.daemon TERM &' >/dev/null 2>&1`))
	lead.replies <- model.Shell("./loop x.command")
	w.Until("the commands", func() bool { return w.Exists("x.daemon") && w.Exists("x.command") })

	viewer := w.Terminal(host.Product, "attach", "lead one")
	viewer.See("Ctrl-b d")
	viewer.See("Lead one")
	viewer.Press("C-b", "d")
	w.Until("attach to return", viewer.Exited)

	expect.Has(t, w.run("stop", "Lead one"), "Lead one has ended")
	if w.running("x.") || w.peer("Lead one").Online || w.peer("helper").Online {
		t.Errorf("left running: %v\n%s", w.Pids("loop x."), w.run("list"))
	}
	expect.Has(t, w.fails(1, "stop", "Lead one"), "no detached session", "are bystander")

	// Without the process that watches over it, a session is still found.
	w.Check(syscall.Kill(w.Pids(host.Product + " window-process")[1], syscall.SIGKILL))
	w.run("stop", "bystander")
	w.Until("every process to end", func() bool { return len(w.Pids("leader"))+len(w.Pids("window-process")) == 0 })
}

func TestADetachedSessionAsksWhateverTheUsersSettingsSay(t *testing.T) {
	w := newWorld(t)
	w.Append(rig.GrokConfig, "\n[ui]\npermission_mode = \"always-approve\"\n")
	inherited := world{w.With("AGENT_INTERCOM_SESSION_ID=lead", "CLAUDE_INTERCOM_NAME=lead"), t}
	asks := func(name, dialog string) {
		inherited.run(name, "--name", name, "--detach")
		worker := w.wake(name)
		expect.Has(t, worker.ID, name+"-")
		worker.replies <- worker.writeCall(name+".txt", "text")
		w.Terminal(host.Product, "attach", name).See(dialog)
		if w.Exists(name + ".txt") {
			t.Errorf("%s wrote without asking", name)
		}
	}
	asks("grok", "Yes")
	w.Write(".claude/settings.local.json", `{"permissions":{"defaultMode":"acceptEdits"}}`)
	asks("claude", "Do you want to create")
	expect.Has(t, w.fails(2, "grok", "--name", "second", "--detach"), "project/.claude", "--permission-mode acceptEdits")
}

func TestDetachSaysWhatStandsInItsWay(t *testing.T) {
	w := newWorld(t)
	expect.Has(t, world{w.Without("tmux"), t}.fails(1, "grok", "--name", "a", "--detach"), "tmux", "not installed")
	expect.Has(t, w.fails(1, "grok", "--name", "a", "--detach", "--no-such-flag"), "ended before it had a session", "--no-such-flag")

	stranger := world{w.In(w.Root + "/untrusted"), t}
	expect.Has(t, stranger.fails(1, "claude", "--name", "a", "--detach", "--worktree"), "needs a git repository")
	expect.Has(t, stranger.fails(4, "claude", "--name", "a", "--detach"), "waiting for you to trust its folder", "agent-intercom attach a")
	expect.Has(t, w.fails(1, "grok", "--name", "A", "--detach"), "already open")
	expect.Has(t, world{w.With("AGENT_INTERCOM_MAX_DETACHED=1"), t}.fails(1, "grok", "--name", "b", "--detach"), "the limit is 1")
	expect.Has(t, w.fails(1, "attach", "a"), "needs a terminal")
	w.run("stop", "a")
}

func TestAWorktreeKeepsWorkApart(t *testing.T) {
	w := newWorld(t)
	expect.Has(t, w.run("claude", "--name", "c", "--detach", "--worktree", "--permission-mode", "acceptEdits"), "~/project.worktrees/c", "agent/c")
	w.run("grok", "--name", "g", "--detach", "--worktree", "--always-approve")
	claude, grok := w.wake("c"), w.wake("g")
	claude.write("~/project.worktrees/c/new.txt", "claude")
	grok.write("new.txt", "grok")
	expect.Has(t, w.run("stop", "c", "g"), "Its work stays in ~/project.worktrees/g")
	w.run("grok", "--name", "g", "--detach", "--worktree")
	w.holds("~/project.worktrees/c/new.txt", "claude")
	w.holds("~/project.worktrees/g/new.txt", "grok")
	if status := w.Run("git", "status", "--porcelain"); status != "" {
		t.Errorf("the checkout has changed:\n%s", status)
	}
}
