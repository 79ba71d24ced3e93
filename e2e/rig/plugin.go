package rig

import (
	"os"
	"path/filepath"
	"strings"

	"agent-intercom/internal/host"
)

// Source copies the checkout, without what git ignores, to dir. It returns the full path.
func (w *World) Source(dir string) string {
	w.t.Helper()
	dir = w.Path(dir)
	listing := w.Run("git", "-c", "safe.directory=*", "-C", Repo(), "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	for name := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		if source := filepath.Join(Repo(), name); w.Exists(source) {
			w.Write(filepath.Join(dir, name), w.Read(source))
		}
	}
	return dir
}

// Plugin returns the folder of a plugin that holds its programs, as a release does, and so starts at once.
// They are hard links to the rig's own, so remove one before you write another in its place.
func (w *World) Plugin() string {
	w.t.Helper()
	dir := w.Path("~/" + host.Product)
	if w.Exists(dir) {
		return dir
	}
	libexec := filepath.Join(w.Source(dir), "libexec")
	w.Check(os.Mkdir(libexec, 0o755))
	programs, err := os.ReadDir(prepared.Programs)
	w.Check(err)
	for _, program := range programs {
		w.Check(os.Link(Program(program.Name()), filepath.Join(libexec, program.Name())))
	}
	return dir
}

// Released returns the folder of the last release, with its programs, as scripts/fetch built it. Copy it before you use it.
func Released() string { return filepath.Join(filepath.Dir(prepared.Hosts), "released") }

// InstallGrok installs Plugin into Grok, without Setup.
func (w *World) InstallGrok() {
	w.t.Helper()
	w.Run("grok", "plugin", "install", w.Plugin(), "--trust")
}

// InstallClaude installs Plugin into Claude Code. Grok then loads it too.
func (w *World) InstallClaude() {
	w.t.Helper()
	w.Run("claude", "plugin", "install", host.Product, "--marketplace", w.Plugin())
}

// Setup runs agent-intercom setup: Grok's hooks and allow rules, and the programs at their stable path.
func (w *World) Setup() {
	w.t.Helper()
	w.Run(Program(host.Product), "setup", "--yes")
}

// Installed returns the stable path of one of our programs in this world.
func (w *World) Installed(name string) string {
	return filepath.Join(w.Home, ".local", "share", host.Product, "bin", name)
}
