package evidence

import (
	"context"
	"maps"
	"path"
	"path/filepath"
)

// attribute enters the differences from the last snapshot in the change sets. It returns those to
// files that are not ignored, apart from what sessions wrote.
func (w *work) attribute(ctx context.Context, by Author, now revision, edits sessionEdits) (changeSet, error) {
	readOnly, changed := w.readOnly(w.Tree.Root), changeSet{}
	for _, name := range sortedSet(now.changed(), sortedKeys(edits)) {
		whole, counts := w.changeOf(name, now)
		if !counts {
			continue
		}
		w.Rendered = false
		writable := !readOnly.covers(name) || leftWithItsFolder(name, readOnly, now)
		for _, step := range edits.split(name, whole) {
			var err error
			switch {
			case step.bySession:
				err = w.attributeToSession(ctx, name, step.After)
			case by.inTask() && writable:
				err = w.attributeToTask(ctx, by, name, step.Before, step.After)
			default:
				w.forgetIfReverted(name, step.After)
			}
			if err != nil {
				return nil, err
			}
			if !step.bySession && writable && step.isFile() && !step.isIgnored() {
				changed[name] = step.delta
			}
		}
		if w.isolated() && !whole.After.is(guarded) {
			w.inCopy.extend(name, whole.Before, whole.After)
		}
	}
	return changed, nil
}

// changeOf gives the change of a path, unless it is none that a change set should hold.
func (w *work) changeOf(name string, now revision) (d delta, counts bool) {
	d = delta{Before: now.base[name], After: now.at(name)}
	if _, overdue := w.Overdue[w.Tree.Root][name]; overdue || byEditor(name, d) {
		return d, false
	}
	if d.Before.is(gitData) || d.After.is(gitData) {
		// The file that links a submodule or a worktree to its repository is restored, but is in no diff.
		isLink := path.Base(name) == ".git" && !d.Before.Mode.IsDir() && !d.After.Mode.IsDir()
		d.Before.Flags |= ignored
		d.After.Flags |= ignored
		return d, isLink && !w.isolated()
	}
	// A folder that was not searched before is searched once git tracks a file in it. Its other files are not new.
	for dir := range selfAndParents(name) {
		if now.base[dir].knownByStamp() && now.at(dir).Mode.IsDir() && !now.at(dir).knownByStamp() {
			return d, dir != name && d.After.covered()
		}
	}
	return d, true
}

// leftWithItsFolder reports whether a read-only path is gone because a writable folder above it is.
func leftWithItsFolder(name string, readOnly pathSet, now revision) bool {
	for dir := range selfAndParents(name) {
		if !readOnly.covers(dir) {
			return !now.at(dir).exists()
		}
	}
	return false
}

func (w *work) forgetIfReverted(name string, now entry) {
	for _, changes := range []changeSet{w.byWorker, w.byVerify, w.byJob} {
		changes.forgetIfReverted(name, now)
	}
}

func (w *work) attributeToTask(ctx context.Context, by Author, name string, from, to entry) error {
	if to.isFile() && bornBefore(filepath.Join(w.Tree.Root, name), w.Began) {
		to.Flags |= predatesTask
	}
	if err := w.byJob.add(ctx, w.store, name, from, to); err != nil {
		return err
	}
	net, changed := w.byJob[name]
	switch {
	case by == Verify:
		w.byVerify.extend(name, from, to)
	case !changed:
		delete(w.byWorker, name)
		delete(w.byVerify, name)
	case !net.Before.exists() && !net.Mixed:
		w.byWorker.set(name, delta{After: to})
	default:
		return w.byWorker.add(ctx, w.store, name, from, to)
	}
	return nil
}

// attributeToSession takes a session's edit out of the task's change to the same file, if there is one.
func (w *work) attributeToSession(ctx context.Context, name string, to entry) error {
	w.SessionWrote[name] = true
	w.forgetIfReverted(name, to)
	for _, changes := range []changeSet{w.byWorker, w.byJob} {
		if _, both := changes[name]; both {
			if err := changes.add(ctx, w.store, name, to, to); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *work) onlyByVerify(name string) bool {
	_, byVerify := w.byVerify[name]
	_, byWorker := w.byWorker[name]
	return byVerify && !byWorker
}

// attributeCommits notes the commits that the task has made since the last snapshot.
func (w *work) attributeCommits(ctx context.Context, tips map[string]string) {
	if r := w.repositories[w.Tree.CommonDir]; r != nil && !w.isolated() && w.Version > 0 {
		tips = maps.Clone(tips)
		maps.DeleteFunc(tips, func(ref, commit string) bool {
			_, movedByTask := r.Changes.Refs[ref]
			return ref != "HEAD" && commit != w.Tips[ref] && !movedByTask
		})
	}
	for _, commit := range w.Tree.commits(ctx, w.Tips, tips, w.until) {
		if !w.isSessionsCommit(ctx, commit.Hash) {
			w.Commits = append(w.Commits, commit)
		}
	}
}
