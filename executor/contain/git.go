package contain

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// repository is the git checkout around a folder. The zero value stands for none.
type repository struct {
	top, gitDir, commonDir string
	configFiles            []string
	config                 map[string]string
}

// git runs a query that starts none of the programs that a repository's config can name.
func git(dir string, args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-C", dir, "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_CONFIG_GLOBAL=")
	})
	out, err := cmd.Output()
	return string(out), err
}

func findRepository(dir string) repository {
	out, err := git(dir, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
	lines := strings.Split(out, "\n")
	if err != nil || len(lines) != 4 {
		return repository{}
	}
	r := repository{top: resolve(lines[0]), gitDir: resolve(lines[1]), commonDir: resolve(lines[2]), config: map[string]string{}}
	if !within(dir, r.top) || within(home(), r.top) { // a home under version control is no project
		return repository{}
	}

	out, _ = git(r.top, "config", "--list", "--show-origin", "-z")
	for entry := range slices.Chunk(strings.Split(out, "\x00"), 2) {
		if file, ok := strings.CutPrefix(entry[0], "file:"); ok && len(entry) == 2 {
			key, value, _ := strings.Cut(entry[1], "\n")
			r.config[key] = value
			file = absolute(r.top, file)
			r.configFiles = append(r.configFiles, file)
			if strings.HasPrefix(key, "include") && strings.HasSuffix(key, ".path") { // it may not exist yet
				r.configFiles = append(r.configFiles, absolute(filepath.Dir(file), value))
			}
		}
	}
	return r
}

// absolute reads a path from git's config.
func absolute(base, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home(), rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// data returns the folders that a commit writes. A worker can leave a .git that points at any
// repository, so one elsewhere counts only if it points back.
func (r repository) data() []string {
	if r.top == "" {
		return nil
	}
	dotGit := filepath.Join(r.top, ".git")
	if r.gitDir == r.commonDir {
		if r.gitDir == dotGit || r.config["core.worktree"] != "" {
			return []string{r.gitDir}
		}
		return nil
	}
	back, _ := os.ReadFile(filepath.Join(r.gitDir, "gitdir"))
	if filepath.Dir(r.gitDir) == filepath.Join(r.commonDir, "worktrees") && resolve(absolute(r.gitDir, strings.TrimSpace(string(back)))) == dotGit {
		return []string{r.commonDir, r.gitDir}
	}
	return nil
}

// mainCheckout is the checkout that owns the git data: another than top for a linked worktree.
func (r repository) mainCheckout() string {
	if len(r.data()) > 0 && filepath.Base(r.commonDir) == ".git" && !within(home(), filepath.Dir(r.commonDir)) {
		return filepath.Dir(r.commonDir)
	}
	return r.top
}

// guarded returns what git would run or obey in this repository.
func (r repository) guarded() []string {
	paths := slices.Clone(r.configFiles)
	if hooks := r.config["core.hookspath"]; hooks != "" {
		hooks = absolute(r.top, hooks)
		if filepath.Base(hooks) == "_" { // husky's stubs run the scripts one level up
			hooks = filepath.Dir(hooks)
		}
		if hooks != r.top {
			paths = append(paths, hooks)
		}
	}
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

// excludes is the user's own ignore file plus the secrets: `git add -A` fails on a file that it cannot read.
func (r repository) excludes(secrets []string) []byte {
	configHome := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home(), ".config"))
	var rules []byte
	if own := resolve(absolute(r.top, cmp.Or(r.config["core.excludesfile"], filepath.Join(configHome, "git", "ignore")))); !withinAny(own, credentials()) {
		rules, _ = os.ReadFile(own)
	}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, secret := range secrets {
		if within(secret, r.top) {
			rules = append(rules, "\n"+escape.Replace(strings.TrimPrefix(secret, r.top))...)
		}
	}
	return append(rules, '\n')
}
