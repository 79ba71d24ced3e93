package evidence

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/internal/git"
)

// staged is what an index holds for each path: a line for each stage, as git ls-files gives it,
// with the letter in front that shows its flags.
type staged map[string]string

// indexFile is a private copy of an index, which git can read and change without touching the repository.
type indexFile struct {
	path string
	git  git.Runner
}

// newIndexFile gives git an empty folder as its working tree, so that it has no file to run a filter on.
func (r *repository) newIndexFile(scratch, name string) (indexFile, error) {
	file, empty := filepath.Join(scratch, name), filepath.Join(scratch, "empty")
	g := r.git().In(empty).WithEnv("GIT_INDEX_FILE="+file).With("-c", "core.splitIndex=false", "-c", "sparse.expectFilesOutsideOfPatterns=true")
	return indexFile{path: file, git: g}, os.MkdirAll(empty, 0o700)
}

// load replaces the copy with a saved index, or with none.
func (f indexFile) load(ctx context.Context, store objects, saved entry) error {
	if !saved.saved() {
		return os.RemoveAll(f.path)
	}
	if err := blobsToFiles(ctx, store.Runner, map[string]string{f.path: saved.Blob}); err != nil {
		return err
	}
	return setModTime(f.path, saved.ModTime)
}

// each visits the entries in order.
func (f indexFile) each(ctx context.Context, visit func(name, line string)) error {
	return f.git.Each(ctx, 0, func(record string) {
		line, name, _ := strings.Cut(record, "\t")
		visit(name, line)
	}, "ls-files", "--stage", "-v", "-z")
}

func (f indexFile) list(ctx context.Context) (staged, error) {
	entries := staged{}
	err := f.each(ctx, func(name, line string) { entries[name] += line + "\n" })
	return entries, err
}

func (f indexFile) listSaved(ctx context.Context, store objects, saved entry) (staged, error) {
	if err := f.load(ctx, store, saved); err != nil {
		return nil, err
	}
	return f.list(ctx)
}

// set gives some paths the entries that they have in want, and removes those that have none there.
func (f indexFile) set(ctx context.Context, names []string, now, want staged) error {
	var input, skipped, assumed strings.Builder
	for _, name := range names {
		if fields := strings.Fields(now[name]); len(fields) > 0 {
			input.WriteString("0 " + fields[2] + "\t" + name + "\x00")
		}
		for line := range strings.Lines(want[name]) {
			letter, info, _ := strings.Cut(strings.TrimSpace(line), " ")
			input.WriteString(info + "\t" + name + "\x00")
			if strings.EqualFold(letter, "S") {
				skipped.WriteString(name + "\x00")
			}
			if letter == "h" || letter == "s" {
				assumed.WriteString(name + "\x00")
			}
		}
	}
	if _, err := f.git.Feed(ctx, input.String(), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	for flag, paths := range map[string]string{"--skip-worktree": skipped.String(), "--assume-unchanged": assumed.String()} {
		if paths == "" {
			continue
		}
		if _, err := f.git.Feed(ctx, paths, "update-index", flag, "-z", "--stdin"); err != nil {
			return err
		}
	}
	return nil
}

// attributeIndex notes a change of the index, unless git has only refreshed what it knows of the files.
func (w *work) attributeIndex(ctx context.Context, r *repository, change delta) error {
	if change.Before.Blob == change.After.Blob {
		return nil
	}
	return w.withScratch(func(scratch string) error {
		index, err := r.newIndexFile(scratch, "index")
		if err != nil {
			return err
		}
		// Digests take no memory, however large the index is.
		digest := func(saved entry) (string, error) {
			if err := index.load(ctx, w.store, saved); err != nil {
				return "", err
			}
			sum := sha256.New()
			err := index.each(ctx, func(name, line string) {
				if !w.stagedForSessions(r, name) {
					fmt.Fprint(sum, line, "\t", name, "\x00")
				}
			})
			return string(sum.Sum(nil)), err
		}
		before, errBefore := digest(change.Before)
		after, errAfter := digest(change.After)
		if errBefore != nil || errAfter != nil || before != after { // An index that git can no longer read has changed too.
			r.Changes.Index = append(r.Changes.Index, change)
		}
		return nil
	})
}

// restaged names the paths whose entries differ, apart from the files that only sessions wrote.
func (w *work) restaged(r *repository, before, after staged) []string {
	return slices.DeleteFunc(unionOfKeys(before, after), func(name string) bool {
		return before[name] == after[name] || w.stagedForSessions(r, name)
	})
}

func (w *work) stagedForSessions(r *repository, name string) bool {
	return r.GitDir == w.Tree.GitDir && w.onlyBySessions(name)
}

// restoreIndex takes back the task's changes to the index, the latest first. What others have staged stays.
func (w *work) restoreIndex(ctx context.Context, r *repository, scratch string) error {
	index, err := r.newIndexFile(scratch, "index")
	if err != nil {
		return err
	}
	saved, err := r.newIndexFile(scratch, "saved")
	if err != nil {
		return err
	}
	// This is git's own way to lock the index.
	original := filepath.Join(r.GitDir, "index")
	locked, err := os.OpenFile(original+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(locked.Name())
	if err := locked.Close(); err != nil {
		return err
	}
	if err := copyFile(original, index.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, change := range slices.Backward(r.Changes.Index) {
		now, errNow := index.list(ctx)
		before, errBefore := saved.listSaved(ctx, w.store, change.Before)
		after, errAfter := saved.listSaved(ctx, w.store, change.After)
		if err := errors.Join(errNow, errBefore, errAfter); err != nil {
			return err
		}
		if maps.Equal(now, after) && len(w.SessionWrote) == 0 {
			err = index.load(ctx, w.store, change.Before)
		} else {
			untouchedSince := slices.DeleteFunc(w.restaged(r, before, after), func(name string) bool { return now[name] != after[name] })
			err = index.set(ctx, untouchedSince, now, before)
		}
		if err != nil {
			return err
		}
	}
	if !exists(index.path) {
		return os.RemoveAll(original)
	}
	if first := r.Changes.Index[0].Before; first.exists() {
		if err := os.Chmod(index.path, first.Mode); err != nil {
			return err
		}
	}
	return copyFile(index.path, original)
}
