package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adrg/xdg"
	"golang.org/x/sys/unix"

	"agent-intercom/internal/fspath"
)

func home() string { return resolve(xdg.Home) }

// rebase moves a path from one folder to another. A path that is not in the first stays as it is.
func rebase(path, from, to string) string {
	if !fspath.Within(path, from) {
		return path
	}
	return to + path[len(from):]
}

// resolve makes a path absolute and follows the symlinks in as much of it as exists.
func resolve(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	return fspath.Resolve(path)
}

// absolute reads a path that may be relative to base, or start with ~/.
func absolute(base, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home(), rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return fspath.Within(path, dir) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// under joins dir with each of the names.
func under(dir string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}

// children returns the paths in a folder; none if it cannot be read.
func children(dir string) []string {
	entries, _ := os.ReadDir(dir)
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = filepath.Join(dir, entry.Name())
	}
	return paths
}

// userPaths returns the absolute paths in a variable that lists them as PATH does.
func userPaths(variable string) []string {
	var paths []string
	for _, path := range filepath.SplitList(os.Getenv(variable)) {
		path = absolute("", path)
		if filepath.IsAbs(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func sortedSet(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func canCreate(path string) bool {
	for !exists(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return unix.Access(path, unix.W_OK) == nil
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeSocket != 0
}

// RemoveAll is os.RemoveAll for a folder that commands have written, and in which they may have made folders read-only.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // If this fails, so does the removal.
		}
		return nil
	})
	return os.RemoveAll(path)
}
