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
}

// state is all that is known about a task. It is replaced on disk as a whole.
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

	Last   snapshot
	Shared snapshot
	Tips   map[string]string
	Staged uint32

	ByWorker, ByVerify ledger
	ByJob              ledger // worker and verify together: what Undo takes back
	Unapplied          ledger // what the worktree has and the checkout has not
	Applied            ledger // what Apply did to the checkout

	Commits       []Commit
	FirstHead     string // HEAD before the task moved it
	Restaged      bool
	PutBack       pathSet
	IgnoredEdits  pathSet
	LostHistories pathSet
	Undone        bool

	// Patch indexes the diff on disk, if Rendered.
	Patch    []patchedFile
	Rendered bool
}

// work is a task that is loaded and locked.
type work struct {
	state
	dir   string
	store objects
	dirty bool
}

func newWork(dir string) *work {
	return &work{dir: dir, store: objectsIn(projectDir(dir)), state: state{
		Secret: pathSet{}, SecretBlobs: map[string]bool{}, Guards: pathSet{},
		ByWorker: ledger{}, ByVerify: ledger{}, ByJob: ledger{}, Unapplied: ledger{}, Applied: ledger{},
		PutBack: pathSet{}, IgnoredEdits: pathSet{}, LostHistories: pathSet{},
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
		w.noteSecrets(w.Last)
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
	}
	putBack, err := w.guardShared(ctx, by)
	if err != nil {
		return Step{}, err
	}
	now, staged, err := w.scan(ctx, w.Last)
	// Restoring a folder's permissions can bring more to light, hence a second pass.
	for pass := 0; pass < 2 && by != Outside && err == nil; pass++ {
		names, wrote, failure := w.putBack(ctx, w.Tree.Root, w.Last, now)
		if failure != nil {
			return Step{}, fmt.Errorf("hooks or settings were changed and could not be put back, so check %s: %w", brief(names), failure)
		} else if !wrote {
			break
		}
		putBack = append(putBack, names...)
		now, staged, err = w.scan(ctx, now)
	}
	if err != nil {
		return Step{}, err
	}
	w.noteSecrets(now)
	changed, err := w.book(ctx, by, now)
	if err != nil {
		return Step{}, err
	}
	tips := w.Tree.tips(ctx)
	if by != Outside {
		w.bookHistory(ctx, tips, staged)
	}
	for _, name := range putBack {
		w.PutBack[name] = true
	}
	w.dirty = w.dirty || w.Undone || by == Outside || len(putBack) > 0 || staged != w.Staged || !maps.Equal(tips, w.Tips) || !maps.Equal(now, w.Last)
	w.Last, w.Tips, w.Staged, w.Undone = now, tips, staged, false
	slices.Sort(putBack)
	return Step{Changed: displayAll(changed), Alerts: w.alerts(changed, slices.Compact(putBack))}, ctx.Err()
}

// scan takes a snapshot of the tree.
func (w *work) scan(ctx context.Context, cache snapshot) (snapshot, uint32, error) {
	s := scanner{
		root: w.Tree.Root, store: w.store, began: w.Began, cache: cache, last: w.Last,
		wanted: pathSet{}, protect: w.Protect, guards: w.Guards,
		rules: newIgnoreRules(w.store, filepath.Join(w.dir, "rules"), w.IgnoreCase),
	}
	for _, set := range []pathSet{w.Secret, w.Guards, {w.Sub: true}} {
		for name := range set {
			s.wanted.addWithParents(name)
		}
	}
	for name, change := range w.ByJob {
		if !change.After.exists() { // once covered, always covered
			s.wanted.addWithParents(name)
		}
	}
	found, err := s.scan(ctx, workZone)
	if err != nil {
		err = fmt.Errorf("taking a snapshot: %w", err)
	}
	return found, s.staged, err
}

// book enters the differences from the last snapshot in the ledgers, and names the files that by changed.
func (w *work) book(ctx context.Context, by Author, now snapshot) (changed []string, err error) {
	readOnly := w.readOnly(w.Tree.Root)
	for _, name := range w.Last.differences(now) {
		from, to := w.Last[name], now[name]
		ours := by != Outside && !readOnly.covers(name)
		switch {
		case from.is(gitData) || to.is(gitData):
			if ours && from.is(repository) && !to.is(repository) {
				w.LostHistories[name] = true
			}
			continue
		case !from.covered() && !to.covered():
			if ours && from.exists() {
				w.IgnoredEdits[name] = true
			}
			continue
		case from.is(ignored) && from.Mode.IsDir():
			if to.Mode.IsDir() {
				continue
			}
			from = entry{}
			if ours {
				w.IgnoredEdits[name] = true
			}
		case to.is(ignored):
			to = entry{}
		}
		w.Rendered = false
		if w.isolated() && !to.is(guarded) {
			w.Unapplied.extend(name, from, to)
		}
		if !ours {
			for _, l := range []ledger{w.ByWorker, w.ByVerify, w.ByJob} {
				l.forgetIfReverted(name, to)
			}
			continue
		}
		if err := w.bookOurs(ctx, by, name, from, to); err != nil {
			return nil, err
		}
		if from.isFile() || to.isFile() {
			changed = append(changed, name)
		}
	}
	return changed, nil
}

func (w *work) bookOurs(ctx context.Context, by Author, name string, from, to entry) error {
	origin := from
	if !from.exists() && to.isFile() && w.Last.blind(name) && !w.Protect.matches(name) && !w.isolated() {
		origin = entry{Flags: present | ignored} // it may have been there, unseen
	}
	if err := w.ByJob.book(ctx, w.store, name, origin, to); err != nil {
		return err
	}
	if from.is(ignored) {
		from = entry{} // it was added to git by force
	}
	net, changed := w.ByJob[name]
	switch {
	case by == Verify:
		w.ByVerify.extend(name, from, to)
	case !changed:
		delete(w.ByWorker, name)
		delete(w.ByVerify, name)
	case !net.Before.exists() && !net.Mixed:
		w.ByWorker.set(name, span{After: to})
	default:
		return w.ByWorker.book(ctx, w.store, name, from, to)
	}
	return nil
}

// bookHistory notes what the task did to commits and to the index.
func (w *work) bookHistory(ctx context.Context, tips map[string]string, staged uint32) {
	w.Commits = append(w.Commits, w.Tree.commits(ctx, w.Tips, tips)...)
	if w.FirstHead == "" && tips["HEAD"] != w.Tips["HEAD"] {
		w.FirstHead = w.Tips["HEAD"]
	}
	w.Restaged = w.Restaged || staged != w.Staged
}

// alerts picks from the changed files those that still differ from the start, and should not.
func (w *work) alerts(changed, putBack []string) Alerts {
	alerts := Alerts{PutBack: displayAll(putBack)}
	for _, name := range changed {
		net, differs := w.ByJob[name]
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
			VerifyWrote: displayAll(w.ByVerify.files()),
			Commits:     w.Commits,
			Alerts:      w.alerts(w.ByJob.files(), sortedKeys(w.PutBack)),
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
