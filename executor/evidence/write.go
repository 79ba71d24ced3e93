package evidence

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
)

// writer brings paths below a root into a given state. Nothing that it does can leave the root.
type writer struct {
	root  *os.Root
	blobs blobReader
	// source is a tree that has the files which were too large to save.
	source string
	// fresh means that the tree is new, and of no use to anyone until it is whole.
	fresh bool
	// modes holds the folders that are ready for writing, with the mode to leave them in.
	modes map[string]fs.FileMode
	// folder is the one last written to. Its files come in a row, and are spared the walk from the root.
	folder     *os.Root
	folderName string
	buffer     []byte
}

// write changes the paths of plan from their state in now. If that fails, it changes them back.
func (w *work) write(ctx context.Context, root string, now, plan snapshot) error {
	ctx = context.WithoutCancel(ctx) // stopping halfway is worse than finishing
	err := w.store.write(ctx, root, w.Tree.Root, now, plan)
	if err == nil {
		return nil
	}
	halfway, rollback := w.look(ctx, root, sortedKeys(plan))
	back := snapshot{}
	for name := range plan {
		if !halfway[name].same(now[name]) && now[name].restorable() {
			back[name] = now[name]
		}
	}
	if rollback == nil {
		rollback = w.store.write(ctx, root, "", halfway, back)
	}
	if rollback != nil {
		return fmt.Errorf("%w; some files were written and could not be changed back: %w", err, rollback)
	}
	return fmt.Errorf("nothing was changed: %w", err)
}

// look takes a snapshot of some paths and of the folders that lead to them.
func (w *work) look(ctx context.Context, root string, names []string) (snapshot, error) {
	s := scanner{root: root, store: w.store, wanted: marks{}, base: snapshot{}}
	for _, name := range names {
		if e, known := w.last[name]; known {
			s.base[name] = e
		}
		s.wanted.addWithParents(name)
	}
	found, err := s.scan(ctx, chosenZone)
	return found.settle(), err
}

func (o objects) write(ctx context.Context, dir, source string, now, plan snapshot) (err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil { // the worker may have deleted it whole
		return err
	}
	root, err := openRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	blobs, err := o.blobReader(ctx)
	if err != nil {
		return err
	}
	w := writer{root: root, blobs: blobs, source: source, fresh: now == nil, modes: map[string]fs.FileMode{}, buffer: make([]byte, 64<<10)}
	defer func() { err = errors.Join(err, w.closeFolders(), blobs.wait()) }()

	names := sortedKeys(plan)
	for _, name := range slices.Backward(names) {
		if is, want := now[name], plan[name]; is.exists() && (!want.exists() || is.Mode.IsDir() != want.Mode.IsDir()) {
			if err := w.remove(name, is); err != nil {
				return err
			}
		}
	}
	for _, name := range names {
		switch want := plan[name]; {
		case want.Mode.IsDir():
			err = w.putFolder(name, want.Mode)
		case want.exists():
			err = w.put(name, want, now[name].exists())
		}
		if err != nil {
			return fmt.Errorf("writing %s: %w", quote(name), err)
		}
	}
	return nil
}

// openFolder makes sure that a folder exists and that its owner can write to it.
func (w *writer) openFolder(name string) error {
	if _, ready := w.modes[name]; ready {
		return nil
	}
	if name != "." {
		if err := w.openFolder(path.Dir(name)); err != nil {
			return err
		}
		if err := w.root.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	info, err := w.root.Lstat(name)
	if err != nil {
		return err
	} else if !info.IsDir() {
		return fmt.Errorf("%s is not a folder", quote(name))
	}
	w.modes[name] = info.Mode()
	if info.Mode()&0o700 != 0o700 {
		return w.root.Chmod(name, info.Mode()|0o700)
	}
	return nil
}

// putFolder gives a folder its mode before its files, so that a private one is never open to others.
func (w *writer) putFolder(name string, mode fs.FileMode) (err error) {
	if err = w.openFolder(name); err == nil && w.modes[name] != mode {
		w.modes[name], err = mode, w.root.Chmod(name, mode|0o700)
	}
	return err
}

func (w *writer) enter(dir string) (err error) {
	if w.folder != nil && w.folderName == dir {
		return nil
	}
	w.leave()
	if err = w.openFolder(dir); err == nil {
		w.folder, err = w.root.OpenRoot(dir)
		w.folderName = dir
	}
	return err
}

func (w *writer) leave() {
	if w.folder != nil {
		_ = w.folder.Close()
		w.folder = nil
	}
}

func (w *writer) closeFolders() (err error) {
	w.leave()
	for _, name := range slices.Backward(sortedKeys(w.modes)) {
		if info, missing := w.root.Lstat(name); missing == nil && info.Mode() != w.modes[name] {
			err = errors.Join(err, w.root.Chmod(name, w.modes[name]))
		}
	}
	return err
}

// remove leaves a folder that still has something in it.
func (w *writer) remove(name string, is entry) error {
	if err := w.openFolder(path.Dir(name)); err != nil {
		return err
	}
	err := w.root.Remove(name)
	if is.Mode.IsDir() && errors.Is(err, fs.ErrExist) {
		return nil
	}
	delete(w.modes, name)
	return err
}

// put writes a file or a symlink. It does so by renaming, which neither follows a link nor
// lets anyone see half a file.
func (w *writer) put(name string, e entry, replace bool) error {
	if err := w.enter(path.Dir(name)); err != nil {
		return err
	}
	base := path.Base(name)
	if w.fresh {
		return w.create(base, name, e)
	}
	at := temporaryName()
	err := w.create(at, name, e)
	if err == nil && !replace {
		if _, missing := w.folder.Lstat(base); missing == nil { // made meanwhile, or in another letter case
			err = fs.ErrExist
		}
	}
	if err == nil {
		err = w.folder.Rename(at, base)
	}
	if err != nil {
		_ = w.folder.Remove(at)
	}
	return err
}

// create makes a new file called at in the current folder, with the contents that e gives to name.
func (w *writer) create(at, name string, e entry) error {
	fill := func(content io.Reader, _ int64) error {
		if e.Mode == fs.ModeSymlink {
			target, err := io.ReadAll(content)
			return errors.Join(err, w.folder.Symlink(string(target), at))
		}
		file, err := w.folder.OpenFile(at, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, w.buffer) // the file would allocate its own
		return errors.Join(err, file.Chmod(e.Mode), file.Close())
	}
	if e.saved() {
		return w.blobs.read(e.Blob, fill)
	}
	file, err := os.OpenInRoot(w.source, name)
	if err != nil {
		return err
	}
	defer file.Close()
	return fill(file, e.Size)
}

// removeTree is os.RemoveAll for a tree that may have read-only folders, as a Go module cache does.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(name string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = root.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
