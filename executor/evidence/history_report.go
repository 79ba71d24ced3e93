package evidence

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// historyReport lists what the task did to refs and indexes, and to whole repositories.
func (w *work) historyReport(report *Report) {
	for _, dir := range sortedKeys(w.repositories) {
		r := *w.repositories[dir]
		name, inside := below(w.Tree.Root, r.GitDir)
		if !inside {
			name = r.GitDir
		}
		name = display(name)
		if r.Created {
			report.NewRepositories = append(report.NewRepositories, name)
		}
		if r.Damage != "" {
			report.Damaged = append(report.Damaged, Damage{Repository: name, Reason: r.Damage})
			r.Changes.Refs = maps.Clone(r.Changes.Refs)
			r.countLostRefs()
		}
		if r.GitDir == w.Tree.GitDir {
			name = ""
		}
		report.Refs = append(report.Refs, r.Changes.refChanges(name, r.State.headCommit())...)
		for _, state := range r.Changes.notableFiles() {
			report.GitState = append(report.GitState, display(path.Join(name, state)))
		}
		report.IndexChanged = report.IndexChanged || len(r.Changes.Index) > 0
	}
}

var isNotableGitFile = pattern(`(^|/)((MERGE|CHERRY_PICK|REVERT)_HEAD|BISECT_START|rebase-merge|rebase-apply|shallow|info/sparse-checkout)$|^worktrees/[^/]+$`)

// notableFiles names those of Files that stand for an operation in progress or a worktree, and the
// reflogs if they have been cut while no ref changed.
func (c historyChanges) notableFiles() (names []string) {
	cutLogs := false
	for _, name := range sortedKeys(c.Files) {
		cutLogs = cutLogs || strings.HasPrefix(name, "logs/")
		if isNotableGitFile(name) {
			names = append(names, name)
		}
	}
	if cutLogs && len(c.Refs) == 0 {
		names = append(names, "logs")
	}
	return names
}

func (c historyChanges) refChanges(repository, headCommit string) []RefChange {
	var changes []RefChange
	for _, name := range sortedKeys(c.Refs) {
		d := c.Refs[name]
		change := RefChange{Repository: repository, Name: display(name), Old: d.Before, New: d.After}
		if name == "HEAD" {
			change.Old, change.New = cmp.Or(c.HeadCommit.Before, headCommit), headCommit
			change.OldBranch, change.NewBranch = display(branchOf(d.Before)), display(branchOf(d.After))
		}
		changes = append(changes, change)
	}
	for _, e := range c.Dropped {
		changes = append(changes, RefChange{Repository: repository, Name: stashRef, Old: e.Hash})
	}
	for _, e := range c.Pushed {
		changes = append(changes, RefChange{Repository: repository, Name: stashRef, New: e.Hash})
	}
	// What was lost comes first, in case the list has to be cut.
	slices.SortStableFunc(changes, func(a, b RefChange) int { return cmp.Compare(min(len(b.Old), 1), min(len(a.Old), 1)) })
	return changes
}
