package evidence

import (
	"context"
	"fmt"
	"path"
	"slices"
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
func (w *work) plan(ctx context.Context, changes changeSet, applying bool) (*plan, error) {
	now, err := w.lookAndTidy(ctx, changes)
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
		case !change.isFile(): // A folder is in nobody's way, and each file in it is judged by itself.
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
		for dir := range selfAndParents(path.Dir(name)) {
			if _, planned := p.writes[dir]; want.exists() && !planned && p.now[dir].exists() && !p.now[dir].Mode.IsDir() {
				p.conflicts[dir] = true
			}
		}
	}
	for name := range p.now {
		if _, planned := p.writes[name]; planned {
			continue
		}
		for dir := range selfAndParents(path.Dir(name)) {
			if want := p.writes[dir]; want.exists() && !want.Mode.IsDir() {
				p.conflicts[name] = true
			}
		}
	}
}

// files names the files that a plan writes or removes.
func (p *plan) files() []string {
	return slices.DeleteFunc(sortedKeys(p.writes), func(name string) bool { return !p.now[name].isFile() && !p.writes[name].isFile() })
}

// carryOut keeps what a plan replaces, and then writes all of the plan or nothing.
func (w *work) carryOut(ctx context.Context, p *plan, kept *keeper) (Outcome, error) {
	replaced := snapshot{}
	for name := range p.writes {
		replaced[name] = p.now[name]
	}
	if err := kept.files(w.Checkout.Root, "", replaced); err != nil {
		return Outcome{}, fmt.Errorf("nothing was changed: %w", err)
	}
	if err := w.write(ctx, w.Checkout.Root, p.now, p.writes); err != nil {
		return Outcome{}, err
	}
	shown := slices.DeleteFunc(p.files(), func(name string) bool {
		isIgnored := p.writes[name].is(ignored) || w.last[name].is(ignored)
		return isIgnored && isByproduct(name) || path.Base(name) == ".git"
	})
	return Outcome{Files: append([]string{}, displayAll(shown)...), Merged: displayAll(p.merged)}, nil
}

// blocks reports whether name is in the way of another path that the plan writes.
func (p *plan) blocks(name string) bool {
	for other, want := range p.writes {
		if want.exists() && (strings.HasPrefix(other, name+"/") || want.isFile() && strings.HasPrefix(name, other+"/")) {
			return true
		}
	}
	return false
}
