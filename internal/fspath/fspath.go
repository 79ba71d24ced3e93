// Package fspath compares the places that absolute paths lead to.
package fspath

import (
	"io/fs"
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
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return path == dir || found && strings.HasPrefix(rest, "/")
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

// Spelling returns a clean, absolute path as the disk spells it. On a file system that ignores letter case,
// as that of macOS does, the path may have been typed otherwise, and would then differ from the one that git reports.
func Spelling(path string) string {
	return filepath.Join("/", spelling(os.DirFS("/"), filepath.Join(".", path)))
}

// spelling is Spelling for a path within a file system.
func spelling(disk fs.FS, path string) string {
	if path == "." {
		return path
	}
	dir, name := spelling(disk, filepath.Dir(path)), filepath.Base(path)
	for _, otherCase := range []string{strings.ToUpper(name), strings.ToLower(name)} {
		if _, err := fs.Lstat(disk, filepath.Join(dir, otherCase)); err != nil { // Case counts here, so the folder need not be read.
			return filepath.Join(dir, name)
		}
	}
	spelled := name
	entries, _ := fs.ReadDir(disk, dir) // If it cannot be read, the name stays as typed.
	for _, entry := range entries {
		if entry.Name() == name {
			return filepath.Join(dir, name)
		}
		if strings.EqualFold(entry.Name(), name) {
			spelled = entry.Name()
		}
	}
	return filepath.Join(dir, spelled)
}
