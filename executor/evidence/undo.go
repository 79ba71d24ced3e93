package evidence

import (
	"context"
	"fmt"
)

// Undo puts back what the worker and verify changed, byte for byte. If a file has been edited
// since, it changes nothing and returns a [*ConflictError]. For an isolated task it takes back
// what Apply did, if anything, and discards the worktree.
func (t *Task) Undo(ctx context.Context) (outcome Outcome, err error) {
	err = t.do(ctx, func(w *work) error {
		switch {
		case w.Undone:
			outcome = Outcome{Files: []string{}, Notes: []string{"The task was already undone."}}
			if w.isolated() { // A kill may have left a part of it.
				return removeTree(w.Tree.Root)
			}
			return nil
		case w.isolated():
			outcome, err = w.discard(ctx)
		default:
			outcome, err = w.revert(ctx, w.byJob)
			w.noteLimits(&outcome)
		}
		w.Undone, w.dirty = true, true
		return err
	})
	if err != nil {
		return Outcome{}, err
	}
	return outcome, nil
}

func (w *work) discard(ctx context.Context) (outcome Outcome, err error) {
	outcome.Files = []string{}
	if err := w.bookInterrupted(ctx); err != nil {
		return outcome, err
	}
	if len(w.applied) > 0 {
		if outcome, err = w.revert(ctx, w.applied); err != nil {
			return outcome, err
		}
	}
	outcome.Notes = append(outcome.Notes, "The task's worktree was discarded.")
	return outcome, w.removeWorktree()
}

func (w *work) revert(ctx context.Context, done ledger) (Outcome, error) {
	var unsaved, moved, rewritten []string
	saved := map[uint64]bool{}
	for _, s := range done {
		if s.Before.saved() {
			saved[s.Before.Inode] = true
		}
	}
	back := ledger{}
	for _, name := range sortedKeys(done) {
		switch s := done[name]; {
		case !s.Before.restorable():
			unsaved = append(unsaved, name)
		case !s.Before.exists() && s.After.is(older) && !saved[s.After.Inode]:
			moved = append(moved, name) // it came from an ignored place, so this is the only copy
		default:
			back[name] = span{Before: s.After, After: s.Before, Mixed: s.Mixed}
		}
	}
	p, err := w.plan(ctx, back, false)
	if err != nil {
		return Outcome{}, err
	}
	// A user who has run the tests again should not have to clear away their output first.
	for _, name := range sortedKeys(p.conflicts) {
		if w.onlyByVerify(name) && !back[name].After.exists() && !p.blocks(name) {
			delete(p.conflicts, name)
			rewritten = append(rewritten, name)
		}
	}
	outcome, err := w.carryOut(ctx, p, "move those files away and undo again")
	var revived []string
	for _, name := range back.files() {
		if _, written := p.writes[name]; written && back[name].Before.exists() && !p.now[name].exists() {
			revived = append(revived, name)
		}
	}
	outcome.note("Restored, though deleted or moved since the task", revived)
	outcome.note("Left as they are, since they were ignored, unreadable or too large to save", unsaved)
	outcome.note("Left as they are, since they are older than the task and no other copy was saved", moved)
	outcome.note("Left as they are, since verify created them and they have changed again", rewritten)
	return outcome, err
}

func (w *work) onlyByVerify(name string) bool {
	_, byVerify := w.byVerify[name]
	_, byWorker := w.byWorker[name]
	return byVerify && !byWorker
}

// noteLimits says what the task did that files alone cannot take back.
func (w *work) noteLimits(o *Outcome) {
	o.note("Ignored files are not saved, so these stay as the task left them", sortedKeys(w.Ignored))
	o.note("Git history is not saved, so these repositories stay created or deleted", sortedKeys(w.Repositories))
	var commits []string
	for _, c := range w.Commits {
		commits = append(commits, c.Hash[:12])
	}
	o.note("The task's commits remain", commits)
	if w.FirstHead != "" {
		o.Notes = append(o.Notes, fmt.Sprintf("HEAD was not moved back: before the task it was at %s.", w.FirstHead[:12]))
	}
	if w.Restaged {
		o.Notes = append(o.Notes, "The task changed what is staged in git, and that was not restored.")
	}
}
