// Package fspath compares the places that absolute paths lead to.
package fspath

import (
	"os"
	"path/filepath"
	"strings"
)

// Resolve follows the symlinks in as much of path as exists.
func Resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(Resolve(dir), filepath.Base(path))
	}
	return path
}

// Within reports whether path is dir or lies below it. Both must be clean.
func Within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// Repository is the top of the git working tree that holds dir, or "".
func Repository(dir string) string {
	dir, err := filepath.EvalSymlinks(dir)
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, missing := os.Lstat(filepath.Join(dir, ".git")); missing == nil {
			return dir
		}
	}
	return ""
}
