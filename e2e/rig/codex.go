package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/host"
)

// CodexConfig is the path of Codex's settings.
const CodexConfig = "~/.codex/config.toml"

func (w *World) configureCodex() {
	w.Write(CodexConfig, fmt.Sprintf(`model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
thread_unload_delay_secs = 900 # Else it depends on the machine's speed whether a thread without a window is still there.
disable_paste_burst = true # Else an Enter that quickly follows text is taken for part of a paste.
mcp_optional_startup_grace_ms = 30_000 # Else a turn goes ahead without the tools of a server that is slow to start.

[tui]
animations = false

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"

[projects.%q]
trust_level = "trusted"
`, w.Model.URL, w.Project))
	w.Write("~/.codex/app-server-daemon/settings.json", `{"updater":{"autoUpdateEnabled":false}}`)
}

// InstallCodex installs Plugin into Codex, without Setup.
func (w *World) InstallCodex() {
	w.t.Helper()
	w.Run("codex", "plugin", "marketplace", "add", w.Plugin())
	w.Run("codex", "plugin", "add", host.Product+"@"+host.Product)
}

// Codex opens Codex and waits for its thread, which is new unless args begin with resume and an id.
func (w *World) Codex(args ...string) *Session {
	w.t.Helper()
	w.lendCodexPackage()
	before := w.codexThreads()
	s := &Session{Terminal: w.Terminal("codex", args...)}
	if len(args) > 1 && args[0] == "resume" {
		s.ID = args[1]
	}
	w.Until("Codex to open a thread", func() bool {
		for _, id := range w.codexThreads() {
			if s.ID == "" && !slices.Contains(before, id) {
				s.ID = id
			}
		}
		return s.ID != ""
	})
	s.See("scripted default")
	return s
}

// codexThreads are the ids of the threads that are open.
func (w *World) codexThreads() (ids []string) {
	locks, _ := filepath.Glob(w.Path("~/.codex/thread-writer-locks/[^.]*.lock"))
	for _, lock := range locks {
		ids = append(ids, strings.TrimSuffix(filepath.Base(lock), ".lock"))
	}
	return ids
}

// lendCodexPackage spares Codex from copying its 400 MB into the home before it starts its daemon.
func (w *World) lendCodexPackage() {
	w.t.Helper()
	link := w.Path("~/.codex/packages/app-server-daemon/current")
	if w.Exists(link) {
		return
	}
	program, err := filepath.EvalSymlinks(w.find("codex"))
	w.Check(err)
	w.Check(os.MkdirAll(filepath.Dir(link), 0o700))
	w.Check(os.Symlink(filepath.Dir(filepath.Dir(program)), link))
	w.t.Cleanup(func() { // The daemon's socket lies outside the home.
		if socket, err := os.Readlink(w.Path("~/.codex/app-server-control/app-server-control.sock")); err == nil {
			_ = os.Remove(socket)
		}
	})
}
