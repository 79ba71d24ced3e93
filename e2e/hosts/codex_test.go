package hosts_test

import (
	"strings"
	"syscall"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/intercom/presence"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/codex"
)

var codexProgram = program{
	kind: codex.Kind,
	install: func(w *rig.World) {
		w.InstallCodex()
		w.Setup()
	},
	open:   func(w *rig.World) *rig.Terminal { return w.Codex().Terminal },
	resume: func(w *rig.World, id string) *rig.Terminal { return w.Codex("resume", id).Terminal },
	rename: func(window *rig.Terminal, title string) { window.Say("/rename " + title) },
	write: func(path, text string) model.Reply {
		return model.Shell("cd . && apply_patch <<'END'\n*** Begin Patch\n*** Add File: " + path + "\n+" + text + "\n*** End Patch\nEND")
	},
	subagent: func(prompt string) model.Reply {
		return model.Call("multi_agent_v1__spawn_agent", args{"message": prompt})
	},
}

// It has no hooks, as after an install from a marketplace.
func TestCodexIsWokenOnlyInItsWindow(t *testing.T) {
	w := rig.New(t)
	w.InstallCodex()
	l, window := newLead(t, w), w.Codex("-s", "read-only")
	first := "codex-" + window.ID
	l.sees("ready", hasID(first), wakeable)
	window.Say("/plan")
	window.See("Plan mode")
	l.mustAnswer(first, "which mode?")
	if woken := window.Await(isNotice); !strings.Contains(woken.Text(), "# Plan Mode") || !strings.Contains(woken.Header.Get("X-Codex-Turn-Metadata"), "read-only") {
		t.Errorf("the wake changed the mode: %s", woken.Header.Get("X-Codex-Turn-Metadata"))
	}
	l.sees("idle", hasID(first), wakeable)
	window.Say("/rename worker")
	l.sees("renamed", hasID(first), named("worker"))

	window.Say("/new")
	l.sees("left behind", hasID(first), hiddenBy("closed or moved on"))
	second := l.sees("the window's new thread", named("worker"), wakeable).ID
	if sent := l.send(first, "for the old thread"); !strings.Contains(sent.Note, "mail waits") {
		t.Errorf("the sender was told %+v", sent)
	}
	l.mustAnswer(second, "new here?")
	l.sees("idle", hasID(second), wakeable)

	w.Check(syscall.Kill(window.Pid, syscall.SIGKILL))
	w.Until("the window to close", window.Exited)
	l.send(second, "after the window closed")
	l.sees("without a window", hasID(second), hiddenBy("closed or moved on"), named("worker"))
	if requests := w.Model.Requests(); len(requests) != 4 {
		t.Errorf("%d requests were made for two answers", len(requests))
	}
	w.Codex("resume", strings.TrimPrefix(second, "codex-")).See("echo: after the window closed")
}

func TestCodexInheritsFromAThreadThatOutlivesItsWindow(t *testing.T) {
	w := rig.New(t)
	w.InstallCodex()
	l := newLead(t, w)
	openWorker := func() *rig.Terminal {
		window := w.Codex()
		l.sees("ready", hasID("codex-"+window.ID), wakeable)
		window.Say("/rename worker")
		l.sees("renamed", hasID("codex-"+window.ID), named("worker"))
		return window.Terminal
	}
	w.Check(syscall.Kill(openWorker().Pid, syscall.SIGKILL))
	l.sees("without a window", named("worker"), hiddenBy("closed or moved on"))
	l.send("worker", "for whoever has the name")
	heir := openWorker()
	heir.See("echo: for whoever has the name")
	l.sees("idle", named("worker"), wakeable)
	l.send("worker", "for the only one")
	heir.See("echo: for the only one")
}

func TestCodexKeepsAFixedIDWithItsWindow(t *testing.T) {
	w := rig.New(t)
	w.Run("codex", "mcp", "add", host.Product, "--env", "AGENT_INTERCOM_SESSION_ID=codex", "--", host.Product, "mcp")
	l, window := newLead(t, w), w.Codex()
	l.sees("ready", hasID("codex"), wakeable)
	window.Say("/new")
	l.sees("left behind", hasID("codex-"+window.ID))
	l.sees("ready", hasID("codex"), wakeable)
	l.mustAnswer("codex", "after new?")
	window.See("echo: after new?")
}

func TestCodexOutsideItsDaemonLetsMailWait(t *testing.T) {
	w := rig.New(t)
	codexProgram.install(w)
	l, window := newLead(t, w), w.Codex("--no-daemon")
	l.plan(model.Intercom("intercom_whoami", nil))
	window.Say("who are you?")
	l.result("codex-" + window.ID)
	l.sees("not woken", hasID("codex-"+window.ID), in(presence.Idle), hiddenBy("--no-daemon"))
}

// A model that Codex knows gets the apply_patch tool, and would have our tools hidden behind a search.
func TestCodexWithAKnownModelAndTheUsersRule(t *testing.T) {
	w := rig.New(t)
	codexProgram.install(w)
	w.Append(rig.CodexConfig, "[plugins.\"agent-intercom@agent-intercom\".mcp_servers.agent-intercom.tools.review_task]\napproval_mode = \"approve\"\n")
	l := newLead(t, w)
	l.Call("intercom_claim", args{"paths": []string{"claimed.txt"}}, nil)
	l.plan(model.Patch("*** Add File: free.txt", "+a", "*** Add File: claimed.txt", "+b"),
		model.Intercom("review_task", args{"cwd": "/missing", "prompt": "look"}),
		model.Intercom("run_task", args{"cwd": "/missing", "prompt": "work"}))
	w.Run("codex", "exec", "--skip-git-repo-check", "-m", "gpt-5.5", "hello")
	for tool, want := range map[string]string{"apply_patch": "has claimed this file", "review_task": "/missing", "run_task": "approval"} {
		if after := w.Await(model.After(tool)); !after.Has(want) || !after.Offers("mcp__agent_intercom__intercom_pending") {
			t.Errorf("%s gave %s, among %v", tool, after.Result(), after.Tools)
		}
	}
}

func TestCodexOpensWithABrokenBuild(t *testing.T) {
	w := rig.New(t)
	w.Write(w.Plugin()+"/plugin/launch", "#!/bin/sh\nexit 1\n")
	w.InstallCodex()
	window := w.Codex()
	window.Script(model.Steps(model.Say("still here")))
	window.Say("hello")
	window.See("still here")
}

func TestCodexPairsWithAServerThatWasStillBeingBuilt(t *testing.T) {
	w := rig.New(t)
	w.Write("~/slow/go", "#!/bin/sh\nuntil [ -e ~/built ]; do sleep 0.1; done\nwhile [ \"$1\" != -o ]; do shift; done\ncp "+rig.Program("")+"/* \"$2\"\n")
	w.Run("codex", "plugin", "marketplace", "add", w.Source("~/source"))
	w.Run("codex", "plugin", "add", "agent-intercom@agent-intercom")
	l, window := newLead(t, w), w.With("PATH="+w.Path("~/slow:")+w.Getenv("PATH")).Codex()
	window.Say("hello")
	window.See("resting")
	w.Write("~/built", "")
	l.mustAnswer(l.sees("ready", wakeable, hasID("codex-"+window.ID)).ID, "built?")
}
