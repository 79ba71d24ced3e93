package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/git"
)

// applyReason is written to a branch's reflog, by which a later Apply knows that it may add to that branch.
const applyReason = "agent-intercom: apply"

// tipOf is "" if there is no such branch.
func (w *work) tipOf(ctx context.Context, branch string) string {
	tip, _ := w.Checkout.repository().git().Run(ctx, "rev-parse", "--verify", "--quiet", "refs/heads/"+branch)
	return tip
}

// deliveredTo is what a branch has of the task's work: nothing, if it has been deleted or reset since.
func (w *work) deliveredTo(ctx context.Context, branch, tip string) delivery {
	if d := w.delivered(branch); d.Tip != "" && tip != "" && w.Checkout.repository().isAncestor(ctx, d.Tip, tip) {
		return d
	}
	return delivery{Before: tip}
}

// checkBranch returns the tip of a branch that Apply may add to, or "" for one that it may create.
func (w *work) checkBranch(ctx context.Context, branch string) (tip string, err error) {
	if w.Checkout.GitDir == "" {
		return "", errors.New("the project has no git repository, so there can be no branch: apply the work to its folder instead")
	}
	r, ref := w.Checkout.repository(), "refs/heads/"+branch
	_, err = r.git().Run(ctx, "check-ref-format", ref)
	if err != nil || branch == "HEAD" || branch == "@" || strings.HasPrefix(branch, "-") || strings.HasPrefix(branch, "refs/") {
		return "", fmt.Errorf("%.100q cannot name a branch: choose a name like fix/rounding", branch)
	}
	if r.checkedOut(ctx)[ref] != "" || w.checkoutHead(ctx) == symbolic+ref {
		return "", fmt.Errorf("the branch %s is checked out, and moving it would change that checkout: choose a new name, or apply without a branch", quote(branch))
	}
	tips := w.Checkout.tips(ctx)
	for _, other := range sortedKeys(tips) {
		if strings.HasPrefix(other, ref+"/") || strings.HasPrefix(ref, other+"/") {
			return "", fmt.Errorf("git cannot have a branch %s beside the branch %s: choose another name", quote(branch), quote(strings.TrimPrefix(other, "refs/heads/")))
		}
	}
	tip = tips[ref]
	if tip != "" && !slices.Contains(r.reflog(ctx, ref), applyReason) {
		return "", fmt.Errorf("the branch %s exists, and no earlier apply made it: choose a new name", quote(branch))
	}
	return tip, nil
}

func (w *work) applyToBranch(ctx context.Context, a *application, scratch string) error {
	tip, err := w.checkBranch(ctx, a.Branch)
	if err != nil {
		return err
	}
	given := w.deliveredTo(ctx, a.Branch, tip)
	changes, leftOut, err := w.committable(ctx, w.pending(given), scratch)
	if err != nil {
		return err
	}
	b, err := w.newCommitter(ctx, scratch, cmp.Or(tip, w.Copy.Base))
	if err != nil {
		return err
	}
	replayed, err := b.commitAll(ctx, given, changes, a.Message)
	if err != nil {
		return err
	}
	if len(b.conflicts) > 0 {
		return w.refuse(a.Branch, b.conflicts)
	}
	a.outcome = Outcome{Files: append([]string{}, displayAll(b.files)...), Merged: displayAll(b.merged), Branch: a.Branch, Commits: b.commits}
	if len(b.commits) == 0 {
		a.outcome = Outcome{Files: []string{}, Notes: []string{"There was nothing left to put on the branch."}}
	} else {
		if a.Verify != nil && b.tree != a.verified {
			result, err := w.presentBranch(ctx, scratch, b.git, &branchTip{branch: a.Branch, commit: b.tip, objects: b.objects})
			if err != nil {
				return err
			}
			if err := w.stage(ctx, a, b.tree, result); err != nil || a.staged != "" {
				return err
			}
		}
		if err := w.publish(context.WithoutCancel(ctx), b, a.Branch, tip); err != nil {
			return err
		}
	}
	if tip != "" || len(b.commits) > 0 {
		d := w.noteDelivery(a.Branch)
		d.Before, d.Tip, d.Replayed = given.Before, b.tip, replayed
	}
	a.outcome.note("These also hold your uncommitted edits, since the task built on them", b.withUncommitted)
	// Attributes that a worker wrote must not choose which of the user's filters run.
	newAttributes := slices.DeleteFunc(slices.Clone(b.files), func(name string) bool { return path.Base(name) != ".gitattributes" })
	a.outcome.note("Files were stored under the checkout's attributes, so run git add --renormalize on the branch if it needs the task's changes to these", newAttributes)
	a.outcome.note("Not committed, since they are ignored or secret", leftOut)
	return w.noteLeftBehind(ctx, &a.outcome)
}

// committable picks the changes that git add would take, and names the new files that it would not.
func (w *work) committable(ctx context.Context, all changeSet, scratch string) (changes changeSet, leftOut []string, err error) {
	// The task's own new ignore rules hide nothing from the evidence, but they hold for a commit.
	rules := newIgnoreRules(w.store, filepath.Join(scratch, "new-rules"), w.IgnoreCase)
	defer func() { err = errors.Join(err, rules.close()) }()
	for name, d := range w.inCopy {
		if path.Base(name) != ".gitignore" || !d.After.saved() {
			continue
		}
		if err := blobsToFiles(ctx, w.store.Runner, map[string]string{filepath.Join(rules.skeleton, name): d.After.Blob}); err != nil {
			return nil, nil, err
		}
	}
	tracked := pathSet{}
	if head := w.Tips["HEAD"]; head != "" && exists(rules.skeleton) {
		_ = git.Private(w.copyGitDir()).Each(ctx, 0, func(name string) { tracked[name] = true }, "ls-tree", "-r", "-z", "--name-only", head) // Without it, the rules alone decide.
	}
	changes = all.withoutIgnored()
	for _, name := range all.files() {
		d, shown := changes[name]
		isIgnored := !shown || w.Secret.covers(name)
		if !isIgnored && !d.Before.exists() && !tracked[name] {
			if isIgnored, err = rules.ignores(ctx, name, false); err != nil {
				return nil, nil, err
			}
		}
		if isIgnored {
			delete(changes, name)
			leftOut = append(leftOut, name)
			continue
		}
		for dir := range selfAndParents(path.Dir(name)) {
			if dir != "." && w.Copy.Repositories[dir] != "" {
				return nil, nil, fmt.Errorf("%s lies in the repository %s, which the project's branches do not hold: apply without a branch", quote(name), quote(dir))
			}
		}
	}
	return changes, leftOut, nil
}

// copyGitDir is where the copy's repository is at present.
func (w *work) copyGitDir() string {
	if parked := w.Tree.Root + parkedSuffix; w.Copy.Freed && exists(parked) {
		return parked
	}
	return w.Tree.GitDir
}

// publish moves the new objects into the user's repository, and then the branch from its old tip.
func (w *work) publish(ctx context.Context, b *committer, branch, old string) error {
	g := w.Checkout.repository().git()
	pack, err := b.git.Start(ctx, "pack-objects", "--quiet", "--revs", "--stdout")
	if err != nil {
		return err
	}
	fmt.Fprintln(pack.In, b.tip)
	// The commit to start from may have been amended since, and pruned. It then comes from the backup.
	for _, commit := range w.Checkout.tips(ctx) {
		fmt.Fprintln(pack.In, "^"+commit)
	}
	pack.CloseInput()
	unpack, err := g.Start(ctx, "unpack-objects", "-q")
	if err != nil {
		return errors.Join(err, pack.Wait())
	}
	_, _ = io.Copy(unpack.In, pack.Out) // Either git says why it stopped.
	if err := errors.Join(pack.Wait(), unpack.Wait()); err != nil {
		return err
	}
	// Git LFS keeps the contents of the worker's commits apart from git's objects.
	if err := copyTree(filepath.Join(w.copyGitDir(), "lfs/objects"), filepath.Join(w.Checkout.CommonDir, "lfs/objects"), copyFile); err != nil {
		return err
	}
	_, err = g.Run(ctx, "update-ref", "--create-reflog", "-m", applyReason, "refs/heads/"+branch, b.tip, old)
	return err
}

// presentBranch describes the checkout as it would be on a branch: its ignored files, and the files of the commit.
func (w *work) presentBranch(ctx context.Context, scratch string, g git.Runner, at *branchTip) (*source, error) {
	from, err := w.presentCheckout(ctx, scratch)
	if err != nil {
		return nil, err
	}
	user := w.Checkout.git()
	if at.objects != "" {
		user = user.WithEnv("GIT_OBJECT_DIRECTORY=" + at.objects)
	}
	differing, err := differingFrom(ctx, user, at.commit)
	if err != nil {
		return nil, err
	}
	writes := snapshot{}
	for name, committed := range differing {
		if committed.mode == gitlinkMode || w.Secret.covers(name) || from.files[name].is(guarded) && committed.id == "" {
			continue
		}
		if writes[name], err = w.checkedOutForm(ctx, g, name, committed); err != nil {
			return nil, err
		}
		// Git knows two modes only, so a file keeps the permissions that it has on disk.
		if now, e := from.files[name], writes[name]; e.exists() && now.isFile() && gitModeOf(now) == gitModeOf(e) {
			e.Mode = now.Mode
			writes[name] = e
		}
	}
	from.overwrite(writes)
	from.at = at
	return from, nil
}

// checkedOutForm stores a committed file as git would write it to the checkout, through the user's filters.
func (w *work) checkedOutForm(ctx context.Context, g git.Runner, name string, committed treeEntry) (entry, error) {
	if committed.id == "" {
		return entry{}, nil
	}
	args := []string{"cat-file", "--filters", "--path=" + name, committed.id}
	if committed.mode == symlinkMode {
		args = []string{"cat-file", "blob", committed.id}
	}
	return w.storeOutput(ctx, g, committed.fileMode(), args...)
}

// storeOutput stores what a git command prints, as a file.
func (w *work) storeOutput(ctx context.Context, g git.Runner, mode os.FileMode, args ...string) (entry, error) {
	p, err := g.Start(ctx, args...)
	if err != nil {
		return entry{}, err
	}
	p.CloseInput()
	content, err := io.ReadAll(p.Out)
	if err := errors.Join(err, p.Wait()); err != nil {
		return entry{}, err
	}
	return w.store.put(content, mode)
}

// planBranchUndo takes back what Apply put on branches. One that has moved since, or is checked out, is a conflict.
func (w *work) planBranchUndo(ctx context.Context) *historyPlan {
	p := &historyPlan{repository: w.Checkout.repository(), refs: map[string]string{}, now: repositoryState{Refs: map[string]string{}}}
	for _, branch := range sortedKeys(w.Copy.Delivered) {
		if branch == "" {
			continue
		}
		ref, tip := "refs/heads/"+branch, w.tipOf(ctx, branch)
		switch d := w.deliveredTo(ctx, branch, tip); {
		case d.Tip == "" || d.Tip == d.Before:
		case tip != d.Tip || p.checkedOut(ctx)[ref] != "":
			p.conflicts = append(p.conflicts, ref)
		default:
			p.refs[ref], p.now.Refs[ref] = d.Before, tip
		}
	}
	return p
}
