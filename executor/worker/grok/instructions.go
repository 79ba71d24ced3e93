package grok

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adrg/xdg"

	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host/claude"
	grokhost "agent-intercom/internal/host/grok"
)

// Grok loads a project's instructions and skills only from a folder that it trusts, and trust would also start the
// project's hooks and servers. So the project stays untrusted, and its text is handed over as rules and skills of the private home.

// instructionNames are the files that Grok reads in each folder, in its order.
var instructionNames = []string{"Agents.md", "Claude.md", "CLAUDE.md", "CLAUDE.local.md", "AGENT.md", "AGENTS.md"}

// loads reports whether the user lets Grok read one kind of file of another agent: its "agents", "rules" or "skills".
func (w *Worker) loads(vendor, kind string) bool {
	if value, set := os.LookupEnv(strings.ToUpper("GROK_" + vendor + "_" + kind + "_ENABLED")); set {
		return !slices.Contains([]string{"0", "false", "no", "off"}, strings.ToLower(value))
	}
	cells, _ := w.settings.Compat[vendor].(table)
	return cells[kind] != false
}

// userInstructions are the user's own files. They lie in hidden folders, so they are copied.
func (w *Worker) userInstructions() (paths []string) {
	for _, place := range [][2]string{{"grok", grokhost.Home()}, {"claude", claude.Home()}, {"cursor", filepath.Join(xdg.Home, ".cursor")}} {
		vendor, dir := place[0], place[1]
		if w.loads(vendor, "agents") {
			paths = append(paths, named(dir, instructionNames...)...)
		}
		if w.loads(vendor, "rules") {
			paths = append(paths, markdownIn(filepath.Join(dir, "rules"))...)
		}
	}
	return paths
}

// projectInstructions are the files in the given folders, from the outermost to the innermost.
func (w *Worker) projectInstructions(dirs []string) (paths []string) {
	for _, dir := range dirs {
		paths = append(paths, named(dir, instructionNames...)...)
		if w.loads("claude", "agents") {
			paths = append(paths, named(filepath.Join(dir, ".claude"), "CLAUDE.md", "CLAUDE.local.md")...)
		}
		for _, vendor := range []string{"grok", "claude", "cursor"} {
			if w.loads(vendor, "rules") {
				paths = append(paths, markdownIn(filepath.Join(dir, "."+vendor, "rules"))...)
			}
		}
	}
	return paths
}

// projectDirs are the real folders from the top of the repository down to the one in which the worker starts.
func (s *Session) projectDirs() []string {
	top := s.box.Repository().Root
	dirs := []string{s.box.Outside(s.box.Dir)}
	for top != "" && dirs[0] != top && fspath.Within(dirs[0], top) {
		dirs = slices.Insert(dirs, 0, filepath.Dir(dirs[0]))
	}
	return dirs
}

// supplyInstructions fills the rules folder of the private home. A project's file is linked and not copied,
// so that Grok reads it inside the sandbox: it may itself be a link to something hidden.
func (s *Session) supplyInstructions() error {
	if err := s.home.Mkdir("rules", 0o700); err != nil {
		return err
	}
	var supplied []os.FileInfo
	usersOwn := s.worker.userInstructions()
	for i, path := range slices.Concat(usersOwn, s.worker.projectInstructions(s.projectDirs())) {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || slices.ContainsFunc(supplied, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			continue
		}
		supplied = append(supplied, info)
		name := fmt.Sprintf("rules/%04d.md", i) // Grok reads them in the order of their names.
		if i >= len(usersOwn) {
			err = s.home.Symlink(s.box.Seen(path), name)
		} else if text, unreadable := os.ReadFile(path); unreadable == nil {
			err = s.home.WriteFile(name, text, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skillDirs are the project's folders of skills, as the worker sees them. The innermost come first, since the first of a name wins.
func (s *Session) skillDirs() []string {
	dirs := []string{}
	for _, dir := range slices.Backward(s.projectDirs()) {
		for _, vendor := range []string{"grok", "agents", "claude", "cursor"} {
			skills := filepath.Join(dir, "."+vendor, "skills")
			if _, err := os.Stat(skills); err == nil && s.worker.loads(vendor, "skills") {
				dirs = append(dirs, s.box.Seen(skills))
			}
		}
	}
	return dirs
}

func named(dir string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

func markdownIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // Most folders have no rules.
	for _, entry := range entries {
		if strings.EqualFold(filepath.Ext(entry.Name()), ".md") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
