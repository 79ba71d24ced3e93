package evidence

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"agent-intercom/internal/lock"
)

// Remove deletes tasks with their copies, and frees the contents that no other task needs.
// An unknown id is no error. A task with unapplied work is kept, and gives [ErrUnapplied].
func (s Store) Remove(ctx context.Context, ids ...string) (err error) {
	projects := map[string]bool{}
	for _, id := range ids {
		dir, known := s.find(id)
		if !known {
			continue
		}
		task := &Task{dir: dir}
		if failure := task.do(ctx, func(w *work) error { return w.remove(ctx) }); failure != nil {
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
		if err := w.recordLeftovers(ctx); err != nil {
			return err
		}
		neverApplied := len(w.Copy.Delivered) == 0
		if w.hasUnappliedWork() || neverApplied && len(w.setAside(ctx)) > 0 {
			return ErrUnapplied
		}
	}
	if w.isolated() {
		if err := w.discardCopy(); err != nil {
			return err
		}
	}
	w.dirty = false
	return removeTree(w.dir)
}

func (o objects) prune(ctx context.Context) error {
	exclusive, err := lock.Wait(ctx, o.dir+".lock", lock.Exclusive)
	if err != nil {
		return err
	}
	defer exclusive.Close()
	states := glob(o.dir, "tasks/*/state")
	if len(states) == 0 {
		// The caches go first: they must never name contents that are gone.
		for _, cache := range glob(o.dir, "cache*") {
			if err := os.Remove(cache); err != nil {
				return err
			}
		}
		return removeTree(o.dir)
	}
	live := liveSet{blobs: map[string]bool{}, backupFiles: map[string]bool{}}
	live.addFiles(o.cache())
	for _, file := range glob(o.dir, "cache-*") {
		key := strings.TrimPrefix(filepath.Base(file), "cache-")
		live.addRepository(backup(filepath.Join(o.backupsDir(), key)), &repository{State: loadHistoryCache(file)})
	}
	for _, file := range states {
		w, err := load(filepath.Dir(file), true)
		if err != nil {
			return err
		}
		live.addTask(w)
	}
	err = filepath.WalkDir(o.backupsDir(), func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || live.backupFiles[name] {
			return err
		}
		return os.Remove(name)
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return o.keepOnly(ctx, live.blobs)
}

// liveSet holds what the store's records refer to.
type liveSet struct{ blobs, backupFiles map[string]bool }

func (l liveSet) addFiles(snapshots ...snapshot) {
	for _, s := range snapshots {
		for _, e := range s {
			l.blobs[e.Blob] = true
		}
	}
}

func (l liveSet) addChanges(changes changeSet) {
	for _, d := range changes {
		l.blobs[d.Before.Blob], l.blobs[d.After.Blob] = true, true
	}
}

func (l liveSet) addRepository(b backup, r *repository) {
	l.addFiles(r.State.Files, r.Remains.Files)
	for _, files := range r.State.objectFiles {
		l.addFiles(files)
	}
	l.addChanges(r.Changes.Files)
	for _, d := range r.Changes.Index {
		l.addChanges(changeSet{"index": d})
	}
	for _, name := range r.neededObjects() {
		l.backupFiles[filepath.Join(string(b), name)] = true
	}
}

func (l liveSet) addTask(w *work) {
	l.addFiles(w.last, w.Shared)
	l.addChanges(w.Applying)
	for _, changes := range w.changeSets() {
		l.addChanges(*changes)
	}
	for _, changes := range w.Overdue {
		l.addChanges(changes)
	}
	for _, given := range w.Copy.Delivered {
		l.addFiles(given.Files)
	}
	for _, s := range w.Copy.Earlier {
		l.addFiles(s.Start)
	}
	for dir, r := range w.repositories {
		l.addRepository(w.store.backupOf(dir), r)
	}
}

// maxPacks is the number of packs beyond which git takes noticeably longer to find a blob.
const maxPacks = 100

// keepOnly drops every other object, once those take a quarter of the space or the packs have become
// too many. The caller must be the directory's only user.
func (o objects) keepOnly(ctx context.Context, live map[string]bool) error {
	var kept strings.Builder
	var needed, total int64
	err := o.Each(ctx, '\n', func(line string) {
		id, field, _ := strings.Cut(line, " ")
		size, _ := strconv.ParseInt(field, 10, 64)
		if live[id] {
			kept.WriteString(id + "\n")
			needed += size
		}
	}, "cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname) %(objectsize:disk)")
	for _, name := range glob(o.dir, "objects/*/*") {
		if info, err := os.Stat(name); err == nil && filepath.Ext(name) != ".idx" {
			total += info.Size()
		}
	}
	if err != nil || (total-needed)*4 <= total && len(glob(o.dir, "objects/pack/*.pack")) <= maxPacks {
		return err
	}
	pack, err := o.Feed(ctx, kept.String(), "pack-objects", "--quiet", "--window=0", "objects/pack/pack")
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
