package sandbox

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adrg/xdg"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host"
)

// Program is the Grok to run: GROK_BIN, else the one on PATH, else the one in Grok's home.
// It is a resolved, absolute path if Grok is installed.
func Program() string {
	name := cmp.Or(os.Getenv("GROK_BIN"), "grok")
	path, err := exec.LookPath(name)
	// npm's launcher runs the one in Grok's home, and would unpack it again into every private home.
	if err != nil && name == "grok" || err == nil && strings.HasSuffix(resolve(path), "@xai-official/grok/bin/grok") {
		if installed, err := exec.LookPath(filepath.Join(host.GrokHome(), "bin", "grok")); err == nil {
			return resolve(installed)
		}
	}
	if err != nil {
		return name
	}
	return resolve(path)
}

func home() string { return resolve(xdg.Home) }

// Private homes and build caches lie outside the state folder, which a worker may not read.
func sessionsDir() string         { return resolve(filepath.Join(xdg.CacheHome, host.Product, "sessions")) }
func cachesDir() string           { return resolve(filepath.Join(xdg.CacheHome, host.Product, "caches")) }
func sessionDir(id string) string { return filepath.Join(sessionsDir(), strings.ToLower(id)) }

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

// userPaths returns the resolved paths in a variable that lists them as PATH does.
func userPaths(variable string) []string {
	var paths []string
	for _, path := range filepath.SplitList(os.Getenv(variable)) {
		if path = absolute("", path); filepath.IsAbs(path) {
			paths = append(paths, resolve(path))
		}
	}
	return paths
}

// userList returns the items of a variable that lists them with commas or spaces.
func userList(variable string) []string {
	return strings.Fields(strings.ReplaceAll(os.Getenv(variable), ",", " "))
}

func sortedSet(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}

// readText reads a file that a person saved, perhaps with a byte-order mark or as UTF-16.
func readText(file string) ([]byte, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}
