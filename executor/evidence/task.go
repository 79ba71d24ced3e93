package evidence

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Task is a handle on the snapshots of one task. Its methods may be called from any goroutine or
// process. The caller sees to it that no job writes to the checkout during Apply and Undo.
type Task struct {
	dir string
	// earlier holds the folders of the tasks that this one continues, oldest first, if it stands for them all.
	earlier []string
	// opened is the state when the task was opened.
	opened state
}

// state is what is known about a task, apart from its files. The names of its fields are stored.
type state struct {
	// Version is 0 in the records of the first release.
	Version int
	// Checkout is the user's project. Tree is where the worker runs: the same, unless isolated.
	Checkout, Tree Project
	Sub            string // the working folder, below either root
	Began          time.Time
	Scanned        time.Time // when the last snapshot began
	IgnoreCase     bool
	Reading        bool   // as Options.OnlyReads
	EditsDir       string // as Options.SessionEdits
	Protect        protection
	Unmatched      []string // the globs of Protect that matched no file
	TestScripts    pathSet
	TestTargets    map[string]bool // the words of the verify command, any of which may name a script or a rule
	ReadOnly       []string
	Secret         pathSet
	SecretBlobs    map[string]bool
	Guards         pathSet // hook folders and the like that config or symlinks place in the tree

	Shared snapshot          // the hooks and config of a git directory outside the tree
	Tips   map[string]string // the commits of HEAD and of the branches

	Commits      []Commit
	SessionWrote pathSet
	PutBack      pathSet
	// Overdue holds, for each root, the guarded files that a killed task changed and that are still to be put back.
	Overdue map[string]changeSet
	// Undoing is set before Undo writes anything, and Undone when it has finished.
	Undoing, Undone bool

	// Only the first release wrote these. It saved neither history nor ignored files.
	FirstHead string
	Ignored   pathSet

	Copy     copyState
	Applying changeSet // what an Apply set out to write, until it has finished

	// Patch indexes the diff on disk, if Rendered.
	Patch    []patchedFile
	Rendered bool
}

// work is a task that is loaded and locked. It is replaced on disk as a whole.
type work struct {
	state
	last snapshot
	// repositories are the checkout's, by their common directory.
	repositories map[string]*repository

	byWorker, byVerify changeSet
	byJob              changeSet // worker and verify together: what Undo takes back
	inCopy             changeSet // how the copy differs from what it was made from
	applied            changeSet // what Apply did to the checkout

	dir   string
	store objects
	until time.Time // as in RecordUntil
	dirty bool
	// members are the tasks of a chain, if this is their sum.
	members []*work
}

func newWork(dir string) *work {
	return &work{
		dir: dir, store: objectsIn(projectDir(dir)), repositories: map[string]*repository{},
		state: state{
			Secret: pathSet{}, SecretBlobs: map[string]bool{}, Guards: pathSet{}, TestScripts: pathSet{},
			TestTargets: map[string]bool{}, SessionWrote: pathSet{}, PutBack: pathSet{}, Overdue: map[string]changeSet{},
			Copy: copyState{BorrowedWritten: pathSet{}, Delivered: map[string]*delivery{}},
		},
	}
}

func (s *state) isolated() bool { return s.Tree.Root != s.Checkout.Root }

// withScratch gives use a private folder, which is deleted afterwards.
func (w *work) withScratch(use func(dir string) error) error {
	dir, err := os.MkdirTemp(w.dir, "scratch")
	if err != nil {
		return err
	}
	err = use(dir)
	return errors.Join(err, removeTree(dir))
}

// Cwd is the folder in which the worker runs: [Options.Cwd], or its place in the copy.
func (t *Task) Cwd() string { return filepath.Join(t.opened.Tree.Root, t.opened.Sub) }

// Root is the top of the tree in which the task works: the copy if it is isolated, and else the checkout.
func (t *Task) Root() string { return t.opened.Tree.Root }

// Project is the user's checkout, as the task found it.
func (t *Task) Project() Project { return t.opened.Checkout }

// UnmatchedProtect returns the globs of [Options.Protect] that matched no file when the task began.
func (t *Task) UnmatchedProtect() []string { return t.opened.Unmatched }

// Hide adds to [Options.Secret], for files that have appeared while the task was parked.
func (t *Task) Hide(ctx context.Context, paths ...string) error {
	added := pathSet{}
	added.addResolved(t.opened.Checkout.Root, paths...)
	added.addResolved(t.opened.Tree.Root, paths...)
	maps.DeleteFunc(added, func(name string, _ bool) bool { return t.opened.Secret[name] })
	if len(added) == 0 {
		return nil
	}
	return t.do(ctx, func(w *work) error {
		known := len(w.Secret) + len(w.SecretBlobs)
		maps.Copy(w.Secret, added)
		w.noteSecrets(w.last)
		if len(w.Secret)+len(w.SecretBlobs) > known {
			w.dirty, w.Rendered = true, false
		}
		return nil
	})
}

// noteSecrets remembers the contents of secrets, which stay secret under any other name.
func (w *work) noteSecrets(s snapshot) {
	if len(w.Secret) == 0 {
		return
	}
	for name, e := range s {
		if e.saved() && e.Size > 0 && w.Secret.covers(name) {
			w.SecretBlobs[e.Blob] = true
		}
	}
}

// Record takes a snapshot, and attributes what has changed since the last one to by. Call it when
// that party has stopped writing: after each turn, after each verify run, and before a task resumes.
//
// Unless by is [Outside], it first puts back git's hooks and config, and the hosts' settings.
func (t *Task) Record(ctx context.Context, by Author) (Step, error) {
	return t.RecordUntil(ctx, by, time.Time{})
}

func (w *work) record(ctx context.Context, by Author) (Step, error) {
	switch {
	case w.isolated() && w.Undone:
		return Step{}, ErrDiscarded
	case w.Copy.Freed:
		return Step{}, nil
	case w.copyIsGone():
		return Step{}, fmt.Errorf("the copy %s has been deleted: apply what was recorded, or start a new task", w.Tree.Root)
	}
	putBack, err := w.guardShared(ctx, by)
	if err != nil {
		return Step{}, err
	}
	found, err := w.scanAndPutBack(ctx, by)
	if err != nil {
		return Step{}, err
	}
	w.noteSecrets(found.updates)
	changed, err := w.attribute(ctx, by, found.revision, found.edits)
	if err != nil {
		return Step{}, err
	}
	if by == Worker {
		w.noteBorrowedWrites()
	}
	w.dirty = w.dirty || w.Undone || len(found.updates)+len(found.edits)+len(w.Copy.Borrowed) > 0
	w.last, w.Scanned, w.Undone, w.Undoing = found.flatten(), found.began, false, false
	if err := w.recordHistory(ctx, by); err != nil {
		return Step{}, err
	}
	if !w.Reading {
		w.recordTips(ctx, by)
	}
	if w.Version == 0 && !w.isolated() {
		w.Version, w.dirty = version, true
	}
	step := Step{Changed: displayAll(sortedKeys(changed))}
	if by.inTask() {
		if step.Alerts, err = w.alerts(ctx, changed); err != nil {
			return Step{}, err
		}
	}
	step.PutBack = displayAll(sortedSet(putBack, found.putBack))
	return step, ctx.Err()
}

// tips maps HEAD and the branches of the tree to their commits. Those of the checkout are known from its last snapshot.
func (w *work) tips(ctx context.Context) map[string]string {
	if w.isolated() {
		return w.Tree.tips(ctx)
	}
	tips := map[string]string{}
	if r := w.repositories[w.Tree.CommonDir]; r != nil {
		tips["HEAD"] = r.State.headCommit()
		for ref, value := range r.State.Refs {
			if strings.HasPrefix(ref, "refs/heads/") && !strings.HasPrefix(value, symbolic) {
				tips[ref] = value
			}
		}
	}
	maps.DeleteFunc(tips, func(_, commit string) bool { return commit == "" })
	return tips
}

func (w *work) recordTips(ctx context.Context, by Author) {
	tips := w.tips(ctx)
	if by.inTask() {
		w.attributeCommits(ctx, tips)
	}
	if w.isolated() && len(tips) == 0 && len(w.Tips) > 0 {
		// The last known commits stay, as what there is to put on a branch.
		w.dirty, w.Copy.Damaged = true, true
		return
	}
	w.dirty = w.dirty || w.Copy.Damaged || !maps.Equal(tips, w.Tips)
	w.Tips, w.Copy.Damaged = tips, false
}

// scanResult is a new snapshot of the tree, taken after the guarded files were put back.
type scanResult struct {
	revision
	began   time.Time
	edits   sessionEdits
	putBack []string
}

func (w *work) scanAndPutBack(ctx context.Context, by Author) (found scanResult, err error) {
	// Restoring a folder's permissions can bring more to light, so files are put back twice at most.
	for pass := 0; ; pass++ {
		found.began = time.Now()
		if found.revision, err = w.scanTree(ctx, by); err != nil {
			return found, err
		}
		if found.edits, err = w.sessionEdits(found.revision, found.began); err != nil || by == Outside || pass == 2 {
			return found, err
		}
		names, wrote, err := w.putBack(ctx, w.Tree.Root, found.revision, found.edits)
		if err != nil || !wrote {
			return found, err
		}
		found.putBack = append(found.putBack, names...)
	}
}

// scanner prepares a snapshot of the tree.
func (w *work) scanner() *scanner {
	s := &scanner{
		root: w.Tree.Root, store: w.store, base: w.last, last: w.last, lastScanned: w.Scanned, namesOnly: w.Reading,
		maxOptionalBytes: maxIgnoredBytes, wanted: pathHashes{}, protect: w.Protect, guards: w.Guards, skipped: w.Copy.Borrowed,
		rules: newIgnoreRules(w.store, w.rulesDir(), w.IgnoreCase),
	}
	if w.isolated() {
		s.placeholders = w.Secret
	}
	for _, set := range []pathSet{w.Secret, w.Guards, {w.Sub: true}} {
		for name := range set {
			s.wanted.addWithParents(name)
		}
	}
	for name, change := range w.byJob {
		if change.Before.covered() && !change.After.exists() { // A path that has counted goes on counting.
			s.wanted.addWithParents(name)
		}
	}
	return s
}

func (w *work) rulesDir() string { return filepath.Join(w.dir, "rules") }
