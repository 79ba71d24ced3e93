package evidence

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"agent-intercom/internal/atomicfile"
)

// linkOrCopy gives a file or a symlink a second name. It copies where the file system allows no hard link.
func linkOrCopy(from, to string) error {
	err := os.Link(from, to)
	if err == nil || errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if exists(to) {
		return fs.ErrExist
	}
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(target, to)
	}
	return copyFile(from, to)
}

// copyFile keeps the file's permissions and its time, by which git judges what an index can vouch for.
func copyFile(from, to string) error {
	file, err := os.OpenFile(from, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	err = atomicfile.Fill(to, atomicfile.Options{Mode: info.Mode().Perm(), NoSync: true}, func(out io.Writer) error {
		_, err := io.Copy(out, file)
		return err
	})
	if err != nil {
		return err
	}
	return setModTime(to, info.ModTime().UnixNano())
}

// copyTree copies a file, or all the files below a folder, by the given means. What is there already stays.
func copyTree(from, to string, copyOne func(from, to string) error) error {
	return filepath.WalkDir(from, func(name string, d fs.DirEntry, err error) error {
		target := filepath.Join(to, strings.TrimPrefix(name, from))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case d.IsDir():
			return os.MkdirAll(target, 0o777)
		case !d.Type().IsRegular() || exists(target):
			return nil
		}
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
		return copyOne(name, target)
	})
}

func sameContents(a, b string) bool {
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	switch {
	case errA != nil || errB != nil || !infoA.Mode().IsRegular() || infoA.Size() != infoB.Size():
		return false
	case os.SameFile(infoA, infoB) || infoA.ModTime().Equal(infoB.ModTime()):
		return true
	}
	sum := digestOf(a)
	return sum != nil && bytes.Equal(sum, digestOf(b))
}

// digestOf is nil for a file that cannot be read.
func digestOf(name string) []byte {
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return nil
	}
	return sum.Sum(nil)
}

func setModTime(name string, unixNano int64) error {
	return os.Chtimes(name, time.Time{}, time.Unix(0, unixNano))
}

// entryOf is zero for a path that does not exist.
func entryOf(name string) entry {
	var stat unix.Stat_t
	if unix.Lstat(name, &stat) != nil {
		return entry{}
	}
	return newEntry(&stat, time.Now())
}

// folderIsGone is also true if a file has taken the place of the folder, or of one above it.
func folderIsGone(dir string) bool {
	_, err := os.Stat(dir + "/.")
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR)
}

// changedSince reports whether a file may have changed since a moment. It is true of one that is gone.
func changedSince(name string, moment time.Time) bool {
	var stat unix.Stat_t
	return unix.Stat(name, &stat) != nil || newEntry(&stat, moment).is(racy)
}

// startsWith reports whether a file begins with the saved contents, as a log does that has only grown.
func startsWith(name string, saved entry) bool {
	file, err := os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	sum := newBlobHash(saved.Size)
	_, err = io.CopyN(sum, file, saved.Size)
	return err == nil && fmt.Sprintf("%x", sum.Sum(nil)) == saved.Blob
}

// inParallel divides a number of files among the processors, and gives each part to do as a range.
// Opening or creating many small files is most of what they cost, and the kernel can do that in several folders at once.
func inParallel(files int, do func(from, to int) error) error {
	const leastFilesPerPart, maxParts = 2000, 4
	parts := min(1+files/leastFilesPerPart, maxParts, runtime.GOMAXPROCS(0))
	var group errgroup.Group
	for part := range parts {
		group.Go(func() error { return do(part*files/parts, (part+1)*files/parts) })
	}
	return group.Wait()
}
