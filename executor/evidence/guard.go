package evidence

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/fspath"
)

// isHostSettings is true of the names from which Grok Build and Claude Code load hooks and servers.
func isHostSettings(base string) bool {
	return base[0] == '.' && (strings.EqualFold(base, ".grok") || strings.EqualFold(base, ".claude") || strings.EqualFold(base, ".mcp.json"))
}

// classifyGuarded is classify for what the user's next command would run, and for the way to it.
func classifyGuarded(z zone, name, base string, e *entry) zone {
	e.Flags |= guarded
	parent := path.Base(path.Dir(name))
	switch {
	case base == ".git":
		e.Flags |= gitData
		if e.Mode.IsDir() {
			e.Flags |= repository
		}
		return gitDirZone
	case z == gitDirZone:
		e.Flags |= gitData
		switch base {
		case "config", "config.worktree", "commondir", "hooks", "info":
			return guardedZone
		case "modules", "worktrees":
			return gitListZone
		}
	case z == gitListZone:
		if e.Mode.IsDir() {
			return gitListZone
		}
	case isHostSettings(parent) && base == "worktrees": // the checkouts of the user's other sessions
	case e.is(gitData) && parent == "hooks" && strings.HasSuffix(base, ".sample"):
	case e.is(gitData) && parent == "info" && base != "attributes" && base != "exclude":
	default:
		return guardedZone
	}
	e.Flags = 0
	return skipZone
}

// linkTargets gives the places in root to which guarded symlinks lead, such as a hook kept in scripts/.
func linkTargets(root string, s snapshot) pathSet {
	targets := pathSet{}
	for name, e := range s {
		if e.is(guarded) && e.Mode == fs.ModeSymlink {
			if rel, ok := below(root, fspath.Resolve(filepath.Join(root, name))); ok && rel != "." && !s[rel].is(guarded) {
				targets[rel] = true
			}
		}
	}
	return targets
}

// putBack restores the guarded files that a revision of root has changed, and names them.
func (w *work) putBack(ctx context.Context, root string, r revision) (names []string, wrote bool, err error) {
	readOnly := w.readOnly(root)
	now, plan := snapshot{}, snapshot{}
	for _, name := range r.changed() {
		was, is := r.base[name], r.at(name)
		switch {
		case !was.is(guarded) && !is.is(guarded), readOnly.covers(name), !was.restorable():
		case !is.exists() && homeIsGone(name, r):
		case !was.exists() && is.is(gitData) && w.harmless(ctx, root, name, r):
		default:
			now[name], plan[name] = is, was
			if was.isFile() || is.isFile() {
				names = append(names, name)
			}
		}
	}
	if len(plan) == 0 {
		return nil, false, nil
	}
	if err := w.keepDisplaced(ctx, names, now); err != nil {
		return nil, false, err
	}
	for i := range names {
		if root != w.Tree.Root {
			names[i] = filepath.Join(root, names[i])
		}
		w.PutBack[names[i]] = true
	}
	// Afterwards no trace is left, so the record comes first.
	if err := errors.Join(w.save(), w.write(ctx, root, now, plan)); err != nil {
		return nil, false, fmt.Errorf("hooks or settings were changed and could not be put back, so check %s: %w", brief(names), err)
	}
	return names, true, nil
}

// homeIsGone reports whether a deleted path went with its repository or with an ordinary folder.
// Settings for a place that no longer exists need no putting back.
func homeIsGone(name string, r revision) bool {
	for p := range lineage(name) {
		if was := r.base[p]; was.is(repository) || !was.is(guarded) {
			return !r.at(p).exists() || !was.is(guarded) && !r.at(p).Mode.IsDir()
		}
	}
	return false
}

// harmless reports whether new git data is only what git init, clone or worktree would write.
func (w *work) harmless(ctx context.Context, root, name string, r revision) bool {
	e, gitDir := r.at(name), strings.TrimSuffix(path.Dir(name), "/info")
	if e.Mode.IsDir() {
		return true
	}
	inNewRepository := r.at(gitDir).is(repository) && !r.base[gitDir].is(repository)
	if !inNewRepository && path.Base(name) != ".git" || !e.saved() || !e.Mode.IsRegular() || e.Size > 64<<10 {
		return false
	}
	text, err := w.store.run(ctx, "cat-file", "blob", e.Blob)
	if err != nil {
		return false
	}
	switch path.Base(name) {
	case "exclude":
		return true
	case "commondir":
		return text == "../.." && path.Base(path.Dir(gitDir)) == "worktrees"
	case ".git":
		// It must lead to a git directory that is guarded in its turn.
		target := strings.TrimPrefix(text, "gitdir: ")
		if !filepath.IsAbs(target) {
			target = filepath.Join(root, path.Dir(name)) + "/" + target // Join would undo a .. after a symlink
		}
		dir, _ := filepath.EvalSymlinks(target)
		inTree, _ := below(root, dir)
		inShared, _ := below(w.Tree.CommonDir, dir)
		return r.at(inTree).is(repository) || w.Shared[inShared].is(repository)
	case "config":
		keys, err := w.store.run(ctx, "config", "--blob", e.Blob, "--no-includes", "--list", "--name-only")
		return err == nil && !slices.ContainsFunc(strings.Split(keys, "\n"), mayRunSomething)
	}
	return false
}

func mayRunSomething(key string) bool {
	section, _, _ := strings.Cut(key, ".")
	switch section + path.Ext(key) {
	case "core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase",
		"core.precomposeunicode", "core.symlinks", "core.worktree", "extensions.objectformat", "extensions.refstorage",
		"user.name", "user.email", "remote.url", "remote.fetch", "branch.remote", "branch.merge":
		return false
	}
	return true
}

// keepDisplaced copies out the versions that are about to be replaced: one may be the user's own,
// saved while the task ran.
func (w *work) keepDisplaced(ctx context.Context, names []string, now snapshot) error {
	reader, err := w.store.blobReader(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if e := now[name]; e.saved() {
			// One flat name per version, which no host or git would load.
			flat := strings.ReplaceAll(name, "/", "_")
			err = errors.Join(err, reader.toFile(e.Blob, filepath.Join(w.displacedDir(), e.Blob[:8]+"-"+flat[max(0, len(flat)-200):])))
		}
	}
	return errors.Join(err, reader.wait())
}

func (w *work) displacedDir() string { return filepath.Join(w.dir, "displaced") }

// scanShared takes a snapshot of the hooks and config that lie outside the tree, as those of a
// linked worktree do.
func (w *work) scanShared(ctx context.Context) (revision, error) {
	if _, inside := below(w.Tree.Root, w.Tree.CommonDir); inside || w.Tree.CommonDir == "" {
		return revision{}, nil
	}
	s := scanner{root: w.Tree.CommonDir, store: w.store, base: w.Shared}
	return s.scan(ctx, gitDirZone)
}

// guardShared is putBack for the files of scanShared. It names them by absolute path.
func (w *work) guardShared(ctx context.Context, by Author) (names []string, err error) {
	now, err := w.scanShared(ctx)
	if err == nil && by != Outside && exists(w.Tree.CommonDir) {
		var wrote bool
		if names, wrote, err = w.putBack(ctx, w.Tree.CommonDir, now); wrote {
			now, err = w.scanShared(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	w.Shared, w.dirty = now.settle(), w.dirty || len(now.updates) > 0
	return names, nil
}

func (w *work) readOnly(root string) pathSet {
	set := pathSet{}
	set.addResolved(root, w.ReadOnly...)
	return set
}
