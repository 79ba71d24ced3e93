package evidence

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agent-intercom/internal/fspath"
	"agent-intercom/internal/lock"
)

// Store keeps the snapshots of all tasks. Those of one project share their file contents:
//
//	2/<project>.lock          shared by every user of the project; exclusive for pruning
//	2/<project>/objects       file contents
//	2/<project>/history       hard links to the objects of each repository
//	2/<project>/cache*        the newest first snapshots, which spare the next task the reading
//	2/<project>/tasks/<id>/   state, diff, ignore rules, kept files
//
// The first release has its projects one level higher. It may still be running, and must not prune
// the contents of records that it does not understand.
type Store struct {
	// Dir is an absolute path that no worker can read, since snapshots hold secrets.
	Dir string
}

const currentProjects = "2"

// Begin takes the first snapshot of a task, and creates its copy if it has one.
// The id must be new, and consist of letters, digits, dashes and underscores.
func (s Store) Begin(ctx context.Context, id string, options Options) (*Task, error) {
	if _, known := s.find(id); known || !validID(id) {
		return nil, fmt.Errorf("%q cannot name a new task: it is taken, or not made of letters, digits and dashes", id)
	}
	project := options.Project
	if project.Root == "" {
		var err error
		if project, err = Locate(ctx, options.Cwd); err != nil {
			return nil, err
		}
	}
	for _, dir := range []string{s.Dir, options.Worktree} {
		if _, inside := below(project.Root, fspath.Resolve(dir)); inside {
			return nil, fmt.Errorf("%s cannot hold snapshots of the project that it is in: choose a folder outside %s", dir, project.Root)
		}
	}
	w := newWork(filepath.Join(fspath.Resolve(s.Dir), currentProjects, shortHash(project.Root), "tasks", id))
	if err := putBackOverdueIn(ctx, w.store.dir); err != nil {
		return nil, err
	}
	shared, err := lock.Wait(ctx, w.store.dir+".lock", lock.Shared)
	if err != nil {
		return nil, err
	}
	defer shared.Close()
	_ = os.RemoveAll(w.dir) // A Begin that was killed may have left it.
	if err := w.begin(ctx, project, options); err != nil {
		return nil, errors.Join(err, os.RemoveAll(w.dir))
	}
	return w.task(), nil
}

func (w *work) begin(ctx context.Context, project Project, options Options) error {
	w.Version, w.Checkout, w.Tree, w.Began = version, project, project, time.Now()
	w.ReadOnly, w.Reading, w.EditsDir = options.ReadOnly, options.OnlyReads, options.SessionEdits
	w.Sub, _ = below(project.Root, fspath.Resolve(options.Cwd))
	config, err := project.settings(ctx)
	if err != nil {
		return err
	}
	if w.Protect, err = newProtection(options.Protect, project.Root, w.Sub); err != nil {
		return err
	}
	w.IgnoreCase = config.values["core.ignorecase"] == "true"
	w.Secret.addResolved(project.Root, options.Secret...)
	w.Guards.addResolved(project.Root, config.runnables(project.Root)...)
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	if err := w.store.create(); err != nil {
		return err
	}
	if err := w.firstSnapshot(ctx, &config); err != nil {
		return err
	}
	w.Unmatched = unmatchedGlobs(options.Protect, project.Root, w.Sub, w.last)
	if options.Worktree != "" {
		if err := w.isolate(ctx, fspath.Resolve(options.Worktree), config); err != nil {
			return fmt.Errorf("creating the copy: %w", err)
		}
	}
	w.Tips = w.tips(ctx)
	return w.save()
}

// firstSnapshot reads the tree and its repositories, and freezes its ignore rules. Config is nil if it has not been read.
func (w *work) firstSnapshot(ctx context.Context, config *settings) error {
	w.Scanned = time.Now()
	s := w.scanner()
	s.base, s.config = w.store.cache(), config
	now, err := s.tree(ctx)
	if err != nil {
		return err
	}
	w.last = now.flatten()
	// A task that saves no ignored files would make the next one read them all again.
	if len(now.updates) > 0 && (!w.Reading || now.base == nil) {
		if err := w.store.saveCache(w.last); err != nil {
			return err
		}
	}
	if targets := linkTargets(w.Tree.Root, w.last); len(targets) > 0 {
		maps.Copy(w.Guards, targets)
		if now, err = w.scanner().tree(ctx); err != nil {
			return err
		}
		w.last = now.flatten()
	}
	w.noteSecrets(w.last)
	if _, err := w.guardShared(ctx, Outside); err != nil || w.Reading {
		return err
	}
	return w.findRepositories(ctx, false)
}

// Open returns a task that any process has begun, or [ErrUnknown].
func (s Store) Open(id string) (*Task, error) {
	dir, known := s.find(id)
	if !known {
		return nil, ErrUnknown
	}
	w, err := load(dir, false)
	if err != nil {
		return nil, err
	}
	return w.task(), nil
}

func (s Store) find(id string) (dir string, known bool) {
	if !validID(id) {
		return "", false
	}
	for _, projects := range []string{filepath.Join(s.Dir, currentProjects), s.Dir} {
		for _, file := range glob(fspath.Resolve(projects), "*/tasks/"+id+"/state") {
			return filepath.Dir(file), true
		}
	}
	return "", false
}

func validID(id string) bool {
	return id != "" && strings.Trim(strings.ToLower(id), "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}

func projectDir(taskDir string) string { return filepath.Dir(filepath.Dir(taskDir)) }

func (w *work) task() *Task { return &Task{dir: w.dir, opened: w.state} }

// do locks and loads the task for one action, and saves it if that succeeds.
func (t *Task) do(ctx context.Context, action func(*work) error) error {
	shared, err := lock.Wait(ctx, projectDir(t.dir)+".lock", lock.Shared)
	if err != nil {
		return err
	}
	defer shared.Close()
	dirs := append(slices.Clone(t.earlier), t.dir)
	for _, dir := range dirs {
		if !exists(dir) { // Locking would make the folder again.
			return ErrUnknown
		}
		own, err := lock.Wait(ctx, filepath.Join(dir, "lock"), lock.Exclusive)
		if err != nil {
			return err
		}
		defer own.Close()
	}
	var w *work
	if len(dirs) == 1 {
		w, err = load(t.dir, true)
	} else {
		w, err = loadChain(ctx, dirs)
	}
	if err != nil {
		return err
	}
	if err := action(w); err != nil || !w.dirty {
		return err
	}
	return w.save()
}
