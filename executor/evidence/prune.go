package evidence

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
)

// Remove deletes tasks with their worktrees, and frees the contents that no other task needs.
// An unknown id is no error. A task with unapplied work is kept, and gives [ErrUnapplied].
func (s Store) Remove(ctx context.Context, ids ...string) (err error) {
	projects := map[string]bool{}
	for _, id := range ids {
		dir, known := s.find(id)
		if !known {
			continue
		}
		if failure := (&Task{dir: dir}).do(ctx, func(w *work) error { return w.remove(ctx) }); failure != nil {
			err = errors.Join(err, fmt.Errorf("task %s: %w", id, failure))
		} else {
			projects[projectDir(dir)] = true
		}
	}
	for dir := range projects {
		err = errors.Join(err, objectsIn(dir).prune(ctx))
	}
	return err
}

func (w *work) remove(ctx context.Context) error {
	if w.isolated() && !w.Undone {
		if err := w.catchUp(ctx); err != nil {
			return err
		}
		if len(w.applicable().files()) > 0 {
			return ErrUnapplied
		}
	}
	if w.isolated() {
		if err := w.removeWorktree(); err != nil {
			return err
		}
	}
	w.dirty = false
	return os.RemoveAll(w.dir)
}

func (o objects) prune(ctx context.Context) error {
	exclusive, err := lock(ctx, o.dir+".lock", (*flock.Flock).TryLockContext)
	if err != nil {
		return err
	}
	defer exclusive.Close()
	states := glob(o.dir, "tasks/*/state")
	if len(states) == 0 {
		// The cache goes first: it must never name contents that are gone.
		return errors.Join(os.RemoveAll(o.cacheFile()), os.RemoveAll(o.dir))
	}
	live := map[string]bool{}
	keep := func(snapshots ...snapshot) {
		for _, s := range snapshots {
			for _, e := range s {
				live[e.Blob] = true
			}
		}
	}
	keep(o.cache())
	for _, file := range states {
		w, err := load(filepath.Dir(file), true)
		if err != nil {
			return err
		}
		keep(w.last, w.Shared)
		for _, l := range append(w.ledgers(), &w.Applying) {
			for _, s := range *l {
				live[s.Before.Blob], live[s.After.Blob] = true, true
			}
		}
	}
	return o.keepOnly(ctx, live)
}

// keepOnly drops every other object, once those take a quarter of the space. The caller must be
// the directory's only user.
func (o objects) keepOnly(ctx context.Context, live map[string]bool) error {
	var kept strings.Builder
	var total, dead int64
	err := o.each(ctx, '\n', func(line string) {
		id, field, _ := strings.Cut(line, " ")
		size, _ := strconv.ParseInt(field, 10, 64)
		total += size
		if live[id] {
			kept.WriteString(id + "\n")
		} else {
			dead += size
		}
	}, "cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname) %(objectsize:disk)")
	if err != nil || dead*4 <= total {
		return err
	}
	pack, err := o.feed(ctx, kept.String(), "pack-objects", "--quiet", "--window=0", "objects/pack/pack")
	if err != nil {
		return err
	}
	for _, name := range glob(o.dir, "objects/*/*") {
		if !strings.Contains(filepath.Base(name), pack) {
			err = errors.Join(err, os.RemoveAll(name))
		}
	}
	return err
}
