package evidence

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// An object file that is made and spoilt between two snapshots has no earlier form to be compared with. Git would
// still take it for the object that it names, also in place of a sound copy, so new files are held to their own checksums.

// corruptObjects names the object files that are new since State, and that git could not read.
func (r *repository) corruptObjects(now objectList) (names []string) {
	for _, name := range now.without(r.State.objectFiles) {
		pack, isPack := strings.CutSuffix(name, ".pack")
		switch {
		case isPack && path.Dir(name) == "objects/pack":
			if stem := filepath.Join(r.CommonDir, pack); failsChecksum(stem+".pack") || failsChecksum(stem+".idx") {
				names = append(names, pack+".pack", pack+".idx")
			}
		case isLooseObject(name) && failsToInflate(filepath.Join(r.CommonDir, name)):
			names = append(names, name)
		}
	}
	return names
}

var isLooseObject = pattern(`^objects/[0-9a-f]{2}/[0-9a-f]+$`)

// failsToInflate is false of a file that has gone, since git may have just packed it.
func failsToInflate(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	content, err := zlib.NewReader(file)
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	return err != nil
}

// failsChecksum is for a pack or its index. Each ends in a hash of the rest, of the same kind as the one in its name.
func failsChecksum(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	sum := sha1.New()
	if len(filepath.Base(name)) > 2*sha256.Size {
		sum = sha256.New()
	}
	_, err = io.CopyN(sum, file, entryOf(name).Size-int64(sum.Size()))
	stored, failure := io.ReadAll(file)
	return err != nil || failure != nil || !bytes.Equal(stored, sum.Sum(nil))
}

// removeCorrupt moves the corrupt object files to the kept ones, and takes them out of the backup.
func (p *historyPlan) removeCorrupt(b backup, kept *keeper) error {
	root, err := openRoot(p.CommonDir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range p.corrupt {
		file, link := filepath.Join(p.CommonDir, name), filepath.Join(string(b), name)
		if err := kept.files(p.CommonDir, kept.placeOf(p.repository), snapshot{name: entryOf(file)}); err != nil {
			return err
		}
		if sameContents(file, link) && !slices.Contains(p.Changes.LostObjects, name) {
			err = os.Remove(link)
		}
		if err = errors.Join(err, root.RemoveAll(name)); err != nil {
			return err
		}
	}
	return nil
}
