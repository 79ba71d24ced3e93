package evidence

import (
	"context"
	"maps"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// RecordUntil is Record for a party that stopped unseen, no later than until. What has been written
// since is left for the next Record. A deletion has no time, and is booked to by: undoing one loses nothing.
func (t *Task) RecordUntil(ctx context.Context, by Author, until time.Time) (step Step, err error) {
	err = t.do(ctx, func(w *work) error {
		w.until = until
		step, err = w.record(ctx, by)
		return err
	})
	return step, err
}

// scanTree takes a snapshot, without what was written too late.
func (w *work) scanTree(ctx context.Context) (revision, uint32, error) {
	now, staged, err := w.scanner().tree(ctx)
	if err != nil || w.until.IsZero() {
		return now, staged, err
	}
	inTime := marks{}
	for name := range now.updates {
		if !w.tooLate(filepath.Join(w.Tree.Root, name)) {
			inTime.addWithParents(name)
		}
	}
	maps.DeleteFunc(now.updates, func(name string, _ entry) bool { return !inTime.has(name) })
	return now, staged, nil
}

func (w *work) tooLate(path string) bool {
	var stat unix.Stat_t
	return !w.until.IsZero() && unix.Lstat(path, &stat) == nil && stat.Ctim.Nano() > w.until.UnixNano()
}
