package evidence

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// overdueMarker is a file in the folder of a task whose Overdue is not empty, so that it is found without being loaded.
const overdueMarker = "overdue"

// RecordUntil is Record for a party that stopped unseen, no later than until, if that is not zero.
// What has been written since is left for the next Record. A deletion has no time, and is
// attributed to by: undoing one loses nothing.
//
// Whoever first looks at a killed job calls it, and looking must not write into a project. So
// guarded files are not put back until [Task.PutBackOverdue], an Undo, or the project's next task.
func (t *Task) RecordUntil(ctx context.Context, by Author, until time.Time) (step Step, err error) {
	err = t.do(ctx, func(w *work) error {
		w.until = until
		step, err = w.record(ctx, by)
		return err
	})
	return step, err
}

// scanTree takes a snapshot, without what was written too late.
func (w *work) scanTree(ctx context.Context, by Author) (revision, error) {
	mayReopen := by.inTask() && w.until.IsZero()
	if mayReopen {
		reopen(w.Tree.Root)
	}
	scan := func() (revision, error) {
		s := w.scanner()
		s.afterTask = by.inTask()
		return s.tree(ctx)
	}
	now, err := scan()
	if err == nil && mayReopen && reopenFolders(w.Tree.Root, now) {
		now, err = scan()
	}
	if err != nil || w.until.IsZero() {
		return now, err
	}
	inTime := pathHashes{}
	for name := range now.updates {
		if !w.tooLate(filepath.Join(w.Tree.Root, name)) {
			inTime.addWithParents(name)
		}
	}
	maps.DeleteFunc(now.updates, func(name string, _ entry) bool { return !inTime.has(name) })
	return now, nil
}

func (w *work) tooLate(path string) bool {
	var stat unix.Stat_t
	return !w.until.IsZero() && unix.Lstat(path, &stat) == nil && stat.Ctim.Nano() > w.until.UnixNano()
}

// putOff notes guarded files of root that must be put back later.
func (w *work) putOff(root string, now, plan snapshot) error {
	if w.Overdue[root] == nil {
		w.Overdue[root] = changeSet{}
	}
	for name, was := range plan {
		w.Overdue[root].extend(name, was, now[name])
	}
	return os.WriteFile(filepath.Join(w.dir, overdueMarker), nil, 0o600)
}

func (w *work) overdueNames() (names []string) {
	for _, root := range sortedKeys(w.Overdue) {
		for _, name := range w.Overdue[root].files() {
			names = append(names, w.nameIn(root, name))
		}
	}
	return names
}

// PutBackOverdue restores the guarded files that [Task.RecordUntil] left, unless they have changed since.
func (t *Task) PutBackOverdue(ctx context.Context) error {
	return t.do(ctx, func(w *work) error { return w.putBackOverdue(ctx) })
}

func (w *work) putBackOverdue(ctx context.Context) error {
	for root, changes := range w.Overdue {
		now, err := w.look(ctx, root, sortedKeys(changes))
		if err != nil {
			return err
		}
		plan := snapshot{}
		for name, d := range changes {
			if now[name].same(d.After) {
				plan[name] = d.Before
			}
		}
		if _, err := w.restoreGuarded(ctx, root, now, plan); err != nil {
			return err
		}
		delete(w.Overdue, root)
		w.dirty = true
	}
	return os.RemoveAll(filepath.Join(w.dir, overdueMarker))
}

// putBackOverdueIn does so for all tasks of a project. It comes before anything that trusts the project's settings.
func putBackOverdueIn(ctx context.Context, projectDir string) error {
	for _, marker := range glob(projectDir, "tasks/*/"+overdueMarker) {
		task := &Task{dir: filepath.Dir(marker)}
		if err := task.PutBackOverdue(ctx); err != nil && !errors.Is(err, ErrUnknown) {
			return err
		}
	}
	return nil
}
