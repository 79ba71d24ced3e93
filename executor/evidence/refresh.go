package evidence

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// The labels of the conflict markers that Refresh writes.
const (
	projectLabel = "the project now"
	taskLabel    = "your work"
)

// Clashes are the files in which Refresh could not combine the task's work with the project's present state.
type Clashes struct {
	// Marked have conflict markers around the lines that both changed.
	Marked []string
	// Overruled are as the task had them, since they are not text, or the project has deleted or moved them.
	Overruled []string
	// Revived are as the project has them: the task had deleted or moved them, and the project has changed them since.
	Revived []string
}

// Empty reports whether everything could be merged.
func (c Clashes) Empty() bool { return len(c.Marked)+len(c.Overruled)+len(c.Revived) == 0 }

// Refresh makes an isolated task's copy anew from the present checkout, with the task's work merged
// in. If Apply was last refused by a branch, it takes that branch instead. From then on the task's
// changes are measured against the new state.
func (t *Task) Refresh(ctx context.Context) (clashes Clashes, err error) {
	if err := putBackOverdueIn(ctx, projectDir(t.dir)); err != nil {
		return clashes, err
	}
	err = t.do(ctx, func(w *work) error {
		if !w.isolated() {
			return ErrNotIsolated
		}
		if err := w.restoreCopy(ctx); err != nil {
			return err
		}
		if _, err := w.record(ctx, Outside); err != nil {
			return err
		}
		err := w.withScratch(func(scratch string) error {
			clashes, err = w.refresh(ctx, scratch)
			return err
		})
		t.opened = w.state
		return err
	})
	return clashes, err
}

func (w *work) refresh(ctx context.Context, scratch string) (Clashes, error) {
	from, changes, err := w.refreshFrom(ctx, scratch)
	if err != nil {
		return Clashes{}, err
	}
	var clashes Clashes
	writes, marked := snapshot{}, pathSet{}
	for _, name := range sortedKeys(changes) {
		d, is := changes[name], from.files[name]
		if !d.After.restorable() {
			return clashes, errors.New(quote(name) + " is too large to carry into a new copy: apply the task as it is, or move that file away")
		}
		merged, result, err := w.store.mergeWithMarkers(ctx, d.Before, is, d.After)
		if err != nil {
			return clashes, err
		}
		switch {
		case w.Secret.covers(name) && is.exists(), d.isIgnored() && is.exists(), !d.isFile() && is.isFile():
			continue // The project's own stays, as Apply would leave it.
		case !d.isFile() || is.same(d.Before) || is.same(d.After):
			merged = d.After
		case !d.After.exists() && is.isFile():
			// Without the file, the worker could not see the change that it must carry over.
			clashes.Revived = append(clashes.Revived, display(name))
			continue
		case result == mergeMarked:
			marked[name], clashes.Marked = true, append(clashes.Marked, display(name))
		case result == mergeImpossible:
			merged, clashes.Overruled = d.After, append(clashes.Overruled, display(name))
		}
		writes[name] = merged
	}
	before := maps.Clone(from.files)
	from.overwrite(writes)
	// A folder that the task removed stays if the project has put something in it.
	for name := range from.files {
		for dir := range selfAndParents(path.Dir(name)) {
			if dir != "." && !from.files[dir].exists() {
				from.files[dir] = entry{Flags: present, Mode: os.ModeDir | 0o755}
				if before[dir].Mode.IsDir() {
					from.files[dir] = before[dir]
				}
			}
		}
	}
	return clashes, w.restart(ctx, from, before, marked)
}

// refreshFrom gives the state to start from, and the work that it lacks.
func (w *work) refreshFrom(ctx context.Context, scratch string) (*source, changeSet, error) {
	if branch := w.Copy.ClashedWith; branch != "" {
		if tip := w.tipOf(ctx, branch); tip != "" {
			from, err := w.presentBranch(ctx, scratch, w.Checkout.git(), &branchTip{branch: branch, commit: tip})
			return from, w.pending(w.deliveredTo(ctx, branch, tip)), err
		}
	}
	from, err := w.presentCheckout(ctx, scratch)
	if err != nil {
		return nil, nil, err
	}
	changes, _, err := w.missingFrom(ctx, from.files)
	return from, changes, err
}

// restart replaces the copy. All that the source has over base counts as the worker's.
func (w *work) restart(ctx context.Context, from *source, base snapshot, marked pathSet) error {
	ctx = context.WithoutCancel(ctx) // Stopping halfway is worse than finishing.
	// The new repository is ready before the old one goes, and inherits the worker's commits.
	fresh := w.Tree.Root + stageSuffix
	for _, leftByAKill := range []string{fresh, w.Tree.Root + parkedSuffix} {
		if err := removeTree(leftByAKill); err != nil {
			return err
		}
	}
	if w.Tree.GitDir != "" {
		if err := w.writeRepository(ctx, from, ".", fresh); err != nil {
			return err
		}
		for _, dir := range objectFolders {
			if err := linkObjects(filepath.Join(w.Tree.GitDir, dir), filepath.Join(fresh, dir)); err != nil {
				return err
			}
		}
		if err := os.Rename(fresh, w.Tree.Root+parkedSuffix); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(w.rulesDir()); err != nil {
		return err
	}
	if exists(from.rules) {
		if err := os.Rename(from.rules, w.rulesDir()); err != nil {
			return err
		}
	}
	for dir, r := range from.repositories {
		if old := w.repositories[dir]; old != nil {
			r.Changes.LostObjects = slices.Concat(old.Changes.LostObjects, old.State.objectFiles.without(r.State.objectFiles))
		}
	}
	w.Copy.Earlier = append(w.Copy.Earlier, w.currentSeries())
	w.repositories, w.inCopy, w.byVerify = from.repositories, changeSet{}, changeSet{}
	w.adopt(from)
	for _, name := range unionOfKeys(base, from.files) {
		w.inCopy.set(name, delta{Before: base[name], After: from.files[name]})
	}
	w.byWorker, w.byJob = maps.Clone(w.inCopy), maps.Clone(w.inCopy)
	for _, given := range w.Copy.Delivered {
		given.Files = nil
	}
	w.Copy.Marked, w.Copy.Freed, w.Copy.Damaged, w.Rendered = marked, true, false, false
	if err := w.restoreCopy(ctx); err != nil {
		return err
	}
	w.Tips = w.Tree.tips(ctx)
	return nil
}

// unresolved names the files that still have the markers which Refresh wrote.
func (w *work) unresolved(ctx context.Context) (names []string, err error) {
	for _, name := range sortedKeys(w.Copy.Marked) {
		e := w.last[name]
		if !e.saved() {
			continue
		}
		text, err := w.store.contents(ctx, e.Blob)
		if err != nil {
			return nil, err
		}
		if strings.Contains(text, "<<<<<<< "+projectLabel) || strings.Contains(text, ">>>>>>> "+taskLabel) {
			names = append(names, name)
		}
	}
	return names, nil
}
