package evidence

import (
	"context"
	"crypto/rand"
	"errors"
	"path"
)

// temporaryName is what a file is called until it is whole, so that a kill never leaves half of it under its real name.
func temporaryName() string { return ".intercom-" + rand.Text() }

var isTemporary = pattern(`^\.intercom-[A-Z2-7]{26,}$`)

// lookAndTidy looks at some paths of the checkout, and clears away what a killed write left beside them.
func (w *work) lookAndTidy(ctx context.Context, changes changeSet) (snapshot, error) {
	now, err := w.look(ctx, w.Checkout.Root, sortedKeys(changes))
	if err != nil {
		return nil, err
	}
	for name, e := range now {
		if !e.is(ignored) || !e.isFile() || !isTemporary(path.Base(name)) {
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

// saveIntent saves what an apply is about to write.
func (w *work) saveIntent(p *plan) error {
	w.Applying = changeSet{}
	for name, want := range p.writes {
		w.Applying[name] = delta{Before: p.now[name], After: want}
	}
	return w.save()
}

// noteInterruptedApply notes what a killed apply had written, so that Undo takes that back too.
func (w *work) noteInterruptedApply(ctx context.Context) error {
	if len(w.Applying) == 0 {
		return nil
	}
	now, err := w.lookAndTidy(ctx, w.Applying)
	if err != nil {
		return err
	}
	for name, s := range w.Applying {
		if is := now[name]; is.same(s.After) || s.halfway(is) {
			if err := w.applied.add(ctx, w.store, name, s.Before, is); err != nil {
				return err
			}
		}
	}
	w.Applying, w.dirty = nil, true
	return nil
}

// halfway reports whether a file has made way for a folder that is not there yet, or the reverse.
func (d delta) halfway(is entry) bool {
	return !is.exists() && d.Before.exists() && d.Before.Mode.IsDir() != d.After.Mode.IsDir()
}

// Interrupted reports whether, when the task was opened, an Apply had begun to write and not ended.
func (t *Task) Interrupted() bool { return len(t.opened.Applying) > 0 }
