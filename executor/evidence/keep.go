package evidence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// keeper holds on to whatever one apply or undo overwrites or deletes. Who wrote a file cannot
// always be known, so it may be the only copy of someone's work.
type keeper struct {
	// project is the root below which the files have their places.
	project string
	// dir exists once something has been kept.
	dir string
}

func (w *work) newKeeper(action string) *keeper {
	for n := 1; ; n++ {
		dir := filepath.Join(w.dir, "kept", fmt.Sprintf("%s-%d", action, n))
		if !exists(dir) {
			return &keeper{project: w.Checkout.Root, dir: dir}
		}
	}
}

// folder is "" if nothing has been kept.
func (k *keeper) folder() string {
	if !exists(k.dir) {
		return ""
	}
	return k.dir
}

// files keeps files of root that are about to be replaced, below place. Since they are replaced by
// renaming, a hard link keeps them, with anything that is written to them until then.
func (k *keeper) files(root, place string, files snapshot) error {
	for name, e := range files {
		if !e.exists() || e.Mode&(fs.ModeDir|fs.ModeIrregular) != 0 {
			continue
		}
		to := filepath.Join(k.dir, place, name)
		if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
			return err
		}
		err := linkOrCopy(filepath.Join(root, name), to)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("keeping a copy of %s: %w", quote(name), err)
		}
	}
	return nil
}

// placeOf is where a repository's files are kept: under a name that git does not take for a repository.
func (k *keeper) placeOf(r *repository) string {
	name, inside := below(k.project, r.CommonDir)
	if !inside {
		name = ".git"
	}
	return strings.ReplaceAll(name, ".git", ".git.kept")
}

// noteRefs writes down the values that undo is about to take from refs and from the stash.
func (k *keeper) noteRefs(p *historyPlan) error {
	var text strings.Builder
	for _, name := range sortedKeys(p.refs) {
		if value := p.now.Refs[name]; value != "" {
			fmt.Fprintln(&text, value, name)
		}
	}
	if len(p.Changes.Dropped)+len(p.Changes.Pushed) > 0 {
		for _, e := range p.now.Stash {
			fmt.Fprintln(&text, e.Hash, stashRef, e.Message)
		}
	}
	if text.Len() == 0 {
		return nil
	}
	dir := filepath.Join(k.dir, k.placeOf(p.repository))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "refs.txt"), []byte(text.String()), 0o600)
}

// isSmall reports whether a folder is of a size that someone could have written by hand.
func isSmall(dir string) bool {
	const most = 4 << 20
	size := int64(0)
	err := filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		size += info.Size() + diskBlock
		if size > most {
			return fs.SkipAll
		}
		return nil
	})
	return err == nil && size <= most
}
