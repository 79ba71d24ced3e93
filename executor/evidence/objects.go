package evidence

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"agent-intercom/internal/atomicfile"
	"agent-intercom/internal/git"
)

// objects is the private git directory that holds the file contents of one project's tasks.
// It borrows nothing from the project, whose objects a worker can delete.
type objects struct {
	git.Runner
	dir string
}

func objectsIn(dir string) objects {
	return objects{dir: dir, Runner: git.Private(dir).With(
		"-c", "core.sharedRepository=0600",
		"-c", "core.fsync=objects", "-c", "core.fsyncMethod=batch",
		// These keep git's memory small: it streams larger files, and maps little of a pack.
		"-c", "core.bigFileThreshold="+strconv.Itoa(maxDiffSize),
		"-c", "core.packedGitWindowSize=4m", "-c", "core.packedGitLimit=16m",
	)}
}

// create makes the least that git accepts as a repository. Several processes may do so at once.
func (o objects) create() error {
	for _, dir := range []string{"objects/pack", "refs"} {
		if err := os.MkdirAll(filepath.Join(o.dir, dir), 0o700); err != nil {
			return err
		}
	}
	head := filepath.Join(o.dir, "HEAD")
	if exists(head) {
		return nil
	}
	return atomicfile.Write(head, []byte("ref: refs/heads/none\n"), atomicfile.Options{})
}

// put stores some contents as a regular file or a symlink.
func (o objects) put(content []byte, mode fs.FileMode) (entry, error) {
	pack := o.newPack()
	size := int64(len(content))
	blob := pack.add(bytes.NewReader(content), size, "")
	return entry{Flags: present, Mode: mode, Size: size, Blob: blob}, pack.close()
}

// contents reads a blob that is small enough to hold in memory.
func (o objects) contents(ctx context.Context, blob string) (text string, err error) {
	reader, err := newBlobReader(ctx, o.Runner)
	if err != nil {
		return "", err
	}
	text, err = reader.text(blob)
	return text, errors.Join(err, reader.Wait())
}

// copyFrom stores blobs of another repository, and gives the entries their ids and sizes here.
// An entry whose blob is too large, or is missing from a partial clone, is left without contents.
func (o objects) copyFrom(ctx context.Context, other git.Runner, entries snapshot) error {
	reader, err := newBlobReader(ctx, other)
	if err != nil {
		return err
	}
	pack := o.newPack()
	for name, e := range entries {
		if !e.saved() {
			continue
		}
		theirs := e.Blob
		e.Blob = ""
		_ = reader.read(theirs, func(content io.Reader, size int64) error {
			e.Size = size
			if size <= maxSavedSize {
				e.Blob = pack.add(content, size, "")
			}
			return nil
		})
		entries[name] = e
	}
	return errors.Join(pack.close(), reader.Wait())
}

// blobReader reads any number of blobs through one process.
type blobReader struct {
	*git.Process
}

func newBlobReader(ctx context.Context, g git.Runner) (blobReader, error) {
	p, err := g.Start(ctx, "cat-file", "--batch")
	return blobReader{p}, err
}

// read passes a blob to use, which need not read all of it.
func (r blobReader) read(blob string, use func(content io.Reader, size int64) error) error {
	fmt.Fprintln(r.In, blob)
	if err := r.In.Flush(); err != nil {
		return err
	}
	return r.next(blob, use)
}

// next is read for a blob that git has been asked for already.
func (r blobReader) next(blob string, use func(content io.Reader, size int64) error) error {
	header, _ := r.Out.ReadString('\n')
	size, err := strconv.ParseInt(strings.TrimSpace(strings.TrimPrefix(header, blob+" blob")), 10, 64)
	if err != nil {
		return fmt.Errorf("the stored contents %s are missing", blob)
	}
	content := io.LimitReader(r.Out, size)
	err = use(content, size)
	_, _ = io.Copy(io.Discard, content)
	_, truncated := r.Out.Discard(1)
	return errors.Join(err, truncated)
}

func (r blobReader) text(blob string) (string, error) {
	var text strings.Builder
	err := r.read(blob, func(content io.Reader, _ int64) error {
		_, err := io.Copy(&text, content)
		return err
	})
	return text.String(), err
}

// toFile writes a blob to a private file.
func (r blobReader) toFile(blob, name string) error {
	return r.read(blob, func(content io.Reader, _ int64) error {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return err
		}
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	})
}

// blobsToFiles writes each blob to the file that it is keyed by.
func blobsToFiles(ctx context.Context, g git.Runner, blobs map[string]string) error {
	reader, err := newBlobReader(ctx, g)
	if err != nil {
		return err
	}
	for name, blob := range blobs {
		err = errors.Join(err, reader.toFile(blob, name))
	}
	return errors.Join(err, reader.Wait())
}
