package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// isolate moves the task to a new folder that holds the first snapshot, less its secrets.
func (w *work) isolate(ctx context.Context, dir string, config settings) (err error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, removeTree(dir))
		}
	}()
	copied, err := w.copyPackages(dir)
	if err != nil {
		return err
	}
	maps.DeleteFunc(w.last, func(name string, e entry) bool {
		return e.is(ignored|gitData) || copied.covers(name) || w.Secret.covers(name) || !e.restorable() && e.Size <= maxSavedSize
	})
	if err := w.store.write(ctx, dir, w.Checkout.Root, nil, w.last); err != nil {
		return err
	}
	w.Tree = Project{Root: dir}
	if w.Checkout.GitDir != "" {
		w.Tree.GitDir, w.Tree.CommonDir = filepath.Join(dir, ".git"), filepath.Join(dir, ".git")
		if err := w.Checkout.borrow(ctx, w.Tree.GitDir, config); err != nil {
			return err
		}
		w.last[".git"] = entry{Flags: present} // so that the scan reads its index
	}
	s := w.scanner()
	s.justWritten = true
	now, staged, err := s.tree(ctx)
	w.last, w.Staged = now.settle(), staged
	return err
}

// copyPackages copies the ignored node_modules, without which no test runs. A link to the user's would not do:
// the links of a workspace in it would lead verify back to the user's sources.
func (w *work) copyPackages(dir string) (pathSet, error) {
	copied := pathSet{}
	for name, e := range w.last {
		if e.is(ignored) && e.Mode.IsDir() && path.Base(name) == "node_modules" && !w.Secret.covers(name) {
			if err := os.CopyFS(filepath.Join(dir, name), os.DirFS(filepath.Join(w.Checkout.Root, name))); err != nil {
				return nil, fmt.Errorf("copying %s: %w", quote(name), err)
			}
			copied[name] = true
		}
	}
	return copied, nil
}

// borrow creates a repository with the project's branches, HEAD and index. It reads the project's
// objects in place, and has none of its hooks, filters or remotes.
func (p Project) borrow(ctx context.Context, gitDir string, config settings) error {
	if err := os.MkdirAll(filepath.Join(gitDir, "info"), 0o700); err != nil {
		return err
	}
	g := privateGit(gitDir)
	format := cmp.Or(config.values["extensions.objectformat"], "sha1")
	if _, err := g.run(ctx, "init", "--quiet", "--template=", "--object-format="+format); err != nil {
		return err
	}
	config.values["core.bare"] = "false"
	for _, key := range []string{"core.bare", "user.name", "user.email", "core.autocrlf", "core.eol", "core.filemode", "core.symlinks"} {
		if value, set := config.values[key]; set {
			if _, err := g.run(ctx, "config", "--", key, value); err != nil {
				return err
			}
		}
	}
	refs, err := p.git().run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes")
	if err != nil {
		return err
	}
	head := p.tips(ctx)["HEAD"]
	if branch, err := p.git().run(ctx, "symbolic-ref", "--quiet", "HEAD"); err == nil {
		head = "ref: " + branch
	}
	for name, text := range map[string]string{"HEAD": head, "packed-refs": refs, "objects/info/alternates": filepath.Join(p.CommonDir, "objects")} {
		if text != "" {
			err = errors.Join(err, os.WriteFile(filepath.Join(gitDir, name), []byte(text+"\n"), 0o600))
		}
	}
	for _, index := range glob(p.GitDir, "*index*") { // with the shared part of a split index
		if !strings.HasSuffix(index, ".lock") {
			err = errors.Join(err, copyIfPresent(p.GitDir, gitDir, filepath.Base(index)))
		}
	}
	return errors.Join(err, copyIfPresent(p.CommonDir, gitDir, "shallow"), copyIfPresent(p.CommonDir, gitDir, "info/exclude"))
}

// copyIfPresent keeps the file's time, by which git judges what an index can vouch for.
func copyIfPresent(fromDir, toDir, name string) error {
	from, to := filepath.Join(fromDir, name), filepath.Join(toDir, name)
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil
	} else if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	return errors.Join(err, os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

func (w *work) worktreeIsGone() bool {
	return w.isolated() && !exists(w.Tree.Root)
}

// removeWorktree ends the task first, lest half a worktree pass for one with deletions to apply.
func (w *work) removeWorktree() error {
	w.Undone = true
	if err := w.save(); err != nil {
		return err
	}
	return removeTree(w.Tree.Root)
}
