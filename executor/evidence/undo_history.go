package evidence

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

const undoReason = "agent-intercom: undo"

// historyPlan is how undo will restore one repository.
type historyPlan struct {
	*repository
	// rebuild means that the git directory is first brought back to its last readable state.
	rebuild bool
	now     repositoryState
	// corrupt are new object files that must go.
	corrupt []string
	// refs get these values. An empty one deletes the ref.
	refs map[string]string
	// builtUpon are refs that stay, since others have added to them and nothing has been lost there.
	builtUpon []string
	conflicts []string
}

// planHistory checks the task's changes to a repository against its present state.
func (w *work) planHistory(ctx context.Context, r *repository) (*historyPlan, error) {
	p := &historyPlan{repository: r, refs: map[string]string{}}
	if r.Damage != "" {
		reopen(r.CommonDir)
		reopenTree(r.CommonDir, ".")
	}
	now, err := r.read(ctx, w.store)
	damage, unreadable := errors.AsType[*damageError](err)
	if unreadable {
		p.corrupt = damage.corrupt
	}
	switch {
	case err != nil && !unreadable:
		return nil, err
	case r.Created || unreadable && r.Damage == "" && r.Changes.empty():
		p.now = now
		return p, nil
	case unreadable && r.Damage == "":
		return nil, fmt.Errorf("nothing was changed, since the repository %s has been damaged after the task: %w", r.GitDir, damage)
	case unreadable && !p.hasNewRefs(now.Files):
		p.rebuild, p.now = true, r.State
	case unreadable: // Others have gone on working there, so only the objects are brought back.
		if now.Refs, now.Stash, err = r.readRefs(ctx); err != nil {
			now, p.rebuild = r.State, true
		}
		p.now = now
	default:
		p.now = now
	}
	if r.Damage != "" && !p.rebuild {
		r.countLostRefs()
	}
	head := p.now.Refs["HEAD"]
	if left := r.Changes.Head; left != "" && !w.Undoing && branchOf(left) != branchOf(head) {
		return nil, &BranchChangedError{Was: branchOf(left), Now: branchOf(head)}
	}
	p.planRefs(ctx, w)
	return p, nil
}

// hasNewRefs reports whether anyone has moved a ref since the task damaged the repository.
func (r *repository) hasNewRefs(now snapshot) bool {
	for name, e := range now {
		if strings.HasPrefix(name, "refs/") && e.isFile() && !e.same(r.Remains.Files[name]) && !e.same(r.State.Files[name]) {
			return true
		}
	}
	return false
}

func (p *historyPlan) planRefs(ctx context.Context, w *work) {
	if len(p.Changes.Refs) == 0 {
		return
	}
	checkedOut := p.checkedOut(ctx)
	// Before a rebuild, this can differ from HEAD in p.now. Without it, git has listed no worktree either.
	head, _ := readHead(ctx, p.git())
	for _, name := range sortedKeys(p.Changes.Refs) {
		d, now := p.Changes.Refs[name], p.now.Refs[name]
		tree := checkedOut[name]
		inUse := tree != "" && symbolic+name != head && !w.madeWorktree(tree)
		if inUse && d.Before != "" && lastCommitSeenIn(tree) == d.Before {
			inUse = false // That worktree's files still belong to the old commit.
		}
		switch {
		case now == d.Before:
		case now == "" || now == d.After && !inUse:
			p.refs[name] = d.Before
		case name != "HEAD" && (d.Before == "" || isRemote(name) || p.isAncestor(ctx, d.Before, now)):
			p.builtUpon = append(p.builtUpon, name)
		default:
			p.conflicts = append(p.conflicts, name)
		}
	}
}

// restoreHistory carries out a plan. Each step can be repeated, should a kill interrupt it.
func (w *work) restoreHistory(ctx context.Context, p *historyPlan, kept *keeper, outcome *Outcome) error {
	if p.Created {
		return p.removeCreated(kept, outcome)
	}
	if p.Changes.empty() && p.Damage == "" {
		return nil
	}
	if p.rebuild {
		if err := w.restoreGitFiles(ctx, p, kept, nil); err != nil {
			return err
		}
		outcome.Notes = append(outcome.Notes, "The repository "+quote(p.GitDir)+" was restored.")
	}
	backup := w.store.backupOf(p.CommonDir)
	if p.Damage != "" {
		if err := errors.Join(p.removeCorrupt(backup, kept), removeDerivedFiles(p.CommonDir)); err != nil {
			return err
		}
	}
	if err := backup.restore(p.CommonDir, p.neededObjects()); err != nil {
		return err
	}
	if err := kept.noteRefs(p); err != nil {
		return err
	}
	// A stale lock must go before any ref can change, and a ref before a folder can take its name.
	steps := []func() error{
		func() error { return w.restoreGitFiles(ctx, p, kept, func(name string) bool { return !isLog(name) }) },
		func() error { return p.updateRefs(ctx, func(value string) bool { return value == "" }) },
		func() error { return w.restoreGitFiles(ctx, p, kept, p.isWantedLog) },
		func() error { return p.updateRefs(ctx, func(value string) bool { return value != "" }) },
		func() error { return p.restoreStash(ctx) },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	outcome.Refs = append(outcome.Refs, displayAll(sortedKeys(p.refs))...)
	if len(p.Changes.Dropped)+len(p.Changes.Pushed) > 0 {
		outcome.Refs = append(outcome.Refs, stashRef)
	}
	outcome.note("Left with the task's commits, since others have built on them", p.builtUpon)
	if head, moved := p.refs["HEAD"]; moved && branchOf(head) != "" {
		outcome.Notes = append(outcome.Notes, "The checkout is back on the branch "+quote(branchOf(head))+".")
	}
	_, switched := p.refs["HEAD"]
	keptCommits := slices.Contains(p.builtUpon, strings.TrimPrefix(p.now.Refs["HEAD"], symbolic))
	if len(p.Changes.Index) == 0 || keptCommits && !switched {
		return nil
	}
	if switched && keptCommits { // The index is that of the branch which is being left.
		p.Changes.Index = append(p.Changes.Index, delta{Before: p.State.Files[p.own("index")], After: p.now.Files[p.own("index")]})
	}
	return w.withScratch(func(scratch string) error { return w.restoreIndex(ctx, p.repository, scratch) })
}

func isLog(name string) bool { return strings.HasPrefix(name, "logs/") }

// isWantedLog is false of the log of a ref that will not exist, which could stand in the way of another's.
func (p *historyPlan) isWantedLog(name string) bool {
	ref := strings.TrimPrefix(name, "logs/")
	value, planned := p.refs[ref]
	if !planned {
		value = p.now.Refs[ref]
	}
	return isLog(name) && value != ""
}

// restoreGitFiles restores those of the task's changes to the git directory that are chosen and
// that nobody has changed since. Without a choice, it restores the whole last readable state.
func (w *work) restoreGitFiles(ctx context.Context, p *historyPlan, kept *keeper, chosen func(string) bool) error {
	if chosen != nil && !slices.ContainsFunc(sortedKeys(p.Changes.Files), chosen) {
		return nil
	}
	files, err := p.scanFiles(ctx, w.store)
	if err != nil {
		return err
	}
	now, writes := files.at, snapshot{}
	if chosen == nil {
		for _, name := range files.changed() {
			writes[name] = p.State.Files[name]
		}
	} else {
		for name, d := range p.Changes.Files {
			if is := now(name); chosen(name) && !is.same(d.Before) && (!is.exists() || is.same(d.After)) {
				writes[name] = d.Before
			}
		}
	}
	maps.DeleteFunc(writes, func(_ string, e entry) bool { return !e.restorable() })
	before := snapshot{}
	for name := range writes {
		before[name] = now(name)
	}
	if err := kept.files(p.CommonDir, kept.placeOf(p.repository), before); err != nil {
		return err
	}
	if err := w.store.write(ctx, p.CommonDir, "", before, writes); err != nil {
		return err
	}
	// Git would trust a new index with files that changed in the moment when the old one was written.
	if index := writes[p.own("index")]; index.exists() {
		return setModTime(filepath.Join(p.GitDir, "index"), index.ModTime)
	}
	return nil
}

// updateRefs gives the chosen values to their refs, in one transaction.
func (p *historyPlan) updateRefs(ctx context.Context, chosen func(value string) bool) error {
	var commands strings.Builder
	for _, name := range sortedKeys(p.refs) {
		value := p.refs[name]
		target, isSymbolic := strings.CutPrefix(value, symbolic)
		var err error
		switch {
		case !chosen(value):
		case isSymbolic:
			_, err = p.git().Run(ctx, "symbolic-ref", "-m", undoReason, name, target)
		case name == "HEAD": // Git refuses to change it in one transaction with its branch.
			_, err = p.git().Run(ctx, "update-ref", "-m", undoReason, "--no-deref", name, value)
		case value == "":
			fmt.Fprintf(&commands, "delete %s\n", name)
		default:
			fmt.Fprintf(&commands, "update %s %s\n", name, value)
		}
		if err != nil {
			return err
		}
	}
	if commands.Len() == 0 {
		return nil
	}
	_, err := p.git().Feed(ctx, commands.String(), "update-ref", "-m", undoReason, "--no-deref", "--stdin")
	return err
}

// restoreStash gives the stash its earlier entries in their order, and on top those that others have added.
func (p *historyPlan) restoreStash(ctx context.Context) error {
	c, now := p.Changes, p.now.Stash
	if len(c.Dropped)+len(c.Pushed) == 0 {
		return nil
	}
	earlier := slices.DeleteFunc(slices.Clone(c.StashBefore), func(e stashEntry) bool {
		return !slices.Contains(now, e) && !slices.Contains(c.Dropped, e)
	})
	droppedOrPresent := slices.Concat(without(c.Dropped, now), now)
	byOthers := without(droppedOrPresent, slices.Concat(earlier, c.Pushed))
	want := slices.Concat(earlier, byOthers)
	if slices.Equal(want, now) {
		return nil
	}
	if _, err := p.git().Run(ctx, "update-ref", "-d", stashRef); err != nil {
		return err
	}
	for _, e := range want {
		if _, err := p.git().Run(ctx, "update-ref", "--create-reflog", "-m", e.Message, stashRef, e.Hash); err != nil {
			return err
		}
	}
	return nil
}

// removeCreated moves a repository that the task made to the folder of kept files, unless it has been used since.
func (p *historyPlan) removeCreated(kept *keeper, outcome *Outcome) error {
	if !exists(p.CommonDir) {
		return nil
	}
	if len(p.now.Refs) > 0 && !maps.Equal(p.now.Refs, p.State.Refs) {
		outcome.note("The task made this repository, which stays since it has been used", []string{p.GitDir})
		return nil
	}
	root, err := openRoot(p.CommonDir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := copyTree(p.CommonDir, filepath.Join(kept.dir, kept.placeOf(p.repository)), linkOrCopy); err != nil {
		return err
	}
	outcome.note("The task made this repository, which was removed", []string{p.GitDir})
	return removeTree(p.CommonDir)
}
