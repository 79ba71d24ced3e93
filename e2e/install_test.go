package e2e

import (
	"encoding/json"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/internal/host"
	"agent-intercom/internal/version"
)

// compiling is the patience for a build with empty caches on a busy machine.
const compiling = 15 * time.Minute

func TestManifestsAreValid(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	source := w.Source("~/source")
	for _, manifest := range []string{"plugin.json", ".claude-plugin/plugin.json", ".codex-plugin/plugin.json"} {
		var plugin struct{ Name, Version string }
		w.Check(json.Unmarshal([]byte(w.Read(source+"/"+manifest)), &plugin))
		if plugin.Name != host.Product || plugin.Version != version.Number {
			t.Errorf("%s names %+v", manifest, plugin)
		}
	}
	w.Run("claude", "plugin", "validate", "--strict", source)
	w.Run("claude", "plugin", "validate", "--strict", source+"/.claude-plugin/plugin.json")
	if report := w.Run("grok", "plugin", "validate", source); !strings.Contains(report, "hooks, MCP servers") {
		t.Errorf("Grok misses a part:\n%s", report)
	}
}

func TestInstallScriptInstallsUpdatesAndRemoves(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("~/.local/bin/grove", "#!/bin/sh\n")
	install := w.Plugin() + "/scripts/install"
	if said := w.Run(install, "--yes"); !strings.Contains(said, "grove is another program") {
		t.Errorf("scripts/install said:\n%s", said)
	}
	mailbox := w.With("AGENT_INTERCOM_SESSION_ID=keeper")
	mailbox.MCP("test", "~/.local/bin/agent-intercom-grok-mcp").Close()
	sender := w.MCP("test", "~/.local/bin/agent-intercom", "mcp")
	sender.Call("intercom_send", model.Args{"to": "keeper", "message": "keep me"}, nil)
	sender.Close()

	// An update, unpacked in another place.
	w.Run("mv", w.Plugin(), w.Path("~/newer"))
	w.Append("~/newer/go.mod", "\n")
	install = w.Path("~/newer/scripts/install")
	if said := w.Try("y\n", install); said.Status != 0 || strings.Contains(strings.ToLower(said.Stdout+said.Stderr), "uninstall") {
		t.Errorf("the update said: %+v", said)
	}
	w.Run("mv", w.Path("~/newer"), w.Path("~/moved"))
	install = w.Path("~/moved/scripts/install")
	for _, open := range []func(...string) *rig.Session{w.Grok, w.Claude} {
		session := open()
		if result := askWhoami(session).Result(); !strings.Contains(result, session.ID) {
			t.Errorf("intercom_whoami: %s", result)
		}
		if servers := w.Pids(w.Installed(host.Product) + " mcp"); len(servers) != 1 {
			t.Errorf("the session has %d servers", len(servers))
		}
		session.Quit()
		w.Until("the servers to end", func() bool { return len(w.Pids(" mcp")) == 0 })
	}

	w.Run(install, "--remove", "--yes")
	left := w.Run("grok", "plugin", "list") + w.Run("claude", "plugin", "list") + w.In("~/").Run("ls", ".local/bin", ".grok/hooks")
	if strings.Contains(left, host.Product) || strings.Contains(w.Read(rig.GrokConfig), "[permission]") || w.Exists(w.Installed("")) || !w.Exists("~/.local/bin/grove") {
		t.Errorf("left after removal:\n%s", left)
	}
	if mail := mailbox.MCP("test", host.Product, "mcp").Try("intercom_pending", nil).Text; !strings.Contains(mail, "keep me") {
		t.Errorf("the mail is gone: %s", mail)
	}
}

func TestInstallScriptChangesNothingWithoutConsent(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install := w.Plugin() + "/scripts/install"
	files := func() string { return w.Run("find", w.Home, "-type", "f", "-o", "-type", "l") }
	before := files()
	for _, answer := range []string{"", "n\n"} {
		if out := w.Try(answer, install); out.Status != 1 || !strings.Contains(out.Stderr, "--yes") || files() != before {
			t.Errorf("answering %q: %+v", answer, out)
		}
	}
}

func TestAnUpdateReachesTheCopyThatGrokKeeps(t *testing.T) {
	t.Parallel()
	w := rig.New(t).Without("claude")
	w.Run(w.Plugin()+"/scripts/install", "--yes")
	// The new text has the old one's size, which is all that Grok compares.
	instructions := w.Plugin() + "/plugin/instructions.txt"
	w.Write(instructions, strings.ToUpper(w.Read(instructions)))
	w.Run(w.Plugin()+"/scripts/install", "--yes")
	w.Model.Script(model.Steps(model.Say("done")))
	w.Run("grok", "-p", "hello")
	copies, _ := filepath.Glob(w.Path("~/.grok/installed-plugins/*/plugin/instructions.txt"))
	if len(copies) != 1 || w.Read(copies[0]) != w.Read(instructions) {
		t.Errorf("Grok has %q, not the update", copies)
	}
}

func TestUninstallClearsWhatABarePluginLeaves(t *testing.T) {
	t.Parallel()
	w := rig.New(t).Without(host.Product)
	w.InstallGrok()
	session := w.Grok("--always-approve")
	if told := askWhoami(session).Text(); !strings.Contains(told, w.Installed(host.Product)+" setup") {
		t.Error("the model is not told the next step")
	}
	session.Quit()
	w.Run(w.Installed(host.Product), "setup", "--yes")
	w.Run("grok", "plugin", "uninstall", host.Product)
	w.Run("~/.local/bin/agent-intercom", "uninstall", "--yes")
	left := w.Run("find", w.Path("~/.local/bin"), w.Path("~/.local/share"), w.Path("~/.grok/hooks"), "-name", host.Product+"*")
	if left != "" || strings.Contains(w.Read(rig.GrokConfig), "intercom_") {
		t.Errorf("left:\n%s%s", left, w.Read(rig.GrokConfig))
	}
}

func TestMailCanBeInstalledAlone(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Run(w.Plugin()+"/scripts/install", "--yes", "--tools", "intercom")
	told := askWhoami(w.Claude()).Text()
	for _, unwanted := range []string{"run_task", "grove_scan", "- agent-intercom:grove", "grok-executor"} {
		if strings.Contains(told, unwanted) {
			t.Errorf("the model is told of %s", unwanted)
		}
	}
	offered := func() string {
		launch := w.Installed("../plugin/plugin/launch")
		return strings.Join(append(w.MCP("test", launch, host.Product, "mcp").Tools(), w.MCP("test", launch, "grove", "mcp").Tools()...), " ")
	}
	for choice, want := range map[string][3]bool{"intercom": {true}, "Grove, executor": {false, true, true}, "all": {true, true, true}} {
		w.Run(host.Product, "setup", "--yes", "--tools", choice)
		tools := offered()
		if got := [3]bool{strings.Contains(tools, "intercom_send"), strings.Contains(tools, "run_task"), strings.Contains(tools, "grove_scan")}; got != want {
			t.Errorf("--tools %s offers %s", choice, tools)
		}
	}
}

// repository commits a copy of the checkout and tags it.
func repository(w *rig.World) *rig.World {
	repo := w.In(w.Source("~/repository"))
	repo.Run("sh", "-c", "git init && git add -A && git commit -m release && git tag v"+version.Number)
	return repo
}

func TestGitInstallBuildsFromSource(t *testing.T) {
	t.Parallel()
	w := rig.New(t).Unprivileged().WithGoCaches().Without(host.Product, host.WakeProgram, "grove")
	w.Patience = compiling
	w.Run("grok", "plugin", "install", "file://"+repository(w).Project+"@v"+version.Number, "--trust")

	first := w.Grok("--always-approve")
	if result := askWhoami(first).Result(); !strings.Contains(result, "grok-"+first.ID) {
		t.Fatalf("intercom_whoami: %s", result)
	}
	first.Quit()
	w.Run(w.Installed(host.Product), "setup", "--yes")
	wakesAndRunsATask(t, w)
}

func TestClaudeInstallsFromGit(t *testing.T) {
	t.Parallel()
	b := newHeldBuild(t)
	b.release()
	b.Write("~/market/.claude-plugin/marketplace.json", `{"name":"market","owner":{"name":"Tester"},"plugins":[
		{"name":"agent-intercom","source":{"source":"url","url":"file://`+repository(b.World).Project+`"}}]}`)
	b.Run("claude", "plugin", "install", host.Product, "--marketplace", b.Path("~/market"))
	session := b.Claude()
	session.Script(answerMail)
	askAndBeAnswered(t, b.World, "claude-"+session.ID)
}

func TestReleaseArchiveNeedsNoGo(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	repo := repository(w).WithGoCaches()
	repo.Patience = compiling
	repo.Run("scripts/release", runtime.GOOS+"/"+runtime.GOARCH)
	repo.In("dist").Run("shasum", "-c", "SHA256SUMS")
	archive := filepath.Join(repo.Project, "dist", strings.Join([]string{host.Product, version.Number, runtime.GOOS, runtime.GOARCH}, "-")+".tar.gz")

	w = w.Unprivileged().Without("go", host.Product, host.WakeProgram, "grove")
	w.Run("tar", "-xzf", archive, "-C", w.Home)
	w.Run("~/agent-intercom/scripts/install", "--yes")
	wakesAndRunsATask(t, w)
	session := w.Claude()
	session.Script(answerMail)
	askAndBeAnswered(t, w, "claude-"+session.ID)
}

// wakesAndRunsATask shows that an installation does its two jobs on the real Grok.
func wakesAndRunsATask(t *testing.T, w *rig.World) {
	t.Helper()
	w.Patience = rig.Patience
	w.Leader()
	session := w.Grok("--leader")
	session.Script(answerMail)
	askAndBeAnswered(t, w, "grok-"+session.ID)

	w.Model.Script(model.Steps(model.Shell("touch made"), model.Say("done")))
	var task struct{ OK bool }
	w.MCP("test", w.Installed(host.Product), "mcp").Call("run_task", model.Args{"prompt": "make it", "cwd": w.Project, "verify_command": "test -e made"}, &task)
	if !task.OK || !w.Exists("made") {
		t.Errorf("run_task: %+v", task)
	}
}
