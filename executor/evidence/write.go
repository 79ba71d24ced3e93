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
	"sync"

	"golang.org/x/sys/unix"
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
	modes   map[string]fs.FileMode
	folders folderReader
	buffer  []byte
}

// write changes the paths of plan from their state in now. If that fails, it changes them back.
func (w *work) write(ctx context.Context, root string, now, plan snapshot) error {
	ctx = context.WithoutCancel(ctx) // Stopping halfway is worse than finishing.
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
	s := scanner{root: root, store: w.store, wanted: pathHashes{}, base: snapshot{}}
	for _, name := range names {
		if e, known := w.last[name]; known {
			s.base[name] = e
		}
		s.wanted.addWithParents(name)
	}
	found, err := s.scan(ctx, chosenZone)
	return found.flatten(), err
}

// write takes the paths of plan from their state in now, which is nil for a new tree.
func (o objects) write(ctx context.Context, dir, source string, now, plan snapshot) error {
	return o.writeNames(ctx, dir, source, now, plan, sortedKeys(plan))
}

func (o objects) writeNames(ctx context.Context, dir, source string, now, plan snapshot, names []string) (err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil { // the worker may have deleted it whole
		return err
	}
	root, err := openRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	blobs, stop, err := o.stream(ctx, names, plan)
	if err != nil {
		return err
	}
	w := writer{
		root: root, blobs: blobs, source: source, fresh: now == nil,
		modes: map[string]fs.FileMode{}, folders: folderReader{root: root}, buffer: make([]byte, 64<<10),
	}
	defer func() { err = errors.Join(err, w.restoreFolderModes(), stop()) }()

	for _, name := range slices.Backward(names) {
		is, want := now[name], plan[name]
		if is.exists() && (!want.exists() || is.Mode.IsDir() != want.Mode.IsDir()) {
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

// writeNewTree fills a folder that nobody uses yet.
func (o objects) writeNewTree(ctx context.Context, dir, source string, files snapshot) error {
	for _, e := range files {
		if e.Mode.IsDir() && e.Mode&0o700 != 0o700 { // One writer would close this folder while another still needs it.
			return o.write(ctx, dir, source, nil, files)
		}
	}
	names := sortedKeys(files)
	return inParallel(len(names), func(from, to int) error { return o.writeNames(ctx, dir, source, nil, files, names[from:to]) })
}

// stream asks git for the contents of all the names at once, so that it reads while the caller writes.
func (o objects) stream(ctx context.Context, names []string, files snapshot) (blobs blobReader, stop func() error, err error) {
	p, err := o.Start(ctx, "cat-file", "--batch", "--buffer")
	if err != nil {
		return blobReader{}, nil, err
	}
	var asking sync.WaitGroup
	asking.Go(func() {
		for _, name := range names {
			if e := files[name]; e.saved() {
				fmt.Fprintln(p.In, e.Blob)
			}
		}
		p.CloseInput()
	})
	return blobReader{p}, func() error {
		_, _ = io.Copy(io.Discard, p.Out) // Git reads on only while its output is taken.
		asking.Wait()
		return p.Wait()
	}, nil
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
func (w *writer) putFolder(name string, mode fs.FileMode) error {
	if err := w.openFolder(name); err != nil || w.modes[name] == mode {
		return err
	}
	w.modes[name] = mode
	return w.root.Chmod(name, mode|0o700)
}

func (w *writer) restoreFolderModes() (err error) {
	w.folders.close()
	for _, name := range slices.Backward(sortedKeys(w.modes)) {
		if mode := w.modes[name]; mode&0o700 != 0o700 {
			err = errors.Join(err, w.root.Chmod(name, mode))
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
	dir := path.Dir(name)
	if err := w.openFolder(dir); err != nil {
		return err
	}
	if w.fresh {
		return w.create(name, name, e)
	}
	draft := child(dir, temporaryName())
	err := w.create(draft, name, e)
	if err == nil && !replace {
		if _, missing := w.root.Lstat(name); missing == nil { // It was made meanwhile, or in another letter case.
			err = fs.ErrExist
		}
	}
	if err == nil {
		err = w.root.Rename(draft, name)
	}
	if err != nil {
		_ = w.root.Remove(draft)
	}
	return err
}

// create makes a new file called at, with the contents that e gives to name.
func (w *writer) create(at, name string, e entry) error {
	fill := func(content io.Reader, _ int64) error {
		if e.Mode != fs.ModeSymlink {
			return w.createFile(at, e, content)
		}
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return w.root.Symlink(string(target), at)
	}
	if e.saved() {
		return w.blobs.next(e.Blob, fill)
	}
	file, err := os.OpenInRoot(w.source, name)
	if err != nil {
		return err
	}
	defer file.Close()
	return fill(file, e.Size)
}

func (w *writer) createFile(name string, e entry, content io.Reader) error {
	folder, err := w.folders.enter(path.Dir(name))
	if err != nil {
		return err
	}
	file, err := openAt(folder, path.Base(name), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(file, content, w.buffer)
	err = errors.Join(err, unix.Fchmod(int(file), e.unixMode()), file.Close())
	// A new tree keeps the times, so that git and build tools know what is up to date. A file that
	// replaces another must look new to them.
	if err != nil || !w.fresh || e.ModTime == 0 {
		return err
	}
	at := unix.NsecToTimespec(e.ModTime)
	return unix.UtimesNanoAt(int(folder.Fd()), path.Base(name), []unix.Timespec{at, at}, unix.AT_SYMLINK_NOFOLLOW)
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
