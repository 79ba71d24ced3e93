package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// The user may go on building in the checkout while a Copy borrows its build folder. That output is newer than the worker's edits,
// so a tool that goes by times, such as make or Cargo, would build nothing and test the user's code. This file prevents that.

// rebuildMark is a file whose time is when the Copy's files were last known to be right for the checkout's builds.
func (p *Plan) rebuildMark() string { return filepath.Join(p.layersDir(), "rebuild") }

// borrowedLayers are the checkout's folders that commands see through a layer, and so as they are at each moment.
func (p *Plan) borrowedLayers() (dirs []string) {
	for _, m := range p.Mounts {
		if m.Access == Layered && p.Outside(m.Path) != m.Path {
			dirs = append(dirs, m.Path)
		}
	}
	return dirs
}

// forceRebuild gives new times to the files in which the Copy differs from the checkout, if the user has built in one of the folders.
func (p *Plan) forceRebuild(folders ...string) error {
	folders = slices.DeleteFunc(folders, holdsDependencies)
	if len(folders) == 0 {
		return nil
	}
	mark, err := os.Stat(p.rebuildMark())
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(folders, func(dir string) bool { return writtenAfter(dir, mark.ModTime()) }) {
		return nil
	}
	root, err := os.OpenRoot(p.Copy.Root) // The worker may have left links in it.
	if err != nil {
		return err
	}
	defer root.Close()
	now := time.Now()
	// The files keep their order, so that one that is generated does not pass for newer than its source.
	for i, file := range p.differingFiles(root) {
		if err := root.Chtimes(file.name, time.Time{}, now.Add(time.Duration(i))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.Chtimes(p.rebuildMark(), time.Time{}, now)
}

// writtenAfter reports whether a folder has a file that is newer than a time. One that is too large to search counts as written.
func writtenAfter(dir string, since time.Time) (written bool) {
	left := 100_000
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		left--
		if err != nil || entry.IsDir() {
			return nil //nolint:nilerr // What cannot be read is of no use to a build either.
		}
		if info, err := entry.Info(); left < 0 || err == nil && info.ModTime().After(since) {
			written = true
			return filepath.SkipAll
		}
		return nil
	})
	return written
}

type datedFile struct {
	name     string
	modified time.Time
}

// differingFiles returns the Copy's own files that either side has changed, oldest first. A Copy starts with the checkout's times.
func (p *Plan) differingFiles(root *os.Root) (files []datedFile) {
	secrets := p.emptySecrets()
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // What cannot be read is of no use to a build either.
		}
		isOwn := entry.Name() != ".git" && !slices.Contains(p.Copy.Borrowed, name) && !slices.Contains(secrets, filepath.Join(p.Copy.Root, name))
		if !isOwn && entry.IsDir() {
			return fs.SkipDir
		}
		if ours, err := entry.Info(); err == nil && isOwn && ours.Mode().IsRegular() {
			theirs, err := os.Lstat(filepath.Join(p.Copy.Project, name))
			if err != nil || theirs.Size() != ours.Size() || !theirs.ModTime().Equal(ours.ModTime()) {
				files = append(files, datedFile{name, ours.ModTime()})
			}
		}
		return nil
	})
	slices.SortStableFunc(files, func(a, b datedFile) int { return a.modified.Compare(b.modified) })
	return files
}
