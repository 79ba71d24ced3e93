package evidence

import (
	"context"
	"errors"
	"fmt"
)

// Apply brings an isolated task's files into the checkout, as uncommitted changes. Where the user
// has edited other lines of the same file, it merges. Where edits overlap, it changes nothing and
// returns a [*ConflictError]. If the task goes on, a later Apply brings in the rest.
func (t *Task) Apply(ctx context.Context) (outcome Outcome, err error) {
	err = t.do(ctx, func(w *work) error {
		outcome, err = w.apply(ctx)
		return err
	})
	return outcome, err
}

func (w *work) apply(ctx context.Context) (Outcome, error) {
	if !w.isolated() {
		return Outcome{}, errors.New("the task was not isolated, so its changes are in the project already")
	} else if w.Undone {
		return Outcome{}, ErrDiscarded
	}
	if err := w.catchUp(ctx); err != nil {
		return Outcome{}, err
	}
	if err := w.bookInterrupted(ctx); err != nil {
		return Outcome{}, err
	}
	changes := w.applicable()
	p, err := w.plan(ctx, changes, true)
	if err == nil && len(p.conflicts) == 0 {
		err = w.announce(p)
	}
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := w.carryOut(ctx, p, "stash or revert those edits and apply again, or run the task anew on the present files")
	if err != nil {
		return Outcome{}, err
	}
	if err := w.bookApplied(context.WithoutCancel(ctx), p); err != nil {
		return outcome, fmt.Errorf("the task was applied, but that cannot be undone: %w", err)
	}
	for name := range changes {
		delete(w.unapplied, name)
	}
	if len(changes) == 0 {
		outcome.Notes = append(outcome.Notes, "There was nothing left to apply.")
	}
	outcome.note("Not applied, since only verify wrote them", w.unapplied.files())
	outcome.note("Not applied, since they are ignored", sortedKeys(w.Ignored))
	if len(w.Commits) > 0 && len(changes) > 0 {
		outcome.Notes = append(outcome.Notes, "What the task committed was applied as uncommitted changes.")
	}
	return outcome, nil
}

// bookApplied notes what a plan did to the checkout, down to the folders that it had to create.
func (w *work) bookApplied(ctx context.Context, p *plan) error {
	w.Applying, w.dirty = nil, true
	written, err := w.look(ctx, w.Checkout.Root, sortedKeys(p.writes))
	if err != nil {
		return err
	}
	for _, name := range sortedKeys(p.writes) {
		if err := w.applied.book(ctx, w.store, name, p.now[name], written[name]); err != nil {
			return err
		}
	}
	for name, e := range written {
		if _, planned := p.writes[name]; !planned && e.covered() && !p.now[name].exists() {
			w.applied.extend(name, entry{}, e)
		}
	}
	return nil
}

// catchUp records what a killed process left in the worktree, if that is still there.
func (w *work) catchUp(ctx context.Context) error {
	if w.worktreeIsGone() {
		return nil
	}
	_, err := w.record(ctx, Worker)
	return err
}

// applicable is the unapplied work. The worker's files come as verify left them, since that is what passed.
func (w *work) applicable() ledger {
	changes := ledger{}
	for name, change := range w.unapplied {
		if !w.onlyByVerify(name) {
			changes[name] = change
		}
	}
	return changes
}
