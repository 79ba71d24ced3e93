package evidence

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// contents is what reading a file adds to its entry.
type contents struct {
	blob string
	size int64
}

// save stores the contents that the base did not know. A file that cannot be read keeps its stamp only.
func (s *scanner) save(ctx context.Context, root *os.Root) error {
	slices.Sort(s.unsaved)
	saved := make([]contents, len(s.unsaved))
	err := inParallel(len(s.unsaved), func(from, to int) error {
		return s.saveFiles(ctx, root, s.unsaved[from:to], saved[from:to])
	})
	for i, name := range s.unsaved {
		e := s.updates[name]
		e.Blob, e.Size = saved[i].blob, saved[i].size
		s.updates[name] = e
	}
	return err
}

// saveFiles stores some files as one pack, and fills saved with what it finds.
func (s *scanner) saveFiles(ctx context.Context, root *os.Root, names []string, saved []contents) error {
	pack := s.store.newPack()
	files := folderReader{root: root}
	defer files.close()
	for i, name := range names {
		if ctx.Err() != nil {
			break
		}
		e, stored := s.updates[name], s.base[name].Blob
		if e.Mode.IsRegular() {
			e.Blob, e.Size = saveFile(pack, &files, name, e, stored)
		} else if target, err := root.Readlink(name); err == nil {
			e.Blob = pack.add(strings.NewReader(target), int64(len(target)), stored)
		}
		saved[i] = contents{e.Blob, e.Size}
	}
	return errors.Join(pack.close(), ctx.Err())
}

func saveFile(pack *packWriter, files *folderReader, name string, listed entry, stored string) (blob string, size int64) {
	file, err := files.open(name)
	if err != nil {
		return "", listed.Size
	}
	defer file.Close()
	// Another inode means that the name now leads elsewhere, perhaps to a secret.
	var stat unix.Stat_t
	if unix.Fstat(int(file), &stat) != nil || stat.Ino != listed.Inode {
		return "", listed.Size
	}
	return pack.add(file, stat.Size, stored), stat.Size
}
