package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/fspath"
)

// A Copy lacks the checkout's dependency and build folders, and its secrets. This file supplies them.

// holdsDependencies is true of the folders that are large and are seldom removed as a whole, so that a layer suits all but the smallest.
func holdsDependencies(dir string) bool {
	return slices.Contains(strings.Fields("node_modules .venv venv env .tox .nox vendor .yarn .pnpm-store Pods deps"), filepath.Base(dir))
}

func (p *Plan) layersDir() string { return p.Copy.Root + ".layers" }

// borrowedMounts returns a mount for each borrowed path that is too large to copy. The others are copied,
// because a mount cannot be removed, and build scripts begin with `rm -rf dist`.
func (p *Plan) borrowedMounts() (mounts []Mount) {
	for _, name := range p.Copy.Borrowed {
		original, copied := filepath.Join(p.Copy.Project, name), filepath.Join(p.Copy.Root, name)
		info, err := os.Lstat(original)
		if err != nil || resolve(original) != original || resolve(copied) != copied || isSupplied(copied) || !isDir(filepath.Dir(copied)) {
			continue
		}
		entries, size := 3000, int64(200<<20)
		if holdsDependencies(name) {
			entries, size = 100, 10<<20
		}
		switch {
		case fits(original, entries, size) && !exists(p.Copy.Layer(original)):
		case info.IsDir():
			mounts = append(mounts, Mount{Path: original, Access: Layered, Source: original})
		default:
			mounts = append(mounts, Mount{Path: original, Access: Read, Source: original})
		}
	}
	return mounts
}

// isSupplied is false for what an earlier mount leaves behind, which is an empty folder or file.
func isSupplied(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && (len(children(path)) > 0 || !info.IsDir() && info.Size() > 0)
}

// emptySecrets are the places in the Copy that get an empty file, as a hidden file is in the checkout.
func (p *Plan) emptySecrets() (paths []string) {
	for _, secret := range p.Secrets {
		if path := rebase(secret, p.Copy.Project, p.Copy.Root); path != secret && resolve(path) == path {
			paths = append(paths, path)
		}
	}
	return paths
}

// supplyCopy copies in the borrowed paths that have no mount, and makes the places for those that have one.
func (b *Box) supplyCopy() error {
	if b.Copy == nil {
		return nil
	}
	if err := create(b.rebuildMark(), false); err != nil {
		return err
	}
	for _, name := range b.Copy.Borrowed {
		original := filepath.Join(b.Copy.Project, name)
		if !b.mounted(original) {
			if err := b.copyBorrowed(original); err != nil {
				return err
			}
		} else if err := create(b.Outside(original), isDir(original)); err != nil {
			return err
		}
	}
	for _, path := range b.emptySecrets() {
		if access(b.Mounts, filepath.Dir(b.Seen(path))) == Layered {
			continue
		}
		if err := create(path, false); err != nil {
			return err
		}
	}
	return nil
}

// copyBorrowed copies a path of the checkout into the Copy, with its secrets emptied.
func (b *Box) copyBorrowed(original string) error {
	copied := rebase(original, b.Copy.Project, b.Copy.Root)
	// An earlier worker may have put a link on the way to it, or removed the folder that held it.
	if _, err := os.Lstat(original); err != nil || resolve(copied) != copied || isSupplied(copied) || !isDir(filepath.Dir(copied)) {
		return nil //nolint:nilerr // What the checkout no longer has, the copy need not have.
	}
	draft := filepath.Join(b.layersDir(), "draft") // A job that is killed must not leave half a folder that passes for a whole one.
	if err := RemoveAll(draft); err != nil {
		return err
	}
	if err := cloneTree(original, draft); err != nil {
		return fmt.Errorf("copying %s: %w", original, err)
	}
	for _, secret := range b.Secrets {
		if !fspath.Within(secret, original) {
			continue
		}
		if err := os.RemoveAll(rebase(secret, original, draft)); err != nil {
			return err
		}
	}
	if err := b.forceRebuild(original); err != nil { // A follow-up borrows anew what an earlier worker has removed.
		return err
	}
	if err := os.RemoveAll(copied); err != nil {
		return err
	}
	return os.Rename(draft, copied)
}

// create makes an empty folder or file, and the folders above it, unless something is there.
func create(path string, folder bool) error {
	if _, err := os.Lstat(path); err == nil {
		return nil
	}
	if folder {
		return os.MkdirAll(path, 0o700)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o600)
}

// fits reports whether a file or folder has at most so many entries and bytes. It stops looking as soon as it knows.
func fits(path string, entries int, size int64) bool {
	_ = filepath.WalkDir(path, func(_ string, entry os.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // What cannot be read is not copied either.
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			size -= info.Size()
		}
		entries--
		if entries < 0 || size < 0 {
			return filepath.SkipAll
		}
		return nil
	})
	return entries >= 0 && size >= 0
}
