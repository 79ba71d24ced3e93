package window

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/intercom/presence"
	"agent-intercom/internal/git"
)

// Worktree is a git worktree that belongs to one name.
type Worktree struct {
	Path, Branch string
}

// EnterWorktree moves the window into its name's worktree, which is made from HEAD unless it exists.
// That lies beside the checkout, where no search, build or `git clean` of the checkout meets it.
func (w *Window) EnterWorktree(ctx context.Context) (Worktree, error) {
	repository := git.User(w.Cwd)
	subfolder, err := repository.Run(ctx, "rev-parse", "--show-prefix")
	if err != nil {
		return Worktree{}, fmt.Errorf("--worktree needs a git repository: %w", err)
	}
	if _, err := repository.Run(ctx, "rev-parse", "--verify", "HEAD"); err != nil {
		return Worktree{}, errors.New("--worktree needs a commit to start from, and this repository has none")
	}
	existing, err := worktreePaths(ctx, repository)
	if err != nil {
		return Worktree{}, err
	}
	name := presence.FolderName(strings.ToLower(w.Name))
	tree := Worktree{Path: filepath.Join(existing[0]+".worktrees", name), Branch: "agent/" + name}
	if _, err := os.Stat(filepath.Join(tree.Path, ".git")); err != nil {
		if err := tree.add(ctx, repository, slices.Contains(existing, tree.Path)); err != nil {
			return Worktree{}, err
		}
	}
	w.Cwd = filepath.Join(tree.Path, subfolder)
	return tree, os.MkdirAll(w.Cwd, 0o777) // The subfolder may hold nothing that is committed.
}

// worktreePaths has the main checkout first.
func worktreePaths(ctx context.Context, repository git.Runner) (paths []string, err error) {
	err = repository.Each(ctx, '\n', func(line string) {
		if path, found := strings.CutPrefix(line, "worktree "); found {
			paths = append(paths, path)
		}
	}, "worktree", "list", "--porcelain")
	return paths, err
}

// add continues the branch if there is one. Git still lists a worktree whose folder was deleted by hand.
func (t Worktree) add(ctx context.Context, repository git.Runner, listed bool) error {
	if listed {
		if _, err := repository.Run(ctx, "worktree", "remove", t.Path); err != nil {
			return err
		}
	}
	args := []string{"worktree", "add", "--quiet", t.Path, t.Branch}
	if _, err := repository.Run(ctx, "rev-parse", "--verify", "refs/heads/"+t.Branch); err != nil {
		args = []string{"worktree", "add", "--quiet", "-b", t.Branch, t.Path}
	}
	_, err := repository.Run(ctx, args...)
	return err
}
