package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestAFailedWriteLeavesTheOldFileAlone(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	if err := Write(path, []byte("old"), Options{Mode: 0o755}); err != nil {
		t.Fatal(err)
	}
	halfWritten := Fill(path, Options{}, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<20))
		return io.ErrUnexpectedEOF
	})
	if !errors.Is(halfWritten, io.ErrUnexpectedEOF) {
		t.Errorf("a failed fill gave %v", halfWritten)
	}
	if err := Write(path, []byte("new"), Options{Exclusive: true}); !errors.Is(err, fs.ErrExist) {
		t.Errorf("an exclusive write over a file gave %v", err)
	}
	data, _ := os.ReadFile(path)
	info, _ := os.Stat(path)
	entries, _ := os.ReadDir(dir)
	if string(data) != "old" || info.Mode() != 0o755 || len(entries) != 1 {
		t.Errorf("left %q with mode %v among %v", data, info.Mode(), entries)
	}
}

func TestARootKeepsAWriteInside(t *testing.T) {
	inside, outside := t.TempDir(), t.TempDir()
	root, err := os.OpenRoot(inside)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	if err := errors.Join(root.Symlink(outside, "out"), Write("file", nil, Options{Root: root})); err != nil {
		t.Fatal(err)
	}
	err = Write("out/file", nil, Options{Root: root})
	if entries, _ := os.ReadDir(outside); err == nil || len(entries) > 0 {
		t.Errorf("a write through a link gave %v and left %v", err, entries)
	}
}
