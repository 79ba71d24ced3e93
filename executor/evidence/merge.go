package evidence

import (
	"context"
	"os"
	"path/filepath"

	"agent-intercom/internal/git"
)

type mergeResult int

const (
	mergeClean      mergeResult = iota
	mergeMarked                 // The edits overlap, and the text has conflict markers.
	mergeImpossible             // They are not edits of text.
)

// merge combines two edits of base. It reports false if they overlap, or are not edits of text.
func (o objects) merge(ctx context.Context, base, ours, theirs entry) (entry, bool, error) {
	if !base.saved() {
		return entry{}, false, nil
	}
	merged, result, err := o.mergeWithMarkers(ctx, base, ours, theirs)
	return merged, result == mergeClean, err
}

// mergeWithMarkers is merge that also gives a result where the edits overlap. A file that both sides have added has no base.
func (o objects) mergeWithMarkers(ctx context.Context, base, ours, theirs entry) (entry, mergeResult, error) {
	if !base.exists() {
		base.Mode = ours.Mode
	}
	for _, e := range []entry{ours, theirs} {
		if !e.saved() || !e.Mode.IsRegular() || !base.Mode.IsRegular() || !base.restorable() {
			return entry{}, mergeImpossible, nil
		}
	}
	merged := ours
	if ours.Mode == base.Mode {
		merged.Mode = theirs.Mode
	} else if theirs.Mode != base.Mode && theirs.Mode != ours.Mode {
		return entry{}, mergeImpossible, nil
	}
	switch {
	case theirs.Blob == base.Blob || theirs.Blob == ours.Blob:
		return merged, mergeClean, nil
	case ours.Blob == base.Blob:
		merged.Blob, merged.Size = theirs.Blob, theirs.Size
		return merged, mergeClean, nil
	case max(base.Size, ours.Size, theirs.Size) > maxDiffSize:
		return entry{}, mergeImpossible, nil
	}
	text, err := mergeText(ctx, o.Runner, o.dir, base.Blob, ours.Blob, theirs.Blob)
	merged.Blob, merged.Size = text.blob, text.size
	return merged, text.result, err
}

type mergedText struct {
	blob   string
	size   int64
	result mergeResult
}

// mergeText stores the merge of three blobs of a repository, with the help of a temporary folder in parent.
func mergeText(ctx context.Context, g git.Runner, parent, base, ours, theirs string) (mergedText, error) {
	failed := mergedText{result: mergeImpossible}
	dir, err := os.MkdirTemp(parent, "merge")
	if err != nil {
		return failed, err
	}
	defer os.RemoveAll(dir)
	oursFile, baseFile, theirsFile := filepath.Join(dir, "ours"), filepath.Join(dir, "base"), filepath.Join(dir, "theirs")
	blobs := map[string]string{oursFile: ours, baseFile: base, theirsFile: theirs}
	if base == "" {
		delete(blobs, baseFile)
		if err := os.WriteFile(baseFile, nil, 0o600); err != nil {
			return failed, err
		}
	}
	if err := blobsToFiles(ctx, g, blobs); err != nil {
		return failed, err
	}
	var merged mergedText
	// The exit status counts the conflicts, up to 127. A higher one means that a file is binary.
	_, err = g.Run(ctx, "merge-file", "--quiet", "-L", projectLabel, "-L", "before", "-L", taskLabel, oursFile, baseFile, theirsFile)
	switch status := git.ExitCode(err); {
	case status > 127:
		return failed, nil
	case status > 0:
		merged.result = mergeMarked
	case err != nil:
		return failed, err
	}
	info, err := os.Stat(oursFile)
	if err != nil {
		return failed, err
	}
	merged.size = info.Size()
	merged.blob, err = g.Run(ctx, "hash-object", "-w", "--no-filters", oursFile)
	return merged, err
}
