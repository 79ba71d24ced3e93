package evidence

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// maxVerifyRuns bounds how often Apply verifies anew because its files have changed during the last run.
const maxVerifyRuns = 3

// ApplyOptions say where an isolated task's work goes, and what it must pass first.
type ApplyOptions struct {
	// Branch, if set, gets the work as commits, and the checkout is left alone. It must be new, or
	// one that an earlier Apply has made.
	Branch string
	// Message is that of the commit which holds what the worker did not commit.
	Message string
	// Verify is given a copy of the merged result, unless that is just what the task's own copy
	// holds. Its error stops Apply with nothing changed. Nil verifies nothing.
	Verify   func(context.Context, *Copy) error
	MayWrite MayWrite
}

// application is one call of Apply. The task is not locked while verify runs, so each round plans afresh.
type application struct {
	ApplyOptions
	// verified identifies the result that has passed, and staged the one that is to be verified.
	verified, staged string
	stage            *Copy
	outcome          Outcome
}

// Apply brings an isolated task's work into the checkout as uncommitted changes, or onto a branch.
// Where someone has edited other lines of the same file, it merges. Where edits overlap, it changes
// nothing and returns a [*ConflictError]. A later Apply brings in whatever is missing by then.
func (t *Task) Apply(ctx context.Context, options ApplyOptions) (Outcome, error) {
	if err := putBackOverdueIn(ctx, projectDir(t.dir)); err != nil {
		return Outcome{}, err
	}
	a := &application{ApplyOptions: options}
	for run := 0; ; run++ {
		a.staged = ""
		err := t.do(ctx, func(w *work) error { return w.apply(ctx, a) })
		if err == nil && a.staged == "" {
			return a.outcome, nil
		}
		if err == nil && run == maxVerifyRuns {
			err = errors.New("nothing was changed, because the task's files changed in the project during each verify run: apply again when nobody is editing them")
		}
		if err == nil {
			err = a.Verify(ctx, a.stage)
		}
		if a.stage != nil {
			err = errors.Join(err, removeCopy(a.stage.Root))
		}
		if err != nil {
			return Outcome{}, err
		}
		a.verified = a.staged
	}
}

func (w *work) apply(ctx context.Context, a *application) error {
	if !w.isolated() {
		return ErrNotIsolated
	} else if w.Undone {
		return ErrDiscarded
	}
	if err := w.recordLeftovers(ctx); err != nil {
		return err
	}
	unresolved, err := w.unresolved(ctx)
	if err != nil {
		return err
	} else if len(unresolved) > 0 {
		return &UnresolvedError{Paths: displayAll(unresolved)}
	}
	if a.Branch == "" {
		return w.applyToCheckout(ctx, a)
	}
	return w.withScratch(func(scratch string) error { return w.applyToBranch(ctx, a, scratch) })
}

// refuse notes where the work did not fit, since that is what Refresh must bring into the copy.
func (w *work) refuse(branch string, conflicts pathSet) error {
	w.Copy.ClashedWith = branch
	return errors.Join(&ConflictError{Paths: displayAll(sortedKeys(conflicts))}, w.save())
}

func (w *work) applyToCheckout(ctx context.Context, a *application) error {
	if err := w.noteInterruptedApply(ctx); err != nil {
		return err
	}
	now, err := w.look(ctx, w.Checkout.Root, sortedKeys(w.delivered("").Files))
	if err != nil {
		return err
	}
	changes, edited, err := w.missingFrom(ctx, now)
	if err != nil {
		return err
	}
	p, err := w.plan(ctx, changes, true)
	if err != nil {
		return err
	}
	taken := p.leaveOutIgnoredConflicts(changes)
	if len(p.conflicts) > 0 {
		return w.refuse("", p.conflicts)
	}
	if err := w.askToWrite(p, a.MayWrite); err != nil {
		return err
	}
	if id := p.id(); a.Verify != nil && len(p.writes) > 0 && id != a.verified {
		err := w.withScratch(func(scratch string) error {
			result, err := w.presentCheckout(ctx, scratch)
			if err != nil {
				return err
			}
			result.overwrite(p.writes)
			return w.stage(ctx, a, id, result)
		})
		if err != nil || a.staged != "" {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if a.outcome, err = w.writeToCheckout(context.WithoutCancel(ctx), p); err != nil {
		return err
	}
	w.noteDelivery("")
	if len(p.writes) == 0 {
		a.outcome.Notes = append(a.outcome.Notes, "There was nothing left to apply.")
	} else if len(w.Commits) > 0 {
		a.outcome.Notes = append(a.outcome.Notes, "What the task committed was applied as uncommitted changes.")
	}
	a.outcome.note("Applied earlier and edited since, so left as they are", edited)
	a.outcome.note("Not applied, since they are ignored and the project has its own", taken)
	return w.noteLeftBehind(ctx, &a.outcome)
}

func (w *work) writeToCheckout(ctx context.Context, p *plan) (Outcome, error) {
	if len(p.writes) > 0 {
		w.Copy.AppliedOn = w.checkoutHead(ctx)
	}
	if err := w.saveIntent(p); err != nil {
		return Outcome{}, err
	}
	kept := w.newKeeper("apply")
	outcome, err := w.carryOut(ctx, p, kept)
	if err != nil {
		return Outcome{}, err
	}
	outcome.Kept = kept.folder()
	if err := w.noteApplied(ctx, p); err != nil {
		return outcome, fmt.Errorf("the task was applied, but that cannot be undone: %w", err)
	}
	return outcome, nil
}

// checkoutHead is the value of the checkout's HEAD, or "" if it has none that can be read.
func (w *work) checkoutHead(ctx context.Context) string {
	if w.Checkout.GitDir == "" {
		return ""
	}
	head, _ := readHead(ctx, w.Checkout.git())
	return head
}

// stage makes a copy of a merged result for verify, unless the task's own copy has the same files.
func (w *work) stage(ctx context.Context, a *application, id string, result *source) error {
	counts := func(name string, e entry) bool {
		return e.covered() && e.isFile() && !e.is(guarded|gitData) && !w.Secret.covers(name) && !w.Copy.Borrowed.covers(name) && !w.onlyByVerify(name)
	}
	differs := false
	for _, name := range unionOfKeys(result.files, w.last) {
		there, here := result.files[name], w.last[name]
		sameLargeFile := there.exists() && here.exists() && !there.saved() && !here.saved() && there.Size == here.Size && there.ModTime == here.ModTime
		if (counts(name, there) || counts(name, here)) && !there.same(here) && !sameLargeFile {
			differs = true
			break
		}
	}
	if !differs {
		return nil
	}
	w.Copy.ClashedWith, w.dirty = a.Branch, true // If verify fails, that is what Refresh must bring in.
	a.staged, a.stage = id, w.describeCopy(w.Tree.Root+stageSuffix, result.borrowed())
	if err := removeCopy(a.stage.Root); err != nil {
		return err
	}
	return w.writeCopy(ctx, a.stage.Root, result)
}

// noteApplied notes what a plan did to the checkout, down to the folders that it had to create.
func (w *work) noteApplied(ctx context.Context, p *plan) error {
	w.Applying, w.dirty = nil, true
	written, err := w.look(ctx, w.Checkout.Root, sortedKeys(p.writes))
	if err != nil {
		return err
	}
	for _, name := range sortedKeys(p.writes) {
		w.applied.forgetIfReverted(name, p.now[name])
		if err := w.applied.add(ctx, w.store, name, p.now[name], written[name]); err != nil {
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

// recordLeftovers records what a killed process left in the copy, if that is still there.
func (w *work) recordLeftovers(ctx context.Context) error {
	if w.copyIsGone() {
		return nil
	}
	_, err := w.record(ctx, Worker)
	return err
}

// leaveOutIgnoredConflicts drops new ignored files whose names are taken, such as a log, and names them.
func (p *plan) leaveOutIgnoredConflicts(changes changeSet) (names []string) {
	for _, name := range sortedKeys(p.conflicts) {
		if d, changed := changes[name]; changed && d.isIgnored() && !p.blocks(name) {
			delete(p.conflicts, name)
			names = append(names, name)
		}
	}
	return names
}

// id identifies what a plan writes.
func (p *plan) id() string {
	var text strings.Builder
	for _, name := range sortedKeys(p.writes) {
		fmt.Fprintln(&text, quote(name), p.writes[name].Mode, p.writes[name].Blob)
	}
	return shortHash(text.String())
}

func (w *work) askToWrite(p *plan, mayWrite MayWrite) error {
	if mayWrite == nil {
		return nil
	}
	var paths []string
	for _, name := range p.files() {
		paths = append(paths, filepath.Join(w.Checkout.Root, name))
	}
	return mayWrite(paths)
}
