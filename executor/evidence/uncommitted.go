package evidence

import (
	"bufio"
	"compress/zlib"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Uncommitted gives the diff from HEAD to the checkout as it is now, untracked files included, in
// the form of [Task.Overview]. It is for a reviewer, and empty without git.
func (t *Task) Uncommitted(ctx context.Context, maxBytes int) (diff string, err error) {
	err = t.do(ctx, func(w *work) error {
		if w.Checkout.GitDir == "" {
			return nil
		}
		dir, err := os.MkdirTemp(w.dir, "review")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		changes, err := w.uncommitted(ctx, filepath.Join(dir, "git"))
		if err != nil {
			return err
		}
		file, err := os.CreateTemp(dir, "diff")
		if err != nil {
			return err
		}
		defer file.Close()
		buffer := bufio.NewWriter(file)
		// Git may have converted the line ends of what it committed.
		files, err := w.writePatch(ctx, buffer, changes, "--ignore-cr-at-eol")
		if err := errors.Join(err, buffer.Flush()); err != nil {
			return err
		}
		page, err := patch{file, files}.overview(int64(maxBytes))
		diff = page.Text
		return err
	})
	return diff, err
}

// uncommitted asks a borrowed repository, since the project's own would run its filters.
func (w *work) uncommitted(ctx context.Context, gitDir string) (ledger, error) {
	config, err := w.Checkout.settings(ctx)
	if err != nil {
		return nil, err
	}
	if err := w.Checkout.borrow(ctx, gitDir, config); err != nil {
		return nil, err
	}
	g := privateGit(gitDir).in(w.Checkout.Root).with("-c", "core.excludesFile="+config.globalIgnore(w.Checkout.Root))
	committed := snapshot{}
	err = g.each(ctx, 0, func(record string) {
		if name, e, ok := parseStatus(record); ok && !committed[name].exists() {
			committed[name] = e
		}
	}, "status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
	if err != nil {
		return nil, err
	}
	if err := w.store.copyFrom(ctx, g, committed); err != nil {
		return nil, err
	}
	now, err := w.look(ctx, w.Checkout.Root, sortedKeys(committed))
	changes := ledger{}
	for name, before := range committed {
		after := now[name]
		if after.exists() && after.Mode.IsRegular() { // git knows two modes only
			after.Mode = 0o644 | after.Mode&0o100/0o100*0o111
		}
		changes.set(name, span{Before: before, After: after})
	}
	return changes, err
}

// parseStatus reads a record of git status, and gives the path with its state in HEAD.
func parseStatus(record string) (name string, committed entry, ok bool) {
	var mode, blob string
	switch record[0] {
	case '?':
		return record[2:], entry{}, !strings.HasSuffix(record, "/")
	case '1':
		fields := strings.SplitN(record, " ", 9)
		mode, blob, name = fields[3], fields[6], fields[8]
	case 'u':
		fields := strings.SplitN(record, " ", 11)
		mode, blob, name = fields[4], fields[8], fields[10]
	default:
		return "", entry{}, false
	}
	if m, isFile := map[string]fs.FileMode{"100644": 0o644, "100755": 0o755, "120000": fs.ModeSymlink}[mode]; isFile {
		committed = entry{Flags: present, Mode: m, Blob: blob}
	}
	return name, committed, true
}

// copyFrom stores the blobs of another repository, and gives the entries their ids here.
func (o objects) copyFrom(ctx context.Context, other git, entries snapshot) (err error) {
	reader, err := other.blobReader(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, reader.wait()) }()
	im, err := o.importer(ctx, zlib.BestSpeed)
	if err != nil {
		return err
	}
	for name, e := range entries {
		if theirs := e.Blob; e.saved() {
			e.Blob = "" // and so it stays if a partial clone lacks the blob
			_ = reader.read(theirs, func(content io.Reader, size int64) error {
				if e.Size = size; size <= maxSavedSize {
					e.Blob = im.add(content, size)
				}
				return nil
			})
			entries[name] = e
		}
	}
	return im.wait()
}
