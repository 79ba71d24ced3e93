package evidence

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// maxBorrowed bounds the mounts that a sandbox is asked for.
	maxBorrowed = 500
	// An ignored file or folder that takes more disk than this is borrowed, though it is saved.
	maxCopiedIgnored = 200 << 20
	diskBlock        = 4 << 10
)

// source is what a copy is made from: the checkout at some moment, perhaps with changes.
type source struct {
	files  snapshot
	secret pathSet
	// repositories are keyed by common directory, and folders gives that of each folder which has one.
	repositories map[string]*repository
	folders      map[string]string
	// config is the project's, if it has been read.
	config *settings
	// rules is the folder of its ignore rules.
	rules string
	// at, if set, replaces the project's HEAD and index.
	at *branchTip

	// These are computed when first needed.
	borrowedPaths pathSet
	copiedFiles   snapshot
}

// branchTip is a commit on a branch. Its objects may still be in a private folder.
type branchTip struct{ branch, commit, objects string }

// asSource describes the checkout, of which the last snapshot must be.
func (w *work) asSource() *source {
	s := &source{files: w.last, secret: w.Secret, repositories: w.repositories, folders: map[string]string{}, rules: w.rulesDir()}
	for name, e := range w.last {
		if !e.is(gitData) || path.Base(name) != ".git" {
			continue
		}
		gitDir := gitDirOf(filepath.Join(w.Checkout.Root, path.Dir(name)))
		if r := w.repositories[gitDir]; r != nil && len(r.State.Refs) > 0 {
			s.folders[path.Dir(name)] = gitDir
		}
	}
	if w.Checkout.GitDir != "" {
		s.folders["."] = w.Checkout.CommonDir
	}
	return s
}

// sourceOfCopy describes the task's own copy. Its files get new times, since what the checkout has
// built meanwhile was not built from them.
func (w *work) sourceOfCopy() *source {
	files := snapshot{}
	for name, e := range w.last {
		e.ModTime = 0
		if e.restorable() || e.covered() && exists(filepath.Join(w.Checkout.Root, name)) {
			files[name] = e
		}
	}
	return &source{files: files, repositories: w.repositories, folders: maps.Clone(w.Copy.Repositories), borrowedPaths: pathSet{}}
}

// presentCheckout takes a snapshot of the checkout as it is now, under its present ignore rules.
func (w *work) presentCheckout(ctx context.Context, scratch string) (*source, error) {
	now := newWork(scratch)
	now.store, now.Checkout, now.Tree, now.Sub = w.store, w.Checkout, w.Checkout, w.Sub
	now.IgnoreCase, now.Protect, now.Secret, now.Guards = w.IgnoreCase, w.Protect, w.Secret, maps.Clone(w.Guards)
	if err := now.firstSnapshot(ctx, nil); err != nil {
		return nil, err
	}
	return now.asSource(), nil
}

// overwrite gives some paths new entries. They get new times, so that a build does not skip them.
func (s *source) overwrite(writes snapshot) {
	s.borrowed() // What is borrowed is decided by the checkout, which lends it.
	for name, e := range writes {
		e.ModTime = 0
		if e.exists() {
			s.files[name] = e
		} else {
			delete(s.files, name)
		}
	}
	// A file may have taken the place of a folder, or the reverse.
	for name, e := range s.files {
		for dir := range selfAndParents(path.Dir(name)) {
			if !s.files[dir].isFile() {
				continue
			}
			if writes[name].exists() && e.exists() {
				delete(s.files, dir)
			} else {
				delete(s.files, name)
			}
		}
	}
}

func (s *source) headCommit() string {
	if s.at != nil {
		return s.at.commit
	}
	if r := s.repositories[s.folders["."]]; r != nil {
		return r.State.headCommit()
	}
	return ""
}

// borrowed names the topmost ignored paths that are large, or of which anything was not saved.
func (s *source) borrowed() pathSet {
	if s.borrowedPaths != nil {
		return s.borrowedPaths
	}
	found, sizes := pathSet{}, map[string]int64{}
	for name, e := range s.files {
		if !e.is(ignored) || isByproduct(name) || s.secret.covers(name) {
			continue
		}
		top := name
		for dir := range selfAndParents(name) {
			if s.files[dir].is(ignored) {
				top = dir
			}
		}
		sizes[top] += e.Size + diskBlock
		if !e.restorable() || sizes[top] > maxCopiedIgnored {
			found[top] = true
		}
	}
	rank := func(name string) int { // Folders come first, and then what is nearest the top.
		if s.files[name].Mode.IsDir() {
			return strings.Count(name, "/") - maxFiles
		}
		return strings.Count(name, "/")
	}
	names := sortedKeys(found)
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	s.borrowedPaths = pathSet{}
	for _, name := range names[:min(len(names), maxBorrowed)] {
		s.borrowedPaths[name] = true
	}
	return s.borrowedPaths
}

// copied gives the files that a copy has itself: no secret, nothing borrowed, and nothing of git's.
func (s *source) copied() snapshot {
	if s.copiedFiles != nil {
		return s.copiedFiles
	}
	borrowed := s.borrowed()
	s.copiedFiles = maps.Clone(s.files)
	maps.DeleteFunc(s.copiedFiles, func(name string, e entry) bool {
		isLarge := e.covered() && e.Size > maxSavedSize
		return e.is(gitData) || borrowed.covers(name) || s.secret.covers(name) || !e.restorable() && !isLarge
	})
	return s.copiedFiles
}
