package evidence

import (
	"context"
	"path"
	"strings"
)

// plan is a set of changes to the checkout that has been checked against its present state.
type plan struct {
	now       snapshot
	writes    snapshot
	merged    []string
	conflicts pathSet
}

// plan works out how to take each path from Before to After. Where the checkout has neither
// version there is a conflict, unless an apply can merge, or an undo finds the place empty.
func (w *work) plan(ctx context.Context, changes ledger, applying bool) (*plan, error) {
	now, err := w.survey(ctx, changes)
	if err != nil {
		return nil, err
	}
	p := &plan{now: now, writes: snapshot{}, conflicts: pathSet{}}
	for _, name := range sortedKeys(changes) {
		change, is := changes[name], now[name]
		switch {
		case is.same(change.After):
		case is.same(change.Before) && !change.Mixed, change.halfway(is):
			p.writes[name] = change.After
		case !change.isFile(): // a folder is in nobody's way, and what is in it is judged by itself
		case applying:
			merged, clean, err := w.store.merge(ctx, change.Before, is, change.After)
			switch {
			case err != nil:
				return nil, err
			case !clean:
				p.conflicts[name] = true
			case !merged.same(is):
				p.writes[name], p.merged = merged, append(p.merged, name)
			}
		case !is.exists():
			p.writes[name] = change.After
		default:
			p.conflicts[name] = true
		}
	}
	p.checkShape()
	return p, nil
}

// checkShape finds a file or symlink where a folder is needed, and the contents of a folder that
// is to become a file.
func (p *plan) checkShape() {
	for name, want := range p.writes {
		for dir := range lineage(path.Dir(name)) {
			if _, planned := p.writes[dir]; want.exists() && !planned && p.now[dir].exists() && !p.now[dir].Mode.IsDir() {
				p.conflicts[dir] = true
			}
		}
	}
	for name := range p.now {
		if _, planned := p.writes[name]; planned {
			continue
		}
		for dir := range lineage(path.Dir(name)) {
			if want := p.writes[dir]; want.exists() && !want.Mode.IsDir() {
				p.conflicts[name] = true
			}
		}
	}
}

// carryOut writes all of a plan, or nothing.
func (w *work) carryOut(ctx context.Context, p *plan, remedy string) (Outcome, error) {
	if len(p.conflicts) > 0 {
		return Outcome{}, &ConflictError{Paths: displayAll(sortedKeys(p.conflicts)), remedy: remedy}
	}
	if err := w.write(ctx, w.Checkout.Root, p.now, p.writes); err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Files: []string{}, Merged: displayAll(p.merged)}
	for _, name := range sortedKeys(p.writes) {
		if p.now[name].isFile() || p.writes[name].isFile() {
			outcome.Files = append(outcome.Files, display(name))
		}
	}
	return outcome, nil
}

// note adds a sentence about some files, if there are any.
func (o *Outcome) note(sentence string, names []string) {
	if len(names) > 0 {
		o.Notes = append(o.Notes, sentence+": "+brief(names)+".")
	}
}

// blocks reports whether the plan needs name out of the way.
func (p *plan) blocks(name string) bool {
	for other, want := range p.writes {
		if want.exists() && (strings.HasPrefix(other, name+"/") || want.isFile() && strings.HasPrefix(name, other+"/")) {
			return true
		}
	}
	return false
}
