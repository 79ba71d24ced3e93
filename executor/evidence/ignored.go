package evidence

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Ignored files are saved up to these limits, those nearest the top of the project first.
// The rest are known by name and stamp.
const (
	maxIgnoredFiles = 10_000
	maxIgnoredBytes = 1 << 30
)

// isCacheFolder is true of a folder that merely running a program rewrites, and that no test needs.
var isCacheFolder = oneOf(`__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .nyc_output .sass-cache .parcel-cache htmlcov coverage`)

// hasBuildFolderName is true of a folder that holds what a package manager or a build can make again.
var hasBuildFolderName = oneOf(`node_modules bower_components jspm_packages .pnpm-store .yarn .venv venv .tox .nox .eggs site-packages
	vendor third_party deps Pods Carthage .bundle .terraform .direnv .devenv .pixi .dart_tool .pub-cache elm-stuff
	target build _build .build dist dist-newstyle out bin obj DerivedData .stack-work zig-out zig-cache .zig-cache
	.gradle .next .nuxt .output .svelte-kit .angular .turbo .vite .cache .docusaurus _site`)

// mayHoldSources is true of those names of build folders that people also give to folders of code.
var mayHoldSources = oneOf(`build out bin obj target deps vendor third_party dist`)

// isFolderMarker is true of a file by which a folder shows that it is a cache, a virtual environment,
// a build tree or another project, such as a second session's worktree.
var isFolderMarker = oneOf(`CACHEDIR.TAG pyvenv.cfg conda-meta CMakeCache.txt build.ninja .git`)

var isCompiledExtension = oneOf(`.o .lo .pyc .pyo .class .beam .gcda .gcno`)

// IsBuildFolder reports whether an ignored folder of this name holds dependencies, build output or a cache.
func IsBuildFolder(base string) bool {
	return hasBuildFolderName(base) || isCacheFolder(base) || strings.HasPrefix(base, "cmake-build-")
}

// isByproduct is true of a cache folder or a compiled file, whose changes are not worth a mention.
func isByproduct(name string) bool {
	return isCacheFolder(path.Base(name)) || isCompiledExtension(path.Ext(name))
}

// isEditorFile matches what editors and file managers write by themselves while a job runs.
var isEditorFile = pattern(`(^|/)(\.idea|\.vs|\.history|\.DS_Store|xcuserdata|\.[^/]*\.sw[a-p])(/|$)`)

// byEditor reports whether a change to an ignored file is most likely the work of the user's editor.
func byEditor(name string, d delta) bool {
	return d.isIgnored() && isEditorFile(name) && (d.After.exists() || strings.HasPrefix(path.Ext(name), ".sw"))
}

// namedEntry is an ignored path that the scan comes back to, once it has seen the rest of the tree.
type namedEntry struct {
	name string
	entry
}

// inBuildFolder reports whether an ignored path is an ignored build folder, or lies in one. A scan
// gets inside one only because git tracks a file there.
func (s *scanner) inBuildFolder(ctx context.Context, name string, isDir bool) (bool, error) {
	if isDir && IsBuildFolder(path.Base(name)) {
		return true, nil
	}
	for dir := range selfAndParents(path.Dir(name)) {
		if !IsBuildFolder(path.Base(dir)) {
			continue
		}
		isIgnored, known := s.ignoredBuildFolders[dir]
		if !known {
			var err error
			if isIgnored, err = s.rules.ignores(ctx, dir, true); err != nil {
				return false, err
			}
			s.ignoredBuildFolders[dir] = isIgnored
		}
		if isIgnored {
			return true, nil
		}
	}
	return false, nil
}

// keepIgnored records an ignored path, or puts it off until the limits can be shared out.
func (s *scanner) keepIgnored(ctx context.Context, name string, e entry) error {
	built, err := s.inBuildFolder(ctx, name, e.Mode.IsDir())
	switch {
	case err != nil:
		return err
	case e.Mode.IsDir():
		if built && !s.protect.spellsPartOf(name) {
			s.keep(name, e)
			return nil
		}
		s.ignoredFolders = append(s.ignoredFolders, namedEntry{name, e})
	case built || isByproduct(name) || s.namesOnly:
		s.keep(name, e)
	default:
		s.optionalFiles = append(s.optionalFiles, namedEntry{name, e})
	}
	return nil
}

// walkIgnored searches the ignored folders level by level, so that a huge one deep down cannot
// crowd out a database next to the top.
func (s *scanner) walkIgnored(ctx context.Context, root *os.Root) error {
	room := maxIgnoredFiles
	for len(s.ignoredFolders) > 0 {
		level := s.ignoredFolders
		s.ignoredFolders = nil
		slices.SortFunc(level, func(a, b namedEntry) int { return strings.Compare(a.name, b.name) })
		for _, folder := range level {
			if err := s.walkIgnoredFolder(ctx, root, folder, &room); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scanner) walkIgnoredFolder(ctx context.Context, root *os.Root, folder namedEntry, room *int) error {
	defer func() { s.keep(folder.name, folder.entry) }()
	was := s.last[folder.name]
	// A folder is searched in all of a task's snapshots or in none, or its files would seem to come and go.
	mayWalk := !s.namesOnly && !was.knownByStamp() && !IsBuildFolder(path.Base(folder.name)) && *room > 0
	protects := s.protect.mayMatchIn(folder.name)
	if !mayWalk && !was.is(walked) && !protects {
		return nil
	}
	dir, err := root.OpenFile(folder.name, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return nil
	} else if err != nil {
		return err
	}
	defer dir.Close()
	limit := *room + 1
	if was.is(walked) || protects {
		limit = -1
	}
	names, _ := dir.Readdirnames(limit) // An empty folder gives io.EOF.
	marked := slices.ContainsFunc(names, isFolderMarker)
	switch {
	case was.is(walked) || mayWalk && !marked && len(names) <= *room:
		folder.Flags |= walked
		*room -= len(names)
		return s.visit(ctx, dir, folder.name, names, ignoredZone, 0)
	case protects && (!marked || s.protect.spellsPartOf(folder.name)):
		return s.visit(ctx, dir, folder.name, names, protectedZone, 0)
	}
	return nil
}

// chooseOptionalFiles decides which of the ignored files, or of the objects, have their contents saved.
func (s *scanner) chooseOptionalFiles() {
	slices.SortFunc(s.optionalFiles, func(a, b namedEntry) int {
		return cmp.Or(cmp.Compare(strings.Count(a.name, "/"), strings.Count(b.name, "/")), cmp.Compare(a.Size, b.Size), strings.Compare(a.name, b.name))
	})
	for _, file := range s.optionalFiles {
		known := s.base[file.name]
		unchanged := known.Stamp == file.Stamp
		fits := s.optionalCount < maxIgnoredFiles && s.optionalBytes+file.Size <= s.maxOptionalBytes && file.Size <= maxSavedSize
		// Undo needs a large file as it was before the task, not again after each run of the tests.
		needless := s.afterTask && file.Size > maxDiffSize
		if unchanged && known.saved() || fits && !needless && (!unchanged || s.last == nil) {
			s.saveOptional(file.name, file.entry)
		} else {
			s.keep(file.name, file.entry)
		}
	}
	s.optionalFiles = nil // Reading the files needs that memory.
}

func (s *scanner) saveOptional(name string, e entry) {
	s.optionalCount++
	s.optionalBytes += e.Size
	s.keepWithContents(name, e)
}

// ignoredChanges lists the ignored paths that the worker created, and those that it or verify overwrote or deleted.
func (w *work) ignoredChanges() []IgnoredChange {
	var changes []IgnoredChange
	for _, name := range sortedKeys(w.byJob) {
		d := w.byJob[name]
		isFolder := d.Before.knownByStamp() || d.After.knownByStamp()
		if !d.isIgnored() || !d.isFile() && !isFolder || isByproduct(name) || path.Base(name) == ".git" {
			continue
		}
		change := IgnoredChange{Path: display(name), Status: Modified, NotSaved: !d.Before.restorable()}
		switch {
		case !d.After.exists():
			change.Status = Deleted
		case w.onlyByVerify(name) && (isFolder || !d.Before.exists()):
			continue // This is what running tests does.
		case !d.Before.exists():
			change.Status = Added
		}
		if isFolder {
			change.Path += "/"
		}
		changes = append(changes, change)
	}
	for _, name := range sortedKeys(w.Copy.BorrowedWritten) {
		if entryOf(filepath.Join(w.Checkout.Root, name)).Mode.IsDir() {
			name += "/"
		}
		changes = append(changes, IgnoredChange{Path: display(name), Status: Modified})
	}
	// What was lost comes first, in case the list has to be cut.
	slices.SortStableFunc(changes, func(a, b IgnoredChange) int { return strings.Compare(string(b.Status), string(a.Status)) })
	return changes
}
