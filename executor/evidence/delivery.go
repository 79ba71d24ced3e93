package evidence

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// delivery is what the checkout or a branch has been given of a task's work.
type delivery struct {
	// Files has the version of each changed path, and a zero entry for one that was deleted.
	Files snapshot
	// Tip is where the branch was left, and Before where it stood before the task's first commit.
	// Before is empty for a branch that the task made.
	Before, Tip string
	// Replayed holds the commits of the copy that the branch has.
	Replayed map[string]bool
}

// work is what Apply brings over. The worker's files come as verify left them, since that is what
// passed. Of ignored files only new ones come, since the tests may need them.
func (w *work) work() changeSet {
	changes := maps.Clone(w.inCopy)
	maps.DeleteFunc(changes, func(name string, d delta) bool {
		isNewFile := !d.Before.exists() && d.After.restorable() && !isByproduct(name)
		return w.onlyByVerify(name) || d.isIgnored() && !isNewFile
	})
	return changes
}

// setAside names the refs of the copy under which the worker has left work that Apply does not
// bring over: the stash, and each branch that it made or moved and that HEAD does not contain.
func (w *work) setAside(ctx context.Context) (refs []string) {
	users := w.repositories[w.Checkout.CommonDir]
	if !w.isolated() || users == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	inCopy := repository{GitDir: w.copyGitDir()}
	known := slices.Collect(maps.Values(users.State.Refs))
	_ = inCopy.git().Each(ctx, '\n', func(line string) { // A repository that does not read is reported as damaged.
		if commit, ref, _ := strings.Cut(line, " "); !slices.Contains(known, commit) {
			refs = append(refs, ref)
		}
	}, "for-each-ref", "--format=%(objectname) %(refname)", "--no-merged=HEAD", "refs/heads", stashRef)
	return refs
}

// noteLeftBehind names what Apply does not bring over. The copy is about to be freed, so a small
// new folder that only its name marks as build output is kept.
func (w *work) noteLeftBehind(ctx context.Context, outcome *Outcome) error {
	kept := w.newKeeper("apply")
	kept.dir = cmp.Or(outcome.Kept, kept.dir)
	var byVerify, ignoredOnes []string
	brought := w.work()
	for _, name := range sortedKeys(w.inCopy) {
		d := w.inCopy[name]
		_, isBrought := brought[name]
		switch {
		case isBrought || d.isIgnored() && isByproduct(name) || !d.isFile() && !d.After.knownByStamp():
		case !d.isIgnored():
			byVerify = append(byVerify, name)
		case !w.onlyByVerify(name):
			ignoredOnes = append(ignoredOnes, name)
			folder := filepath.Join(w.Tree.Root, name)
			if d.After.knownByStamp() && mayHoldSources(path.Base(name)) && isSmall(folder) {
				if err := copyTree(folder, filepath.Join(kept.dir, "not-applied", name), copyFile); err != nil {
					return err
				}
			}
		}
	}
	outcome.note("Not applied, since only verify wrote them", byVerify)
	outcome.note("Not applied, since they are ignored", slices.Concat(ignoredOnes, sortedKeys(w.Copy.BorrowedWritten), sortedKeys(w.Ignored)))
	outcome.note("Not applied, since the task left that work in a stash or on another branch of its copy", w.setAside(ctx))
	outcome.Kept = kept.folder()
	return nil
}

// delivered is what a branch has been given, or with "" the checkout.
func (w *work) delivered(target string) delivery {
	if d := w.Copy.Delivered[target]; d != nil {
		return *d
	}
	return delivery{}
}

func (w *work) noteDelivery(target string) *delivery {
	d := w.delivered(target)
	d.Files = snapshot{}
	for name, change := range w.work() {
		d.Files[name] = change.After
	}
	w.Copy.Delivered[target], w.Copy.ClashedWith, w.dirty = &d, "", true
	return &d
}

// pending is the work that a target has not been given.
func (w *work) pending(given delivery) changeSet {
	changes := w.work()
	for name, version := range given.Files {
		if _, stillChanged := changes[name]; stillChanged || !w.onlyByVerify(name) {
			changes.set(name, delta{Before: version, After: w.last[name]})
		}
	}
	return changes
}

// hasUnappliedWork reports whether the copy has work that neither the checkout nor any branch has been given.
func (w *work) hasUnappliedWork() bool {
	for _, given := range w.Copy.Delivered {
		if len(w.pending(*given).files()) == 0 {
			return false
		}
	}
	return len(w.Copy.Delivered) > 0 || len(w.work().files()) > 0
}

// missingFrom is the work that the checkout lacks, given its present files: what it has not been
// given, and what has been taken out of it again. It also names the files of which that cannot be told.
func (w *work) missingFrom(ctx context.Context, now snapshot) (changes changeSet, edited []string, err error) {
	given := w.delivered("")
	changes = w.pending(given)
	whole := w.work()
	for _, name := range sortedKeys(given.Files) {
		version, is := given.Files[name], now[name]
		d, changed := whole[name]
		if !changed || is.same(version) {
			continue
		}
		// If taking the task's lines out of the file changes nothing, they are not in it.
		without, clean, err := w.store.merge(ctx, version, is, d.Before)
		if err != nil {
			return nil, nil, err
		}
		_, isPending := changes[name]
		if is.same(d.Before) || clean && without.same(is) {
			changes[name] = d
		} else if !clean && !isPending && d.isFile() {
			edited = append(edited, name)
		}
	}
	return changes, edited, nil
}
