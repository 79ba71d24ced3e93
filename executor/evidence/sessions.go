package evidence

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agent-intercom/intercom/tree"
)

// sessionEdits holds what sessions have done to each file since the last snapshot, oldest first.
type sessionEdits map[string][]delta

// step is one party's part of a change.
type step struct {
	delta
	bySession bool
}

// split divides a file's change into the edits of sessions, and what happened before, between and after them.
func (s sessionEdits) split(name string, whole delta) []step {
	var steps []step
	at := whole.Before
	for _, edit := range s[name] {
		if !at.same(edit.Before) {
			steps = append(steps, step{delta: delta{Before: at, After: edit.Before}})
		}
		steps, at = append(steps, step{delta: edit, bySession: true}), edit.After
	}
	if !at.same(whole.After) {
		steps = append(steps, step{delta: delta{Before: at, After: whole.After}})
	}
	return steps
}

// explain reports whether sessions alone have made a file's change.
func (s sessionEdits) explain(name string, whole delta) bool {
	return len(s[name]) > 0 && !slices.ContainsFunc(s.split(name, whole), func(s step) bool { return !s.bySession })
}

// within reports whether a session has written a file below a folder.
func (s sessionEdits) within(dir string) bool {
	return slices.ContainsFunc(sortedKeys(s), func(name string) bool { return strings.HasPrefix(name, dir+"/") })
}

// sessionEdits reads the edits that lie between the last snapshot and a new one, which began at scanned.
func (w *work) sessionEdits(now revision, scanned time.Time) (sessionEdits, error) {
	if w.EditsDir == "" {
		return nil, nil
	}
	recorded, err := tree.Edits(w.EditsDir, w.Scanned, w.until)
	if err != nil {
		return nil, err
	}
	edits, pack := sessionEdits{}, w.store.newPack()
	for _, edit := range recorded {
		name, inside := below(w.Tree.Root, edit.Path)
		from, to := now.base[name], now.at(name)
		switch {
		case !inside, !from.exists() && !to.exists() && exists(filepath.Join(w.Tree.Root, name)):
			// No snapshot looks there.
		case isVersion(from, edit.After) && edit.After.Exists:
			delete(edits, name) // The last snapshot has seen this edit, and so those before it.
		case edit.After.ModTime.After(scanned) && !isVersion(to, edit.After):
			// The new snapshot came too early for it.
		default:
			d := delta{Before: from, After: versionEntry(pack, edit.After, to, from)}
			if earlier := edits[name]; len(earlier) > 0 {
				d.Before = earlier[len(earlier)-1].After
			}
			if edit.Before.Known {
				d.Before = versionEntry(pack, edit.Before, d.Before, to)
			}
			edits[name] = append(edits[name], d)
		}
	}
	return edits, pack.close()
}

func isVersion(e entry, v tree.Version) bool {
	return e.exists() == v.Exists && (!v.Exists || e.Size == v.Size && e.ModTime == v.ModTime.UnixNano())
}

// versionEntry describes a recorded version as a snapshot would. If its contents were too large to
// record, it can only be recognised as the likely entry.
func versionEntry(pack *packWriter, v tree.Version, likely, other entry) entry {
	if !v.Exists {
		return entry{}
	}
	kind := (likely.Flags | other.Flags) & (ignored | guarded)
	e := entry{Flags: present | kind, Mode: v.Mode &^ fs.ModeType, Size: v.Size, ModTime: v.ModTime.UnixNano(), Stamp: uint64(v.ModTime.UnixNano())}
	if file, err := os.Open(v.Copy); err == nil {
		defer file.Close()
		if info, err := file.Stat(); err == nil {
			e.Blob, e.Size = pack.add(file, info.Size(), likely.Blob), info.Size()
		}
	}
	if isVersion(likely, v) && (!e.saved() || !likely.saved() || e.Blob == likely.Blob) {
		return likely
	}
	return e
}

func (w *work) onlyBySessions(name string) bool {
	_, byTask := w.byJob[name]
	return w.SessionWrote[name] && !byTask
}

// isSessionsCommit reports whether a commit holds files that sessions wrote, and none that the task did.
func (w *work) isSessionsCommit(ctx context.Context, commit string) bool {
	if len(w.SessionWrote) == 0 {
		return false
	}
	out, _ := w.Tree.git().Run(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-commit-id", commit) // Without it, the commit is the task's.
	names := strings.Split(out, "\x00")
	return slices.ContainsFunc(names, w.onlyBySessions) && !slices.ContainsFunc(names, func(name string) bool {
		_, byTask := w.byJob[name]
		return byTask && !w.SessionWrote[name]
	})
}

// bothWrote names the files that the task and a session have changed.
func (w *work) bothWrote() []string {
	return slices.DeleteFunc(sortedKeys(w.SessionWrote), w.onlyBySessions)
}
