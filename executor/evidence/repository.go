package evidence

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/git"
)

const (
	stashRef = "refs/stash"
	// symbolic starts the value of a ref that names another ref.
	symbolic = "ref: "
)

// repository is one git repository of the project: its own, a submodule's, or a nested one.
type repository struct {
	GitDir, CommonDir string
	// State is the latest in which the repository could be read.
	State repositoryState
	// Changes are the task's, up to State.
	Changes historyChanges
	// Created means that the task made the repository.
	Created bool
	// Damage says why the repository has not been readable since the task had it, if that is so.
	Damage string
	// Remains is what the task left of a damaged State: its files, and those refs that still lead to their history.
	Remains repositoryState

	// cached means that State is an earlier task's, so an object that has gone or changed since is no damage.
	cached bool
}

// repositoryState is all that is needed to bring a repository back.
type repositoryState struct {
	// Files are those below CommonDir, apart from objectFiles.
	Files snapshot
	// objectFiles can be many, so they are stored apart, row by row.
	objectFiles objectList
	// Refs maps each ref but the stash, and HEAD, to its value. It is empty if git could not read them.
	Refs map[string]string
	// Stash is oldest first.
	Stash []stashEntry
}

type stashEntry struct{ Hash, Message string }

func (s repositoryState) sameFiles(other repositoryState) bool {
	return maps.Equal(s.Files, other.Files) && maps.EqualFunc(s.objectFiles, other.objectFiles, maps.Equal)
}

// headCommit is "" on a branch that has no commit yet.
func (s repositoryState) headCommit() string {
	if branch, ok := strings.CutPrefix(s.Refs["HEAD"], symbolic); ok {
		return s.Refs[branch]
	}
	return s.Refs["HEAD"]
}

// git runs no hook, and needs no working tree.
func (r *repository) git() git.Runner {
	return git.User("/").With("--git-dir="+r.GitDir, "--work-tree="+r.GitDir, "-c", "core.hooksPath="+os.DevNull, "-c", "gc.auto=0")
}

// own gives the name in State.Files of a file that each worktree has for itself.
func (r *repository) own(base string) string {
	dir, _ := below(r.CommonDir, r.GitDir)
	return child(dir, base)
}

// classifyHistory is classify for the files of repositoryState.
func classifyHistory(name string, e *entry) zone {
	dir, base := path.Dir(name), path.Base(name)
	inGitDir := dir == "." || path.Dir(dir) == "worktrees"
	switch {
	case inGitDir && (base == "modules" || base == "lfs" || base == "annex"),
		dir == "objects" && base != "info" && base != "pack",
		dir == "objects/pack",
		dir == "objects/info" && base != "alternates":
		e.Flags = 0
		return skipZone
	}
	return historyZone
}

// isOperationState is true of the files in which git notes a merge, a rebase or the like that is in progress.
func isOperationState(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	switch top {
	case "rebase-merge", "rebase-apply", "sequencer", "AUTO_MERGE", "SQUASH_MSG", "ORIG_HEAD", "REBASE_HEAD", "REVERT_HEAD", "CHERRY_PICK_HEAD":
		return true
	}
	return strings.HasPrefix(top, "MERGE_") || strings.HasPrefix(top, "BISECT_")
}

// scanFiles takes a snapshot of the git directory, as a revision of State.Files.
func (r *repository) scanFiles(ctx context.Context, store objects) (revision, error) {
	s := scanner{root: r.CommonDir, store: store, base: r.State.Files}
	return s.scan(ctx, historyZone)
}

// damageError means that git cannot read a repository.
type damageError struct {
	reason string
	// refs and stash are what is still whole, where the damage is to the index or to single refs.
	refs  map[string]string
	stash []stashEntry
	// corrupt are the new object files that git could not read.
	corrupt []string
}

func (e *damageError) Error() string { return e.reason }

// damaged turns the failures that are a repository's own fault into a [*damageError].
func damaged(err error) error {
	if errors.Is(err, os.ErrPermission) {
		return &damageError{reason: err.Error()}
	}
	if failure, ok := errors.AsType[*git.Error](err); ok {
		return &damageError{reason: excerpt.Line(failure.Stderr, 200)}
	}
	return err
}

// read finds the repository's present state, and saves what is new in it. With a [*damageError]
// the state holds the files and objects only.
func (r *repository) read(ctx context.Context, store objects) (repositoryState, error) {
	var now repositoryState
	files, err := r.scanFiles(ctx, store)
	if err != nil {
		return now, damaged(err)
	}
	changed := files.changed()
	now.Files = files.result()
	var loss objectLoss
	now.objectFiles, loss, err = store.backupOf(r.CommonDir).update(ctx, store, r.CommonDir, r.State.objectFiles)
	if err != nil {
		return now, damaged(err)
	}
	if r.cached {
		loss = objectLoss{}
	} else if corrupt := r.corruptObjects(now.objectFiles); len(corrupt) > 0 {
		return now, &damageError{reason: slices.Min(corrupt) + " is corrupt", corrupt: corrupt}
	}
	switch {
	case !now.Files[r.own("HEAD")].exists():
		return now, &damageError{reason: "its git directory is gone, or has no HEAD"}
	case loss.altered != "":
		return now, &damageError{reason: "the contents of " + loss.altered + " have changed"}
	case len(changed) == 0 && !loss.missing && len(r.State.Refs) > 0:
		now.Refs, now.Stash = r.State.Refs, r.State.Stash
		return now, nil
	}
	refs, stash, err := r.readRefs(ctx)
	if err == nil && loss.missing {
		_, err = r.git().Run(ctx, "rev-list", "--quiet", "--objects", "--all", "--indexed-objects", "--missing=allow-promisor")
	}
	if err != nil {
		return now, damaged(err)
	}
	if len(r.State.Refs) > 0 {
		err = damaged(r.checkChangedFiles(ctx, now.Files, changed, refs))
	}
	if damage, found := errors.AsType[*damageError](err); found {
		damage.refs, damage.stash = refs, stash
	}
	if err != nil {
		return now, err
	}
	now.Refs, now.Stash = refs, stash
	return now, nil
}

// checkChangedFiles finds damage that listing the refs passes over.
func (r *repository) checkChangedFiles(ctx context.Context, files snapshot, changed []string, refs map[string]string) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	for _, name := range changed {
		switch {
		case !files[name].isFile():
		case name == r.own("index"):
			if _, err := r.git().Run(ctx, "ls-files", "--unmerged"); err != nil {
				return err
			}
		case strings.HasPrefix(name, "refs/") && refs[name] == "" && path.Ext(name) != ".lock" && path.Base(name) != "HEAD":
			_, err := r.git().Run(ctx, "rev-parse", "--verify", "--quiet", name)
			if err != nil && exists(filepath.Join(r.CommonDir, name)) {
				return &damageError{reason: "the ref " + quote(name) + " is broken"}
			}
		}
	}
	return nil
}

func (r *repository) readRefs(ctx context.Context) (refs map[string]string, stash []stashEntry, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	g, refs := r.git(), map[string]string{}
	err = g.Each(ctx, '\n', func(line string) {
		name, value, _ := strings.Cut(line, " ")
		refs[name] = value
	}, "for-each-ref", "--format=%(refname) %(if)%(symref)%(then)"+symbolic+"%(symref)%(else)%(objectname)%(end)")
	if err != nil {
		return nil, nil, err
	}
	if refs["HEAD"], err = readHead(ctx, g); err != nil || refs[stashRef] == "" {
		return refs, nil, err
	}
	delete(refs, stashRef)
	err = g.Each(ctx, '\n', func(line string) {
		hash, message, _ := strings.Cut(line, " ")
		stash = append(stash, stashEntry{hash, message})
	}, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", stashRef, "--")
	slices.Reverse(stash)
	return refs, stash, err
}

// readHead gives the value of HEAD: a symbolic one on a branch, and else a commit.
func readHead(ctx context.Context, g git.Runner) (string, error) {
	if branch, err := g.Run(ctx, "symbolic-ref", "--quiet", "HEAD"); err == nil {
		return symbolic + branch, nil
	}
	return g.Run(ctx, "rev-parse", "--verify", "HEAD^{commit}")
}

// branchOf is the short name of the branch in a value of HEAD, or "" if that is detached.
func branchOf(head string) string {
	if branch, ok := strings.CutPrefix(head, symbolic); ok {
		return strings.TrimPrefix(branch, "refs/heads/")
	}
	return ""
}

// checkedOut maps each branch that is checked out to its worktree.
func (r *repository) checkedOut(ctx context.Context) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	places := map[string]string{}
	_ = r.git().Each(ctx, '\n', func(line string) { // A failure shows when the refs are read or written.
		if ref, tree, _ := strings.Cut(line, " "); tree != "" {
			places[ref] = tree
		}
	}, "for-each-ref", "--format=%(refname) %(worktreepath)", "refs/heads")
	return places
}

func (r *repository) isAncestor(ctx context.Context, older, newer string) bool {
	_, err := r.git().Run(ctx, "merge-base", "--is-ancestor", older, newer)
	return err == nil
}

func (o objects) historyCacheFile(commonDir string) string {
	return filepath.Join(o.dir, "cache-"+shortHash(commonDir))
}

// openRepository reads a repository that a task has not seen yet. The state in which an earlier
// task found it spares most of the work.
func openRepository(ctx context.Context, store objects, gitDir, commonDir string) (*repository, error) {
	r := &repository{GitDir: gitDir, CommonDir: commonDir, Changes: newHistoryChanges()}
	cacheFile := store.historyCacheFile(commonDir)
	cached := loadHistoryCache(cacheFile)
	r.State, r.cached = cached, true
	now, err := r.read(ctx, store)
	r.State, r.cached = now, false
	if _, unreadable := errors.AsType[*damageError](err); unreadable {
		return r, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the repository %s: %w", gitDir, err)
	}
	if now.sameFiles(cached) {
		return r, nil
	}
	return r, saveHistoryCache(cacheFile, now)
}
