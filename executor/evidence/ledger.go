package evidence

import (
	"context"
	"path/filepath"
)

// span is the net change of one path.
type span struct {
	Before, After entry
	// Mixed means that someone else's edit lies in between, and could not be taken out.
	Mixed bool
}

func (s span) isFile() bool { return s.Before.isFile() || s.After.isFile() }

// ledger holds the net changes of one party, by path.
type ledger map[string]span

// book adds a change. If someone else has edited the path since the party's last change, their
// edit is carried into Before, so that it does not count as the party's.
func (l ledger) book(ctx context.Context, store objects, name string, from, to entry) error {
	s, known := l[name]
	switch {
	case !known || !s.After.exists() && !s.After.same(from):
		s = span{Before: from}
	case s.After.same(from) || !s.isFile() && !from.isFile():
	default:
		before, clean, err := store.merge(ctx, s.After, from, s.Before)
		if err != nil {
			return err
		}
		switch {
		case clean:
			s.Before = before
		case from.exists():
			s.Mixed = true
		default:
			s = span{}
		}
	}
	s.After = to
	l.set(name, s)
	return nil
}

// extend adds a change to a ledger that takes every edit in between for its own.
func (l ledger) extend(name string, from, to entry) {
	if s, known := l[name]; known {
		from = s.Before
	}
	l.set(name, span{Before: from, After: to})
}

func (l ledger) set(name string, s span) {
	if s.Before.same(s.After) && !s.Mixed {
		delete(l, name)
	} else {
		l[name] = s
	}
}

// forgetIfReverted drops a change that someone else has taken back.
func (l ledger) forgetIfReverted(name string, now entry) {
	if s, known := l[name]; known && s.Before.same(now) {
		delete(l, name)
	}
}

// files names the changed files, in order.
func (l ledger) files() []string {
	var names []string
	for _, name := range sortedKeys(l) {
		if l[name].isFile() {
			names = append(names, name)
		}
	}
	return names
}

// book enters the differences from the last snapshot in the ledgers, and names the changed files.
func (w *work) book(ctx context.Context, by Author, now revision) (changed []string, err error) {
	readOnly := w.readOnly(w.Tree.Root)
	for _, name := range now.changed() {
		from, to := now.base[name], now.at(name)
		writable := !readOnly.covers(name) || leftWithItsFolder(name, readOnly, now)
		ours := by.inTask() && writable
		switch {
		case from.is(gitData) || to.is(gitData):
			if ours && from.is(repository) != to.is(repository) {
				w.Repositories[name] = true
			}
			continue
		case !from.covered() && !to.covered():
			if ours {
				w.Ignored[name] = true
			}
			continue
		case from.is(ignored) && from.Mode.IsDir():
			if to.Mode.IsDir() {
				continue
			}
			from = entry{}
			if ours {
				w.Ignored[name] = true
			}
		case to.is(ignored):
			to = entry{}
		}
		w.Rendered = false
		if w.isolated() && !to.is(guarded) {
			w.unapplied.extend(name, from, to)
		}
		if writable && (from.isFile() || to.isFile()) {
			changed = append(changed, name)
		}
		if !ours {
			for _, l := range []ledger{w.byWorker, w.byVerify, w.byJob} {
				l.forgetIfReverted(name, to)
			}
		} else if err := w.bookOurs(ctx, by, name, from, to); err != nil {
			return nil, err
		}
	}
	return changed, nil
}

// leftWithItsFolder reports whether a read-only path is gone because a writable folder above it is.
func leftWithItsFolder(name string, readOnly pathSet, now revision) bool {
	for dir := range lineage(name) {
		if !readOnly.covers(dir) {
			return !now.at(dir).exists()
		}
	}
	return false
}

func (w *work) bookOurs(ctx context.Context, by Author, name string, from, to entry) error {
	if to.isFile() && bornBefore(filepath.Join(w.Tree.Root, name), w.Began) {
		to.Flags |= older
	}
	if err := w.byJob.book(ctx, w.store, name, from, to); err != nil {
		return err
	}
	if from.is(ignored) {
		from = entry{} // it was added to git by force
	}
	net, changed := w.byJob[name]
	switch {
	case by == Verify:
		w.byVerify.extend(name, from, to)
	case !changed:
		delete(w.byWorker, name)
		delete(w.byVerify, name)
	case !net.Before.exists() && !net.Mixed:
		w.byWorker.set(name, span{After: to})
	default:
		return w.byWorker.book(ctx, w.store, name, from, to)
	}
	return nil
}

// bookHistory notes what the task did to commits and to the index.
func (w *work) bookHistory(ctx context.Context, tips map[string]string, staged uint32) {
	commits := w.Tree.commits(ctx, w.Tips, tips, w.until)
	w.Commits = append(w.Commits, commits...)
	if len(commits) == 0 && w.tooLate(w.Tree.GitDir) {
		return // It may have been someone else who moved HEAD or staged files.
	}
	if w.FirstHead == "" && tips["HEAD"] != w.Tips["HEAD"] {
		w.FirstHead = w.Tips["HEAD"]
	}
	w.Restaged = w.Restaged || staged != w.Staged
}
