package evidence

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"agent-intercom/internal/git"
)

// MergeBase returns the commit at which HEAD parted from base, which may be any name of a commit.
func MergeBase(ctx context.Context, cwd, base string) (string, error) {
	project, err := Locate(ctx, cwd)
	if err != nil {
		return "", err
	}
	return project.mergeBase(ctx, base)
}

func (p Project) mergeBase(ctx context.Context, base string) (string, error) {
	if p.GitDir == "" {
		return "", fmt.Errorf("%s is not in a git repository, so there is no base to compare with", p.Root)
	}
	commit, err := p.git().Run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", base+"^{commit}")
	if err != nil || strings.HasPrefix(commit, "^") {
		return "", fmt.Errorf("the base %.100q is no branch, tag or commit of this repository: name one such as main or origin/main", base)
	}
	if commit, err = p.git().Run(ctx, "merge-base", commit, "HEAD"); err != nil {
		return "", fmt.Errorf("HEAD and the base %.100q have no commit in common: if the clone is shallow, fetch more of its history", base)
	}
	return commit, nil
}

// ReviewDiff gives what git diff would show of the checkout, with untracked files and the changes
// inside submodules, in the form of [Task.Overview]. It compares with HEAD, or with the merge base
// of HEAD and base if that is set. It is empty without git.
func (t *Task) ReviewDiff(ctx context.Context, base string, maxBytes int) (diff string, err error) {
	err = t.do(ctx, func(w *work) error {
		commit := ""
		switch {
		case base != "":
			if commit, err = w.Checkout.mergeBase(ctx, base); err != nil {
				return err
			}
		case w.Checkout.GitDir == "":
			return nil
		default:
			commit = w.Checkout.tips(ctx)["HEAD"]
		}
		return w.withScratch(func(scratch string) error {
			diff, err = w.reviewDiff(ctx, scratch, commit, maxBytes)
			return err
		})
	})
	return diff, err
}

func (w *work) reviewDiff(ctx context.Context, scratch, commit string, maxBytes int) (string, error) {
	config, err := w.Checkout.settings(ctx)
	if err != nil {
		return "", err
	}
	r := reviewer{work: w, scratch: scratch, trusted: config, changes: changeSet{}}
	if err := r.compare(ctx, ".", w.Checkout, commit); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(scratch, "diff")
	if err != nil {
		return "", err
	}
	defer file.Close()
	buffer := bufio.NewWriter(file)
	files, err := w.writePatch(ctx, buffer, r.changes, forReading)
	if err := errors.Join(err, buffer.Flush()); err != nil {
		return "", err
	}
	page, err := patch{file, files}.overview(int64(maxBytes))
	return page.Text, err
}

// reviewer gathers the differences between a commit and the working tree, through its submodules.
type reviewer struct {
	work    *work
	scratch string
	// trusted is the project's configuration, which no worker can leave changed.
	trusted settings
	changes changeSet
}

// compare adds the changes of the repository in folder.
func (r reviewer) compare(ctx context.Context, folder string, p Project, commit string) error {
	g, err := r.gitFor(ctx, folder, p)
	if err != nil {
		return err
	}
	differing, err := differingFrom(ctx, g, commit)
	if err != nil {
		return err
	}
	if err := r.compareSubmodules(ctx, g, folder, commit, differing); err != nil {
		return err
	}
	var paths []string
	for name := range differing {
		paths = append(paths, child(folder, name))
	}
	now, err := r.work.look(ctx, r.work.Checkout.Root, paths)
	if err != nil {
		return err
	}
	// These two hold the ids of the user's repository, until they are copied to the store.
	before, after := snapshot{}, snapshot{}
	for name, committed := range differing {
		if committed.id != "" {
			before[name] = entry{Flags: present, Mode: committed.fileMode(), Blob: committed.id}
		}
		e := now[child(folder, name)]
		if e.saved() && e.Mode.IsRegular() && e.Size <= maxDiffSize && !r.work.Secret.covers(child(folder, name)) && !r.work.SecretBlobs[e.Blob] {
			after[name] = e
		}
	}
	if err := hashFiles(ctx, g, after); err != nil {
		return err
	}
	if err := addSkipped(ctx, g, differing, after); err != nil {
		return err
	}
	for _, side := range []snapshot{before, after} {
		if err := r.copyReadable(ctx, g, side); err != nil {
			return err
		}
	}
	for name := range differing {
		d := delta{Before: before[name], After: now[child(folder, name)]}
		if stored, converted := after[name]; converted {
			d.After = stored
		}
		if d.After.exists() && d.After.Mode.IsRegular() {
			d.After.Mode = treeEntry{mode: gitModeOf(d.After)}.fileMode()
		}
		r.changes.set(child(folder, name), d)
	}
	return nil
}

// gitFor turns off each filter of a submodule that the project's own configuration does not have
// too. A job that is still at work could have made that repository, and written its config.
func (r reviewer) gitFor(ctx context.Context, folder string, p Project) (git.Runner, error) {
	g, err := p.privateObjects(filepath.Join(r.scratch, shortHash(folder)))
	if err != nil || folder == "." {
		return g, err
	}
	config, err := p.settings(ctx)
	count := 0
	set := func(key, value string) {
		g = g.WithEnv(fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value))
		count++
	}
	for key, value := range config.values {
		if trusted := r.trusted.values[key]; isConverter(key) && value != trusted {
			set(key, trusted)
			set(strings.TrimSuffix(key, path.Ext(key))+".required", "false")
		}
	}
	return g.WithEnv(fmt.Sprint("GIT_CONFIG_COUNT=", count)), err
}

// compareSubmodules adds the changes inside each submodule, and a line for one that is at another
// commit. It takes them out of differing.
func (r reviewer) compareSubmodules(ctx context.Context, g git.Runner, folder, commit string, differing gitTree) error {
	before, err := listTree(ctx, g, commit)
	if err != nil {
		return err
	}
	maps.DeleteFunc(before, func(_ string, e treeEntry) bool { return e.mode != gitlinkMode })
	staged := map[string]string{}
	err = Staged(ctx, filepath.Join(r.work.Checkout.Root, folder), func(mode, id, name string) {
		if mode == gitlinkMode {
			staged[name] = id
		}
	})
	if err != nil {
		return err
	}
	for name := range before {
		staged[name] += "" // A submodule that has been removed is at no commit.
	}
	for name, now := range staged {
		delete(differing, name)
		inner, was := child(folder, name), before[name].id
		if r.work.last[child(inner, ".git")].exists() {
			root := filepath.Join(r.work.Checkout.Root, inner)
			if sub, err := Locate(ctx, root); err == nil && sub.Root == root && sub.GitDir != "" {
				now = sub.tips(ctx)["HEAD"]
				from := was
				if _, err := sub.git().Run(ctx, "cat-file", "-e", was+"^{commit}"); err != nil {
					from = now // The submodule is new, or that commit was never fetched.
				}
				if err := r.compare(ctx, inner, sub, from); err != nil {
					return err
				}
			}
		}
		var sides [2]entry
		for i, id := range [...]string{was, now} {
			if id == "" || was == now {
				continue
			}
			if sides[i], err = r.work.store.put([]byte("Subproject commit "+id+"\n"), 0o644); err != nil {
				return err
			}
		}
		r.changes.set(inner, delta{Before: sides[0], After: sides[1]})
	}
	return nil
}

// hashFiles gives files of a working tree the ids of the form in which git would store them.
func hashFiles(ctx context.Context, g git.Runner, files snapshot) error {
	if len(files) == 0 {
		return nil
	}
	names := sortedKeys(files)
	var input strings.Builder
	for _, name := range names {
		input.WriteString(quote(name) + "\n")
	}
	out, err := g.Feed(ctx, input.String(), "hash-object", "-w", "--stdin-paths")
	for i, id := range strings.Fields(out) {
		e := files[names[i]]
		e.Blob = id
		files[names[i]] = e
	}
	return err
}

// addSkipped gives the staged version to each differing file that git is told not to look at, such
// as one outside a sparse checkout. It would otherwise seem deleted.
func addSkipped(ctx context.Context, g git.Runner, differing gitTree, files snapshot) error {
	return g.Each(ctx, 0, func(record string) {
		info, name, _ := strings.Cut(record, "\t")
		if _, differs := differing[name]; differs && strings.HasPrefix(info, "S ") {
			fields := strings.Fields(info) // the letter, mode, id and stage
			files[name] = entry{Flags: present, Mode: treeEntry{mode: fields[1]}.fileMode(), Blob: fields[2]}
		}
	}, "ls-files", "--stage", "-t", "-z")
}

// copyReadable copies blobs to the store, as the user's diff drivers turn them into text.
func (r reviewer) copyReadable(ctx context.Context, g git.Runner, files snapshot) error {
	converted := snapshot{}
	if len(files) > 0 {
		out, err := g.Feed(ctx, strings.Join(sortedKeys(files), "\x00")+"\x00", "check-attr", "-z", "--stdin", "diff")
		if err != nil {
			return err
		}
		for fields := strings.Split(out, "\x00"); len(fields) >= 3; fields = fields[3:] {
			name, driver := fields[0], fields[2]
			if e := files[name]; r.trusted.values["diff."+driver+".textconv"] != "" && e.Mode.IsRegular() {
				if converted[name], err = r.work.storeOutput(ctx, g, e.Mode, "cat-file", "--textconv", "--path="+name, e.Blob); err != nil {
					return err
				}
				delete(files, name)
			}
		}
	}
	err := r.work.store.copyFrom(ctx, g, files)
	maps.Copy(files, converted)
	return err
}
