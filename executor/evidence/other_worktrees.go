package evidence

import (
	"os"
	"path/filepath"
	"strings"
)

// madeWorktree reports whether a worktree is the task's work: it added it to the project, or in
// a temporary folder that has ended with the sandbox.
func (w *work) madeWorktree(tree string) bool {
	link := filepath.Join(tree, ".git")
	name, _ := below(w.Tree.Root, link)
	d, changed := w.byJob[name]
	return changed && !d.Before.exists() || !exists(link)
}

// lastCommitSeenIn is the commit to which git last moved a worktree, or "" if it keeps no log there.
// If its branch is at another commit, the branch was moved from outside, as git filter-branch --all does.
func lastCommitSeenIn(tree string) string {
	log, _ := os.ReadFile(filepath.Join(gitDirOf(tree), "logs", "HEAD"))
	text := strings.TrimSpace(string(log))
	fields := strings.Fields(text[strings.LastIndexByte(text, '\n')+1:]) // the old commit, the new one, and the reason
	if len(fields) < 2 {
		return ""
	}
	return fields[1]
}

// folderOfWorktree reads where a linked worktree is checked out.
func (r *repository) folderOfWorktree(worktree string) string {
	link, _ := os.ReadFile(filepath.Join(r.CommonDir, worktree, "gitdir")) // Without it there is no such folder.
	return filepath.Dir(absolute(filepath.Join(r.CommonDir, worktree), strings.TrimSpace(string(link))))
}
