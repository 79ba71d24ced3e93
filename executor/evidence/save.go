package evidence

import (
	"compress/zlib"
	"context"
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// save stores the contents that the base did not know. A file that cannot be read keeps its stamp only.
func (s *scanner) save(ctx context.Context, root *os.Root) error {
	// Large files are mostly compressed already, and zlib takes ten times as long to find that out.
	byCompression := map[int][]string{}
	for _, name := range s.unsaved {
		level := zlib.BestSpeed
		if s.updates[name].Size > 256<<10 {
			level = zlib.NoCompression
		}
		byCompression[level] = append(byCompression[level], name)
	}
	for level, names := range byCompression {
		if err := s.saveAll(ctx, root, names, level); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) saveAll(ctx context.Context, root *os.Root, names []string, compression int) error {
	im, err := s.store.importer(ctx, compression)
	if err != nil {
		return err
	}
	for _, name := range names {
		if ctx.Err() != nil {
			break
		}
		e := s.updates[name]
		if e.Mode.IsRegular() {
			e.Blob, e.Size = saveFile(im, root, name, e)
		} else if target, err := root.Readlink(name); err == nil {
			e.Blob = im.add(strings.NewReader(target), int64(len(target)))
		}
		s.updates[name] = e
	}
	return errors.Join(im.wait(), ctx.Err())
}

func saveFile(im importer, root *os.Root, name string, listed entry) (blob string, size int64) {
	f, err := root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return "", listed.Size
	}
	defer f.Close()
	// Another inode means that the name now leads elsewhere, perhaps to a secret.
	var stat unix.Stat_t
	if unix.Fstat(int(f.Fd()), &stat) != nil || stat.Ino != listed.Inode {
		return "", listed.Size
	}
	return im.add(f, stat.Size), stat.Size
}
