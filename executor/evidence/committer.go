package evidence

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"strings"

	"agent-intercom/internal/git"
)

// series is the commits that a worker made in its copy, from Base to Head.
type series struct {
	Base, Head string
	// Start has each file that the task changed, as the copy was made with it. That includes the user's uncommitted edits.
	Start snapshot
}

func (w *work) currentSeries() series {
	s := series{Base: w.Copy.Base, Head: w.Tips["HEAD"], Start: snapshot{}}
	for name, d := range w.inCopy.withoutIgnored() {
		s.Start[name] = d.Before
	}
	return s
}

// committer turns a task's work into commits on top of another. It runs the user's git with the
// user's configuration, but writes objects only to a private folder.
//
// Each version of a file is merged onto that commit, with the version that the copy started from as
// the base. So the user's uncommitted edits stay out, even if the worker committed them.
type committer struct {
	work    *work
	git     git.Runner
	scratch string
	objects string

	onto      string
	ontoFiles gitTree
	// baseFiles are those of the commit that the copy was made from.
	baseFiles gitTree
	// touched are the paths that a commit so far has changed.
	touched pathSet
	// stored remembers the form in which git stores each version of a file.
	stored map[string]treeEntry

	tip, tree string
	commits   []Commit
	conflicts pathSet
	// files differ between onto and tip. The other lists name some of them.
	files, merged, withUncommitted []string
}

func (w *work) newCommitter(ctx context.Context, scratch, onto string) (*committer, error) {
	c := &committer{
		work: w, scratch: scratch, objects: filepath.Join(scratch, "objects"), onto: onto, tip: onto,
		touched: pathSet{}, stored: map[string]treeEntry{}, conflicts: pathSet{},
	}
	var err error
	if c.git, err = w.Checkout.privateObjects(c.objects, filepath.Join(w.copyGitDir(), "objects")); err != nil {
		return nil, err
	}
	c.git = c.git.WithEnv("GIT_INDEX_FILE="+filepath.Join(scratch, "index")).With("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
	if c.ontoFiles, err = listTree(ctx, c.git, onto); err != nil {
		return nil, err
	}
	c.baseFiles = c.ontoFiles
	if onto != w.Copy.Base {
		if c.baseFiles, err = listTree(ctx, c.git, w.Copy.Base); err != nil {
			return nil, err
		}
	}
	if _, err := c.git.Run(ctx, "read-tree", cmp.Or(onto, "--empty")); err != nil {
		return nil, err
	}
	c.tree, err = c.git.Run(ctx, "write-tree", "--missing-ok")
	return c, err
}

// commitAll makes the worker's commits again, and then one for the rest of the changes. It returns
// the commits of the copy that have been dealt with.
func (c *committer) commitAll(ctx context.Context, given delivery, changes changeSet, message string) (replayed map[string]bool, err error) {
	final, err := c.finalFiles(ctx, changes)
	if err != nil || len(c.conflicts) > 0 {
		return nil, err
	}
	replayed = map[string]bool{}
	maps.Copy(replayed, given.Replayed)
	current := c.work.currentSeries()
	maps.Copy(current.Start, given.Files)
	for i, s := range append(c.work.Copy.Earlier, current) {
		for _, commit := range c.commitsOf(ctx, s) {
			if replayed[commit] {
				continue
			}
			replayed[commit] = true
			if err := c.replay(ctx, commit, s, i == len(c.work.Copy.Earlier)); err != nil {
				return nil, err
			}
		}
	}
	for name := range c.touched {
		if _, decided := final[name]; !decided {
			final[name] = c.ontoFiles[name]
		}
	}
	before := c.tree
	if err := c.stage(ctx, final); err != nil || c.tree == before {
		return replayed, err
	}
	return replayed, c.commit(ctx, c.git, message, nil)
}

// commitsOf is oldest first. It is empty if the worker has destroyed them: the files are committed all the same.
func (c *committer) commitsOf(ctx context.Context, s series) []string {
	if s.Head == "" || s.Head == s.Base {
		return nil
	}
	args := []string{"rev-list", "--reverse", "--first-parent", s.Head}
	for _, known := range []string{s.Base, c.onto} {
		if known != "" {
			args = append(args, "^"+known)
		}
	}
	out, _ := c.git.Run(ctx, args...)
	return strings.Fields(out)
}

// finalFiles merges the task's files as they are now.
func (c *committer) finalFiles(ctx context.Context, changes changeSet) (gitTree, error) {
	final := gitTree{}
	for _, name := range changes.files() {
		start, err := c.storedForm(ctx, name, changes[name].Before)
		if err != nil {
			return nil, err
		}
		version, err := c.storedForm(ctx, name, changes[name].After)
		if err != nil {
			return nil, err
		}
		ours := c.ontoFiles[name]
		merged, clean, err := c.merge(ctx, start, ours, version)
		if err != nil {
			return nil, err
		}
		// The task's edit may clash only because it builds on uncommitted ones. They must then come too.
		if !clean && start != c.baseFiles[name] {
			if merged, clean, err = c.merge(ctx, c.baseFiles[name], ours, version); err != nil {
				return nil, err
			}
			c.withUncommitted = append(c.withUncommitted, name)
		}
		if !clean {
			c.conflicts[name] = true
		}
		final[name] = merged
		if merged != ours {
			c.files = append(c.files, name)
		}
		if merged != ours && merged != version && ours != c.baseFiles[name] {
			c.merged = append(c.merged, name)
		}
	}
	c.checkShape(final)
	return final, nil
}

// checkShape finds a path that would be both a file and a folder.
func (c *committer) checkShape(final gitTree) {
	all := maps.Clone(c.ontoFiles)
	maps.Copy(all, final)
	for name, e := range all {
		for dir := range selfAndParents(path.Dir(name)) {
			if e.id != "" && all[dir].id != "" {
				c.conflicts[dir] = true
			}
		}
	}
}

// replay makes one of the worker's commits again. A file that cannot be merged at this point waits
// for a later commit. If nothing differs, the commit itself is used, with its hash.
func (c *committer) replay(ctx context.Context, commit string, s series, isCurrent bool) error {
	out, err := c.git.Run(ctx, "log", "-1", "--no-show-signature", "--date=raw", "--format=%T%x00%P%x00%an%x00%ae%x00%ad%x00%B", commit, "--")
	if err != nil {
		return err
	}
	fields := strings.SplitN(out, "\x00", 6)
	tree, parents, message := fields[0], strings.Fields(fields[1]), fields[5]
	parent := ""
	if len(parents) > 0 {
		parent, parents = parents[0], parents[1:]
	}
	changed, err := diffTrees(ctx, c.git, parent, commit)
	if err != nil {
		return err
	}
	files := gitTree{}
	for name, change := range changed {
		first, changedByTask := s.Start[name]
		if !changedByTask {
			first = c.work.last[name] // It is as it was when the copy was made.
		}
		if !changedByTask && !isCurrent || change.after.mode == gitlinkMode || change.before.mode == gitlinkMode {
			continue
		}
		start, err := c.storedForm(ctx, name, first)
		if err != nil {
			return err
		}
		merged, clean, err := c.merge(ctx, start, c.ontoFiles[name], change.after)
		if err != nil {
			return err
		}
		if clean {
			files[name], c.touched[name] = merged, true
		}
	}
	before := c.tree
	if err := c.stage(ctx, files); err != nil {
		return err
	}
	switch {
	case c.tree == tree && c.tip == parent:
		c.accept(commit, message)
		return nil
	case c.tree == before && len(changed) > 0 && len(parents) == 0:
		return nil
	}
	author := c.git.WithEnv("GIT_AUTHOR_NAME="+fields[2], "GIT_AUTHOR_EMAIL="+fields[3], "GIT_AUTHOR_DATE="+fields[4])
	return c.commit(ctx, author, message, parents)
}

// stage changes the private index, and writes its tree.
func (c *committer) stage(ctx context.Context, files gitTree) (err error) {
	var removed, added strings.Builder
	for name, e := range files {
		if e.id == "" {
			fmt.Fprintf(&removed, "0 %s\t%s\x00", c.tree, name) // Any id of the right length will do.
		} else {
			fmt.Fprintf(&added, "%s %s\t%s\x00", e.mode, e.id, name)
		}
	}
	if _, err := c.git.Feed(ctx, removed.String()+added.String(), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	c.tree, err = c.git.Run(ctx, "write-tree", "--missing-ok")
	return err
}

func (c *committer) commit(ctx context.Context, g git.Runner, message string, otherParents []string) error {
	args := []string{"commit-tree", c.tree}
	for _, parent := range append([]string{c.tip}, otherParents...) {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	commit, err := g.Feed(ctx, strings.TrimSpace(message)+"\n", args...)
	if err != nil {
		return err
	}
	c.accept(commit, message)
	return nil
}

func (c *committer) accept(commit, message string) {
	subject, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	c.tip, c.commits = commit, append(c.commits, Commit{Hash: commit, Subject: subject})
}

// merge combines two edits of base, and reports false if it cannot.
func (c *committer) merge(ctx context.Context, base, ours, theirs treeEntry) (treeEntry, bool, error) {
	switch {
	case theirs == base || theirs == ours:
		return ours, true, nil
	case ours == base:
		return theirs, true, nil
	case !base.isRegular() || !ours.isRegular() || !theirs.isRegular():
		return ours, false, nil
	}
	merged := ours
	if ours.mode == base.mode {
		merged.mode = theirs.mode
	}
	switch {
	case theirs.id == base.id || theirs.id == ours.id:
		return merged, true, nil
	case ours.id == base.id:
		merged.id = theirs.id
		return merged, true, nil
	}
	text, err := mergeText(ctx, c.git, c.scratch, base.id, ours.id, theirs.id)
	merged.id = text.blob
	return merged, text.result == mergeClean, err
}
