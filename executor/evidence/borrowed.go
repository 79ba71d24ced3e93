package evidence

import (
	"io/fs"
	"path/filepath"
	"time"
)

// maxBorrowedEntries bounds the search of one borrowed folder for a change.
const maxBorrowedEntries = 10_000

// Layer is the folder in which a sandbox keeps what is written to a path of the checkout that it has
// given an overlay. The overlay's upper folder is "changes" there.
func (c *Copy) Layer(original string) string {
	return filepath.Join(c.Root+layersSuffix, shortHash(original))
}

// noteBorrowedWrites finds the borrowed paths to which the worker has written since the last snapshot.
func (w *work) noteBorrowedWrites() {
	c := Copy{Root: w.Tree.Root}
	for name := range w.Copy.Borrowed {
		if w.Copy.BorrowedWritten[name] {
			continue
		}
		// A sandbox either lays an overlay over the original, or copies it in with its times.
		original := filepath.Join(w.Checkout.Root, name)
		for _, place := range []string{filepath.Join(c.Layer(original), "changes"), filepath.Join(c.Root, name)} {
			if writtenSince(place, original, w.Scanned) {
				w.Copy.BorrowedWritten[name] = true
			}
		}
	}
}

// writtenSince reports whether place, which stands for original, has a newer file of its own. Caches
// do not count, and nor do the empty files that a sandbox leaves where it mounts something.
func writtenSince(place, original string, since time.Time) (written bool) {
	left := maxBorrowedEntries
	_ = filepath.WalkDir(place, func(name string, d fs.DirEntry, _ error) error { // What cannot be read shows no change.
		left--
		switch {
		case d == nil || left < 0:
			return fs.SkipAll
		case d.IsDir() && name != place && (isCacheFolder(d.Name()) || isToolCache(d.Name())):
			return fs.SkipDir
		case d.IsDir():
			return nil
		}
		inner, _ := below(place, name)
		is, was := entryOf(name), entryOf(filepath.Join(original, inner))
		switch {
		case is.isRegular():
			written = is.Size > 0 && is.ModTime != was.ModTime && is.ModTime > since.Add(-clockTick).UnixNano()
		case d.Type()&fs.ModeCharDevice != 0: // This is how an overlay marks a deleted file.
			written = was.exists()
		}
		if written {
			return fs.SkipAll
		}
		return nil
	})
	return written
}

// isToolCache is true of the folders that bundlers and test runners keep among a project's dependencies.
var isToolCache = oneOf(`.cache .vite .vite-temp .vitest .tmp`)
