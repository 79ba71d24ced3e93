package evidence

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// zone is the kind of folder that a scan is in. It decides which of the contents count.
type zone int

const (
	skipZone      zone = iota
	workZone           // the working tree: everything, with the ignored paths flagged
	ignoredZone        // an ignored folder: everything, flagged as ignored
	protectedZone      // an ignored folder that is too large for that: protected files only
	guardedZone        // hooks and settings: everything
	gitDirZone         // a git directory: hooks and config
	gitListZone        // the git directories of submodules or of linked worktrees
	historyZone        // a git directory: everything but its objects and submodules
	objectZone         // a folder of objects: all that git cannot compute again
	chosenZone         // the wanted paths, and their neighbours by name only
)

// classify flags an entry, clears present if it is not to be recorded, and gives the zone inside it.
func (s *scanner) classify(ctx context.Context, z zone, name, base string, e *entry) (zone, error) {
	switch {
	case z == chosenZone && s.wanted.has(name):
		return chosenZone, nil
	case z == chosenZone:
		e.Flags |= ignored
		return skipZone, nil
	case e.Mode&fs.ModeIrregular != 0, s.skipped[name], s.placeholders[name] && e.Size == 0 && !s.base[name].exists():
		e.Flags = 0
		return skipZone, nil
	case z == historyZone:
		return classifyHistory(name, e), nil
	case z == objectZone:
		return classifyObject(name, base, e), nil
	case z == ignoredZone || z == protectedZone:
		return s.classifyIgnored(z, name, base, e), nil
	case z != workZone || base == ".git" || isHostSettings(base) || s.guards[name]:
		return classifyGuarded(z, name, base, e), nil
	case s.wanted.has(name):
		return workZone, nil
	}
	ignore, err := s.isIgnored(ctx, name, e.Mode.IsDir())
	if !ignore || !e.Mode.IsDir() && s.protect.matches(name) {
		return workZone, err
	}
	e.Flags |= ignored
	return skipZone, nil
}

// isIgnored reports whether the rules exclude a path that git does not track. The rules are frozen,
// so git is asked only about a new path, or about an ignored one after the index has changed.
func (s *scanner) isIgnored(ctx context.Context, name string, isDir bool) (bool, error) {
	was := s.last[name]
	if was.exists() && was.Mode.IsDir() == isDir && (was.covered() || !s.indexChanged) {
		return was.is(ignored), nil
	}
	for _, dir := range s.unreadIndexes {
		s.wantTracked(ctx, dir)
	}
	s.unreadIndexes = nil
	switch {
	case s.wanted.has(name):
		return false, nil
	case isDir && was.Mode.IsDir() && was.is(ignored):
		return true, nil
	case isDir && s.last == nil && ignoresItself(filepath.Join(s.root, name)):
		// The rule still counts if git comes to track a file in there.
		return true, s.rules.freeze(name, false, []string{filepath.Join(s.root, name, ".gitignore")})
	case isDir && isCacheFolder(path.Base(name)) && ignoresItself(filepath.Join(s.root, name)):
		return true, nil // Only a cache may do so during the task, whose own rules must hide no work.
	}
	return s.rules.ignores(ctx, name, isDir)
}

func (s *scanner) classifyIgnored(z zone, name, base string, e *entry) zone {
	switch {
	case base == ".git":
		e.Flags = 0
	case !e.Mode.IsDir() && s.protect.matches(name):
	case z == ignoredZone:
		e.Flags |= ignored
	default:
		e.Flags = 0
		if e.Mode.IsDir() && s.protect.mayMatchIn(name) && (!IsBuildFolder(base) || s.protect.spellsPartOf(name)) {
			return protectedZone
		}
	}
	return skipZone
}

// learnRules reads what decides over a folder's contents: its index and its ignore rules.
func (s *scanner) learnRules(ctx context.Context, dir string, names []string) error {
	abs, first := filepath.Join(s.root, dir), s.last == nil
	isRepo := slices.Contains(names, ".git") && (first || s.last[child(dir, ".git")].exists())
	if isRepo {
		s.unreadIndexes = append(s.unreadIndexes, dir)
		s.indexChanged = s.indexChanged || changedSince(filepath.Join(gitDirOf(abs), "index"), s.lastScanned)
	}
	if !first {
		return nil
	}
	var files []string
	if isRepo {
		files = s.excludeFiles(ctx, dir)
	}
	if own := filepath.Join(abs, ".gitignore"); slices.Contains(names, ".gitignore") {
		if info, err := os.Lstat(own); err == nil && info.Mode().IsRegular() {
			files = append(files, own)
		}
	}
	return s.rules.freeze(dir, isRepo && dir != ".", files)
}

// excludeFiles gives the files of ignore rules that apply to the whole repository in a folder.
func (s *scanner) excludeFiles(ctx context.Context, dir string) []string {
	root, config := filepath.Join(s.root, dir), s.config
	gitDir := gitDirOf(root)
	if config == nil || dir != "." {
		own, err := Project{Root: root, GitDir: gitDir}.settings(ctx)
		if err != nil {
			return nil
		}
		config = &own
	}
	return []string{config.globalIgnore(root), filepath.Join(commonDirOf(gitDir), "info", "exclude")}
}

// wantTracked makes the files in a repository's index count, even if they are ignored. If the index
// is broken, the files of earlier snapshots still count.
func (s *scanner) wantTracked(ctx context.Context, dir string) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	abs := filepath.Join(s.root, dir)
	_ = Project{Root: abs, GitDir: filepath.Join(abs, ".git")}.git().Each(ctx, 0, func(tracked string) {
		if name := child(dir, tracked); !s.last[name].covered() {
			s.wanted.addWithParents(name)
		}
	}, "ls-files", "-z")
}
