package evidence

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
)

// Beside a copy lie folders with its name and these endings.
const (
	layersSuffix = ".layers" // the sandbox's, for what is written to borrowed folders
	parkedSuffix = ".git"    // the repository of a copy that has been freed
	stageSuffix  = ".merged" // the merged result that Apply has verified
)

// Copy is a private copy of a project, as a sandbox needs to know it.
type Copy struct {
	// Root is the copy, and Project the checkout at whose path it should be seen.
	Root, Project string
	// Borrowed names the ignored folders and files of the checkout that the copy lacks, since they
	// are dependencies, build output or too large. The sandbox supplies them. They are relative to
	// either root, and are never applied. Root+".layers" is deleted with the copy.
	Borrowed []string
	// History is the folder from which the copy's repository reads its objects, by this path.
	// It is empty without git.
	History string
}

// copyState is what is known about an isolated task's copy.
type copyState struct {
	Borrowed pathSet
	// BorrowedWritten holds those of Borrowed to which the worker has written.
	BorrowedWritten pathSet
	// Repositories maps each folder of the copy that has a repository to the checkout's common directory for it.
	Repositories map[string]string
	// Base is the commit of HEAD when the copy was made or last refreshed.
	Base string
	// Earlier holds the commits that the worker made before each refresh.
	Earlier []series
	// Delivered is keyed by branch, and by "" for the checkout.
	Delivered map[string]*delivery
	// AppliedOn is the value of the checkout's HEAD when Apply last wrote to it.
	AppliedOn string
	// ClashedWith is the branch that Apply last found in conflict, or "" for the checkout.
	ClashedWith string
	// Marked holds the files into which Refresh wrote conflict markers.
	Marked pathSet
	// Freed means that the files have been deleted, and are written again when they are needed.
	Freed bool
	// Damaged means that the worker has left the copy's repository unreadable.
	Damaged bool
}

// Copy describes an isolated task's copy, as of when the task was opened. It is nil for any other task.
func (t *Task) Copy() *Copy {
	if !t.opened.isolated() {
		return nil
	}
	w := work{state: t.opened, store: objectsIn(projectDir(t.dir))}
	return w.describeCopy(w.Tree.Root, w.Copy.Borrowed)
}

func (w *work) describeCopy(root string, borrowed pathSet) *Copy {
	c := &Copy{Root: root, Project: w.Checkout.Root, Borrowed: sortedKeys(borrowed)}
	if exists(w.store.backupsDir()) {
		c.History = w.store.backupsDir()
	}
	return c
}

// isolate moves the task to a new folder that holds the first snapshot.
func (w *work) isolate(ctx context.Context, dir string, config settings) (err error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, removeCopy(dir))
		}
	}()
	from := w.asSource()
	from.config = &config
	if err := w.writeCopy(ctx, dir, from); err != nil {
		return err
	}
	w.Tree = Project{Root: dir}
	if w.Checkout.GitDir != "" {
		w.Tree.GitDir, w.Tree.CommonDir = filepath.Join(dir, ".git"), filepath.Join(dir, ".git")
	}
	w.adopt(from)
	return w.scanNewCopy(ctx)
}

// adopt makes a source what the copy starts from.
func (w *work) adopt(from *source) {
	w.last, w.Shared, w.Copy.BorrowedWritten = from.copied(), nil, pathSet{}
	w.Copy.Borrowed, w.Copy.Repositories, w.Copy.Base = from.borrowed(), from.folders, from.headCommit()
}

// scanNewCopy learns the stamps of a copy that has just been written from the last snapshot.
func (w *work) scanNewCopy(ctx context.Context) error {
	s := w.scanner()
	s.justWritten, s.indexChanged = true, true
	now, err := s.tree(ctx)
	if err != nil {
		return err
	}
	w.last, w.Copy.Freed, w.dirty = now.flatten(), false, true
	return nil
}

// writeCopy fills a folder with a source's files and repositories.
func (w *work) writeCopy(ctx context.Context, dir string, from *source) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	files := from.copied()
	// A file that is too large to save comes from the checkout, unless the task has changed it.
	large := snapshot{}
	for name, e := range files {
		if _, changed := w.inCopy[name]; changed && !e.restorable() && exists(filepath.Join(w.Tree.Root, name)) {
			large[name] = e
		}
	}
	if len(large) > 0 {
		files = maps.Clone(files)
		maps.DeleteFunc(files, func(name string, _ entry) bool { return large[name].exists() })
		if err := w.store.write(ctx, dir, w.Tree.Root, nil, large); err != nil {
			return err
		}
	}
	if err := w.store.writeNewTree(ctx, dir, w.Checkout.Root, files); err != nil {
		return err
	}
	for folder := range from.folders {
		if folder == "." || files[folder].Mode.IsDir() {
			if err := w.writeRepository(ctx, from, folder, filepath.Join(dir, folder, ".git")); err != nil {
				return err
			}
		}
	}
	return nil
}

// FreeCopy deletes an isolated task's files, unless they hold work that has not been applied, and
// reports whether it did. The task can still be shown, applied, undone and continued.
func (t *Task) FreeCopy(ctx context.Context) (freed bool, err error) {
	err = t.do(ctx, func(w *work) error {
		if !w.isolated() || w.Undone {
			return nil
		}
		if err := w.recordLeftovers(ctx); err != nil {
			return err
		}
		for _, d := range w.work() {
			if !d.After.restorable() {
				return nil // No snapshot could bring this file back.
			}
		}
		freed = !w.hasUnappliedWork()
		if !freed {
			return nil
		}
		return w.freeCopy()
	})
	return freed, err
}

// freeCopy saves first that the copy is going. After a kill, the missing files would otherwise count as the worker's deletions.
func (w *work) freeCopy() error {
	root, parked := w.Tree.Root, w.Tree.Root+parkedSuffix
	if !w.Copy.Freed {
		if err := removeTree(parked); err != nil { // A killed refresh may have left one.
			return err
		}
	}
	w.Copy.Freed = true
	if err := w.save(); err != nil {
		return err
	}
	if !exists(parked) {
		if err := os.Rename(filepath.Join(root, ".git"), parked); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return errors.Join(removeTree(root), removeTree(root+layersSuffix))
}

// RestoreCopy writes an isolated task's files again if they have been freed. Call it before a worker needs them.
func (t *Task) RestoreCopy(ctx context.Context) error {
	return t.do(ctx, func(w *work) error {
		err := w.restoreCopy(ctx)
		t.opened = w.state
		return err
	})
}

func (w *work) restoreCopy(ctx context.Context) error {
	if w.Undone && w.isolated() {
		return ErrDiscarded
	}
	if err := w.upgradeCopy(ctx); err != nil || !w.Copy.Freed {
		return err
	}
	if err := w.freeCopy(); err != nil { // A kill may have left a part of it.
		return err
	}
	from := w.sourceOfCopy()
	parked := w.Tree.Root + parkedSuffix
	if exists(parked) {
		delete(from.folders, ".")
	}
	if err := w.writeCopy(ctx, w.Tree.Root, from); err != nil {
		return err
	}
	if err := os.Rename(parked, filepath.Join(w.Tree.Root, ".git")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	w.last = from.copied()
	return w.scanNewCopy(ctx)
}

func (w *work) copyIsGone() bool {
	return w.isolated() && !exists(w.Tree.Root)
}

// discardCopy ends the task first, for the same reason as freeCopy.
func (w *work) discardCopy() error {
	w.Undone = true
	if err := w.save(); err != nil {
		return err
	}
	return removeCopy(w.Tree.Root)
}

// removeCopy deletes a copy with all that lies beside it.
func removeCopy(root string) (err error) {
	for _, suffix := range []string{"", layersSuffix, parkedSuffix, stageSuffix, stageSuffix + layersSuffix} {
		err = errors.Join(err, removeTree(root+suffix))
	}
	return err
}
