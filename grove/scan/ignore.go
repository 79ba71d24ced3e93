package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/git"
)

// ignoreSet holds the ignored paths below some folder, relative to the root; folders end with a slash.
// It is nil until the walk meets ignore rules.
type ignoreSet map[string]bool

// ignorer asks git what is ignored. Git works in an empty git directory of ours, so it never sees the
// configuration or the hooks of the repository that it is asked about.
type ignorer struct {
	root, tempDir string
	skipped       []string // the names of folders that the walk never enters, so git need not either
	gitDir        string   // made on first use
}

func (g *ignorer) close() {
	if g.gitDir != "" {
		_ = os.RemoveAll(g.gitDir)
	}
}

// enter returns the ignored paths that apply in dir. Git runs once for each repository, and once for each
// outermost .gitignore that is in none.
func (g *ignorer) enter(ctx context.Context, dir folder, entries []fs.DirEntry) (ignoreSet, error) {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
	}
	isRepository := has(".git")
	if dir.path == "" && !isRepository {
		if top := enclosingRepository(g.root); top != "" {
			// A root that its repository ignores was still asked for by name: its own rules alone apply.
			if ignored, err := g.list(ctx, top, ""); err == nil && !ignored["./"] {
				return ignored, nil
			}
		}
	}
	if isRepository || dir.ignored == nil && has(".gitignore") {
		return g.list(ctx, filepath.Join(g.root, dir.path), dir.path)
	}
	return dir.ignored, nil
}

func enclosingRepository(dir string) string {
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}

// list returns what is ignored below dir, which lies in the work tree top.
func (g *ignorer) list(ctx context.Context, top, dir string) (ignoreSet, error) {
	if err := g.prepare(); err != nil {
		return nil, fmt.Errorf("preparing to read ignore rules: %w", err)
	}
	args := []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"}
	for _, name := range g.skipped {
		args = append(args, "--exclude="+name+"/")
	}
	theirs, common := gitDirs(top)
	if exclude := filepath.Join(common, "info", "exclude"); isRegular(exclude) {
		args = append(args, "--exclude-from="+exclude)
	}
	runner := git.User(filepath.Join(g.root, dir)).With("--git-dir", g.gitDir, "--work-tree", top)
	// The index matters because a tracked file is never ignored. Some kinds (split, SHA-256) cannot be read
	// without their repository's configuration; the rules alone then decide.
	var out string
	err := fs.ErrNotExist
	if index := filepath.Join(theirs, "index"); isRegular(index) {
		out, err = runner.WithEnv("GIT_INDEX_FILE="+index).Run(ctx, args...)
	}
	if err != nil {
		out, err = runner.Run(ctx, args...)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("the ignore rules of %s need git: %w", top, err))
	}
	ignored := ignoreSet{}
	for name := range strings.SplitSeq(out, "\x00") {
		ignored[dir+name] = true
	}
	return ignored, nil
}

func (g *ignorer) prepare() (err error) {
	if g.gitDir != "" {
		return nil
	}
	temp, err := filepath.Abs(cmp.Or(g.tempDir, os.TempDir()))
	if err != nil {
		return err
	}
	if g.gitDir, err = os.MkdirTemp(temp, "grove-git-"); err != nil {
		return err
	}
	return errors.Join(
		os.Mkdir(filepath.Join(g.gitDir, "objects"), 0o700),
		os.Mkdir(filepath.Join(g.gitDir, "refs"), 0o700),
		os.WriteFile(filepath.Join(g.gitDir, "HEAD"), []byte("ref: refs/heads/main\n"), 0o600),
	)
}

// gitDirs returns the git directory of the work tree top, and the one that all work trees of its repository share.
func gitDirs(top string) (own, common string) {
	own = follow(filepath.Join(top, ".git"), "gitdir: ", filepath.Join(top, ".git"))
	return own, follow(filepath.Join(own, "commondir"), "", own)
}

// MainWorkTree returns the main work tree of the repository if top is a linked work tree, and otherwise "".
func MainWorkTree(top string) string {
	own, common := gitDirs(top)
	if own == common || filepath.Base(common) != ".git" {
		return ""
	}
	return filepath.Dir(common)
}

// follow reads one of the files by which a linked work tree or a submodule points at its git directory.
func follow(pointer, prefix, otherwise string) string {
	if !isRegular(pointer) {
		return otherwise
	}
	text, err := os.ReadFile(pointer)
	if err != nil {
		return otherwise
	}
	target := strings.TrimPrefix(strings.TrimSpace(string(text)), prefix)
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(pointer), target)
}

func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}
