package evidence

import (
	"context"
	"io/fs"
	"os"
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
	case z == ignoredZone || z == protectedZone:
		return s.classifyIgnored(z, name, base, e), nil
	case z != workZone || base == ".git" || isHostSettings(base) || s.guards[name]:
		return classifyGuarded(z, name, base, e), nil
	case s.wanted.has(name):
		return workZone, nil
	}
	if was := s.last[name]; was.covered() && was.Mode.IsDir() == e.Mode.IsDir() {
		return workZone, nil
	}
	ignore, err := s.rules.ignores(ctx, name, e.Mode.IsDir())
	if !ignore || !e.Mode.IsDir() && s.protect.matches(name) {
		return workZone, err
	}
	e.Flags |= ignored
	return skipZone, nil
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
		s.wantTracked(ctx, dir)
	}
	if !first {
		return nil
	}
	var files []string
	if isRepo {
		files = excludeFiles(ctx, abs)
	}
	if own := filepath.Join(abs, ".gitignore"); slices.Contains(names, ".gitignore") {
		if info, err := os.Lstat(own); err == nil && info.Mode().IsRegular() {
			files = append(files, own)
		}
	}
	return s.rules.freeze(dir, isRepo && dir != ".", files)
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
