package evidence

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/fspath"
)

// historyChanges is what a task did to one repository.
type historyChanges struct {
	Refs map[string]refDelta
	// HeadCommit is what HEAD led to before the task changed that, and after.
	HeadCommit refDelta
	// StashBefore is the stash before the task first changed it.
	StashBefore, Dropped, Pushed []stashEntry
	// Index holds each change of what is staged, oldest first.
	Index []delta
	// Files are those that git has no command to bring back: the state of a merge, reflogs, and whatever was deleted.
	Files changeSet
	// LostObjects are the object files that have gone from the repository since the task began.
	LostObjects []string
	// Head is the value of HEAD when the task last had the repository.
	Head string
}

// refDelta is the change of a ref. An empty value stands for a ref that does not exist.
type refDelta struct{ Before, After string }

func newHistoryChanges() historyChanges {
	return historyChanges{Refs: map[string]refDelta{}, Files: changeSet{}}
}

func (c historyChanges) empty() bool {
	return len(c.Refs)+len(c.Dropped)+len(c.Pushed)+len(c.Index)+len(c.Files) == 0
}

// moveRef adds a change. If others have moved the ref since the task's last change, undo may take
// back only what came after theirs, unless the task had made a commit unreachable.
func (c *historyChanges) moveRef(ctx context.Context, r *repository, name, from, to string) {
	d, known := c.Refs[name]
	if !known || d.After != from && from != "" && (name == "HEAD" || d.Before == "" || r.isAncestor(ctx, d.Before, from)) {
		d.Before = from
	}
	d.After = to
	if d.Before == d.After {
		delete(c.Refs, name)
	} else {
		c.Refs[name] = d
	}
}

func (c *historyChanges) changeStash(before, dropped, pushed []stashEntry) {
	if len(c.Dropped)+len(c.Pushed) == 0 {
		c.StashBefore = before
	}
	// An entry that the task has both pushed and dropped is in neither list.
	allDropped := slices.Concat(without(c.Dropped, pushed), without(dropped, c.Pushed))
	allPushed := slices.Concat(without(c.Pushed, dropped), without(pushed, c.Dropped))
	c.Dropped, c.Pushed = allDropped, allPushed
}

func without[T comparable](items, unwanted []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return slices.Contains(unwanted, item) })
}

// recordHistory reads every repository of the project, and notes what the task did to each.
func (w *work) recordHistory(ctx context.Context, by Author) error {
	if w.isolated() || w.Reading {
		return nil
	}
	for _, r := range w.repositories {
		if err := w.recordRepository(ctx, r, by); err != nil {
			return err
		}
	}
	// A record of the first version knew of no repository, so none of them is new to it.
	return w.findRepositories(ctx, by.inTask() && w.Version > 0)
}

// findRepositories starts to watch those repositories of the tree that are not watched yet.
func (w *work) findRepositories(ctx context.Context, created bool) error {
	found := map[string]string{} // the git directory for each common one
	for root, files := range map[string]snapshot{w.Tree.Root: w.last, w.Tree.CommonDir: w.Shared} {
		for name, e := range files {
			if !e.is(gitDirectory) || files[child(name, "commondir")].exists() {
				continue
			}
			if dir := filepath.Join(root, name); root == w.Tree.Root || fspath.Within(dir, w.Tree.GitDir) {
				found[dir] = dir
			}
		}
	}
	if w.Tree.GitDir != "" {
		found[w.Tree.CommonDir] = w.Tree.GitDir
	}
	for commonDir, gitDir := range found {
		if w.repositories[commonDir] != nil {
			continue
		}
		r, err := openRepository(ctx, w.store, gitDir, commonDir)
		if err != nil {
			return err
		}
		r.Created = created && !w.tooLate(gitDir)
		w.repositories[commonDir], w.dirty = r, true
	}
	return nil
}

func (w *work) recordRepository(ctx context.Context, r *repository, by Author) error {
	ours := by.inTask() && !r.Created && len(r.State.Refs) > 0
	now, err := r.read(ctx, w.store)
	w.dirty = w.dirty || err != nil || r.Damage != "" || !now.sameFiles(r.State)
	if damage, unreadable := errors.AsType[*damageError](err); unreadable {
		switch {
		case ours:
			r.Damage, r.Remains = damage.reason, repositoryState{Files: now.Files, Refs: damage.refs, Stash: damage.stash}
		case r.Damage != "":
		case r.Created && !exists(r.CommonDir):
			delete(w.repositories, r.CommonDir)
		default:
			r.State = now
		}
		return nil
	} else if err != nil {
		return err
	}
	if r.Damage != "" && !ours {
		r.countLostRefs()
	}
	if ours {
		if err := w.attributeHistory(ctx, r, now); err != nil {
			return err
		}
	}
	if r.Created && !by.inTask() && !maps.Equal(now.Refs, r.State.Refs) {
		r.Created = false // Someone else has work in it now.
	}
	r.Changes.LostObjects = append(r.Changes.LostObjects, r.State.objectFiles.without(now.objectFiles)...)
	r.State, r.Damage, r.Remains = now, "", repositoryState{}
	return nil
}

// countLostRefs adds to the task's changes the refs that did not come through its damage as they were.
func (r *repository) countLostRefs() {
	for name, value := range r.State.Refs {
		left := r.Remains.Refs[name]
		if _, changed := r.Changes.Refs[name]; !changed && left != value && name != "HEAD" && !isRemote(name) {
			r.Changes.Refs[name] = refDelta{Before: value, After: left}
		}
	}
	r.Changes.changeStash(r.State.Stash, without(r.State.Stash, r.Remains.Stash), nil)
	r.Changes.Head = ""
}

func isRemote(ref string) bool {
	return strings.HasPrefix(ref, "refs/remotes/") || strings.HasPrefix(ref, "refs/prefetch/")
}

// attributeHistory notes the differences from the last state, apart from those that others have made meanwhile.
func (w *work) attributeHistory(ctx context.Context, r *repository, now repositoryState) error {
	was, c := r.State, &r.Changes
	c.Head = now.Refs["HEAD"]
	if maps.Equal(was.Files, now.Files) {
		return nil
	}
	othersBranches := r.checkedOut(ctx)
	maps.DeleteFunc(othersBranches, func(ref, tree string) bool {
		return symbolic+ref == now.Refs["HEAD"] || w.madeWorktree(tree)
	})
	othersCommitted := false
	for _, name := range unionOfKeys(was.Refs, now.Refs) {
		from, to := was.Refs[name], now.Refs[name]
		switch {
		case from == to:
		case to != "" && isRemote(name):
		case to != "" && othersBranches[name] != "" && (from == "" || lastCommitSeenIn(othersBranches[name]) != from):
		case name == "HEAD" && w.tooLate(filepath.Join(r.GitDir, name)):
			c.Head = from
		case to != "" && (w.tooLate(filepath.Join(r.CommonDir, name)) || w.movedByOthers(ctx, r, name, from, to)):
			othersCommitted = othersCommitted || symbolic+name == now.Refs["HEAD"]
		default:
			c.moveRef(ctx, r, name, from, to)
		}
	}
	if from, to := was.headCommit(), now.headCommit(); from != to {
		c.HeadCommit = refDelta{Before: cmp.Or(c.HeadCommit.Before, from), After: to}
	}
	pushed := slices.DeleteFunc(without(now.Stash, was.Stash), func(e stashEntry) bool {
		return othersBranches[e.branch()] != "" || w.tooLate(filepath.Join(r.CommonDir, stashRef))
	})
	c.changeStash(was.Stash, without(was.Stash, now.Stash), pushed)
	w.attributeGitFiles(r, now.Files)
	if othersCommitted || w.tooLate(filepath.Join(r.GitDir, "index")) {
		return nil
	}
	return w.attributeIndex(ctx, r, delta{Before: was.Files[r.own("index")], After: now.Files[r.own("index")]})
}

// branch is the one on which the entry was made, as its message says.
func (e stashEntry) branch() string {
	where, _, _ := strings.Cut(e.Message, ":")
	return "refs/heads/" + where[strings.LastIndexByte(where, ' ')+1:]
}

// movedByOthers reports whether a branch has only gained commits, and one of them is known to be
// someone else's: an apply made it, or it holds a session's files and none of the task's.
func (w *work) movedByOthers(ctx context.Context, r *repository, ref, from, to string) bool {
	if !strings.HasPrefix(ref, "refs/heads/") {
		return false
	}
	reasons := r.reflog(ctx, ref)
	if len(reasons) > 0 && reasons[0] == applyReason {
		return from == "" || r.isAncestor(ctx, from, to)
	}
	if from == "" || r.GitDir != w.Tree.GitDir || !r.isAncestor(ctx, from, to) {
		return false
	}
	commits, _ := r.git().Run(ctx, "rev-list", "--max-count=200", from+".."+to) // Without them, the move is the task's.
	return slices.ContainsFunc(strings.Fields(commits), func(commit string) bool { return w.isSessionsCommit(ctx, commit) })
}

// reflog gives the reasons for which a ref has moved, the latest first.
func (r *repository) reflog(ctx context.Context, ref string) []string {
	out, err := r.git().Run(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%gs", ref, "--")
	if err != nil || out == "" {
		return nil
	}
	return strings.Split(out, "\n")
}

// attributeGitFiles notes the changes to those files of a git directory that undo restores as files.
func (w *work) attributeGitFiles(r *repository, now snapshot) {
	was := r.State.Files
	for _, name := range unionOfKeys(was, now) {
		from, to := was[name], now[name]
		if from.same(to) || w.tooLate(filepath.Join(r.CommonDir, name)) {
			continue
		}
		worktree, local := ".", name
		if parts := strings.SplitN(name, "/", 3); len(parts) > 1 && parts[0] == "worktrees" {
			worktree = parts[0] + "/" + parts[1]
			local = strings.TrimPrefix(strings.TrimPrefix(name, worktree), "/")
		}
		isOwn := filepath.Join(r.CommonDir, worktree) == r.GitDir
		var counts bool
		switch top, _, _ := strings.Cut(local, "/"); {
		case worktree != "." && !isOwn:
			counts = !now[worktree].exists() || !was[worktree].exists() && w.madeWorktree(r.folderOfWorktree(worktree))
		case path.Ext(name) == ".lock":
			counts = isOwn && !from.exists()
		case isOperationState(local) || local == "info/sparse-checkout" || local == "shallow":
			counts = isOwn
		case top == "logs":
			counts = from.isFile() && local != "logs/"+stashRef && !startsWith(filepath.Join(r.CommonDir, name), from)
		case top == "refs", top == "reftable", top == "packed-refs", top == "HEAD", top == "index", top == "worktrees", top == "gc.pid":
		default:
			counts = !to.exists()
		}
		if counts {
			r.Changes.Files.extend(name, from, to)
		}
	}
}
