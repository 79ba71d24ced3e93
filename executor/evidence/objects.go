package evidence

import (
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// objects is the private git directory that holds the file contents of one project's tasks.
// It borrows nothing from the project, whose objects a worker can delete.
type objects struct {
	git
}

func objectsIn(dir string) objects {
	return objects{privateGit(dir).with(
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
	return replaceFile(filepath.Join(o.dir, "HEAD"), func(w io.Writer) error {
		_, err := io.WriteString(w, "ref: refs/heads/none\n")
		return err
	})
}

// importer stores any number of blobs through one process.
type importer struct {
	*process
	buffer []byte
}

func (o objects) importer(ctx context.Context, compression int) (importer, error) {
	p, err := o.with("-c", "core.compression="+strconv.Itoa(compression)).start(ctx, "fast-import", "--quiet", "--depth=0")
	return importer{p, make([]byte, 32<<10)}, err
}

// add stores size bytes and returns their id, or "" if content had fewer.
// A failure to store them is reported by wait.
func (im importer) add(content io.Reader, size int64) string {
	sum := sha1.New()
	fmt.Fprintf(sum, "blob %d\x00", size)
	fmt.Fprintf(im.in, "blob\ndata %d\n", size)
	n, _ := io.CopyBuffer(io.MultiWriter(sum, im.in), io.LimitReader(content, size), im.buffer)
	if n == size {
		return hex.EncodeToString(sum.Sum(nil))
	}
	for range size - n {
		_ = im.in.WriteByte(0) // git was promised size bytes
	}
	return ""
}

// blobReader reads any number of blobs through one process.
type blobReader struct {
	*process
}

func (g git) blobReader(ctx context.Context) (blobReader, error) {
	p, err := g.start(ctx, "cat-file", "--batch")
	return blobReader{p}, err
}

// read passes a blob to use, which need not read all of it.
func (r blobReader) read(blob string, use func(content io.Reader, size int64) error) error {
	fmt.Fprintln(r.in, blob)
	if err := r.in.Flush(); err != nil {
		return err
	}
	header, _ := r.out.ReadString('\n')
	size, err := strconv.ParseInt(strings.TrimSpace(strings.TrimPrefix(header, blob+" blob")), 10, 64)
	if err != nil {
		return fmt.Errorf("the stored contents %s are missing", blob)
	}
	content := io.LimitReader(r.out, size)
	err = use(content, size)
	_, _ = io.Copy(io.Discard, content)
	_, truncated := r.out.Discard(1)
	return errors.Join(err, truncated)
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
