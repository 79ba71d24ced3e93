// Package atomicfile writes files that appear whole or not at all, even to a program that is running the old one.
package atomicfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Options adjusts a write. The zero value replaces the file with a private one, whose contents are on disk before it appears.
type Options struct {
	// Mode is the file's permissions, whatever the umask. Zero means 0600.
	Mode fs.FileMode
	// NoSync skips the wait for the disk. The file is still whole after a kill, but perhaps not after a power cut.
	NoSync bool
	// Exclusive fails with fs.ErrExist if the file is already there.
	Exclusive bool
	// Root confines the write to a folder that somebody else can change. The path is then relative to it.
	Root *os.Root
	// DraftDir is where the file is prepared, on the same file system. The default is beside the file.
	DraftDir string
}

// Write writes data to path, whose folder must exist. A symbolic link at path is replaced, not followed.
func Write(path string, data []byte, options Options) error {
	return Fill(path, options, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Fill is Write for contents that fill produces. If fill fails, the file stays as it was.
func Fill(path string, options Options, fill func(io.Writer) error) error {
	open, remove, rename, link := os.OpenFile, os.Remove, os.Rename, os.Link
	if root := options.Root; root != nil {
		open, remove, rename, link = root.OpenFile, root.Remove, root.Rename, root.Link
	}
	name := filepath.Join(cmp.Or(options.DraftDir, filepath.Dir(path)), ".draft-"+rand.Text())
	draft, err := open(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = remove(name) }() // After a rename it is already gone.
	if err := errors.Join(prepare(draft, options, fill), draft.Close()); err != nil {
		return err
	}
	if options.Exclusive {
		return link(name, path)
	}
	return rename(name, path)
}

func prepare(draft *os.File, options Options, fill func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(draft, 64<<10)
	if err := fill(buffer); err != nil {
		return err
	}
	if err := buffer.Flush(); err != nil {
		return err
	}
	if err := draft.Chmod(cmp.Or(options.Mode, 0o600)); err != nil || options.NoSync {
		return err
	}
	return draft.Sync()
}
