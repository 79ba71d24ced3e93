package evidence

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host/hosts"
)

var hostSettings = sync.OnceValue(hosts.Guarded)

// isHostSettings is true of the names from which a host loads hooks and servers.
func isHostSettings(base string) bool {
	return slices.ContainsFunc(hostSettings(), func(name string) bool { return len(name) == len(base) && strings.EqualFold(name, base) })
}

// classifyGuarded is classify for the hooks and settings that the user's next command would run, and for the folders that hold them.
func classifyGuarded(z zone, name, base string, e *entry) zone {
	e.Flags |= guarded
	parent := path.Base(path.Dir(name))
	switch {
	case base == ".git":
		e.Flags |= gitData
		if e.Mode.IsDir() {
			e.Flags |= gitDirectory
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
func (w *work) putBack(ctx context.Context, root string, r revision, edits sessionEdits) (names []string, wrote bool, err error) {
	readOnly := w.readOnly(root)
	now, plan := snapshot{}, snapshot{}
	for _, name := range r.changed() {
		was, is := r.base[name], r.at(name)
		switch {
		case !was.is(guarded) && !is.is(guarded), readOnly.covers(name), !was.restorable():
		case !is.exists() && wentWithItsFolder(name, r):
		case edits.explain(name, delta{Before: was, After: is}), is.Mode.IsDir() && !was.exists() && edits.within(name):
		case !was.exists() && is.is(gitData) && w.harmless(ctx, root, name, r):
		default:
			now[name], plan[name] = is, was
		}
	}
	if len(plan) == 0 {
		return nil, false, nil
	}
	if !w.until.IsZero() && !w.isolated() {
		return nil, false, w.putOff(root, now, plan)
	}
	names, err = w.restoreGuarded(ctx, root, now, plan)
	return names, err == nil, err
}

// restoreGuarded gives guarded paths of root their entries in plan, and names the files among them.
func (w *work) restoreGuarded(ctx context.Context, root string, now, plan snapshot) (names []string, err error) {
	if err := w.displaceFolders(root, now, plan); err != nil {
		return nil, err
	}
	displaced := map[string]string{}
	for _, name := range sortedKeys(plan) {
		is := now[name]
		if !is.isFile() && !plan[name].isFile() {
			continue
		}
		names = append(names, w.nameIn(root, name))
		w.PutBack[w.nameIn(root, name)] = true
		if is.saved() {
			displaced[w.displacedPath(name, is.Blob)] = is.Blob
		}
	}
	if err := blobsToFiles(ctx, w.store.Runner, displaced); err != nil {
		return nil, err
	}
	// Putting back leaves no trace in the tree, so the record comes first.
	unrecorded := w.save()
	unwritten := w.write(ctx, root, now, plan) // A full state folder must not leave a hook in place.
	if err := errors.Join(unrecorded, unwritten); err != nil {
		return nil, fmt.Errorf("hooks or settings were changed and could not be put back, so check %s: %w", listNames(names), err)
	}
	return names, nil
}

// displaceFolders moves away each folder that stands where plan has a file, and takes its contents
// out of the plan. Running git init in a submodule or a linked worktree can leave such a folder,
// of which a snapshot holds only the hooks and config.
func (w *work) displaceFolders(root string, now, plan snapshot) error {
	for _, name := range sortedKeys(plan) {
		if !plan[name].saved() || !now[name].Mode.IsDir() {
			continue
		}
		folder := filepath.Join(root, name)
		if err := copyTree(folder, w.displacedPath(name, shortHash(fmt.Sprint(now[name].Stamp))), linkOrCopy); err != nil {
			return err
		}
		if err := removeTree(folder); err != nil {
			return err
		}
		delete(now, name)
		maps.DeleteFunc(plan, func(inner string, _ entry) bool { return strings.HasPrefix(inner, name+"/") })
	}
	return nil
}

// nameIn gives a path of root as a report does: relative if it is in the tree, and else absolute.
func (w *work) nameIn(root, name string) string {
	if root == w.Tree.Root {
		return name
	}
	return filepath.Join(root, name)
}

// wentWithItsFolder reports whether a deleted path went with its repository or with an ordinary folder.
// Settings for a place that no longer exists need no putting back.
func wentWithItsFolder(name string, r revision) bool {
	for p := range selfAndParents(name) {
		if was := r.base[p]; was.is(gitDirectory) || !was.is(guarded) {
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
	inNewRepository := r.at(gitDir).is(gitDirectory) && !r.base[gitDir].is(gitDirectory)
	if !inNewRepository && path.Base(name) != ".git" || !e.saved() || !e.Mode.IsRegular() || e.Size > 64<<10 {
		return false
	}
	text, err := w.store.Run(ctx, "cat-file", "blob", e.Blob)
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
		return r.at(inTree).is(gitDirectory) || w.Shared[inShared].is(gitDirectory)
	case "config":
		keys, err := w.store.Run(ctx, "config", "--blob", e.Blob, "--no-includes", "--list", "--name-only")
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

func (w *work) displacedDir() string { return filepath.Join(w.dir, "displaced") }

// displacedPath is where one version of a guarded path is kept once it has been replaced, since it
// may be the user's own, saved while the task ran. The name is flat, so no host or git would load it.
func (w *work) displacedPath(name, versionID string) string {
	flat := strings.ReplaceAll(name, "/", "_")
	return filepath.Join(w.displacedDir(), versionID[:8]+"-"+flat[max(0, len(flat)-200):])
}

// scanShared takes a snapshot of the hooks and config that lie outside the tree, as those of a
// linked worktree do.
func (w *work) scanShared(ctx context.Context) (revision, error) {
	if _, inside := below(w.Tree.Root, w.Tree.CommonDir); inside || w.Tree.CommonDir == "" {
		return revision{}, nil
	}
	s := scanner{root: w.Tree.CommonDir, store: w.store, base: w.Shared}
	return s.scan(ctx, gitDirZone)
}

// guardShared puts back the files of scanShared, unless by is Outside, and names them by absolute path.
func (w *work) guardShared(ctx context.Context, by Author) (names []string, err error) {
	now, err := w.scanShared(ctx)
	if err == nil && by != Outside && exists(w.Tree.CommonDir) {
		var wrote bool
		names, wrote, err = w.putBack(ctx, w.Tree.CommonDir, now, nil)
		if wrote {
			now, err = w.scanShared(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	w.Shared, w.dirty = now.flatten(), w.dirty || len(now.updates) > 0
	return names, nil
}

func (w *work) readOnly(root string) pathSet {
	set := pathSet{}
	set.addResolved(root, w.ReadOnly...)
	return set
}
