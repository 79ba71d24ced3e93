package evidence

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/fspath"
)

// objectFolders are the places in a git directory whose files are named by their contents, and so
// never change: git's own objects, and those of Git LFS and git-annex.
var objectFolders = []string{"objects", "lfs/objects", "annex/objects"}

// maxSavedObjectBytes bounds what is stored of each of those folders. The smallest files come
// first, and they hold the recent work that no remote has.
const maxSavedObjectBytes = 64 << 20

// backup is a folder of the store with a hard link to each object file of one repository. That
// keeps them when the repository's own are deleted, and takes no space until then. A link shares
// what is written into the file itself, so the smaller files are also in the store, to mend it from.
type backup string

func (o objects) backupsDir() string { return filepath.Join(o.dir, "history") }

func (o objects) backupOf(commonDir string) backup {
	return backup(filepath.Join(o.backupsDir(), shortHash(commonDir)))
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}

// objectList holds a snapshot of each of a repository's objectFolders.
type objectList map[string]snapshot

// without names the files of the list that the other one lacks.
func (l objectList) without(other objectList) (names []string) {
	for folder, files := range l {
		for name, e := range files {
			if e.isRegular() && !other[folder][name].exists() {
				names = append(names, child(folder, name))
			}
		}
	}
	return names
}

// neededObjects names the object files that the backup must keep for a repository.
func (r *repository) neededObjects() []string {
	return append(r.State.objectFiles.without(nil), r.Changes.LostObjects...)
}

// objectLoss says what has become of the object files that a repository had.
type objectLoss struct {
	// missing is harmless after git gc, which moves objects into new files.
	missing bool
	// altered names a file whose contents have changed.
	altered string
}

// update takes a snapshot of a repository's objects, and links those that are not known yet.
func (b backup) update(ctx context.Context, store objects, commonDir string, known objectList) (list objectList, loss objectLoss, err error) {
	list = objectList{}
	for _, folder := range objectFolders {
		original, kept := fspath.Resolve(filepath.Join(commonDir, folder)), filepath.Join(string(b), folder)
		s := scanner{root: original, store: store, base: known[folder], maxOptionalBytes: maxSavedObjectBytes}
		found, err := s.scan(ctx, objectZone)
		if err != nil {
			return nil, loss, err
		}
		if err := updateFolder(ctx, store, original, kept, found, &loss); err != nil {
			return nil, loss, fmt.Errorf("keeping the repository's history: %w", err)
		}
		list[folder] = found.result()
	}
	return list, loss, nil
}

// updateFolder brings the backup of one folder of objects up to date with a revision of it.
func updateFolder(ctx context.Context, store objects, original, kept string, found revision, loss *objectLoss) error {
	if err := os.MkdirAll(kept, 0o700); err != nil { // A copy's repository needs it, even with no object in it.
		return err
	}
	overwritten := snapshot{}
	for name, is := range found.updates {
		was, file, link := found.base[name], filepath.Join(original, name), filepath.Join(kept, name)
		switch {
		case !was.isRegular() && is.isRegular():
			if err := linkObject(file, link); errors.Is(err, fs.ErrNotExist) { // Git has just packed it.
				found.updates[name] = entry{}
			} else if err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
			continue
		case !was.isRegular():
			continue
		case !is.isRegular():
			loss.missing = true
		case isAltered(was, is, file, link):
			loss.altered = filepath.Join(filepath.Base(original), name)
		default:
			continue
		}
		if now := entryOf(link); was.saved() && now.Inode == was.Inode && (now.Size != was.Size || !startsWith(link, was)) {
			overwritten[name] = was
		}
	}
	if len(overwritten) == 0 {
		return nil
	}
	return store.write(ctx, kept, "", overwritten, overwritten)
}

func linkObject(file, link string) error {
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return err
	}
	return linkOrCopy(file, link)
}

// isAltered reports whether an object file has other contents than before.
func isAltered(was, is entry, file, link string) bool {
	if was.saved() && is.saved() {
		return was.Blob != is.Blob
	}
	return was.Size != is.Size || exists(link) && !sameContents(file, link)
}

// classifyObject is classify for a folder of objects. It leaves out what git is still writing, or can compute again.
func classifyObject(name, base string, e *entry) zone {
	isDerived := name == "info" || strings.HasPrefix(base, "tmp_") || strings.HasSuffix(base, ".lock")
	if path.Dir(name) == "pack" {
		isPack := strings.HasPrefix(base, "pack-") || strings.HasPrefix(base, "loose-")
		isDerived = !isPack || !slices.Contains([]string{".pack", ".idx", ".promisor", ".mtimes"}, path.Ext(base))
	}
	if isDerived || e.Mode == fs.ModeSymlink {
		e.Flags = 0
		return skipZone
	}
	// Git renews an object's times whenever it meets the same contents again, and each new link does so
	// too. Reading it again for that is needless, as long as nobody has made it writable.
	if e.isRegular() && e.Mode&0o222 == 0 {
		e.Flags, e.ModTime, e.Stamp = present, 0, stampOf(int64(e.Inode), e.Size)
	}
	return objectZone
}

// removeDerivedFiles deletes the files that only make git faster. Whatever damaged a repository may have damaged those too.
func removeDerivedFiles(commonDir string) error {
	root, err := openRoot(commonDir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, pattern := range []string{"objects/info/commit-graph*", "objects/pack/multi-pack-index*", "objects/pack/*.rev", "objects/pack/*.bitmap"} {
		names, _ := fs.Glob(root.FS(), pattern) // The patterns are well formed.
		for _, name := range names {
			err = errors.Join(err, root.RemoveAll(name))
		}
	}
	return err
}

// restore gives a repository back the named files that it has lost, or has in an altered form.
func (b backup) restore(commonDir string, names []string) error {
	for _, name := range names {
		original, kept := filepath.Join(commonDir, name), filepath.Join(string(b), name)
		if sameContents(original, kept) {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(original), 0o777); err != nil {
			return err
		}
		// Opening the folder as a root refuses a symlink that a worker has put in the way.
		folder, err := openRoot(filepath.Dir(original))
		if err != nil {
			return err
		}
		if err := errors.Join(folder.RemoveAll(path.Base(name)), folder.Close()); err != nil {
			return err
		}
		if err := linkOrCopy(kept, original); err != nil {
			return fmt.Errorf("restoring the repository's history: %w", err)
		}
	}
	return nil
}

// keepObject enters an object file in the snapshot. Most are known already, and only the others need a place within the limits.
func (s *scanner) keepObject(name string, e entry) {
	known := s.base[name]
	switch {
	case !known.exists() || known.Stamp != e.Stamp:
		s.optionalFiles = append(s.optionalFiles, namedEntry{name, e})
	case known.saved():
		s.saveOptional(name, e)
	default:
		s.keep(name, e)
	}
}
