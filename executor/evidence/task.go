package evidence

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"
)

// Task is a handle on the snapshots of one task. Its methods may be called from any goroutine or
// process. The caller sees to it that nobody else writes to the tree during Apply and Undo.
type Task struct {
	dir string
	cwd string

	interrupted bool
}

// state is what is known about a task, apart from its files.
type state struct {
	// Checkout is the user's project. Tree is where the worker runs: the same, unless isolated.
	Checkout, Tree Project
	Sub            string // the working folder, below either root
	Began          time.Time
	IgnoreCase     bool
	Protect        protection
	ReadOnly       []string
	Secret         pathSet
	SecretBlobs    map[string]bool
	Guards         pathSet // hook folders and the like that config or symlinks place in the tree

	Shared snapshot
	Tips   map[string]string
	Staged uint32

	Commits      []Commit
	FirstHead    string // HEAD before the task moved it
	Restaged     bool
	PutBack      pathSet
	Ignored      pathSet // ignored paths that the task touched
	Repositories pathSet // git directories that it created or deleted
	Undone       bool
	Applying     ledger // what an Apply set out to write, until that is booked

	// Patch indexes the diff on disk, if Rendered.
	Patch    []patchedFile
	Rendered bool
}

// work is a task that is loaded and locked. It is replaced on disk as a whole.
type work struct {
	state
	last snapshot

	byWorker, byVerify ledger
	byJob              ledger // worker and verify together: what Undo takes back
	unapplied          ledger // what the worktree has and the checkout has not
	applied            ledger // what Apply did to the checkout

	dir   string
	store objects
	until time.Time // as in RecordUntil
	dirty bool
}

func newWork(dir string) *work {
	return &work{dir: dir, store: objectsIn(projectDir(dir)), state: state{
		Secret: pathSet{}, SecretBlobs: map[string]bool{}, Guards: pathSet{},
		PutBack: pathSet{}, Ignored: pathSet{}, Repositories: pathSet{},
	}}
}

func (s *state) isolated() bool { return s.Tree.Root != s.Checkout.Root }

// Cwd is the folder in which the worker runs: [Options.Cwd], or its place in the worktree.
func (t *Task) Cwd() string { return t.cwd }

// Hide adds to [Options.Secret], for files that have appeared while the task was parked.
func (t *Task) Hide(ctx context.Context, paths ...string) error {
	return t.do(ctx, func(w *work) error {
		w.Secret.addResolved(w.Checkout.Root, paths...)
		w.Secret.addResolved(w.Tree.Root, paths...)
		w.noteSecrets(w.last)
		w.dirty, w.Rendered = true, false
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

// Record takes a snapshot, and books what has changed since the last one to by. Call it when that
// party has stopped writing: after each turn, after each verify run, and before a task resumes.
//
// Unless by is [Outside], it first puts back git hooks and config, .grok, .claude and .mcp.json.
func (t *Task) Record(ctx context.Context, by Author) (step Step, err error) {
	err = t.do(ctx, func(w *work) error {
		step, err = w.record(ctx, by)
		return err
	})
	return step, err
}

func (w *work) record(ctx context.Context, by Author) (Step, error) {
	if w.isolated() && w.Undone {
		return Step{}, ErrDiscarded
	} else if w.worktreeIsGone() {
		return Step{}, fmt.Errorf("the worktree %s has been deleted: apply what was recorded, or start a new task", w.Tree.Root)
	}
	putBack, err := w.guardShared(ctx, by)
	if err != nil {
		return Step{}, err
	}
	now, staged, err := w.scanTree(ctx)
	// Restoring a folder's permissions can bring more to light, hence a second pass.
	for pass := 0; pass < 2 && by != Outside && err == nil; pass++ {
		names, wrote, failure := w.putBack(ctx, w.Tree.Root, now)
		if failure != nil {
			return Step{}, failure
		} else if !wrote {
			break
		}
		putBack = append(putBack, names...)
		now, staged, err = w.scanTree(ctx)
	}
	if err != nil {
		return Step{}, err
	}
	w.noteSecrets(now.updates)
	changed, err := w.book(ctx, by, now)
	if err != nil {
		return Step{}, err
	}
	tips := w.Tree.tips(ctx)
	var judged []string
	if by.inTask() {
		judged = changed
		w.bookHistory(ctx, tips, staged)
	}
	w.dirty = w.dirty || w.Undone || staged != w.Staged || !maps.Equal(tips, w.Tips) || len(now.updates) > 0
	w.last, w.Tips, w.Staged, w.Undone = now.settle(), tips, staged, false
	slices.Sort(putBack)
	return Step{Changed: displayAll(changed), Alerts: w.alerts(judged, slices.Compact(putBack))}, ctx.Err()
}

// scanner prepares a snapshot of the tree.
func (w *work) scanner() *scanner {
	s := &scanner{
		root: w.Tree.Root, store: w.store, base: w.last, last: w.last,
		wanted: marks{}, protect: w.Protect, guards: w.Guards,
		rules: newIgnoreRules(w.store, filepath.Join(w.dir, "rules"), w.IgnoreCase),
	}
	for _, set := range []pathSet{w.Secret, w.Guards, {w.Sub: true}} {
		for name := range set {
			s.wanted.addWithParents(name)
		}
	}
	for name, change := range w.byJob {
		if !change.After.exists() { // once covered, always covered
			s.wanted.addWithParents(name)
		}
	}
	return s
}

// alerts picks from the changed files those that still differ from the start, and should not.
func (w *work) alerts(changed, putBack []string) Alerts {
	alerts := Alerts{PutBack: displayAll(putBack)}
	for _, name := range changed {
		net, differs := w.byJob[name]
		if differs && w.Protect.matches(name) {
			alerts.Protected = append(alerts.Protected, display(name))
		}
		if net.Before.covered() && net.Before.isFile() && isTest(name) {
			alerts.TestsChanged = append(alerts.TestsChanged, display(name))
		}
	}
	return alerts
}

// Report gives the task's net effect, up to the last Record.
func (t *Task) Report(ctx context.Context) (report Report, err error) {
	err = t.do(ctx, func(w *work) error {
		if err := w.render(ctx); err != nil {
			return err
		}
		report = Report{
			IsRepo:      w.Checkout.GitDir != "",
			VerifyWrote: displayAll(w.byVerify.files()),
			Commits:     w.Commits,
			Alerts:      w.alerts(w.byJob.files(), sortedKeys(w.PutBack)),
		}
		for _, file := range w.Patch {
			report.Changes = append(report.Changes, file.Change)
		}
		if len(glob(w.displacedDir(), "*")) > 0 {
			report.Displaced = w.displacedDir()
		}
		return nil
	})
	return report, err
}
