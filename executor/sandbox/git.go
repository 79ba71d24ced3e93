package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agent-intercom/executor/evidence"
	"agent-intercom/internal/fspath"
)

// gitTimeout bounds a question to a repository, in which an earlier worker may have left a pipe for a file.
const gitTimeout = 30 * time.Second

// repository is the git checkout around a folder. The zero value stands for none.
type repository struct {
	evidence.Project
	config evidence.Config
}

// findRepository sees the project as the evidence does, so that no git data is writable that it does not watch.
// A repository that cannot be read counts as none, which grants less and hides more, unless git itself is at fault.
func findRepository(dir string) (repository, error) {
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	project, err := evidence.Locate(ctx, dir)
	if err != nil {
		return repository{}, checkGit(ctx)
	}
	if project.GitDir == "" {
		return repository{}, nil
	}
	config, err := project.Config(ctx)
	if err != nil {
		return repository{}, checkGit(ctx)
	}
	return repository{project, config}, nil
}

// data returns the folders that a commit writes. A worker can leave a .git that points at any
// repository, so one elsewhere counts only if it points back.
func (r repository) data() []string {
	if r.Root == "" {
		return nil
	}
	dotGit := filepath.Join(r.Root, ".git")
	if r.GitDir == r.CommonDir {
		if r.GitDir == dotGit || r.config.NamesWorkTree {
			return []string{r.GitDir}
		}
		return nil
	}
	back, _ := os.ReadFile(filepath.Join(r.GitDir, "gitdir"))
	if filepath.Dir(r.GitDir) == filepath.Join(r.CommonDir, "worktrees") && resolve(absolute(r.GitDir, strings.TrimSpace(string(back)))) == dotGit {
		return []string{r.CommonDir, r.GitDir}
	}
	return nil
}

// mainCheckout is the checkout that owns the git data: another than top for a linked worktree.
func (r repository) mainCheckout() string {
	if len(r.data()) > 0 && filepath.Base(r.CommonDir) == ".git" && !fspath.Within(home(), filepath.Dir(r.CommonDir)) {
		return filepath.Dir(r.CommonDir)
	}
	return r.Root
}

// guarded returns what git would run or obey in this repository.
func (r repository) guarded() []string {
	paths := slices.DeleteFunc(slices.Clone(r.config.Runnables), func(path string) bool { return path == r.Root })
	if data := r.data(); len(data) > 0 {
		paths = append(paths, guardedInGitDir(data[0])...)
	}
	return paths
}

// guardedInGitDir covers a git directory with its worktrees and submodules.
// A commondir file would send git elsewhere for its config and hooks.
func guardedInGitDir(dir string) []string {
	paths := under(dir, "hooks", "config", "config.worktree", "commondir")
	for _, worktree := range children(filepath.Join(dir, "worktrees")) {
		paths = append(paths, under(worktree, "config.worktree", "commondir", "gitdir")...)
	}
	_ = filepath.WalkDir(filepath.Join(dir, "modules"), func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() && exists(filepath.Join(path, "HEAD")) {
			paths = append(paths, guardedInGitDir(path)...)
			return filepath.SkipDir
		}
		return nil
	})
	return paths
}

// excludes is the user's own ignore file plus the secrets: otherwise `git add -A` would commit their empty stand-ins.
func (r repository) excludes(secrets, hidden []string) []byte {
	var rules []byte
	if own := resolve(r.config.GlobalIgnore); !withinAny(own, hidden) {
		rules, _ = os.ReadFile(own)
	}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, secret := range secrets {
		if fspath.Within(secret, r.Root) {
			rules = append(rules, "\n"+escape.Replace(strings.TrimPrefix(secret, r.Root))...)
		}
	}
	return append(rules, '\n')
}
