package setup

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adrg/xdg"

	"agent-intercom/internal/host"
	"agent-intercom/internal/host/hosts"
	"agent-intercom/internal/lock"
	"agent-intercom/internal/program"
)

// draftName is the folder in which a new copy of the plugin is made.
const draftName = "plugin.new"

// pluginDir is the copy of the plugin that the hosts load, so that the user may move or delete the original.
func pluginDir() string { return filepath.Join(program.DataDir(), "plugin") }

// InstallPlugin returns the changes that copy the plugin from source, and add it to each host that is installed.
func InstallPlugin(ctx context.Context, source string, tools Tools) []host.Change {
	dir := pluginDir()
	changes := []host.Change{{Path: dir, Summary: "copy the plugin from " + source, Apply: func() error { return copyPlugin(ctx, source, tools) }}}
	for h, manager := range managers {
		title := h.Traits().Title
		changes = append(changes, host.Change{Path: title, Summary: "install or update the plugin", Apply: func() error {
			if err := manager.AddPlugin(ctx, dir); err != nil {
				return &HostError{title, err}
			}
			return nil
		}})
	}
	return changes
}

// HostError means that one host did not take the plugin. The other hosts can still be set up.
type HostError struct {
	Title string
	Err   error
}

func (e *HostError) Error() string {
	return fmt.Sprintf("%s did not take the plugin: %v", e.Title, e.Err)
}

func (e *HostError) Unwrap() error { return e.Err }

// Uninstall returns the changes that remove everything but the user's mail, jobs and notes.
func Uninstall(ctx context.Context) ([]host.Change, error) {
	changes, err := Remove()
	if err != nil {
		return nil, err
	}
	for h, manager := range managers {
		if manager.HasPlugin(ctx) {
			changes = append(changes, host.Change{Path: h.Traits().Title, Summary: "remove the plugin", Apply: func() error { return manager.RemovePlugin(ctx) }})
		}
	}
	for _, name := range program.Everyday {
		if isLinked(name) {
			changes = append(changes, host.DeleteFile(linkPath(name), "delete the link")...)
		}
	}
	data := program.DataDir()
	return append(changes, host.Change{Path: data, Summary: "delete the programs and the copy of the plugin", Apply: func() error {
		// They go by name, since a user may keep state in the same folder.
		for _, name := range []string{"bin", "builds", draftName, "plugin", "source", "tools"} {
			if err := os.RemoveAll(filepath.Join(data, name)); err != nil {
				return err
			}
		}
		_ = os.Remove(data) // It stays if it holds anything else.
		return nil
	}}), nil
}

// Kept lists the folders of the user's data that Uninstall leaves, as far as they exist.
func Kept() []string {
	folders := []string{
		host.StateDir(),
		filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(xdg.Home, ".local", "share")), host.Product+"-worktrees"),
		filepath.Join(xdg.CacheHome, host.Product),
		cmp.Or(os.Getenv("GROVE_HOME"), filepath.Join(xdg.Home, ".grove")),
	}
	return slices.DeleteFunc(folders, func(folder string) bool {
		_, err := os.Stat(folder)
		return err != nil
	})
}

// managers yields the installed hosts that install plugins themselves.
func managers(yield func(host.Host, host.PluginManager) bool) {
	for _, h := range hosts.All() {
		if manager, ok := h.(host.PluginManager); ok && h.Program().Installed() && !yield(h, manager) {
			return
		}
	}
}

// copyPlugin replaces the installed copy only when the new one is whole.
func copyPlugin(ctx context.Context, source string, tools Tools) error {
	build, err := exec.CommandContext(ctx, "sh", filepath.Join(source, "plugin", "launch"), "--name").Output()
	if err != nil {
		return fmt.Errorf("%s is not a copy of the plugin: %w", source, err)
	}
	// Installs take turns, so each can clear what a killed one has left.
	turn, err := lock.Wait(ctx, filepath.Join(program.DataDir(), "builds", "plugin.lock"), lock.Exclusive)
	if err != nil {
		return err
	}
	defer turn.Close()
	draft := filepath.Join(program.DataDir(), draftName)
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	next := filepath.Join(draft, "next")
	if err := os.CopyFS(next, pluginFiles{os.DirFS(source), tools.unusedFiles()}); err != nil {
		return err
	}
	// This file's name spares the launcher a checksum at each start, and shows Grok that the plugin has changed.
	if err := os.WriteFile(filepath.Join(next, "build-"+string(bytes.TrimSpace(build))), nil, 0o644); err != nil {
		return err
	}
	_ = os.Rename(pluginDir(), filepath.Join(draft, "previous")) // There is none at first, and the next step reports anything else.
	if err := os.Rename(next, pluginDir()); err != nil {
		return err
	}
	link := filepath.Join(program.DataDir(), "source")
	_ = os.Remove(link) // There is none at first, and Symlink reports anything else.
	return os.Symlink(pluginDir(), link)
}

// pluginFiles is a plugin's folder without what only its developers need, and without the unused paths.
type pluginFiles struct {
	fs.FS
	unused []string
}

func (p pluginFiles) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(p.FS, dir)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		name := entry.Name()
		private := strings.HasPrefix(name, ".") && !strings.HasSuffix(name, "-plugin") && dir == "." // such as .git, but not a host's manifest
		forTests := name == "testdata" || strings.HasSuffix(name, "_test.go")
		unneeded := dir == "." && (slices.Contains([]string{"dist", "e2e", "fixtures"}, name) || strings.HasPrefix(name, "build-"))
		return private || forTests || unneeded || entry.Type()&^fs.ModeDir != 0 || slices.Contains(p.unused, filepath.Join(dir, name))
	}), err
}
