package evidence

import (
	"context"
	"crypto/rand"
	"errors"
	"path"
	"regexp"
)

// A file is written under a temporary name first, so that a kill leaves half a file under no other.
func temporaryName() string { return ".intercom-" + rand.Text() }

var temporary = regexp.MustCompile(`^\.intercom-[A-Z2-7]{26,}$`)

// survey looks at some paths of the checkout, and clears away what a killed write left beside them.
func (w *work) survey(ctx context.Context, changes ledger) (snapshot, error) {
	now, err := w.look(ctx, w.Checkout.Root, sortedKeys(changes))
	if err != nil {
		return nil, err
	}
	for name, e := range now {
		if !e.is(ignored) || !e.isFile() || !temporary.MatchString(path.Base(name)) {
			continue
		}
		root, err := openRoot(w.Checkout.Root)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(root.Remove(name), root.Close()); err != nil {
			return nil, err
		}
		delete(now, name)
	}
	return now, nil
}

// announce saves what an apply is about to write.
func (w *work) announce(p *plan) error {
	w.Applying = ledger{}
	for name, want := range p.writes {
		w.Applying[name] = span{Before: p.now[name], After: want}
	}
	return w.save()
}

// bookInterrupted notes as much of an announced apply as was written, so that Undo takes that back too.
func (w *work) bookInterrupted(ctx context.Context) error {
	if len(w.Applying) == 0 {
		return nil
	}
	now, err := w.survey(ctx, w.Applying)
	if err != nil {
		return err
	}
	for name, s := range w.Applying {
		if is := now[name]; is.same(s.After) || s.halfway(is) {
			if err := w.applied.book(ctx, w.store, name, s.Before, is); err != nil {
				return err
			}
		}
	}
	w.Applying, w.dirty = nil, true
	return nil
}

// halfway reports whether a file has made way for a folder that is not there yet, or the reverse.
func (s span) halfway(is entry) bool {
	return !is.exists() && s.Before.exists() && s.Before.Mode.IsDir() != s.After.Mode.IsDir()
}

// Interrupted reports whether, when the task was opened, an Apply had begun to write and not ended.
func (t *Task) Interrupted() bool { return t.interrupted }
