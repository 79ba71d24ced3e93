package evidence

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"agent-intercom/internal/fspath"
)

// Store keeps the snapshots of all tasks. Those of one project share their file contents:
//
//	<project>.lock          shared by every user of the project; exclusive for pruning
//	<project>/objects       file contents
//	<project>/cache         the newest first snapshot, which spares the next task the reading
//	<project>/tasks/<id>/   state, diff, ignore rules
type Store struct {
	// Dir is an absolute path that no worker can read, since snapshots hold secrets.
	Dir string
}

// Begin takes the first snapshot of a task, and creates its worktree if it has one.
// The id must be new, and consist of letters, digits, dashes and underscores.
func (s Store) Begin(ctx context.Context, id string, options Options) (*Task, error) {
	if _, known := s.find(id); known || !validID(id) {
		return nil, fmt.Errorf("%q cannot name a new task: it is taken, or not made of letters, digits and dashes", id)
	}
	project, err := Locate(ctx, options.Cwd)
	if err != nil {
		return nil, err
	}
	for _, dir := range []string{s.Dir, options.Worktree} {
		if _, inside := below(project.Root, fspath.Resolve(dir)); inside {
			return nil, fmt.Errorf("%s cannot hold snapshots of the project that it is in: choose a folder outside %s", dir, project.Root)
		}
	}
	key := sha256.Sum256([]byte(project.Root))
	w := newWork(filepath.Join(s.Dir, fmt.Sprintf("%x", key[:8]), "tasks", id))
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, err
	}
	shared, err := lock(ctx, w.store.dir+".lock", (*flock.Flock).TryRLockContext)
	if err != nil {
		return nil, err
	}
	defer shared.Close()
	_ = os.RemoveAll(w.dir) // left by a Begin that was killed
	if err := w.begin(ctx, project, options); err != nil {
		return nil, errors.Join(err, os.RemoveAll(w.dir))
	}
	return w.task(), nil
}

func (w *work) begin(ctx context.Context, project Project, options Options) error {
	w.Checkout, w.Tree, w.Began, w.ReadOnly = project, project, time.Now(), options.ReadOnly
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
	if err := errors.Join(os.MkdirAll(w.dir, 0o700), w.store.create()); err != nil {
		return err
	}
	if err := w.firstSnapshot(ctx); err != nil {
		return err
	}
	if options.Worktree != "" {
		if err := w.isolate(ctx, fspath.Resolve(options.Worktree), config); err != nil {
			return fmt.Errorf("creating the worktree: %w", err)
		}
	}
	w.Tips = w.Tree.tips(ctx)
	if _, err := w.guardShared(ctx, Outside); err != nil {
		return err
	}
	return w.save()
}

func (w *work) firstSnapshot(ctx context.Context) error {
	s := w.scanner()
	s.base = w.store.cache()
	now, staged, err := s.tree(ctx)
	if err != nil {
		return err
	}
	w.last, w.Staged = now.settle(), staged
	if len(now.updates) > 0 {
		if err := w.store.saveCache(w.last); err != nil {
			return err
		}
	}
	if targets := linkTargets(w.Tree.Root, w.last); len(targets) > 0 {
		maps.Copy(w.Guards, targets)
		if now, _, err = w.scanner().tree(ctx); err != nil {
			return err
		}
		w.last = now.settle()
	}
	w.noteSecrets(w.last)
	return nil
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
	for _, file := range glob(s.Dir, "*/tasks/"+id+"/state") {
		return filepath.Dir(file), true
	}
	return "", false
}

func validID(id string) bool {
	return id != "" && strings.Trim(strings.ToLower(id), "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}

func projectDir(taskDir string) string { return filepath.Dir(filepath.Dir(taskDir)) }

func (w *work) task() *Task {
	return &Task{dir: w.dir, cwd: filepath.Join(w.Tree.Root, w.Sub), interrupted: len(w.Applying) > 0}
}

// do locks and loads the task for one action, and saves it if that succeeds.
func (t *Task) do(ctx context.Context, action func(*work) error) error {
	shared, err := lock(ctx, projectDir(t.dir)+".lock", (*flock.Flock).TryRLockContext)
	if err != nil {
		return err
	}
	defer shared.Close()
	own, err := lock(ctx, filepath.Join(t.dir, "lock"), (*flock.Flock).TryLockContext)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrUnknown
	} else if err != nil {
		return err
	}
	defer own.Close()
	w, err := load(t.dir, true)
	if err != nil {
		return err
	}
	if err := action(w); err != nil || !w.dirty {
		return err
	}
	return w.save()
}

func lock(ctx context.Context, file string, try func(*flock.Flock, context.Context, time.Duration) (bool, error)) (*flock.Flock, error) {
	l := flock.New(file)
	_, err := try(l, ctx, 5*time.Millisecond)
	return l, err
}
