package evidence

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// objectFolders are the places in a git directory whose files are named by their contents, and so
// never change: git's own objects, and those of Git LFS and git-annex.
var objectFolders = []string{"objects", "lfs/objects", "annex/objects"}

// backup is a folder of the store with a hard link to each object file of one repository. That
// keeps them when the repository's own are deleted, and takes no space until then.
type backup string

func (o objects) backupsDir() string { return filepath.Join(o.dir, "history") }

func (o objects) backupOf(commonDir string) backup {
	return backup(filepath.Join(o.backupsDir(), shortHash(commonDir)))
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}

// objectList names the object files of a repository, by folder.
type objectList map[string]objectFolder

type objectFolder struct {
	// Stamp is the folder's own, which changes whenever a file in it comes, goes or is replaced.
	// It is zero if it was too fresh to rely on.
	Stamp          uint64
	Files, Folders []string
}

// without names the files of the list that the other one lacks.
func (l objectList) without(other objectList) (names []string) {
	for dir, folder := range l {
		for _, base := range folder.Files {
			if _, found := slices.BinarySearch(other[dir].Files, base); !found {
				names = append(names, child(dir, base))
			}
		}
	}
	return names
}

// neededObjects names the object files that the backup must keep for a repository.
func (r *repository) neededObjects() []string {
	return append(r.State.Objects.without(nil), r.Changes.LostObjects...)
}

// objectLoss says what has become of the object files that a repository had.
type objectLoss struct {
	// missing is harmless after git gc, which moves objects into new files.
	missing bool
	// altered names a file whose contents have changed.
	altered string
}

// update links the object files that are new since known was listed.
func (b backup) update(commonDir string, known objectList) (objectList, objectLoss, error) {
	list, now := objectList{}, time.Now()
	var loss objectLoss
	for pending := slices.Clone(objectFolders); len(pending) > 0; pending = pending[1:] {
		dir := pending[0]
		var stat unix.Stat_t
		if unix.Stat(filepath.Join(commonDir, dir), &stat) != nil {
			continue
		}
		folder, e := known[dir], newEntry(&stat, now)
		if folder.Stamp != e.Stamp {
			var err error
			if folder, err = b.updateFolder(commonDir, dir, folder, &loss); err != nil {
				return nil, loss, err
			}
			if !e.is(racy) {
				folder.Stamp = e.Stamp
			}
		}
		list[dir] = folder
		for _, base := range folder.Folders {
			pending = append(pending, child(dir, base))
		}
	}
	for dir, folder := range known {
		if _, found := list[dir]; !found && len(folder.Files) > 0 {
			loss.missing = true
		}
	}
	return list, loss, nil
}

func (b backup) updateFolder(commonDir, dir string, known objectFolder, loss *objectLoss) (folder objectFolder, err error) {
	entries, _ := os.ReadDir(filepath.Join(commonDir, dir)) // What cannot be listed counts as missing.
	if err := os.MkdirAll(filepath.Join(string(b), dir), 0o700); err != nil {
		return folder, err
	}
	stillThere := 0
	for _, e := range entries {
		name := child(dir, e.Name())
		if isDerivedObjectFile(name) {
			continue
		}
		if e.IsDir() {
			folder.Folders = append(folder.Folders, e.Name())
		}
		if !e.Type().IsRegular() {
			continue
		}
		original, kept := filepath.Join(commonDir, name), filepath.Join(string(b), name)
		if _, wasKnown := slices.BinarySearch(known.Files, e.Name()); wasKnown {
			stillThere++
			if exists(kept) && !sameContents(original, kept) {
				loss.altered = name
			}
		} else if err := linkOrCopy(original, kept); errors.Is(err, fs.ErrNotExist) {
			continue // Git has just packed it.
		} else if err != nil && !errors.Is(err, fs.ErrExist) {
			return folder, fmt.Errorf("keeping the repository's history: %w", err)
		}
		folder.Files = append(folder.Files, e.Name())
	}
	loss.missing = loss.missing || stillThere < len(known.Files)
	return folder, nil
}

// isDerivedObjectFile is true of what git is still writing, or can compute again from the objects.
func isDerivedObjectFile(name string) bool {
	base := path.Base(name)
	if path.Dir(name) == "objects/pack" {
		return !strings.HasPrefix(base, "pack-") && !strings.HasPrefix(base, "loose-") ||
			!slices.Contains([]string{".pack", ".idx", ".promisor", ".mtimes"}, path.Ext(base))
	}
	return name == "objects/info" || strings.HasPrefix(base, "tmp_") || strings.HasSuffix(base, ".lock")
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
