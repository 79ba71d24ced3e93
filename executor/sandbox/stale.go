package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// dropStale removes from a cache's layer all that would hide what the user has now. A layer is kept for what
// earlier jobs have added. One job's `go clean -modcache` or `pip install` must not decide the next job's tests.
func dropStale(layer, users string) (err error) {
	entries, _ := os.ReadDir(layer) // A folder that cannot be read is of no use to a build either.
	for _, entry := range entries {
		ours, theirs := filepath.Join(layer, entry.Name()), filepath.Join(users, entry.Name())
		original, missing := os.Lstat(theirs)
		switch {
		case entry.Type()&fs.ModeCharDevice != 0: // An overlay marks a deletion in this way.
			err = errors.Join(err, os.Remove(ours))
		case missing != nil:
		case entry.IsDir() && original.IsDir() && !replacesFolder(ours) && !exists(filepath.Join(theirs, "pyvenv.cfg")):
			err = errors.Join(err, dropStale(ours, theirs))
		case !isUpdate(entry, original):
			err = errors.Join(err, RemoveAll(ours))
		}
	}
	return err
}

// replacesFolder is true of a folder in a layer that was removed and made anew.
func replacesFolder(path string) bool {
	size, err := unix.Lgetxattr(path, "user.overlay.opaque", nil)
	return err == nil && size > 0
}

// isUpdate is true of a later version of a file that tools keep up to date, such as an index.
// A read-only file, such as the source of a Go module, is never meant to change.
func isUpdate(entry fs.DirEntry, original fs.FileInfo) bool {
	info, err := entry.Info()
	if err != nil || !info.Mode().IsRegular() || !original.Mode().IsRegular() {
		return false
	}
	return original.Mode()&0o200 != 0 && info.ModTime().After(original.ModTime())
}
