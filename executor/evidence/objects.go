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

// merge combines two edits of base. It reports false if they overlap, or are not edits of text.
func (o objects) merge(ctx context.Context, base, ours, theirs entry) (entry, bool, error) {
	for _, e := range []entry{base, ours, theirs} {
		if !e.saved() || !e.Mode.IsRegular() {
			return entry{}, false, nil
		}
	}
	merged := ours
	if ours.Mode == base.Mode {
		merged.Mode = theirs.Mode
	} else if theirs.Mode != base.Mode && theirs.Mode != ours.Mode {
		return entry{}, false, nil
	}
	switch {
	case theirs.Blob == base.Blob || theirs.Blob == ours.Blob:
		return merged, true, nil
	case ours.Blob == base.Blob:
		merged.Blob, merged.Size = theirs.Blob, theirs.Size
		return merged, true, nil
	case max(base.Size, ours.Size, theirs.Size) > maxDiffSize:
		return entry{}, false, nil
	}
	var err error
	merged.Blob, merged.Size, err = o.mergeText(ctx, ours.Blob, base.Blob, theirs.Blob)
	return merged, merged.Blob != "", err
}

// mergeText stores the merge of three different blobs: ours, base and theirs. It gives "" on a conflict.
func (o objects) mergeText(ctx context.Context, blobs ...string) (blob string, size int64, err error) {
	dir, err := os.MkdirTemp(o.dir, "merge")
	if err != nil {
		return "", 0, err
	}
	defer os.RemoveAll(dir)
	reader, err := o.blobReader(ctx)
	if err != nil {
		return "", 0, err
	}
	var files []string
	for i, blob := range blobs {
		files = append(files, filepath.Join(dir, blob))
		err = errors.Join(err, reader.toFile(blob, files[i]))
	}
	if err = errors.Join(err, reader.wait()); err != nil {
		return "", 0, err
	}
	if _, err = o.run(ctx, append([]string{"merge-file", "--quiet"}, files...)...); exitCode(err) > 0 {
		return "", 0, nil
	} else if err != nil {
		return "", 0, err
	}
	info, err := os.Stat(files[0])
	if err != nil {
		return "", 0, err
	}
	blob, err = o.run(ctx, "hash-object", "-w", "--no-filters", files[0])
	return blob, info.Size(), err
}

// keepOnly drops every other object, once those take a quarter of the space. The caller must be
// the directory's only user.
func (o objects) keepOnly(ctx context.Context, live map[string]bool) error {
	var kept strings.Builder
	var total, dead int64
	err := o.each(ctx, '\n', func(line string) {
		id, field, _ := strings.Cut(line, " ")
		size, _ := strconv.ParseInt(field, 10, 64)
		total += size
		if live[id] {
			kept.WriteString(id + "\n")
		} else {
			dead += size
		}
	}, "cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname) %(objectsize:disk)")
	if err != nil || dead*4 <= total {
		return err
	}
	pack, err := o.feed(ctx, kept.String(), "pack-objects", "--quiet", "--window=0", "objects/pack/pack")
	if err != nil {
		return err
	}
	for _, name := range glob(o.dir, "objects/*/*") {
		if !strings.Contains(filepath.Base(name), pack) {
			err = errors.Join(err, os.RemoveAll(name))
		}
	}
	return err
}
