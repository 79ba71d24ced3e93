package evidence

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
)

// MayWrite is asked before Apply or Undo writes to the checkout, with the absolute paths of the
// files. Its error stops them with nothing changed. Nil allows all.
type MayWrite func(paths []string) error

// Undo puts back what the worker and verify changed: files byte for byte, refs and the index.
// It changes nothing if that would overwrite someone else's work ([*ConflictError]), or if the
// checkout is on another branch ([*BranchChangedError]).
// For an isolated task it takes back what Apply did, if anything, and discards the copy.
func (t *Task) Undo(ctx context.Context, mayWrite MayWrite) (outcome Outcome, err error) {
	err = t.do(ctx, func(w *work) error {
		kept := w.newKeeper("undo")
		switch {
		case w.Undone:
			outcome = Outcome{Files: []string{}, Notes: []string{"The task was already undone."}}
			if w.isolated() { // A kill may have left a part of it.
				return removeCopy(w.Tree.Root)
			}
			return nil
		case w.isolated():
			outcome, err = w.discard(ctx, kept, mayWrite)
		default:
			outcome, err = w.undoInPlace(ctx, kept, mayWrite)
		}
		outcome.Kept = kept.folder()
		w.Undone, w.dirty = true, true
		return err
	})
	if err != nil {
		return Outcome{}, err
	}
	return outcome, nil
}

func (w *work) undoInPlace(ctx context.Context, kept *keeper, mayWrite MayWrite) (Outcome, error) {
	var histories []*historyPlan
	var movedRefs []string
	for _, dir := range sortedKeys(w.repositories) {
		r := w.repositories[dir]
		hasFiles := dir == w.Tree.CommonDir && len(w.byJob) > 0
		if !hasFiles && !r.Created && r.Damage == "" && r.Changes.empty() {
			continue
		}
		history, err := w.planHistory(ctx, r)
		if err != nil {
			return Outcome{}, err
		}
		histories, movedRefs = append(histories, history), append(movedRefs, history.conflicts...)
	}
	p, err := w.planRevert(ctx, w.byJob)
	if err != nil {
		return Outcome{}, err
	}
	if err := w.beginUndo(p.plan, movedRefs, mayWrite); err != nil {
		return Outcome{}, err
	}
	if err := w.putBackOverdue(ctx); err != nil {
		return Outcome{}, err
	}
	// A new repository goes first, so that the folder which was made for it can go too.
	var history Outcome
	restore := func(created bool) error {
		for _, h := range histories {
			if h.Created != created {
				continue
			}
			if err := w.restoreHistory(ctx, h, kept, &history); err != nil {
				return fmt.Errorf("the repository %s could not be restored, so undo again once this is mended: %w", h.GitDir, err)
			}
		}
		return nil
	}
	if err := restore(true); err != nil {
		return Outcome{}, err
	}
	outcome, err := w.revert(ctx, p, kept)
	if err != nil {
		return Outcome{}, err
	}
	if err := restore(false); err != nil {
		return Outcome{}, err
	}
	outcome.Refs, outcome.Notes = history.Refs, append(history.Notes, outcome.Notes...)
	w.noteFirstVersionLimits(&outcome)
	return outcome, nil
}

// beginUndo is the last point at which Undo may refuse.
func (w *work) beginUndo(p *plan, movedRefs []string, mayWrite MayWrite) error {
	if len(p.conflicts)+len(movedRefs) > 0 {
		return &ConflictError{Paths: displayAll(sortedKeys(p.conflicts)), Refs: displayAll(movedRefs), Undoing: true}
	}
	if err := w.askToWrite(p, mayWrite); err != nil {
		return err
	}
	w.Undoing = true
	return w.save()
}

func (w *work) discard(ctx context.Context, kept *keeper, mayWrite MayWrite) (Outcome, error) {
	if err := w.noteInterruptedApply(ctx); err != nil {
		return Outcome{}, err
	}
	if err := w.recordLeftovers(ctx); err != nil {
		return Outcome{}, err
	}
	if was, now := w.Copy.AppliedOn, w.checkoutHead(ctx); len(w.applied) > 0 && was != "" && branchOf(was) != branchOf(now) {
		return Outcome{}, &BranchChangedError{Was: branchOf(was), Now: branchOf(now)}
	}
	p, err := w.planRevert(ctx, w.applied)
	if err != nil {
		return Outcome{}, err
	}
	branches := w.planBranchUndo(ctx)
	if err := w.beginUndo(p.plan, branches.conflicts, mayWrite); err != nil {
		return Outcome{}, err
	}
	outcome, err := w.revert(ctx, p, kept)
	if err != nil {
		return Outcome{}, err
	}
	if err := kept.noteRefs(branches); err != nil {
		return Outcome{}, err
	}
	if err := branches.updateRefs(ctx, func(string) bool { return true }); err != nil {
		return Outcome{}, err
	}
	outcome.Refs = displayAll(sortedKeys(branches.refs))
	if w.hasUnappliedWork() {
		if err := w.keepVersions(ctx, kept, "discarded", w.work()); err != nil {
			return Outcome{}, err
		}
	}
	outcome.Notes = append(outcome.Notes, "The task's copy was discarded.")
	return outcome, w.discardCopy()
}

// keepVersions writes the files that some changes lead to into a folder among the kept files.
func (w *work) keepVersions(ctx context.Context, kept *keeper, place string, changes changeSet) error {
	files := snapshot{}
	for name, d := range changes {
		if d.After.saved() {
			files[name] = d.After
		}
	}
	if len(files) == 0 {
		return nil
	}
	return w.store.write(ctx, filepath.Join(kept.dir, place), "", snapshot{}, files)
}

// revertPlan is a plan to take changes back, with the reasons for which some are left.
type revertPlan struct {
	*plan
	back changeSet
	// unsaved had no saved contents, and moved came from such a place.
	unsaved, moved []string
	// installed are new folders that were not searched.
	installed []string
	// rewritten are files that verify created, and ignored ones, that have changed since.
	rewritten changeSet
}

func (w *work) planRevert(ctx context.Context, done changeSet) (p revertPlan, err error) {
	p.back, p.rewritten = changeSet{}, changeSet{}
	onlyHere, movedGitDirs := w.onlyUnderNewNames(done), w.movedGitDirs(done)
	for _, name := range sortedKeys(done) {
		switch d := done[name]; {
		case !d.Before.restorable():
			p.unsaved = append(p.unsaved, name)
		case !d.Before.exists() && d.After.knownByStamp():
			p.installed = append(p.installed, name)
		case !d.Before.exists() && d.After.is(predatesTask) && onlyHere[d.After.Inode] && !movedGitDirs.covers(name):
			p.moved = append(p.moved, name)
		default:
			p.back[name] = delta{Before: d.After, After: d.Before, Mixed: d.Mixed}
		}
	}
	if p.plan, err = w.plan(ctx, p.back, false); err != nil {
		return p, err
	}
	// A user who has run the tests or the program again should not have to clear away their output first.
	for _, name := range sortedKeys(p.conflicts) {
		d, changed := p.back[name]
		if changed && (d.isIgnored() || w.onlyByVerify(name) && !d.After.exists()) && !p.blocks(name) {
			delete(p.conflicts, name)
			p.rewritten[name] = d
		}
	}
	return p, nil
}

// onlyUnderNewNames finds the inodes of files that are older than the task, and would be lost with the names that it gave them.
// That is not so if the file was saved under its old name, or still has that, as after `ln a b`.
func (w *work) onlyUnderNewNames(done changeSet) map[uint64]bool {
	inodes := map[uint64]bool{}
	for _, d := range done {
		if !d.Before.exists() && d.After.is(predatesTask) {
			inodes[d.After.Inode] = true
		}
	}
	for _, d := range done {
		if d.Before.saved() {
			delete(inodes, d.Before.Inode)
		}
	}
	for name, e := range w.last {
		if _, changed := done[name]; !changed {
			delete(inodes, e.Inode)
		}
	}
	return inodes
}

// movedGitDirs finds the folders that were git directories under another name, as after `mv .git .git.bak`.
// Their files are older than the task, but undo restores those repositories where they were.
func (w *work) movedGitDirs(done changeSet) pathSet {
	moved := pathSet{}
	for _, r := range w.repositories {
		if r.Damage == "" && r.Changes.empty() {
			continue
		}
		for name, d := range done {
			has := func(base string) bool { return done[child(name, base)].After.exists() }
			if !d.Before.exists() && d.After.Mode.IsDir() && has("HEAD") && has("objects") && has("refs") {
				moved[name] = true
			}
		}
	}
	return moved
}

func (w *work) revert(ctx context.Context, p revertPlan, kept *keeper) (Outcome, error) {
	outcome, err := w.carryOut(ctx, p.plan, kept)
	if err != nil {
		return Outcome{}, err
	}
	if err := w.keepVersions(ctx, kept, "before-the-task", p.rewritten); err != nil {
		return Outcome{}, err
	}
	var revived, unseen, again, overwritten []string
	for _, name := range p.back.files() {
		d := p.back[name]
		_, written := p.writes[name]
		_, rewritten := p.rewritten[name]
		switch {
		case written && d.Before.exists() && !p.now[name].exists():
			revived = append(revived, name)
		case written && w.onlyByVerify(name) && !d.isIgnored():
			unseen = append(unseen, name)
		case rewritten && d.After.exists():
			overwritten = append(overwritten, name)
		case rewritten:
			again = append(again, name)
		}
	}
	outcome.note("Restored, though deleted or moved since the task", revived)
	outcome.note("These changed while verify ran, and so are in no diff. If one was your own work, it is among the kept files", unseen)
	outcome.note("Left as they are, since they are build folders, unreadable or too large to save", slices.DeleteFunc(p.unsaved, isByproduct))
	outcome.note("Left as they are, since they are older than the task and no other copy was saved", p.moved)
	outcome.note("Left as they are, since they are new ignored folders of dependencies or build output", slices.DeleteFunc(p.installed, isByproduct))
	outcome.note("Left as they are, since they are output of the task that has changed again", again)
	outcome.note("Left as they are, since they are ignored and have changed again. Their versions from before the task are among the kept files", overwritten)
	return outcome, nil
}

// noteFirstVersionLimits says what a task of the first release did that was not saved.
func (w *work) noteFirstVersionLimits(o *Outcome) {
	o.note("These ignored files were not saved, so they stay as the task left them", sortedKeys(w.Ignored))
	if w.FirstHead != "" {
		o.Notes = append(o.Notes, fmt.Sprintf("The task's commits remain, since history was not saved. Before the task HEAD was at %.12s.", w.FirstHead))
	}
}
