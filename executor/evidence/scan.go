package evidence

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"agent-intercom/internal/fspath"
)

// scanner takes one snapshot. It lists first, and then reads only the files with a new stamp.
type scanner struct {
	root  string
	store objects
	// base is any earlier snapshot. The result is a revision of it.
	base snapshot
	// justWritten means that the tree was made from base, so its stamps need not match.
	justWritten bool
	// wanted paths count even if they are ignored.
	wanted pathHashes
	// maxOptionalBytes bounds what is saved of ignored files, or of objects.
	maxOptionalBytes int64

	// The fields below are for workZone.
	rules   *ignoreRules
	protect protection
	guards  pathSet
	// skipped paths are not looked at.
	skipped pathSet
	// placeholders are paths at which an empty file or folder is the sandbox's, in place of a secret.
	placeholders pathSet
	// last is the task's previous snapshot. Without one, the scan freezes the ignore rules.
	last snapshot
	// lastScanned is when that snapshot began.
	lastScanned time.Time
	// config is that of the repository at the root, if it has been read.
	config *settings
	// namesOnly means that no ignored file is saved.
	namesOnly bool
	// afterTask means that the changes will be the task's.
	afterTask bool

	updates snapshot
	// seen holds the paths of base that are still there.
	seen    pathHashes
	now     time.Time
	unsaved []string
	// files and bytes count what is not ignored.
	files int
	bytes int64

	// unreadIndexes are the folders of the repositories whose tracked files have not been needed yet.
	unreadIndexes []string
	// indexChanged means that a path which was ignored in the last snapshot may be tracked now.
	indexChanged bool

	// optionalCount and optionalBytes are what is saved of ignored files, or of objects.
	optionalCount int
	optionalBytes int64
	// optionalFiles will be saved as far as the limits allow.
	optionalFiles       []namedEntry
	ignoredFolders      []namedEntry
	ignoredBuildFolders pathSet
}

// openRoot refuses a root that has been swapped for a symlink.
func openRoot(dir string) (*os.Root, error) {
	if target := fspath.Resolve(dir); target != dir {
		return nil, fmt.Errorf("%s now leads to %s: put the folder back in its place", dir, target)
	}
	return os.OpenRoot(dir)
}

// tree takes a snapshot of a working tree.
func (s *scanner) tree(ctx context.Context) (revision, error) {
	s.ignoredBuildFolders = pathSet{}
	found, err := s.scan(ctx, workZone)
	if err != nil {
		return found, fmt.Errorf("taking a snapshot: %w", err)
	}
	return found, nil
}

func (s *scanner) scan(ctx context.Context, z zone) (revision, error) {
	s.updates, s.seen, s.now = snapshot{}, make(pathHashes, len(s.base)), time.Now()
	root, err := openRoot(s.root)
	if err == nil {
		defer root.Close()
		err = s.read(ctx, root, z)
	} else if folderIsGone(s.root) {
		err = nil // Everything is gone.
	}
	if err == nil && len(s.seen) < len(s.base) {
		for name := range s.base {
			if !s.seen.has(name) {
				s.updates[name] = entry{}
			}
		}
	}
	return revision{s.base, s.updates}, err
}

func (s *scanner) read(ctx context.Context, root *os.Root, z zone) error {
	dir, err := root.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	err = s.walk(ctx, dir, ".", z, 0)
	if err == nil {
		err = s.walkIgnored(ctx, root)
	}
	s.chooseOptionalFiles()
	if s.rules != nil {
		err = errors.Join(err, s.rules.close())
	}
	if err != nil {
		return err
	}
	return s.save(ctx, root)
}

// walk records the contents of a folder. It opens by descriptor, so it never follows a symlink.
func (s *scanner) walk(ctx context.Context, dir *os.File, dirName string, z zone, inherited flags) error {
	names, err := dir.Readdirnames(-1)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if z == workZone {
		if err := s.learnRules(ctx, dirName, names); err != nil {
			return err
		}
	}
	return s.visit(ctx, dir, dirName, names, z, inherited)
}

func (s *scanner) visit(ctx context.Context, dir *os.File, dirName string, names []string, z zone, inherited flags) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	fd := int(dir.Fd())
	for _, base := range names {
		var stat unix.Stat_t
		if unix.Fstatat(fd, base, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
			continue // gone meanwhile
		}
		name, e := child(dirName, base), newEntry(&stat, s.now)
		e.Flags |= inherited
		inner, err := s.classify(ctx, z, name, base, &e)
		if err != nil {
			return err
		}
		if e.Mode.IsDir() && inner != skipZone {
			if err := s.enter(ctx, fd, name, base, inner, &e); err != nil {
				return err
			}
		}
		if err := s.note(ctx, z, name, e); err != nil {
			return err
		}
	}
	if z == workZone && s.last == nil && (s.files > maxFiles || s.bytes > maxBytes) {
		return fmt.Errorf("%s has more than %d files or %d GiB that are not ignored: list the bulk in .gitignore, or use a smaller folder",
			s.root, maxFiles, maxBytes>>30)
	}
	return nil
}

func (s *scanner) enter(ctx context.Context, parent int, name, base string, z zone, e *entry) error {
	fd, err := unix.Openat(parent, base, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	switch {
	case errors.Is(err, unix.EACCES):
		e.Flags |= unlisted
		return nil
	case errors.Is(err, unix.ENOENT):
		return nil
	case err != nil:
		return &fs.PathError{Op: "open", Path: name, Err: err}
	}
	dir := os.NewFile(uintptr(fd), name)
	defer dir.Close()
	if z == gitListZone && unix.Faccessat(fd, "HEAD", unix.F_OK, 0) == nil {
		z, e.Flags = gitDirZone, e.Flags|gitDirectory
	}
	return s.walk(ctx, dir, name, z, e.Flags&(guarded|gitData))
}

// note enters a classified path in the snapshot.
func (s *scanner) note(ctx context.Context, z zone, name string, e entry) error {
	switch {
	case !e.exists():
	case z == objectZone && e.isRegular():
		s.keepObject(name, e)
	case e.is(ignored) && z != chosenZone:
		return s.keepIgnored(ctx, name, e)
	case e.is(ignored):
		s.keep(name, e)
	default:
		s.files++
		s.bytes += e.Size
		if e.Mode&(fs.ModeDir|fs.ModeIrregular) == 0 && e.Size <= maxSavedSize {
			s.keepWithContents(name, e)
		} else {
			s.keep(name, e)
		}
	}
	return nil
}

// keepWithContents has a file read later, unless the base vouches for its contents.
func (s *scanner) keepWithContents(name string, e entry) {
	known := s.base[name]
	if known.saved() && (s.justWritten || known.Stamp == e.Stamp && !known.is(racy)) {
		e.Blob = known.Blob
	} else {
		s.unsaved = append(s.unsaved, name)
		s.updates[name] = e
	}
	s.keep(name, e)
}

func (s *scanner) keep(name string, e entry) {
	known := s.base[name]
	if known.exists() {
		s.seen.add(name)
	}
	if e != known {
		s.updates[name] = e
	}
}
