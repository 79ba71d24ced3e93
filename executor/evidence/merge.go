package evidence

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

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
